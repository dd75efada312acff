"""cache(path): what it stores, how it goes on, and how it meets damage and other processes."""

import fcntl
import json
import os
import pickle
import random
import resource
import shutil

import numpy as np
import pyarrow as pa
import pytest
from pipelines import basic
from pipelines.caches import fill
from stored import FOLDER, plain
from stored.cached import sample
from support.arrow_tables import every_layout
from support.resume import Planted, chunk_rows, outcomes, restored, run_with_states

import headrace as hr
from headrace import Dataset, col

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


class Counted:
    """A function that records its calls, which its fingerprint leaves out."""

    def __init__(self, function=lambda x: x * 2):
        self.function, self.calls = function, []

    def __call__(self, x):
        self.calls.append(int(x))
        return self.function(x)

    def __getstate__(self):
        return {"function": self.function}


def segments(folder):
    return sorted(folder.glob("*/*.arrow"))


def manifest(folder):
    (path,) = folder.glob("*/manifest.json")
    return json.loads(path.read_text())["manifest"]


def frozen(dataset):
    return list(outcomes(iter(dataset)))


def table_of(dataset):
    return pa.RecordBatchReader.from_stream(dataset).read_all()


@pytest.mark.parametrize("compression", [None, "zstd"])
def test_every_arrow_type_comes_back_and_pyarrow_opens_the_segments(tmp_path, compression):
    source = Dataset.from_arrow(every_layout(3000))
    expected = table_of(source)
    for _ in range(2):
        assert table_of(source.cache(tmp_path, compression=compression)).equals(expected)
    assert table_of(source.cache(tmp_path).shuffle(seed=1)).equals(table_of(source.shuffle(seed=1)))
    stored = pa.concat_tables(pa.ipc.open_file(path).read_all() for path in segments(tmp_path))
    stored.validate(full=True)
    columns = stored["element"].combine_chunks()
    alike = [f.name for f in expected.schema if columns.field(f.name).type == f.type]
    assert len(alike) > len(expected.schema) / 2
    for name in alike:
        assert columns.field(name).equals(expected[name].combine_chunks()), name


def varied(i):
    image = np.full((i % 3, 4, i % 5), i, np.float16)
    return {"image": image, "pair": (i % 2 == 0, "é" * i), "nothing": {}, "blob": bytes(i * 700)}


SHAPES = {
    "varied": lambda: Dataset.range(70).map(lambda i: varied(int(i))),
    "tensors": lambda: Dataset.from_tensor_slices((np.ones((9, 200, 300)), np.ones((9, 2, 0)))),
    "batches": lambda: Dataset.range(30_000).batch(97),
    "batches of batches": lambda: Dataset.range(60).batch(2, True).batch(4),
    "batches, then plain": lambda: (
        Dataset.range(4)
        .batch(2)
        .concatenate(Dataset.from_tensor_slices(np.eye(2, dtype=np.int64)))
        .repeat(2)
    ),
    "empty": lambda: Dataset.range(0),
}


@pytest.mark.parametrize("compression", [None, "zstd"])
@pytest.mark.parametrize("name", SHAPES)
def test_elements_of_any_shape_come_back_in_order_and_shuffled(tmp_path, name, compression):
    build = SHAPES[name]
    for then in (lambda ds: ds, lambda ds: ds, lambda ds: ds.shuffle(seed=4)):
        assert frozen(then(build().cache(tmp_path, None, compression))) == frozen(then(build()))
    assert manifest(tmp_path)["finished"]
    for path in segments(tmp_path):
        pa.ipc.open_file(path).read_all().validate(full=True)


PIXELS = np.random.default_rng(0).integers(0, 256, (90, 50, 100), np.uint8)


def with_a_late_null():
    labels = pa.array([*range(89), None])
    pixels = pa.FixedSizeListArray.from_arrays(PIXELS.ravel(), 5000)
    return Dataset.from_arrow(pa.table({"x": pixels, "y": labels}))


def fails_at_50(i):
    return PIXELS[i] + 1 // (int(i) - 50) % 2


LARGE_ROWS = {
    "nested": lambda: Dataset.from_tensor_slices({"x": (PIXELS, PIXELS[:, 0]), "y": np.arange(90)}),
    "a late null": with_a_late_null,
    "a failure": lambda: Dataset.range(90).map(
        fails_at_50, output_signature=hr.TensorSpec((50, 100), "uint8")
    ),
    "with text": lambda: Dataset.from_tensor_slices((PIXELS, [str(i) for i in range(90)])),
}


