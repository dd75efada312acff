"""Which elements each actor makes, and the order in which they come back."""

import collections
import itertools
import os
import pickle
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pipelines.basic import augmented, image_folder, shards
from support.resume import freeze, outcomes

import headrace as hr

pytestmark = [
    pytest.mark.usefixtures("warm_actors"),
    pytest.mark.filterwarnings("error:on_ray:headrace.PipelineWarning"),
]
Dataset = hr.Dataset


def in_turn(shares):
    rounds = itertools.zip_longest(*shares)
    return [element for elements in rounds for element in elements if element is not None]


def noise(x, rng):
    return x, rng.integers(1 << 40)


def ints(dataset):
    return list(map(int, dataset))


@pytest.fixture
def tables(tmp_path):
    for number, rows in enumerate([range(50), range(50, 57), range(57, 200)]):
        table = pa.table({"row": list(rows), "text": [f"n{row}" for row in rows]})
        pq.write_table(table, tmp_path / f"{number}.parquet", row_group_size=20)
    return tmp_path


def test_each_actor_reads_a_stretch_of_a_shuffle_in_blocks(tables):
    def rows():
        return hr.read_parquet(tables).shuffle(30, 1, blocks=3)

    shares = [ints(rows().split_by_rank(rank, 2, False).map(hr.col("row"))) for rank in range(2)]
    assert ints(rows().map(hr.col("row")).on_ray(2)) == in_turn(shares)


def test_weights_change_at_the_same_elements_and_draw_the_same_rows():
    def build():
        sources = [Dataset.range(5).sample(range(5), 30, seed=1), Dataset.range(10, 40)]
        return Dataset.sample_from_datasets(sources, {0: [1, 0], 9: [1, 1]}, 2).take(30)

    assert ints(build().on_ray(2)) == ints(build())


@pytest.mark.parametrize("workers", [1, 2, 3])
def test_maps_of_a_source_read_by_index_give_just_what_they_do_here(workers):
    def build():
        return Dataset.range(101).shuffle().random_map(noise).with_options(seed=4)

    here, there = build(), build().on_ray(workers)
    epochs = [list(there), list(there)]
    assert epochs == [list(here), list(here)]
    assert epochs[0] != epochs[1]
    there.set_epoch(0)
    assert list(there) == epochs[0]
    assert len(there) == 101


def test_each_actor_has_the_share_that_split_by_rank_gives(tables):
    def finish(dataset):
        return dataset.shuffle(16).map(hr.col("row")).batch(8)

    source = hr.read_parquet(tables, shuffle_files=True)
    shares = [finish(source.split_by_rank(rank, 3, even=False)) for rank in range(3)]
    expected = []
    for share in shares:
        source.set_epoch(0)
        expected.append([batch.tolist() for batch in share.with_options(seed=1)])
    source.set_epoch(0)
    dataset = finish(source).on_ray(3).with_options(seed=1)
    assert [batch.tolist() for batch in dataset] == in_turn(expected)
    assert len(dataset) == 27  # 25 batches, but each actor ends with a short one.
    assert sorted(np.concatenate(list(dataset))) == list(range(200))


def test_an_order_without_a_seed_is_the_same_in_every_actor(tables):
    dataset = hr.read_parquet(tables, shuffle_files=True).map(hr.col("row")).on_ray(3)
    first, second = ints(dataset), ints(dataset)
    assert sorted(first) == sorted(second) == list(range(200))
    assert first != second


def test_steps_around_it_draw_as_they_would_without_it():
    def build(send):
        one, other = (send(Dataset.range(30).shuffle()) for _ in range(2))
        return Dataset.zip(one, other).random_map(lambda a, b, rng: noise((a, b), rng)).repeat(2)

    expected = list(build(lambda d: d).with_options(seed=7))
    assert list(build(lambda d: d.on_ray(2)).with_options(seed=7)) == expected


def test_the_count_of_epochs_lives_with_the_shuffle():
    shuffled = Dataset.range(40).shuffle()
    assert ints(shuffled.on_ray(2)) != ints(shuffled.on_ray(2))


PLACES = {
    "filter": lambda d, f: d.map(f).filter(lambda x: x % 3 > 0),
    "take and skip": lambda d, f: d.map(f).skip(3).map(hr.col() + 1).take(20),
    "shard": lambda d, f: d.map(f).shard(3, 1),
    "split_by_rank": lambda d, f: d.map(f).split_by_rank(1, 2),
    "zip": lambda d, f: Dataset.zip(d.map(f), d.skip(2)).map(lambda a, b: a * 100 + b),
    "concatenate": lambda d, f: d.map(f).concatenate(d.take(5)),
    "sample_from_datasets": lambda d, f: Dataset.sample_from_datasets([d.map(f), d], seed=1),
    "flat_map": lambda d, f: d.map(f).flat_map(lambda x: Dataset.range(x % 3)),
    "batch": lambda d, f: d.shuffle(seed=1).map(f).batch(4).unbatch().shuffle(5).repeat(1),
}


