"""Failures: their order, their origin, skipping them, and the memory limit."""

import contextlib
import itertools
import tarfile
import traceback
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import Dataset

MIB = 1 << 20


class Refused(Exception):
    """Cannot be rebuilt from its message, so only the original can be raised."""

    def __init__(self, *, number):
        super().__init__(f"number {number}")
        self.number = number


def refusing(*numbers):
    def check(x):
        if x in numbers:
            raise Refused(number=x)
        return x

    return check


def generated(n):
    return Dataset.from_generator(range, args=(n,))


def outcomes(it):
    """Return each element, with "!" for each one that raised."""
    seen = []
    while len(seen) < 10_000:
        try:
            seen.append(next(it).tolist())
        except StopIteration:
            break
        except Refused:
            seen.append("!")
    return seen


def generate_checked(check):
    yield from map(check, range(2000))


PLACES = {
    "map": lambda f: Dataset.range(2000).map(f),
    "parallel map": lambda f: generated(2000).map(f, num_parallel_calls=4).prefetch(500),
    "filter": lambda f: Dataset.range(2000).filter(lambda x: f(x) >= 0),
    "generator": lambda f: Dataset.from_generator(generate_checked, args=(f,)).prefetch(500),
    "interleave": lambda f: Dataset.range(400).interleave(
        lambda i: Dataset.range(f(i * 5), i * 5 + 5), cycle_length=1, num_parallel_calls=1
    ),
    "inner": lambda f: Dataset.range(2).interleave(
        lambda i: Dataset.range(i, 2000, 2).map(f), cycle_length=2, num_parallel_calls=2
    ),
}


@pytest.mark.parametrize("place", PLACES)
def test_an_exception_is_raised_as_itself_after_every_element_before_it(place):
    seen = []
    with pytest.raises(Refused) as caught:
        for x in PLACES[place](refusing(1205, 1210)).map(hr.col() + 0):
            seen.append(x)
    assert seen == list(range(1205))
    assert caught.value.number == 1205
    assert traceback.extract_tb(caught.tb)[-1].name == "check"


@pytest.mark.parametrize("place", PLACES)
def test_an_exception_comes_after_every_complete_batch_before_it(place):
    seen = []
    with pytest.raises(Refused):
        for batch in PLACES[place](refusing(1205)).batch(100):
            seen += batch.tolist()
    assert seen == list(range(1200))


@pytest.mark.parametrize("exception", [KeyboardInterrupt, SystemExit, MemoryError, hr.PlanError])
def test_any_kind_of_exception_reaches_the_consumer(exception):
    def fail(x):
        raise exception("from the function")

    with pytest.raises(exception, match="from the function"):
        list(Dataset.range(3).map(fail))


def test_stop_iteration_in_a_function_is_not_a_short_epoch():
    with pytest.raises(RuntimeError, match="StopIteration"):
        list(Dataset.range(3).map(lambda x: next(iter(()))))


def test_iteration_goes_on_past_a_failed_element():
    ds = Dataset.range(7).map(refusing(2, 6))
    assert outcomes(iter(ds)) == [0, 1, "!", 3, 4, 5, "!"]
    assert [o for o in outcomes(iter(ds.batch(2))) if o != "!"] == [[0, 1], [3, 4], [5]]


@pytest.mark.parametrize("source", [Dataset.range, generated])
def test_a_failed_element_keeps_its_slot_and_raises_only_if_it_arrives(source):
    def arrange(ds):
        return ds.shuffle(seed=0).shard(2, 1).skip(3).take(10)

    clean = list(arrange(source(40)))
    unseen = set(range(40)) - set(clean)
    failing = arrange(source(40).map(refusing(clean[4], *unseen)))
    assert outcomes(iter(failing)) == [*clean[:4], "!", *clean[5:]]


def test_a_generators_exception_beyond_take_is_never_raised():
    ds = Dataset.from_generator(generate_checked, args=(refusing(5),))
    assert list(ds.prefetch(100).take(5)) == list(range(5))


def test_a_state_before_a_failure_meets_it_again_and_one_after_does_not():
    ds = generated(6).map(refusing(2))
    it, again = iter(ds), iter(ds)
    next(it), next(it)
    again.load_state_dict(it.state_dict())
    assert outcomes(again) == ["!", 3, 4, 5]
    with pytest.raises(Refused):
        next(it)
    again.load_state_dict(it.state_dict())
    assert outcomes(again) == [3, 4, 5]


def test_a_cache_gives_the_same_failure_warm_and_cold():
    ds = Dataset.range(4).map(refusing(2)).cache()
    assert outcomes(iter(ds)) == outcomes(iter(ds)) == [0, 1, "!", 3]


@pytest.fixture
def shard(tmp_path):
    """Twenty samples, of which the one called 0013 holds no image."""
    picture, path = BytesIO(), tmp_path / "train-7.tar"
    Image.new("RGB", (8, 8)).save(picture, "JPEG")
    with tarfile.open(path, "w") as archive:
        for i in range(20):
            fields = {"cls": b"%d" % i, "jpg": b"nothing" if i == 13 else picture.getvalue()}
            for extension, data in fields.items():
                member = tarfile.TarInfo(f"{i:04}.{extension}")
                member.size = len(data)
                archive.addfile(member, BytesIO(data))
    return hr.read_webdataset(path)


