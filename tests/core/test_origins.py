"""origins() names the file and record of each example of the latest element."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pipelines.basic import fail_on_some, image_folder, shards
from support.arrow_tables import save
from support.resume import Planted, chunk_rows, restored
from support.tfrecords import example, frame

import headrace as hr
from headrace import Dataset

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


def records(iterator):
    return [origin["record"] for origin in iterator.origins()]


WRITERS = {
    "parquet": lambda path, n: pq.write_table(pa.table({"n": n}), path, row_group_size=4),
    "arrow": lambda path, n: save(path, pa.table({"n": n}), 4),
    "npz": lambda path, n: np.savez(path, n=n),
    "csv": lambda path, n: path.write_text("\n".join(["n", *map(str, n)])),
    "jsonl": lambda path, n: path.write_text("\n".join(json.dumps({"n": i}) for i in n)),
    "tfrecord": lambda path, n: path.write_bytes(frame(example({"n": [i]}) for i in n)),
}
READERS = {
    "npz": hr.read_npy,
    "tfrecord": lambda paths, **more: hr.read_tfrecord(
        paths, {"n": hr.FixedLenFeature((), "int64")}, **more
    ),
}


@pytest.mark.parametrize("shuffle_files", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_each_row_of_a_shuffled_batch_is_traced_to_its_file_and_record(
    tmp_path, kind, shuffle_files
):
    for part in range(3):
        WRITERS[kind](tmp_path / f"{part}.{kind}", [100 * part + i for i in range(11)])
    read = READERS.get(kind) or getattr(hr, f"read_{kind}")
    rows = read(tmp_path, shuffle_files=shuffle_files).shuffle(20).filter(hr.col("n") % 5 != 0)
    dataset = rows.repeat(2).batch(6).map(lambda batch: batch["n"])
    first = iter(dataset)
    next(first)
    iterator, seen = restored(dataset, json.dumps(first.state_dict())), 0
    assert iterator.origins() == []
    for batch in iterator:
        files = [str(tmp_path / f"{n // 100}.{kind}") for n in batch]
        assert iterator.origins() == [{"file": f, "record": n % 100} for f, n in zip(files, batch)]
        seen += len(batch)
    assert seen == 42


def test_samples_of_shards_are_numbered_within_their_shard(tmp_path):
    iterator = iter(hr.read_webdataset(shards(tmp_path)).shuffle(9).select("cls").batch(20))
    starts = {"part-0.tar": 0, "part-1.tar": 7, "part-2.tar": 9}
    numbers = next(iterator)["cls"].tolist()
    assert [starts[o["file"][-10:]] + o["record"] for o in iterator.origins()] == numbers


def test_an_image_of_a_folder_is_record_0_of_its_own_file(tmp_path):
    root = image_folder(tmp_path)
    iterator = iter(hr.read_image_folder(root).shuffle().batch(5))
    paths = next(iterator)["path"]
    assert iterator.origins() == [{"file": str(root / path), "record": 0} for path in paths]


def test_inner_datasets_and_warm_caches_keep_their_files(tmp_path):
    for part in range(3):
        (tmp_path / f"{part}.txt").write_text(f"{part} 0\n{part} 1\n")
    lines = Dataset.list_files(tmp_path).interleave(hr.read_text).cache()
    after_others = hr.read_text(tmp_path / "2.txt").concatenate(lines)
    for dataset in (lines, lines, after_others):
        iterator = iter(dataset)
        traced = {row["text"]: iterator.origins() for row in iterator}
        assert traced == {
            f"{part} {line}": [{"file": str(tmp_path / f"{part}.txt"), "record": line}]
            for part in range(3)
            for line in range(2)
        }


@pytest.mark.parametrize("rows", [0, 1, 3])
def test_an_element_that_is_no_batch_has_one_origin_whatever_the_chunks(rows):
    with chunk_rows(rows):
        iterator = iter(Dataset.from_tensor_slices(np.arange(300) * 2).shuffle())
    assert all(iterator.origins() == [{"file": None, "record": x // 2}] for x in iterator)


def test_nested_and_padded_batches_list_their_examples_in_order():
    iterator = iter(Dataset.range(24).shuffle().batch(3, True).batch(2))
    assert all(records(iterator) == batch.ravel().tolist() for batch in iterator)
    sequences = Dataset.range(24).shuffle().map(lambda x: np.full(x % 5 + 1, x))
    iterator = iter(sequences.bucket_by_sequence_length(None, [3], [4, 2]))
    assert all(records(iterator) == batch[:, 0].tolist() for batch in iterator)


def documents_of(origin):
    return [each["record"] for each in [origin, *origin.get("more", [])]]


@pytest.mark.parametrize("rows", [0, 2])
@pytest.mark.parametrize("marks", [{}, {"segments": False}])
@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_a_packed_row_lists_every_document_that_has_tokens_in_it(strategy, marks, rows):
    documents = pa.table({"ids": [[n] * (n * 7 % 13) for n in range(60)]})
    packed = Dataset.from_arrow(documents).pack("ids", 11, strategy, pad=-1, window=16, **marks)
    with chunk_rows(rows):
        iterator = iter(packed.cache().repeat(2).shuffle(9).batch(3).map(lambda b: b["ids"]))
    for batch in iterator:
        expected = [list(dict.fromkeys(row[row >= 0].tolist())) for row in batch]
        assert list(map(documents_of, iterator.origins())) == expected
    assert list(map(documents_of, iterator.origins())) == expected


@pytest.mark.parametrize("batch", [Dataset.batch, Dataset.padded_batch])
def test_packed_rows_keep_their_documents_when_mixed_with_plain_ones(batch):
    pairs = Dataset.from_tensor_slices({"ids": np.arange(20).repeat(2).reshape(20, 2)})
    packed = pairs.pack("ids", 4, segments=False)
    plain = Dataset.from_tensor_slices({"ids": np.arange(9).repeat(4).reshape(9, 4)})
    iterator = iter(batch(packed.concatenate(plain).shuffle(7), 4))
    for rows in iterator:
        expected = [sorted(set(row.tolist())) for row in rows["ids"]]
        assert list(map(documents_of, iterator.origins())) == expected


def test_a_failed_element_is_the_latest_one():
    iterator = iter(Dataset.range(2, 9).map(fail_on_some))
    next(iterator)
    with pytest.raises(Planted):
        next(iterator)
    assert records(iterator) == [1]


@pytest.mark.parametrize("sizes", [[], [4], [2, 3]])
def test_a_null_that_reaches_the_consumer_names_its_file_and_record(tmp_path, sizes):
    pq.write_table(pa.table({"n": [*range(8), None, 9, 10, 11]}), tmp_path / "a.parquet")
    dataset = hr.read_parquet(tmp_path)
    for size in sizes:
        dataset = dataset.batch(size)
    with pytest.raises(hr.DataError, match=r'a\.parquet, record 8: field \["n"\] holds a null'):
        list(dataset)


def test_the_last_batch_is_still_known_after_the_end_and_holds_no_native_memory():
    before = hr.memory_usage()["live_bytes"]
    iterator = iter(Dataset.range(1000).batch(7))
    assert sum(1 for _ in iterator) == 143
    assert records(iterator) == list(range(994, 1000))
    assert hr.memory_usage()["live_bytes"] <= before