@pytest.mark.parametrize("name", LARGE_ROWS)
def test_batches_of_large_rows_are_those_of_no_cache(tmp_path, name):
    def batches(dataset):
        if name == "a late null":
            dataset = dataset.with_columns(y=col("y").fill_null(-1))
        it = iter(dataset.ignore_errors().batch(16))
        return [(plain(batch), it.origins()) for batch in it]

    build = LARGE_ROWS[name]
    fill(build().cache(tmp_path).ignore_errors(), 30, None)
    for then in (lambda ds: ds, lambda ds: ds.shuffle(seed=4), lambda ds: ds.shard(3, 1)):
        assert batches(then(build().cache(tmp_path))) == batches(then(build()))


def test_damage_among_large_rows_is_not_served(tmp_path, caplog):
    dataset = Dataset.from_tensor_slices(PIXELS).cache(tmp_path).batch(90)
    list(dataset)
    data = bytearray((path := segments(tmp_path)[0]).read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    np.testing.assert_array_equal(next(iter(dataset)), PIXELS)
    assert "damaged" in caplog.text


def test_compression_shrinks_the_files(tmp_path):
    for name in (None, "zstd"):
        list(
            Dataset.from_tensor_slices(np.ones((99, 9999))).cache(tmp_path / str(name), None, name)
        )
    whole, small = (segments(tmp_path / name)[0].stat().st_size for name in ("None", "zstd"))
    assert small < whole / 20


def test_an_abandoned_pass_keeps_its_work_and_the_input_goes_on_from_there(tmp_path):
    def build():
        return Dataset.range(40).map(double).cache(tmp_path)

    double = Counted()
    fill(build(), 7, 18)
    assert [segment["elements"] for segment in manifest(tmp_path)["segments"]] == [7, 11]
    for expected in (range(18, 40), []):
        double.calls.clear()
        assert list(build()) == list(range(0, 80, 2))
        assert double.calls == list(expected)


def test_a_resumed_fill_keeps_the_dtype_that_the_first_result_fixed(tmp_path):
    def build():
        return Dataset.range(5).map(lambda x: 0.5 if x == 0 else int(x)).cache(tmp_path)

    fill(build(), 2)
    assert {element.dtype.name for element in build()} == {"float64"}


LATER = {
    "plain": lambda ds: ds,
    "shuffled": lambda ds: ds.shuffle(),
    "windows": lambda ds: ds.shuffle(4),
    "sharded": lambda ds: ds.shard(2, 1).shuffle().prefetch(2).shard(2, 0).skip(1).repeat(2),
}


@pytest.mark.parametrize("later", LATER)
def test_data_draws_and_states_are_those_of_no_cache_however_full_it_is(tmp_path, later):
    def source():
        return hr.read_webdataset(basic.shards(tmp_path))

    def train(ds):
        return LATER[later](ds).map(basic.augmented("jpg")).map(basic.digest).with_options(seed=5)

    def in_memory():
        return source().cache()

    def on_disk(*counts):
        return fill(source().cache(tmp_path / str(random.random())), *counts)

    expected = frozen(train(source()))
    kinds = [in_memory, lambda: fill(in_memory(), None), on_disk]
    kinds += [lambda: on_disk(8), lambda: on_disk(8, None)]
    for number, saving in enumerate(kinds):
        seen, states = run_with_states(train(saving()))
        assert seen == expected
        for loading in kinds:
            step = (3 * number + 1) % len(states)
            assert list(outcomes(restored(train(loading()), states[step]))) == expected[step:]


def test_origins_are_those_of_no_cache_for_packed_rows_too(tmp_path):
    def origins(dataset):
        iterator = iter(dataset.shuffle(seed=0).batch(2))
        return [iterator.origins() for _ in iterator]

    packed = hr.read_parquet(FOLDER / "files/*.parquet").pack("ids", 6)
    for source in (packed, packed.batch(2, True), hr.read_image_folder(FOLDER / "files/images")):
        assert origins(source.cache(tmp_path)) == origins(source.cache(tmp_path)) == origins(source)


def test_a_shuffle_of_a_cache_on_disk_needs_no_room_for_the_whole(tmp_path):
    rows = np.repeat(np.arange(4096), 1024).reshape(4096, -1)
    ds = Dataset.from_tensor_slices(rows).cache(tmp_path).shuffle(seed=1).batch(16)
    for _ in range(2):
        limited = ds.with_options(memory_limit="4MiB")
        limited.set_epoch(0)
        order = np.concatenate([batch[:, -1] for batch in limited])
        assert order.tolist() == list(Dataset.range(4096).shuffle(seed=1))
        assert limited.stats()["peak_bytes"] < rows.nbytes / 3


def test_stored_failures_are_skipped_with_their_messages_and_without_the_work(tmp_path, caplog):
    def skipped():
        caplog.clear()
        ds = Dataset.range(20).map(failing).cache(tmp_path).shuffle(seed=0).ignore_errors()
        return list(ds), caplog.messages

    failing = Counted(basic.fail_on_some)
    cold = skipped()
    assert len(cold[0]) == 17 and "element 10 of range" in "".join(cold[1])
    assert skipped() == cold and len(failing.calls) == 20


def test_a_failure_that_would_be_raised_is_tried_again_by_a_later_program(tmp_path):
    def build():
        return Dataset.range(5).map(
            lambda x: x if os.path.exists(mended) else basic.fail_on_some(x)
        )

    mended = str(tmp_path / "mended")
    for _ in range(2):
        with pytest.raises(Planted):
            list(build().cache(tmp_path).shuffle())
    os.mkdir(mended)
    assert list(build().cache(tmp_path)) == list(range(5))
    assert len(segments(tmp_path)) == 1


def test_no_damage_to_any_file_is_served_and_only_its_segment_is_made_again(tmp_path, caplog):
    def build():
        return Dataset.range(30).map(double).cache(tmp_path, compression="zstd")

    double, r, mended = Counted(), random.Random(0), 0
    for trial in range(40):
        fill(build(), 10, 20, None)
        path = r.choice([*segments(tmp_path), *tmp_path.glob("*/manifest.json")])
        data = bytearray(path.read_bytes())
        at = r.randrange(len(data))
        data[at] ^= 1 << r.randrange(8)
        path.write_bytes(data[:at] if trial % 5 == 0 else data)
        if trial % 11 == 0:
            path.unlink()
        double.calls.clear()
        caplog.clear()
        assert sorted(build().shuffle() if trial % 2 else build()) == list(range(0, 60, 2))
        if double.calls and path.suffix == ".arrow":
            assert double.calls[0] == int(path.name[:12]) and not path.exists()
            assert path.name in caplog.text and "damaged" in caplog.text
            mended += 1
        double.calls.clear()
        assert list(build()) == list(range(0, 60, 2)) and not double.calls
        shutil.rmtree(path.parent)
    assert mended > 15


def test_a_cache_that_is_deleted_during_a_pass_is_made_again(tmp_path):
    ds = Dataset.range(200_000).batch(1000).cache(tmp_path / "cache")
    fill(ds, 50, 100, None)
    iterator = iter(ds.with_options(optimize=False, threads=1))
    first = next(iterator)
    shutil.rmtree(tmp_path / "cache")
    assert np.concatenate([first, *iterator]).tolist() == list(range(200_000))


def test_damage_that_the_input_cannot_mend_is_an_error_and_then_a_rebuild(tmp_path):
    generate = Counted(range)  # Its calls are in no fingerprint.
    ds = Dataset.from_generator(lambda: generate(4 if generate.calls else 9)).cache(tmp_path)
    list(ds)
    segments(tmp_path)[0].unlink()
    with pytest.raises(hr.DataError, match="no longer give.*Run again"):
        list(ds.ignore_errors())
    assert list(ds) == [0, 1, 2, 3]


def test_a_full_disk_is_a_clear_error_and_the_next_run_goes_on(tmp_path):
    rows = np.arange(1 << 19).reshape(64, -1)
    ds = fill(Dataset.from_tensor_slices(rows).cache(tmp_path), 5)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, limits[1]))
    try:
        with pytest.raises(hr.DataError, match=f"{tmp_path}.*disk is full.*Free some space"):
            list(ds.ignore_errors())
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert len(segments(tmp_path)) == 1
    assert (np.stack(list(ds)) == rows).all() and manifest(tmp_path)["finished"]