def test_an_error_names_its_origin_after_a_cache_a_shuffle_and_a_batch(shard):
    ds = shard.cache().shuffle(seed=0).batch(3).unbatch().map(hr.col("jpg").decode_image())
    list(shard)
    for _ in range(2):
        with pytest.raises(hr.DataError, match=r"(?s)train-7\.tar.*0013.*ignore_errors"):
            list(ds.batch(4))


def test_a_functions_exception_names_the_record_it_was_given(shard):
    ds = shard.shuffle(seed=0).map(lambda sample: refusing(13)(sample["cls"]))
    with pytest.raises(hr.DataError, match=r"train-7\.tar.*0013.*Refused: number 13"):
        list(ds.ignore_errors(0))


def test_a_bad_image_fails_the_element_that_holds_it(shard):
    decode = (hr.col("jpg").decode_image(), hr.col("cls"))
    before, after = shard.map(decode).batch(4), shard.batch(4).map(decode)
    for ds, lost in ((before, [13]), (after, [12, 13, 14, 15])):
        labels = [label for _, labels in ds.ignore_errors() for label in labels]
        assert labels == [i for i in range(20) if i not in lost]


def test_an_image_that_is_never_read_is_not_checked(shard):
    assert list(shard.map(hr.col("cls"))) == list(range(20))


@pytest.mark.parametrize("place", ["map", "parallel map", "inner"])
def test_ignore_errors_skips_logs_and_counts(place, caplog):
    bad = (0, 700, 701, 1999)
    ds = PLACES[place](refusing(*bad)).batch(4).ignore_errors()
    batches = list(ds)
    assert np.concatenate(batches).tolist() == [x for x in range(2000) if x not in bad]
    assert {len(batch) for batch in batches} == {4}
    assert ds.stats()["skipped"] == 4
    assert all(f"number {x}" in caplog.text for x in bad)


def test_max_errors_counts_each_epoch_and_survives_a_restore():
    ds = Dataset.range(8).map(refusing(1, 3, 5))
    allowed = ds.ignore_errors(3)
    assert list(allowed) == list(allowed) == [0, 2, 4, 6, 7]
    it, again = iter(ds.ignore_errors(2)), iter(ds.ignore_errors(2))
    assert list(itertools.islice(it, 3)) == [0, 2, 4]
    again.load_state_dict(it.state_dict())
    for each in (it, again):
        with pytest.raises(hr.DataError, match="max_errors"):
            next(each)


def test_ignore_errors_stops_at_a_hundred_by_default():
    with pytest.raises(hr.DataError, match="100"):
        list(Dataset.range(1).repeat().map(refusing(0)).ignore_errors())


def test_ignore_errors_hides_neither_a_later_step_nor_a_dead_generator():
    later = Dataset.range(5).ignore_errors().map(refusing(2))
    dead = Dataset.from_generator(generate_checked, args=(refusing(2),)).ignore_errors()
    for ds in (later, dead):
        with pytest.raises(Refused):
            list(ds)


def test_ignore_errors_skips_a_result_of_the_wrong_type():
    ds = Dataset.range(5).map(lambda x: "two" if x == 2 else x)
    assert list(ds.ignore_errors()) == [0, 1, 3, 4]


def blocks(n, size=MIB // 4):
    return Dataset.range(n).map(lambda i: np.full(size // 8, i))


@pytest.mark.parametrize(
    ("words", "hold"),
    [
        (r"cache\(path\)", Dataset.cache),
        ("shuffle.*buffer_size", lambda ds: ds.shuffle(64)),
        ("batch", lambda ds: ds.batch(64)),
    ],
)
def test_what_cannot_fit_is_a_memory_limit_error_that_cannot_be_ignored(words, hold):
    ds = hold(blocks(64).filter(lambda _: True)).ignore_errors()
    with pytest.raises(hr.MemoryLimitError, match=words):
        list(ds.with_options(memory_limit="4MiB"))
    assert list(ds.with_options(memory_limit="256MiB"))


def test_windows_and_caches_share_one_limit():
    ds = blocks(24).cache().map(np.negative).cache().map(np.negative).cache()
    with pytest.raises(hr.MemoryLimitError):
        list(ds.with_options(memory_limit="8MiB"))


GREEDY = {
    "prefetch": lambda: blocks(96).prefetch(1000),
    "parallel map": lambda: blocks(96).map(np.copy, num_parallel_calls=8).prefetch(50),
    "shuffle": lambda: blocks(96).filter(lambda _: True).shuffle(6).batch(2).prefetch(50).unbatch(),
    "interleave": lambda: Dataset.range(4).interleave(
        lambda _: blocks(24).prefetch(24), cycle_length=2, num_parallel_calls=2
    ),
    "expression": lambda: (
        Dataset.from_tensor_slices(np.ones((96, MIB // 32))).map(hr.col() * 2).prefetch(1000)
    ),
}


@pytest.mark.parametrize("name", GREEDY)
def test_read_ahead_gives_way_to_a_tight_limit(name):
    ds = GREEDY[name]().with_options(memory_limit="6MiB")
    assert sum(1 for _ in ds) == 96
    assert ds.stats()["peak_bytes"] < 8 * MIB


@pytest.mark.parametrize("name", GREEDY)
def test_a_consumer_that_keeps_everything_is_still_served(name):
    assert len(list(GREEDY[name]().with_options(memory_limit="6MiB"))) == 96


@pytest.mark.parametrize("name", GREEDY)
def test_a_limit_of_one_byte_ends_in_the_data_or_an_error(name):
    with contextlib.suppress(hr.MemoryLimitError):
        assert sum(1 for _ in GREEDY[name]().with_options(memory_limit=1)) == 96
