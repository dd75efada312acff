"""split_by_rank in each of its ways, and count_records."""

import functools
import json

from support import numbered_files

import headrace as hr
from pipelines.basic import shards
from pipelines.records import FEATURES, tfrecords


def split(r, dataset):
    world_size = r.randint(1, 3)
    return dataset.split_by_rank(r.randrange(world_size), world_size, even=r.random() < 0.5)


def order(r):
    return {"shuffle_files": r.random() < 0.7, "cycle_length": r.choice([None, 1, 2]), "seed": 1}


@functools.cache
def tables(folder):
    return numbered_files.write(folder / "ranked", "parquet", [11, 2, 20])


def counts(folder):
    plan = json.loads(hr.read_webdataset(shards(folder)).to_json())
    plan["steps"].append({"op": "count_records"})
    return hr.Dataset.from_json(json.dumps(plan)).map(hr.col("records")).repeat(3)


def sizes(folder):
    steps = [{"op": "identify_files", "paths": [str(shards(folder))]}]
    files = hr.Dataset.from_json(json.dumps({"version": 1, "steps": steps}))
    return files.map(hr.col("bytes")).repeat(3)


SOURCES = {
    "identify_files": lambda r, folder: sizes(folder),
    "split_by_rank, tar": lambda r, folder: split(
        r, hr.read_webdataset(shards(folder), **order(r))
    ).map(hr.col("cls")),
    "split_by_rank, damaged": lambda r, folder: (
        hr.read_tfrecord(tfrecords(folder), FEATURES, max_record_bytes=100, **order(r))
        .split_by_rank(1, 2, even=False)
        .map(hr.col("n"))
    ),
    "split_by_rank, parquet, twice": lambda r, folder: (
        split(r, tables(folder)(**order(r)).split_by_rank(1, 2)).select("n").map(hr.col("n"))
    ),
    "count_records": lambda r, folder: counts(folder),
}

OPERATORS = {
    "split_by_rank": split,
    "split_by_rank, uneven batches": lambda r, d: (
        d.split_by_rank(r.randint(0, 1), 2, even=False).batch(4).map(lambda batch: batch.sum())
    ),
}
