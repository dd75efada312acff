"""The pipelines of TensorFlow's guide "Better performance with the tf.data API".

Barriers and events stand where the guide sleeps, so that overlap is proved without a clock.
"""

import contextlib
import threading
import time

import numpy as np
import pytest
import tensorflow as tf

from headrace import AUTOTUNE, Dataset

PATIENCE = 10


class Files(Dataset):
    """Stands for a file of a few records. `on_read` is called for each."""

    def _read(count, on_read):
        for record in range(count):
            on_read(record)
            yield (record,)

    def __new__(cls, count=3, on_read=lambda record: None):
        signature = tf.TensorSpec(shape=(1,), dtype=tf.int64)
        return Dataset.from_generator(cls._read, output_signature=signature, args=(count, on_read))


def epochs(ds):
    """Return the elements as lists, once two epochs have given the same."""
    first, second = ([np.asarray(e).tolist() for e in ds] for _ in range(2))
    assert first == second
    return first


def meeting(parties):
    """Return a function that returns only once that many calls of it are running."""
    barrier = threading.Barrier(parties, timeout=PATIENCE)
    return lambda *_: barrier.wait()


class Crowd:
    """Records the most calls that ever ran at once."""

    def __init__(self):
        self.lock, self.inside, self.most = threading.Lock(), 0, 0

    @contextlib.contextmanager
    def entered(self):
        with self.lock:
            self.inside += 1
            self.most = max(self.most, self.inside)
        yield
        with self.lock:
            self.inside -= 1

    def __call__(self, *_):
        with self.entered():
            time.sleep(0.002)  # Gives any other call the chance to enter.


def through_py_function(work):
    def returning_nothing():
        work()

    def mapped(sample):
        tf.py_function(returning_nothing, [], ())
        return sample

    return mapped


def test_the_naive_pipeline():
    assert epochs(Files()) == [[0], [1], [2]]
    assert next(iter(Files())).dtype == np.int64


def test_nothing_overlaps_in_a_plan_that_runs_as_written():
    crowd = Crowd()
    ds = Dataset.range(2).interleave(lambda _: Files(5, crowd)).map(through_py_function(crowd))
    for _ in ds.with_options(optimize=False):
        crowd()
    assert crowd.most == 1


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize("size", [1, tf.data.AUTOTUNE])
def test_prefetch_reads_the_next_record_during_the_training_step(size, optimize):
    read = [threading.Event() for _ in range(6)]
    ds = Files(6, lambda record: read[record].set()).prefetch(size).with_options(optimize=optimize)
    for (record,) in ds:
        assert read[min(record + 1, 5)].wait(PATIENCE)
    assert record == 5


def test_a_ready_element_is_not_held_back_while_the_next_is_read():
    trained = [threading.Event() for _ in range(50)]

    def wait_for_the_step_before(record):
        assert record < 40 or trained[record - 1].wait(PATIENCE)

    for (record,) in Files(50, wait_for_the_step_before).map(lambda s: s).prefetch(AUTOTUNE):
        trained[record].set()
    assert record == 49


def test_sequential_interleave_reads_one_file_at_a_time():
    crowd = Crowd()
    ds = Dataset.range(2).interleave(lambda _: Files(9, crowd))
    assert epochs(ds) == [[record] for record in range(9) for _ in range(2)]
    assert crowd.most == 1


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(("calls", "files"), [(2, 2), (4, 4), (AUTOTUNE, 2)])
def test_parallel_interleave_reads_its_files_at_once(calls, files, optimize):
    meet = meeting(files)
    ds = Dataset.range(files).interleave(lambda _: Files(3, meet), num_parallel_calls=calls)
    want = [[record] for record in range(3) for _ in range(files)]
    assert epochs(ds.with_options(optimize=optimize)) == want


def test_sequential_map_makes_one_call_at_a_time_and_in_order():
    crowd, seen = Crowd(), []
    mapped = through_py_function(crowd)
    ds = Files(20).map(lambda sample: seen.append(sample[0]) or mapped(sample))
    assert epochs(ds) == [[record] for record in range(20)]
    assert (crowd.most, seen) == (1, [*range(20)] * 2)


