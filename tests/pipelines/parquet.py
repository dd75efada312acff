"""Parquet files of unequal row groups, whose pages end at different rows in each column."""

import functools

import pyarrow as pa
import pyarrow.parquet as pq

import headrace as hr


@functools.cache
def files(folder):
    for part, numbers in enumerate([range(11), range(0), range(11, 13), range(13, 27)]):
        ids = pa.array([[n] * (n % 4) for n in numbers], pa.list_(pa.int32()))
        table = pa.table({"n": pa.array(numbers, pa.int64()), "ids": ids})
        path = folder / "parquet" / f"part={part}" / "0.parquet"
        path.parent.mkdir(parents=True)
        pq.write_table(table, path, row_group_size=5, data_page_size=1, write_batch_size=2)
    return folder / "parquet"


def summed(dataset):
    return dataset.map(hr.col("n") + hr.col("ids").length() + 100 * hr.col("part"))


SOURCES = {
    "read_parquet": lambda r, folder: summed(
        hr.read_parquet(files(folder), cycle_length=r.choice([None, 2]))
    ),
    "read_parquet, shuffled": lambda r, folder: summed(
        hr.read_parquet(files(folder), shuffle_files=True, cycle_length=r.choice([None, 1, 3]))
    ),
}
