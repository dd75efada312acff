"""The sources that read Arrow, NumPy's files and tokens."""

import functools

import numpy as np
import pyarrow as pa
from support import megatron_files
from support.arrow_tables import save

import headrace as hr

PARTS = [np.arange(0, 8), np.arange(8, 10), np.arange(10, 24)]


def table(numbers):
    words = pa.array(["w" * (i % 3) for i in numbers]).dictionary_encode()
    return pa.table({"x": numbers, "word": words})


@functools.cache
def files(folder):
    for i, numbers in enumerate(PARTS):
        save(folder / f"plain-{i}.arrow", table(numbers), 3, stream=i == 1)
        save(folder / f"packed-{i}.arrow", table(numbers), 3, compression=[None, "lz4", "zstd"][i])
        np.savez(folder / f"plain-{i}.npz", x=numbers)
        np.savez_compressed(folder / f"packed-{i}.npz", x=numbers)
        numbers.repeat(2).astype(np.uint16).tofile(folder / f"tokens-{i}.bin")
        megatron_files.write(folder / f"megatron-{i}", [[[n], [0] * (n % 3)] for n in numbers])
    return folder


def weave(r):
    return r.choice([{}, {}, {"shuffle_files": True}, {"cycle_length": 2}])


def number(row):
    return row["x"] + len(row["word"])


def arrow_files(r, folder, kind):
    return hr.read_arrow(files(folder) / f"{kind}-*.arrow", **weave(r)).map(number)


def archives(r, folder, kind):
    return hr.read_npy(files(folder) / f"{kind}-*.npz", **weave(r)).map(hr.col("x"))


SOURCES = {
    "read_arrow": functools.partial(arrow_files, kind="plain"),
    "read_arrow, compressed": functools.partial(arrow_files, kind="packed"),
    "read_arrow, shuffled": lambda r, folder: (
        hr.read_arrow(files(folder) / "plain-*.arrow").shuffle().map(number)
    ),
    "read_npy": functools.partial(archives, kind="plain"),
    "read_npy, compressed": functools.partial(archives, kind="packed"),
    "read_tokens": lambda r, folder: hr.read_tokens(
        files(folder) / "tokens-*.bin", 3, "uint16", **weave(r)
    ).map(lambda row: row["tokens"].sum(dtype=np.int64)),
    "read_megatron": lambda r, folder: hr.read_megatron(
        files(folder) / "megatron-*", **weave(r)
    ).map(lambda row: row["tokens"].sum(dtype=np.int64)),
    "from_arrow": lambda r, folder: (
        hr.Dataset.from_arrow(pa.concat_tables(map(table, PARTS))).shuffle().map(number)
    ),
}