def test_a_stalled_writer_holds_nobody_up(tmp_path):
    ds = Dataset.range(30).map(np.negative).cache(tmp_path)
    fill(ds, 4)
    with chunk_rows(1):
        writer = iter(ds.with_options(optimize=False))
        seen = [next(writer) for _ in range(9)]
    expected = Dataset.range(0, -30, -1)
    assert list(ds) == list(expected)
    assert list(ds.shuffle(seed=1)) == list(expected.shuffle(seed=1))
    assert not manifest(tmp_path)["finished"]
    assert [*seen, *writer] == list(ds) == list(expected)
    assert [path.name for path in segments(tmp_path)] == [
        segment["file"] for segment in manifest(tmp_path)["segments"]
    ]


def test_a_rebuild_removes_its_own_old_files_and_no_others(tmp_path):
    def run(factor):
        return list(Dataset.range(3).map(lambda x: x * factor).cache(tmp_path))

    run(1)
    (old,) = segments(tmp_path)
    names = ["notes.txt", "000000000000-0123456789ab-01234567.arrow", "manifest-copy.tmp"]
    theirs = [folder / name for folder in (tmp_path, old.parent) for name in names]
    for path in theirs:
        path.write_text("mine")
    assert run(2) == [0, 2, 4]
    assert not old.exists()
    assert run(1) == [0, 1, 2]
    assert all(path.read_text() == "mine" for path in theirs)


