"""The tf.data.Dataset that to_tensorflow() returns."""

import gc
import threading

import numpy as np
import pytest
import tensorflow as tf

import headrace as hr
from headrace import Dataset, TensorSpec
from headrace._frameworks import tensorflow

DTYPES = ["bool", "uint8", "int16", "int32", "uint32", "int64", "uint64", "float16", "float64"]


def address(tensor):
    return np.from_dlpack(tensor).ctypes.data


@pytest.mark.parametrize("source", [Dataset.cache, lambda ds: ds.map(lambda *e: e)])
def test_a_tensor_is_the_buffer_that_the_engine_wrote(source, monkeypatch):
    numbers, written = tensorflow._TensorFlowFormatter.numbers, []

    def spy(formatter, array, dtype):
        assert not array.flags.owndata
        written.append(array)  # Kept, so that no copy can land on a reused address.
        return numbers(formatter, array, dtype)

    arrays = np.arange(21 * 999, dtype=np.float32).reshape(21, 333, 3), np.arange(21)
    ds = source(Dataset.from_tensor_slices(arrays)).skip(1).batch(7).to_tensorflow()
    monkeypatch.setattr(tensorflow._TensorFlowFormatter, "numbers", spy)
    batches = list(ds)
    assert [address(t) for batch in batches for t in batch] == [a.ctypes.data for a in written]
    written.clear()
    gc.collect()
    np.testing.assert_array_equal(tf.concat([x for x, _ in batches], 0), arrays[0][1:])


def test_dtypes_structure_and_element_spec_are_tf_datas():
    rows = np.arange(30).reshape(10, 3) % 2
    arrays = {name: rows.astype(name) for name in DTYPES}
    arrays["bfloat16"] = rows.astype(tf.bfloat16.as_numpy_dtype)
    arrays["more"] = (np.arange(10), {"text": [f"猫{i}" for i in range(10)]}, [b"\xff\0"] * 10)
    for step in (lambda d: d, lambda d: d.batch(4), lambda d: d.batch(2, True).batch(2, True)):
        ours = step(Dataset.from_tensor_slices(arrays)).to_tensorflow()
        theirs = step(tf.data.Dataset.from_tensor_slices(arrays))
        assert ours.element_spec == theirs.element_spec
        for got, want in zip(ours.as_numpy_iterator(), theirs.as_numpy_iterator(), strict=True):
            tf.nest.map_structure(np.testing.assert_array_equal, got, want)


def test_cardinality_is_the_length():
    ten = Dataset.range(10)
    for ds, cardinality in (
        (ten.batch(4), 3),
        (ten.take(0), 0),
        (ten.repeat(), tf.data.INFINITE_CARDINALITY),
        (ten.filter(hr.col() > 3), tf.data.UNKNOWN_CARDINALITY),
    ):
        assert ds.to_tensorflow().cardinality() == cardinality
        assert len(list(ds.to_tensorflow().take(20))) == len(list(ds.take(20)))


def test_each_pass_is_the_next_epoch_and_the_probe_is_none():
    def build():
        return Dataset.range(20).shuffle(seed=0).map(np.negative).batch(20)

    twin, ds = build(), build().to_tensorflow()
    got = [*ds.as_numpy_iterator(), *ds.repeat(2).as_numpy_iterator()]
    np.testing.assert_array_equal(got, [batch for _ in range(3) for batch in twin])


@pytest.mark.parametrize(
    ("rows", "dtype"), [([[1, 2], [], [3]], "int32"), ([[b"a"], [], [b"", b"c"]], "bytes")]
)
def test_lists_become_ragged_tensors(rows, dtype):
    ds = Dataset.from_generator(lambda: rows, TensorSpec((None,), dtype, ragged=True))
    assert [row.numpy().tolist() for row in ds.to_tensorflow()] == rows
    batches = ds.batch(2).to_tensorflow()
    assert isinstance(batches.element_spec, tf.RaggedTensorSpec)
    assert [batch.to_list() for batch in batches] == [rows[:2], rows[2:]]
    assert [batch.to_list() for batch in ds.batch(1).batch(3).to_tensorflow()] == [
        [[row] for row in rows]
    ]


def test_shapes_that_vary_are_unknown_in_the_spec():
    ds = Dataset.range(3).map(lambda i: np.ones((i, 2), np.float32)).to_tensorflow()
    assert ds.element_spec == tf.TensorSpec((None, None), tf.float32)
    assert [tuple(tensor.shape) for tensor in ds] == [(0, 2), (1, 2), (2, 2)]


@pytest.mark.parametrize("dtype", ["float32", "int64", "string"])
def test_any_null_is_an_error_that_names_fill_null(dtype):
    ds = Dataset.from_generator(lambda: [{"x": None}], {"x": TensorSpec((), dtype)})
    with pytest.raises(tf.errors.OpError, match='"x".*fill_null'):
        list(ds.batch(1).to_tensorflow())


def test_an_error_comes_in_order_with_its_message():
    seen = []
    with pytest.raises(tf.errors.OpError, match="ZeroDivisionError"):
        for x in Dataset.range(9).map(lambda i: i + 0 // int(i - 5)).to_tensorflow():
            seen.append(int(x))
    assert seen == [0, 1, 2, 3, 4]


def test_a_dropped_iterator_ends_the_run():
    ended = threading.Event()

    def ones():
        try:
            while True:
                yield 1
        finally:
            ended.set()

    it = iter(Dataset.from_generator(ones, TensorSpec((), "int64")).to_tensorflow())
    next(it)
    del it
    assert ended.wait(30)


def test_model_fit_sees_every_example_in_each_of_two_epochs():
    x = np.random.default_rng(0).normal(size=(100, 3)).astype(np.float32)
    source, seen = Dataset.from_tensor_slices((x, x @ np.float32([1, -2, 3]))), []
    ds = source.shuffle(seed=0).batch(8).map(lambda x, y: seen.append(y) or (x, y))
    ds = ds.map(lambda *e: e, output_signature=source.batch(8).element_spec).to_tensorflow()
    model = tf.keras.Sequential([tf.keras.Input((3,)), tf.keras.layers.Dense(1)])
    model.compile(tf.keras.optimizers.SGD(0.15), "mse")
    history = model.fit(ds, epochs=2, shuffle=False, verbose=0).history
    first, second = np.concatenate(seen).reshape(2, 100).tolist()
    assert first != second
    assert sorted(first) == sorted(second)
    assert history["loss"][1] < history["loss"][0] / 10
    assert model.optimizer.iterations == 26


@pytest.mark.parametrize("device", ["/cpu:1", "CPU:1", "/device:CPU:1"])
def test_elements_are_prefetched_to_a_device(device):
    lists = hr.Ragged([1, 2, 3, 4], [0, 1, 1, 3, 4])
    ds = Dataset.from_tensor_slices((np.arange(4), lists, list("abcd"))).batch(2)
    batches = list(ds.to_tensorflow(device=device))
    assert all(x.backing_device.endswith("CPU:1") for x, _, _ in batches)
    assert [(x.numpy().tolist(), r.to_list(), s.numpy().tolist()) for x, r, s in batches] == [
        ([0, 1], [[1], []], [b"a", b"b"]),
        ([2, 3], [[2, 3], [4]], [b"c", b"d"]),
    ]


@pytest.mark.parametrize("device", ["/gpu:99", "cuda", "", 0])
def test_a_missing_device_is_refused_with_those_that_exist(device):
    with pytest.raises(hr.PlanError, match="no device .* Choose from .*CPU:1"):
        Dataset.range(3).to_tensorflow(device=device)
