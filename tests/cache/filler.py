"""A program that reads a cache on disk, and fills it, for tests to kill."""

import sys
import time
import zlib
from pathlib import Path

import numpy as np

import headrace as hr

COUNT = 400


def slow(row, rng):
    time.sleep(0.0002)
    return {"n": row["value"], "noise": rng.integers(0, 9, 200 + int(row["value"]) % 50)}


def source(folder):
    rows = hr.read_npy(folder / "*.npy", shuffle_files=True, seed=1).shuffle(16, seed=2)
    return rows.random_map(slow, seed=3)


def write_files(folder):
    for number, part in enumerate(np.array_split(np.arange(COUNT), 3)):
        np.save(folder / f"{number}.npy", part)


def digests(dataset, how):
    for row in dataset.shuffle(seed=4) if how == "shuffled" else dataset:
        yield zlib.crc32(row["noise"], int(row["n"]))


if __name__ == "__main__":
    folder, how, compression = Path(sys.argv[1]), sys.argv[2], sys.argv[3] or None
    cached = source(folder).cache(folder / "cache", compression=compression)
    print(flush=True)
    for digest in digests(cached, how):
        print(digest, flush=True)
