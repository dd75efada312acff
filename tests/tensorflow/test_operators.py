"""Each operator gives tf.data's elements in tf.data's order, on seeded random cases."""

import numpy as np
import pytest
import tensorflow as tf

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")

SIGNATURE = {"id": tf.TensorSpec((), tf.int64), "pair": (tf.TensorSpec((2,), tf.float32),)}
CALLS = [None, 1, 3, hr.AUTOTUNE]


def table(n):
    return {"id": np.arange(n), "pair": (np.arange(2 * n, dtype=np.float32).reshape(n, 2),)}


def rows(n):
    for i in range(n):
        yield {"id": i, "pair": ([2 * i, 2 * i + 1],)}


def sources(n):
    """Return the same rows as a source that is read by index, and as a generator."""
    sliced = hr.Dataset.from_tensor_slices(table(n))
    return sliced, hr.Dataset.from_generator(rows, SIGNATURE, args=(n,))


def plain(elements):
    def describe(value):
        value = np.asarray(value)
        return str(value.dtype), value.shape, value.tolist()

    return [tf.nest.map_structure(describe, element) for element in elements]


def assert_agree(ours, theirs, case):
    want = plain(theirs.as_numpy_iterator())
    assert plain(ours) == want, case
    assert plain(ours) == want, f"second epoch of {case}"


def draw(rng, *options):
    return options[rng.integers(len(options))]


def count(rng):
    return draw(rng, -1, 0, 1, 2, 3, 7, 16, 17, 100)


def shard(rng):
    shards = draw(rng, 1, 2, 3, 20)
    return shards, int(rng.integers(shards))


def multiples(rng):
    divisor = draw(rng, 1, 2, 5, 1000)
    return (lambda e: e["id"] % divisor == divisor - 1,)


def all_but(rng):
    stop = draw(rng, 0, 1, 8, 16, 32, 1000)
    return (lambda e: e["id"] != stop,)


def shifted(e):
    return {"id": e["id"] * 3 - 4, "pair": (e["pair"][0] / 2,)}


# Each entry draws the steps of one case, as a method's name and its arguments.
OPERATORS = {
    "take": lambda rng: [("take", count(rng))],
    "skip": lambda rng: [("skip", count(rng))],
    "shard": lambda rng: [("shard", *shard(rng))],
    "repeat": lambda rng: [("repeat", draw(rng, 0, 1, 2, 3))],
    "endless repeat": lambda rng: [("repeat",), ("take", draw(rng, 0, 5, 40))],
    "filter": lambda rng: [("filter", *multiples(rng))],
    "take_while": lambda rng: [("take_while", *all_but(rng))],
    "map": lambda rng: [("map", shifted, draw(rng, *CALLS))],
    "prefetch": lambda rng: [("prefetch", draw(rng, 0, 1, 5, hr.AUTOTUNE))],
    "cache": lambda rng: [("cache",)],
    "unbatch": lambda rng: [*batch(rng), ("skip", draw(rng, 0, 1)), ("unbatch",)],
    "vectorised map": lambda rng: [*batch(rng), ("map", shifted, draw(rng, *CALLS)), ("unbatch",)],
    "rebatch": lambda rng: [
        *batch(rng),
        ("rebatch", *batch(rng)[0][1:]),
        ("map", rotated),
        ("unbatch",),
    ],
    "apply": lambda rng: [("apply", lambda ds: ds.skip(1).map(shifted))],
    "scan": lambda rng: [("scan", (np.int64(draw(rng, 0, 7)), np.ones(2, np.float32)), running)],
    "group_by_window": lambda rng: [("group_by_window", *grouping(rng))],
}


def rotated(batch):
    """Show where a batch ends, by taking its last id from each."""
    return {"id": batch["id"] - batch["id"][-1], "pair": batch["pair"]}


def running(state, e):
    total, previous = state[0] + e["id"], state[1]
    return (total, e["pair"][0]), {"id": total, "pair": (previous,)}


def grouping(rng):
    keys, size = draw(rng, 1, 3, 7), draw(rng, 8, 11, 1000)

    def reduce(key, window):
        return window.skip(key % 2)

    sizes = draw(rng, (size,), (None, lambda key: key % 3 + 9))
    return lambda e: e["id"] * 5 % keys - 2, reduce, *sizes


def batch(rng):
    return [("batch", draw(rng, 1, 2, 5, 16, 64), draw(rng, False, True))]


