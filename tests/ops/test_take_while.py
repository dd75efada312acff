"""take_while ends at the first false element, and nothing that lies after that one shows."""

import itertools
import json
import logging
import time

import pytest
from support.resume import Planted, check_resume, chunk_rows, outcomes, restored

import headrace as hr
from headrace import Dataset, col

STOP = 40


def is_not_stop(x):
    return x != STOP


def slowly_is_not_stop(x):
    time.sleep(0.05 * (x == STOP))  # The steps before it get time to run ahead.
    return x != STOP


def fail_after_stop(x):
    if x > STOP:
        raise Planted(int(x))
    return x


def generate_and_fail():
    yield from range(STOP + 1)
    raise Planted("the generator")


def damaged_file(folder):
    (folder / "n.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(STOP + 1)) + "{\n" * 9)
    return hr.read_jsonl(folder / "n.jsonl", dtypes={"n": "int64"}).map(col("n"))


def numbers():
    return Dataset.range(200)


by_either = pytest.mark.parametrize("holds", [is_not_stop, col() != STOP], ids=["fn", "expression"])

FAILING_AFTER_THE_STOP = {
    "map": lambda _: numbers().map(fail_after_stop, 3).prefetch(500),
    "generator": lambda _: Dataset.from_generator(generate_and_fail).prefetch(500),
    "file": damaged_file,
    "too many errors": lambda _: numbers().map(fail_after_stop).ignore_errors(max_errors=0),
}


def check_ends_cleanly(dataset, settings=((0, 4), (1, 1), (7, 2))):
    for rows, threads in settings:
        with chunk_rows(rows):
            ours = dataset.with_options(threads=threads)
            assert list(ours) == list(range(STOP))
        assert ours.stats()["skipped"] == 0


@by_either
@pytest.mark.parametrize("name", FAILING_AFTER_THE_STOP)
def test_a_failure_of_its_input_after_the_stop_does_not_surface(name, holds, tmp_path):
    failing = FAILING_AFTER_THE_STOP[name](tmp_path)
    with pytest.raises((Planted, hr.DataError)):
        list(failing)
    check_ends_cleanly(failing.take_while(holds))
    check_ends_cleanly(failing.take_while(holds).ignore_errors(max_errors=0))


def test_nor_does_one_in_a_worker_process():
    failing = numbers().map(fail_after_stop, 2, executor="process")
    check_ends_cleanly(failing.take_while(is_not_stop), [(0, 2)])


@pytest.mark.parametrize(
    "holds",
    [
        lambda x: fail_after_stop(x) < STOP,
        lambda x: x < STOP if x <= STOP else "no verdict",
        lambda x: x < STOP if x <= STOP else None,
        hr.where(col() > STOP, "no number", "0").cast("int64") + col() != STOP,
    ],
    ids=["raises", "text", "none", "expression"],
)
def test_nor_does_a_failure_of_the_predicate(holds):
    judged = numbers().filter(holds)
    with pytest.raises((Planted, hr.Error)):
        list(judged)
    check_ends_cleanly(numbers().take_while(holds))


@pytest.mark.parametrize("holds", [slowly_is_not_stop, col() != STOP], ids=["fn", "expression"])
def test_ignore_errors_before_it_skips_nothing_after_the_stop(holds, caplog):
    caplog.set_level(logging.WARNING, "headrace")
    tolerant = numbers().map(fail_after_stop).ignore_errors(max_errors=None)
    check_ends_cleanly(tolerant.take_while(holds))
    assert not caplog.records


@by_either
def test_an_endless_input_ends(holds):
    for endless in (numbers().repeat(), Dataset.from_generator(itertools.count)):
        assert list(endless.take_while(holds)) == list(range(STOP))
    assert len(list(numbers().repeat().take_while(holds).cache().shuffle())) == STOP


def test_a_null_verdict_stops_it():
    rows = Dataset.from_arrow(pytest.importorskip("pyarrow").table({"x": [1, 2, None, 3]}))
    assert list(rows.take_while(col("x") > 0).map(col("x"))) == [1, 2]


def test_a_function_judges_whole_batches_in_the_format_that_it_asks_for():
    batches = Dataset.range(12).batch(3)
    kept = batches.take_while(
        lambda batch: isinstance(batch, list) and 7 not in batch, format="python"
    )
    assert [batch.tolist() for batch in kept] == [[0, 1, 2], [3, 4, 5]]
    with pytest.raises(hr.PlanError, match=r"Move take_while\(\) before batch\(\)"):
        batches.take_while(col() < 7)


@pytest.mark.parametrize("holds", [lambda x: x != 3, col() != 3], ids=["fn", "expression"])
@pytest.mark.parametrize(
    ("later", "expected"),
    [
        (lambda d: d, [0, 1, 2]),
        (lambda d: d.repeat(2), [0, 1, 2] * 2),
        (lambda d: d.repeat().take(7), [0, 1, 2, 0, 1, 2, 0]),
        (lambda d: d.concatenate(Dataset.range(8, 10)), [0, 1, 2, 8, 9]),
        (lambda d: d.batch(2).unbatch().cache(), [0, 1, 2]),
    ],
    ids=["alone", "repeat", "endless", "concatenate", "cache"],
)
def test_no_restore_goes_past_the_stop(holds, later, expected):
    def build():
        return later(Dataset.range(9).take_while(holds))

    assert list(build()) == expected
    check_resume(build)
    with iter(build()) as iterator:
        list(iterator)
        ended = json.dumps(iterator.state_dict())
    with restored(build(), ended) as iterator:
        assert list(outcomes(iterator)) == []


def test_a_state_is_refused_under_another_expression():
    with iter(numbers().take_while(col() < 5)) as iterator:
        next(iterator)
        state = json.dumps(iterator.state_dict())
    with pytest.raises(hr.StateError, match="take_while"):
        restored(numbers().take_while(col() < 6), state)


@pytest.mark.parametrize("until", [lambda n: lambda x: x != n, lambda n: col() != n])
def test_a_cache_on_disk_follows_the_predicate(until, tmp_path):
    def read(step, n):
        cached = step(Dataset.range(6), until(n)).cache(tmp_path)
        return list(cached), cached.stats()["stages"][1]["elements"]

    assert read(Dataset.take_while, 2) == ([0, 1], 2)
    assert read(Dataset.take_while, 2) == ([0, 1], 0)
    assert read(Dataset.take_while, 4) == ([0, 1, 2, 3], 4)
    assert read(Dataset.filter, 4) == ([0, 1, 2, 3, 5], 5)


def test_a_cache_before_it_is_not_cut_short(tmp_path):
    for cached in (Dataset.range(5000).cache(), Dataset.range(5000).cache(tmp_path)):
        with chunk_rows(2):
            assert list(cached.take_while(col() < 3)) == [0, 1, 2]
        assert list(cached) == list(range(5000))


def test_a_later_select_leaves_it_the_columns_that_it_tests(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,1\n2,0\n3,1\n")
    kept = hr.read_csv(tmp_path / "t.csv").take_while(col("b") > 0).select("a")
    assert list(kept) == [{"a": 1}]


def test_ranks_divide_what_it_keeps_or_stop_each_by_itself():
    with pytest.warns(hr.PipelineWarning, match="follows take_while.*every rank reads everything"):
        divided = [Dataset.range(20).take_while(col() != 7).split_by_rank(r, 2) for r in (0, 1)]
    assert [list(share) for share in divided] == [[0, 2, 4], [1, 3, 5]]
    shares = [Dataset.range(10).split_by_rank(r, 2) for r in (0, 1)]
    with pytest.warns(hr.PipelineWarning, match="^take_while"):
        assert list(shares[0].take_while(col() != 7)) == [0, 2, 4, 6, 8]
    with pytest.warns(hr.PipelineWarning, match="^take_while"):
        assert list(shares[1].repeat().take_while(col() != 7)) == [1, 3, 5]


def test_it_shows_in_plans_and_reports():
    kept = numbers().take_while(col() < 3)
    assert "take_while(col() < 3)" in repr(kept)
    copy = Dataset.from_json(kept.to_json())
    assert (list(copy), copy.to_json()) == ([0, 1, 2], kept.to_json())
    assert copy.stats()["stages"][1]["elements"] == 3
    assert "take_while(expressions)" in copy.explain()
    with pytest.raises(TypeError):
        len(kept)
