"""Headrace has each of tf.data's methods with its keywords, or says what to use in its place."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

import headrace as hr

BOTH = hr.Dataset, tf.data.Dataset
THEIRS = {name for name in dir(tf.data.Dataset) if not name.startswith("_")}


def plain(element):
    def describe(value):
        value = np.asarray(value)
        return str(value.dtype), value.shape, value.tolist()

    return tf.nest.map_structure(describe, element)


def assert_agree(build, case=None):
    ours, theirs = ([*map(plain, build(Dataset).as_numpy_iterator())] for Dataset in BOTH)
    assert ours == theirs, case


def test_the_manual_lists_each_method_that_is_absent_as_its_error_does():
    page = (Path(__file__).parents[2] / "docs" / "migrating.md").read_text()
    section = page.split("### Methods that only tf.data has")[1].split("\n## ")[0]
    listed = dict(re.findall(r"^\| `(\w+)` \| (.*) \|$", section, re.MULTILINE))
    assert set(listed) == {name for name in THEIRS if not hasattr(hr.Dataset, name)}
    for name, advice in listed.items():
        for owner in (hr.Dataset, hr.Dataset.range(3)):
            assert name not in dir(owner)
            with pytest.raises(AttributeError, match=re.escape(f"{name}(). {advice}")):
                getattr(owner, name)


def test_each_shared_method_takes_tf_datas_keywords():
    for name in sorted(THEIRS & {*dir(hr.Dataset)} - {"element_spec"}):
        ours, theirs = (inspect.signature(getattr(Dataset, name)).parameters for Dataset in BOTH)
        named = {
            key for key, p in theirs.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        }
        assert named <= set(ours), name


def test_the_keywords_mean_the_same(tmp_path):
    def build(Dataset):
        def signature():
            return tf.TensorSpec((), tf.int64)

        counted = Dataset.from_generator(generator=lambda: range(4), output_signature=signature())
        ds = Dataset.from_tensor_slices(tensors=np.arange(30), name="a").concatenate(
            dataset=counted
        )
        ds = ds.skip(count=2).take(count=31).filter(predicate=lambda x: x != 5).cache(filename="")
        ds = ds.take_while(predicate=lambda x: x != 0).map(map_func=lambda x: x % 4, name="b")
        ds = ds.flat_map(map_func=Dataset.range).interleave(map_func=Dataset.range, cycle_length=2)
        small = Dataset.range(99, output_type=tf.int32)
        ds = Dataset.zip(datasets=(ds, small)).ignore_errors(log_warning=False)
        return ds.batch(batch_size=3, num_parallel_calls=2).padded_batch(batch_size=2)

    assert_agree(build)
    (tmp_path / "a.txt").touch()
    assert len(hr.Dataset.list_files(file_pattern=str(tmp_path / "*.txt"))) == 1
    with pytest.raises(hr.PlanError, match="takes no tf.data.Options"):
        hr.Dataset.range(3).with_options(tf.data.Options())


def test_from_tensors():
    value = {"a": np.eye(2, dtype=np.float32), "b": (np.int16(3), np.zeros((0, 2)), b"text")}
    assert_agree(lambda Dataset: Dataset.from_tensors(value).repeat(3).batch(2))


@pytest.mark.parametrize("seed", range(6))
def test_unique_and_reduce(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.integers(-20, 20, rng.integers(1, 60))
    for values in (numbers, numbers.astype(np.int32), [b"x" * abs(n) for n in numbers]):
        assert_agree(lambda Dataset, values=values: Dataset.from_tensor_slices(values).unique())
    pairs = (Dataset.from_tensor_slices((numbers, -numbers)) for Dataset in BOTH)
    ours, theirs = (ds.reduce(np.int64(1), lambda s, e: (s * e[0] - e[1]) % 1009) for ds in pairs)
    assert ours == theirs


@pytest.mark.parametrize("seed", range(12))
def test_choose_from_datasets(seed):
    rng = np.random.default_rng(seed)
    lengths = rng.choice([0, 2, 9, 30], rng.integers(1, 5))
    choices = np.append(rng.integers(len(lengths), size=rng.integers(40)), range(len(lengths)))

    def build(Dataset):
        datasets = [Dataset.range(100 * i, 100 * i + n) for i, n in enumerate(lengths)]
        chooser = Dataset.from_tensor_slices(choices).repeat(None if seed % 3 else 1)
        return Dataset.choose_from_datasets(datasets, chooser, stop_on_empty_dataset=seed % 2 == 0)

    assert_agree(build, (lengths, choices))


@pytest.mark.parametrize("seed", range(6))
def test_rebatch_with_several_sizes(seed):
    rng = np.random.default_rng(seed)
    n, size, sizes = rng.integers(40), rng.integers(1, 9), rng.integers(1, 7, 3).tolist()
    assert_agree(lambda Dataset: Dataset.range(n).batch(size).rebatch(sizes, seed % 2 == 0))


@pytest.mark.parametrize("seed", range(10))
def test_sliding_window_is_window_and_then_batch(seed):
    rng = np.random.default_rng(seed)
    rows, (size, shift, stride) = rng.random((rng.integers(50), 2)), rng.integers(1, 6, 3).tolist()
    windows = tf.data.Dataset.from_tensor_slices(rows).window(size, shift, stride, True)
    expected = [*map(plain, windows.flat_map(lambda w: w.batch(size)).as_numpy_iterator())]
    source = hr.Dataset.from_tensor_slices(rows)
    assert len(source.sliding_window(size, shift, stride)) == len(expected)
    for ds in (source, source.ignore_errors()):
        assert [*map(plain, ds.sliding_window(size, shift, stride))] == expected


@pytest.mark.parametrize(
    "options",
    [{}, {"pad_to_bucket_boundary": True}, {"padded_shapes": [12], "drop_remainder": True}],
)
def test_buckets_by_a_function(options):
    lengths = np.random.default_rng(0).integers(1, 10, 30)

    def build(Dataset):
        rows = Dataset.from_generator(
            lambda: map(np.arange, lengths), output_signature=tf.TensorSpec([None], tf.int64)
        )
        return rows.bucket_by_sequence_length(
            element_length_func=len if Dataset is hr.Dataset else tf.size,
            bucket_boundaries=[3, 6, 10],
            bucket_batch_sizes=[4, 3, 2, 1],
            **options,
        )

    assert_agree(build)