@pytest.mark.parametrize("optimize", [True, False])
@pytest.mark.parametrize(("calls", "width"), [(2, 2), (6, 6), (AUTOTUNE, 2)])
@pytest.mark.parametrize("source", [Files, lambda n: Dataset.range(n).batch(1), Dataset.range])
def test_parallel_map_makes_its_calls_at_once(source, calls, width, optimize):
    ds = source(width).map(through_py_function(meeting(width)), num_parallel_calls=calls)
    assert np.ravel(epochs(ds.with_options(optimize=optimize))).tolist() == list(range(width))


def test_no_more_calls_run_at_once_than_were_allowed():
    mapping, reading = Crowd(), Crowd()
    files = Dataset.range(8).interleave(lambda _: Files(6, reading), 6, num_parallel_calls=2)
    assert len(list(files.map(through_py_function(mapping), num_parallel_calls=3))) == 48
    assert mapping.most <= 3
    assert reading.most <= 2


def test_a_cache_saves_the_work_before_it_and_not_the_work_after():
    work = []
    ds = (
        Files(3, lambda _: work.append("read"))
        .map(through_py_function(lambda: work.append("slow")))
        .cache()
        .map(through_py_function(lambda: work.append("large")))
    )
    assert epochs(ds) == [[0], [1], [2]]
    assert [work.count(kind) for kind in ("read", "slow", "large")] == [3, 3, 6]


def test_a_map_after_batch_is_called_once_a_batch_and_gives_the_same():
    calls = []

    def increment(x):
        calls.append(np.shape(x))
        return x + 1

    numbers = Dataset.range(10_000)
    vectorised = epochs(numbers.batch(256).map(increment))
    assert calls == ([(256,)] * 39 + [(16,)]) * 2
    assert vectorised == epochs(numbers.map(increment).batch(256))
    assert vectorised == epochs(tf.data.Dataset.range(10_000).batch(256).map(lambda x: x + 1))


def traced(Base, optimised):
    """The guide's last pipelines, in which each step appends its name and figures to a sample."""
    types = (tf.dtypes.string, tf.dtypes.float32, tf.dtypes.int32)

    class Traced(Base):
        def _read(count):
            for record in range(count):
                yield [("Open",), ("Read",)], [(0.0, 0.5), (0.5, record)], [(0, 1, -1)] * 2

        def __new__(cls, count):
            shapes = ((2, 1), (2, 2), (2, 3))
            return Base.from_generator(
                cls._read, output_types=types, output_shapes=shapes, args=(count,)
            )

    def stage(name):
        def append(names, times, values):
            axis = len(names.shape) - 2
            more = tf.fill([*names.shape[:axis], 1, 1], name)
            parts = [names, more], [times, times[..., -1:, :] + 1], [values, values[..., -1:, :]]
            return tuple(tf.concat(part, axis) for part in parts)

        def mapped(*sample):
            # py_function returns a list, which is structure in tf.data and data here.
            return tuple(tf.py_function(append, sample, [part.dtype for part in sample]))

        return mapped

    if not optimised:
        ds = Base.range(2).flat_map(lambda _: Traced(5)).map(stage("slow")).map(stage("large"))
        return ds.batch(5, drop_remainder=True).unbatch()
    ds = Base.range(2).interleave(lambda _: Traced(5), 2, num_parallel_calls=AUTOTUNE)
    ds = ds.batch(5, drop_remainder=True).map(stage("slow"), num_parallel_calls=AUTOTUNE).cache()
    return ds.map(stage("large"), num_parallel_calls=AUTOTUNE).prefetch(AUTOTUNE).unbatch()


@pytest.mark.parametrize("optimised", [False, True])
def test_the_traced_pipelines_give_what_tf_data_gives(optimised):
    want = list(traced(tf.data.Dataset, optimised).as_numpy_iterator())
    ours = traced(Dataset, optimised)
    for _ in range(2):
        for sample, wanted in zip(ours, want, strict=True):
            for part, wanted_part in zip(sample, wanted, strict=True):
                np.testing.assert_array_equal(part, wanted_part, strict=True)