@pytest.mark.filterwarnings("ignore:.*sample_from_datasets", "ignore:split_by_rank")
@pytest.mark.parametrize("name", PLACES)
def test_the_same_elements_come_and_none_is_made_twice(name, tmp_path):
    def logged(x):
        with open(tmp_path / str(os.getpid()), "a") as log:
            log.write(f"{x}\n")
        return x

    expected = ints(PLACES[name](Dataset.range(40), lambda x: x))
    assert sorted(ints(PLACES[name](Dataset.range(40), logged).on_ray(3))) == sorted(expected)
    logs = {int(log.name): log.read_text().split() for log in tmp_path.iterdir()}
    assert len(logs) == 3 and os.getpid() not in logs
    assert set(collections.Counter(itertools.chain(*logs.values())).values()) == {1}


@pytest.mark.parametrize(
    "build, words",
    [
        (lambda d: d.filter(lambda x: x % 2 > 0).take(7), r"filter\(<lambda>\).*Move take\(\)"),
        (lambda d: d.map(abs).enumerate().map(lambda i, x: i * x), r"map\(abs\).*Move enumerate"),
        (lambda d: d.map(abs).repeat().take(50), r"map\(abs\).*Move take\(\)"),
        (lambda d: d.take_while(lambda x: x != 7), r"take_while\(<lambda>\).*Move take_while"),
        (lambda d: d.repeat().take_while(hr.col() != 7).map(abs), r"take_while.*Move take_while"),
        (lambda d: Dataset.from_generator(lambda: iter(range(9))), r"from_generator.*flat_map"),
    ],
)
def test_work_that_cannot_be_shared_is_right_and_warns(build, words):
    here = build(Dataset.range(20))
    with pytest.warns(hr.PipelineWarning, match="every actor runs (all of )?" + words):
        there = here.on_ray(3)
    assert ints(there) == ints(here)


