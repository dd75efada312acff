"""States and plans as earlier builds wrote them, with the data that an unbroken run then gave.

Every later release must open them and give that data, so never edit or write one again. To add a
sample, add to PIPELINES and run `python -m stored` in tests/. Paths are relative to this folder.
"""

import functools
from pathlib import Path

import numpy as np
import pyarrow as pa

import headrace as hr
from headrace import Dataset, col

FOLDER = Path(__file__).parent
FEATURES = {"n": hr.FixedLenFeature((), "int64"), "ids": hr.VarLenFeature("int64")}


def plain(value):
    """Return an element as JSON would hold it."""
    if isinstance(value, dict):
        return {name: plain(entry) for name, entry in value.items()}
    if isinstance(value, hr.Ragged):
        return [row.tolist() for row in np.split(value.values, value.offsets[1:-1])]
    if isinstance(value, tuple):
        return [plain(entry) for entry in value]
    return value.tolist() if hasattr(value, "tolist") else value


def pictures():
    crop = col("png").decode_image("L").random_crop(2).random_flip().reshape((4,))
    samples = hr.read_webdataset("files/*.tar*", shuffle_files=True).shuffle(5)
    return samples.map((crop, col("cls"))).ignore_errors().batch(2)


def documents():
    return hr.read_parquet("files/*.parquet", shuffle_files=True, cycle_length=2)


def mixture():
    lines = hr.read_jsonl("files/*.jsonl.gz").select("n").repeat()
    rows = hr.read_csv("files/*.csv", cycle_length=2).select("n")
    return Dataset.sample_from_datasets([lines, rows], [1, 2], stop_on_empty_dataset=True).batch(3)


def joined():
    part, _ = hr.read_text("files/*.csv").random_split([0.7, 0.3], seed=3)
    numbers = Dataset.range(4).concatenate(Dataset.range(99).filter(col() % 3 == 0))
    return Dataset.zip(part.enumerate(), numbers.skip(1).shard(2, 1))


def called():
    def inner(x):
        return Dataset.range(x * 10, x * 10 + x % 4).shuffle()

    numbers = Dataset.from_generator(range, args=(9,)).interleave(inner, 3, 2)
    return numbers.map(lambda x: x + 1).batch(4).unbatch().cache().take(10)


def sampled():
    arrays = Dataset.from_tensor_slices({"n": np.arange(20), "text": ["a", "bc"] * 10})
    rows = Dataset.zip(hr.read_csv("files/*.csv").select("n"), arrays)
    return Dataset.zip(rows, Dataset.from_arrow(pa.table({"ids": [[1, 2], [], [3]] * 5})))


def deep():
    lines = Dataset.list_files("files/*.csv").interleave(hr.read_text, 2)
    return functools.reduce(lambda dataset, _: dataset.repeat(1), range(40), lines)


def weighted():
    part, _ = Dataset.range(30).random_split([0.7, 0.3], 1, stratify=np.arange(30) % 3)
    sources = [part.sample(np.arange(21)), Dataset.range(100, 120)]
    return Dataset.sample_from_datasets(sources, {0: [3, 1], 25: [1, 3]})


def edited(files="files/*.csv", weights=(1, 3), steps=30):
    """changes_2.json has states of this, which had been resumed from other arguments."""
    sources = [hr.read_csv(files, shuffle_files=True).map(col("n")).repeat(), Dataset.range(-99, 0)]
    return Dataset.sample_from_datasets(sources, weights).shuffle(4).batch(2).take(steps)


PIPELINES = {
    "range": lambda: Dataset.range(100).shuffle().with_options(seed=1).batch(10),
    "webdataset": pictures,
    "image_folder": lambda: (
        hr.read_image_folder("files/images").shuffle().map(col("label")).repeat(3).batch(2)
    ),
    "pack_concat": lambda: documents().shuffle(6).pack("ids", 4, eos=0),
    "pack_best_fit": lambda: documents().pack("ids", 5, "best_fit", segments=False, window=6),
    "buckets": lambda: documents().bucket_by_sequence_length("ids", [2], [3, 2], window=9),
    "tfrecord": lambda: hr.read_tfrecord("files/*.tfrecord", FEATURES).padded_batch(3),
    "arrow": lambda: hr.read_arrow("files/*.arrow").shuffle().with_columns(m=col("n") * 2).batch(3),
    "npy": lambda: hr.read_npy("files/*.npz", shuffle_files=True).batch(3),
    "tokens": lambda: hr.read_tokens("files/*.bin", 2, "uint16").shuffle(),
    "mixture": mixture,
    "joined": joined,
    "arrays": lambda: Dataset.from_tensor_slices({"x": np.arange(16)}).shuffle().batch(3),
    "sequence": lambda: Dataset.from_sequence(range(9)).shuffle(),
    "functions": called,
    "split_by_index": lambda: Dataset.range(41).shuffle(seed=1).split_by_rank(1, 3).batch(2),
    "split_by_run": lambda: (
        hr.read_csv("files/*.csv", shuffle_files=True, seed=2).split_by_rank(1, 2).shuffle(3)
    ),
    "split_by_round": lambda: (
        Dataset.range(50).filter(col() % 3 != 0).split_by_rank(0, 2, even=False).ignore_errors()
    ),
    "state_2_contents": sampled,
    "state_2_deep": deep,
    "lanes": lambda: Dataset.sample_from_datasets(
        [Dataset.range(*ends).split_by_rank(1, 2, lanes=6).shuffle() for ends in [(24,), (50, 70)]]
    ).batch(2),
    "blocks": lambda: (
        hr.read_parquet("files/*.parquet").shuffle(6, 1, blocks=3).split_by_rank(1, 2)
    ),
    "weights": weighted,
}