def check(n, steps):
    def build(ds):
        for name, *arguments in steps:
            ds = getattr(ds, name)(*arguments)
        return ds

    theirs = build(tf.data.Dataset.from_tensor_slices(table(n)))
    for source in sources(n):
        assert_agree(build(source), theirs, (n, steps))


@pytest.mark.parametrize("name", [*OPERATORS, "batch"])
def test_one_operator(name):
    rng = np.random.default_rng(list(name.encode()))
    for n in (0, 1, 2, 16, 17, 33, 33, 50):
        check(n, OPERATORS.get(name, batch)(rng))


@pytest.mark.parametrize("name", ["take", "skip", "shard", "repeat", "map", "prefetch", "cache"])
def test_one_operator_after_batch(name):
    rng = np.random.default_rng(list(name.encode()))
    for n in (0, 17, 50, 50):
        check(n, batch(rng) + OPERATORS[name](rng))


@pytest.mark.parametrize("seed", range(40))
def test_chains_of_operators(seed):
    rng = np.random.default_rng(seed)
    steps = [step for _ in range(4) for step in draw(rng, *OPERATORS.values())(rng)]
    check(int(rng.integers(40, 200)), steps + draw(rng, [], batch(rng)))


def test_range():
    for bounds in [(0,), (7,), (-3,), (2, 9), (9, 2), (9, 2, -3), (-5, 30, 7)]:
        assert_agree(hr.Dataset.range(*bounds), tf.data.Dataset.range(*bounds), bounds)


@pytest.mark.parametrize("seed", range(24))
def test_interleave(seed):
    rng = np.random.default_rng(seed)
    starts = np.arange(rng.integers(12)) * 100
    bounds = starts, starts + rng.choice([0, 1, 2, 3, 4, 9], len(starts))
    shape = int(rng.integers(1, 6)), int(rng.integers(1, 5))
    theirs = tf.data.Dataset.from_tensor_slices(bounds).interleave(tf.data.Dataset.range, *shape)
    for inner in (hr.Dataset.range, lambda *b: hr.Dataset.from_generator(range, args=b)):
        for calls in (None, 2, hr.AUTOTUNE):
            ours = hr.Dataset.from_tensor_slices(bounds).interleave(inner, *shape, calls)
            assert_agree(ours, theirs, (bounds, shape, calls))


def test_interleave_of_batches_and_of_interleaves():
    def batches(Dataset):
        return Dataset.range(7).interleave(lambda n: Dataset.range(n).batch(2), 3, 2, 2).batch(1)

    def nested(Dataset):
        def inner(n):
            return Dataset.range(n).interleave(Dataset.range, 2, 1, 2)

        return Dataset.range(7).interleave(inner, 3, 2).batch(4)

    for build in (batches, nested):
        assert_agree(build(hr.Dataset), build(tf.data.Dataset), build.__name__)


def test_expressions_agree_with_tensorflows_operators():
    def compute(x, cast):
        return x // 3, x % -4, 7 - x * 2, x >= 2, cast(x, "float32") / 4, cast(x, "int16")

    theirs = tf.data.Dataset.range(-9, 30).filter(lambda x: (x < 5) | (x % 2 == 0))
    theirs = theirs.map(lambda x: compute(x, tf.cast)).batch(8)
    x = hr.col()
    for source in (hr.Dataset.range(-9, 30), hr.Dataset.from_generator(range, args=(-9, 30))):
        kept, expressions = source.filter((x < 5) | (x % 2 == 0)), compute(x, hr.Expr.cast)
        assert_agree(kept.map(expressions).batch(8), theirs, "before batch")
        assert_agree(kept.batch(8).map(expressions), theirs, "after batch")


def test_ignore_errors():
    def checked(e):
        tf.debugging.assert_positive(e["id"] % 7)
        return e

    theirs = tf.data.Dataset.from_tensor_slices(table(30)).map(checked).ignore_errors().batch(4)
    for source in sources(30):
        assert_agree(source.map(checked).ignore_errors().batch(4), theirs, "ignore_errors")


@pytest.mark.parametrize("size", [1, 7, 100])
def test_shuffle_gives_each_element_once_a_pass(size):
    theirs = tf.data.Dataset.from_tensor_slices(table(30)).shuffle(size, seed=0)
    want = sorted(plain(theirs.as_numpy_iterator()), key=lambda e: e["id"])
    for source in sources(30):
        twice = plain(source.shuffle(size, seed=0).repeat(2))
        for one in (twice[:30], twice[30:]):
            assert sorted(one, key=lambda e: e["id"]) == want
            assert (one == want) == (size == 1)