def test_a_dataset_that_is_dropped_after_its_epoch_gives_up_its_entry_at_once(tmp_path):
    for factor in range(30):
        ds = Dataset.range(3).map(lambda x, factor=factor: x * factor).cache(tmp_path)
        assert list(ds) == [0, factor, 2 * factor]
        del ds
        (lock,) = tmp_path.glob("*/use.lock")
        with lock.open() as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def test_other_pipelines_and_living_datasets_keep_their_entries_under_one_path(tmp_path):
    living = [Dataset.from_tensor_slices(np.arange(n)).cache(tmp_path) for n in (2, 3)]
    assert [list(ds) for ds in living] == [[0, 1], [0, 1, 2]]
    for rank in range(2):
        assert list(Dataset.range(4).shard(2, rank).cache(tmp_path)) == [rank, rank + 2]
    assert len(segments(tmp_path)) == 4


def test_writing_to_a_batch_alters_no_other_and_no_later_epoch(tmp_path):
    ds = Dataset.range(64).batch(8).cache(tmp_path)
    for _ in range(3):
        for number, batch in enumerate(list(ds)):
            assert batch.tolist() == list(range(8 * number, 8 * number + 8))
            batch *= 0


def test_plans_and_pickles_share_the_entry(tmp_path):
    ds = Dataset.range(9).map(col() * 2).cache(tmp_path, "v1", "zstd")
    for copy in (ds, Dataset.from_json(ds.to_json()), pickle.loads(pickle.dumps(ds))):
        assert list(copy) == list(range(0, 18, 2))
    assert len(segments(tmp_path)) == 1


def test_mistakes_name_their_cure(tmp_path):
    ten = Dataset.range(10)
    for words, arguments in [
        ('"zstd" or None', (tmp_path, None, "gzip")),
        ("Pass a path", (None, "key")),
        ("URL", ("s3://bucket/cache",)),
        ("not a path", (3,)),
        ("key is a number", (tmp_path, 3)),
    ]:
        with pytest.raises(hr.PlanError, match=words):
            ten.cache(*arguments)
    (tmp_path / "file").write_text("mine")
    with pytest.raises(hr.DataError, match="a file is in its way"):
        list(ten.cache(tmp_path / "file"))


RANDOM = {
    "shuffle": lambda ds, seed: ds.shuffle(seed=seed),
    "random_map": lambda ds, seed: ds.random_map(lambda x, rng: rng.random(), seed),
    "expression": lambda ds, seed: ds.map(basic.square).map(col().random_crop(2, seed=seed)),
}


@pytest.mark.parametrize("step", RANDOM)
def test_a_random_step_needs_a_seed_and_each_seed_has_its_entry(tmp_path, step):
    def build(seed=None):
        return RANDOM[step](Dataset.range(20), seed)

    with pytest.raises(hr.PlanError, match=r"cache\(path\) follows.*no seed"):
        iter(build().cache(tmp_path))
    for seed in (1, 2, 1):
        assert frozen(build(seed).cache(tmp_path)) == frozen(build(seed))
        seeded = build().cache(tmp_path).with_options(seed=seed)
        assert frozen(seeded) == frozen(build().with_options(seed=seed))
    assert len(segments(tmp_path)) == 4


def test_interleave_needs_no_seed_to_be_cached(tmp_path):
    for _ in range(2):
        assert list(Dataset.range(3).flat_map(Dataset.range).cache(tmp_path)) == [0, 0, 1]
    assert len(segments(tmp_path)) == 1


def test_the_stored_cache_is_read_as_it_is(tmp_path, caplog):
    copy = shutil.copytree(FOLDER / "cache", tmp_path / "cache")
    before = segments(copy)
    expected = json.loads((copy / "elements.json").read_text())
    for name, dataset in sample(copy).items():
        assert list(map(plain, dataset)) == expected[name]
        assert dataset.stats()["stages"][0]["elements"] == 0
    assert segments(copy) == before
    assert "cache" not in caplog.text