def test_shares_of_unknown_sizes_that_repeat_for_ever_warn():
    def parts(sizes):
        return sizes.flat_map(lambda n: Dataset.range(n))

    sizes = Dataset.from_tensor_slices(np.array([9, 1]))
    with pytest.warns(hr.PipelineWarning, match=r"small share.*Move repeat\(\) after"):
        parts(sizes).repeat().on_ray(2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        parts(sizes.shuffle()).repeat().on_ray(2)
        parts(sizes).repeat(2).on_ray(2)
        cured = parts(sizes).on_ray(2).repeat().take(20)
    assert sorted(ints(cured)) == sorted([*range(9), 0] * 2)


def test_actors_with_nothing_to_do_are_passed_over():
    assert ints(Dataset.range(2).on_ray(3)) == [0, 1]
    assert ints(Dataset.range(0).on_ray(3)) == []
    assert ints(Dataset.range(2).repeat().on_ray(3).take(5)) == [0, 1, 0, 1, 0]


def test_select_still_narrows_the_reader(tables):
    dataset = hr.read_parquet(tables).shuffle(9).select("text", "row").batch(7).select("row")
    rows = np.concatenate([batch["row"] for batch in dataset.on_ray(2)])
    assert sorted(rows) == list(range(200))


@pytest.mark.parametrize(
    "batch", [lambda d: d, lambda d: d.batch(1), lambda d: d.batch(1).batch(1)]
)
def test_every_kind_of_value_arrives_as_it_left(batch):
    table = pa.table(
        {
            "flag": [True, False, True, True, False],
            "text": ["a", None, "é" * 40_000, "", "e"],
            "ratio": [0.5, None, 2.0, 3.0, 4.0],
            "tokens": [[1, 2], [], [3], [4, 5, 6], [7]],
            "when": pa.array(range(5), pa.timestamp("ms", "UTC")),
            "inner": [{"data": bytes([i]), "n": i} for i in range(5)],
        }
    )
    here = batch(Dataset.from_arrow(table))
    there = here.on_ray(2)
    assert list(map(freeze, there)) == list(map(freeze, here))
    assert there.element_spec == here.element_spec
    assert pa.table(there).schema == pa.table(here).schema


def test_a_type_that_a_function_decides_is_probed():
    here = Dataset.range(6).map(lambda x: {"a": np.ones((2, x + 1), "f4"), "b": np.arange(4)})
    here = here.with_columns(b=hr.col("b").reshape((2, 2)))
    assert here.on_ray(2).element_spec == here.element_spec
    assert list(map(freeze, here.on_ray(2))) == list(map(freeze, here))


def test_actors_whose_first_results_differ_agree_on_the_first():
    widened = Dataset.range(4).map(lambda x: int(x) if x % 2 else x + 0.5).on_ray(2)
    assert [(x, x.dtype) for x in widened] == [(x, np.float64) for x in (0.5, 1, 2.5, 3)]
    with pytest.raises(hr.DataError, match="element 1 of range.*output_signature"):
        list(Dataset.range(4).map(lambda x: x + 0.5 if x % 2 else int(x)).on_ray(2))


def test_delivered_arrays_are_writable_and_aligned():
    rows = np.arange(600_000, dtype="f4").reshape(6, -1)
    batches = list(Dataset.from_tensor_slices(rows).batch(1).on_ray(2))
    assert all(batch.flags.writeable and batch.ctypes.data % 64 == 0 for batch in batches)
    assert np.array_equal(np.concatenate(batches), rows)


def traced(dataset):
    with iter(dataset) as iterator:
        return [(outcome, iterator.origins()) for outcome in outcomes(iterator)]


def test_images_their_failures_and_their_origins_are_those_made_here(tmp_path):
    def build():
        images = hr.read_image_folder(image_folder(tmp_path)).shuffle(seed=1)
        return images.map(augmented("image")).with_options(seed=2)

    expected = traced(build())
    assert sum(outcome[0] == "DataError" for outcome, _ in expected) == 1
    assert traced(build().on_ray(3)) == expected
    assert build().on_ray(3).class_names == ["0", "1", "2"]


def test_a_later_step_blames_the_record_of_a_shard(tmp_path):
    def failures(dataset):
        found = traced(dataset.map(augmented("jpg")))
        return sorted((outcome[1], str(at)) for outcome, at in found if outcome[0] == "DataError")

    samples = hr.read_webdataset(shards(tmp_path))
    assert len(failures(samples)) == 2
    assert failures(samples.on_ray(2)) == failures(samples)


def test_a_packed_row_keeps_the_origins_of_all_its_documents():
    rows = Dataset.range(12).map(lambda x: {"tokens": np.full(3, x, "i4")}).pack("tokens", 6)
    with iter(rows.on_ray(2)) as iterator:
        for row in iterator:
            [origin] = iterator.origins()
            assert [origin["record"], origin["more"][0]["record"]] == row["tokens"][::3].tolist()


@pytest.mark.parametrize("even", [True, False])
def test_ranks_before_it_get_what_they_would_here(tables, monkeypatch, even):
    here = hr.read_parquet(tables, shuffle_files=True, seed=3).split_by_rank(even=even)
    here = here.map(hr.col("row"))
    there, lengths = here.batch(8).on_ray(2), set()
    monkeypatch.setenv("WORLD_SIZE", "3")  # The actors have neither variable.
    for rank in range(3):
        monkeypatch.setenv("RANK", str(rank))
        here.set_epoch(0)
        batches = list(there)
        here.set_epoch(0)
        assert sorted(np.concatenate(batches)) == sorted(here)
        assert len(batches) == len(there)
        lengths.add(len(batches))
    assert lengths == {10}


def test_ranks_after_it_are_disjoint_and_complete():
    sent = Dataset.range(21).shuffle(seed=1).map(abs).on_ray(2)
    seen = []
    for rank in range(2):
        sent.set_epoch(0)
        with pytest.warns(hr.PipelineWarning, match="follows on_ray.*straight after the reader"):
            seen += ints(sent.split_by_rank(rank, 2, even=False))
    assert sorted(seen) == list(range(21))


def test_it_pickles_with_its_seed_and_epoch():
    dataset = Dataset.range(30).shuffle().map(abs).on_ray(2, num_cpus=0.5)
    list(dataset)
    assert ints(pickle.loads(pickle.dumps(dataset))) == ints(dataset)


def test_the_steps_in_the_actors_have_statistics():
    dataset = Dataset.range(30).map(abs).filter(hr.col() % 3 > 0).batch(5).on_ray(2)
    list(dataset)
    stages = {stage["name"]: stage for stage in dataset.stats()["stages"]}
    counts = {name: stage["elements"] for name, stage in stages.items()}
    assert counts == {
        "range": 30,
        "map(abs)": 30,
        "filter(expressions)": 20,
        "batch": 4,
        "on_ray": 4,
    }
    assert stages["map(abs)"]["parallelism"] == 2 and stages["map(abs)"]["busy_seconds"] > 0
    assert "on_ray" in dataset.explain()


@pytest.mark.parametrize("before", [True, False])
def test_a_cache_on_disk_spares_a_later_dataset_the_work(tmp_path, before):
    log = str(tmp_path / "log")

    def logged(x):
        with open(log, "a") as out:
            out.write(".")
        return x

    for _ in range(2):
        mapped, folder = Dataset.range(11).map(logged), tmp_path / "cache"
        dataset = mapped.cache(folder).on_ray(2) if before else mapped.on_ray(2).cache(folder)
        assert ints(dataset) == list(range(11))
    assert os.path.getsize(log) == 11


@pytest.mark.parametrize("before", [True, False])
def test_a_cache_on_disk_follows_a_file_that_an_actor_reads(tmp_path, before):
    path = str(tmp_path / "k.txt")

    def read(x):
        with open(path) as file:
            return int(file.read())

    for k in (2, 3):
        (tmp_path / "k.txt").write_text(str(k))
        mapped, folder = Dataset.range(4).map(read), tmp_path / "cache"
        dataset = mapped.cache(folder).on_ray(2) if before else mapped.on_ray(2).cache(folder)
        assert ints(dataset) == [k] * 4


def test_a_dropped_column_that_the_reader_no_longer_gives_is_not_missed(tables):
    rows = hr.read_parquet(tables).shuffle(9).drop("text").rename({"row": "n"}).map(hr.col("n"))
    assert sorted(ints(rows.on_ray(2))) == list(range(200))
