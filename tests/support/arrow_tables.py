"""A table with every Arrow layout, and ways to save one."""

import datetime
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def every_layout(n=60):
    rng = np.random.default_rng(n)

    def some(make, t=None):
        return pa.array([None if rng.random() < 0.2 else make(i) for i in range(n)], t)

    def words(i):
        return "é" * (i % 19)

    def numbers(i):
        return [None if k == 2 else i + k for k in range(i % 5)]

    codes = pa.array(rng.integers(0, 2, n), pa.int8())
    members = [some(int), some(words)]
    return pa.table(
        {
            "id": np.arange(n),
            "null": pa.nulls(n),
            "bool": some(lambda i: i % 3 == 0),
            "half": np.arange(n, dtype=np.float16),
            "string": some(words),
            "large": some(lambda i: bytes(range(i % 7)), pa.large_binary()),
            "view": some(words, pa.string_view()),
            "fixed": some(lambda i: b"%03d" % (i % 1000), pa.binary(3)),
            "date": some(lambda i: datetime.date(1900 + i % 200, 1, 2)),
            "time": some(lambda i: i, pa.time32("ms")),
            "zoned": some(lambda i: i, pa.timestamp("us", "+05:30")),
            "decimal": some(lambda i: Decimal(-i) / 4, pa.decimal32(9, 2)),
            "wide": some(lambda i: Decimal(-i) * 10**20, pa.decimal256(60, 1)),
            "interval": some(lambda i: (i, -i, i * 10**10), pa.month_day_nano_interval()),
            "list": some(numbers),
            "list view": some(numbers, pa.list_view(pa.int16())),
            "matrix": some(
                lambda i: [[i, 1], [None, 0], [2, 3]], pa.list_(pa.list_(pa.int32(), 2), 3)
            ),
            "no items": some(lambda i: [], pa.list_(pa.int8(), 0)),
            "struct": some(lambda i: {"a": [words(i)] * (i % 3), "b": {"c": i % 2 == 0}}),
            "map": some(lambda i: [(words(i), i)], pa.map_(pa.string(), pa.int64())),
            "dictionary": some(words).dictionary_encode(),
            "runs": pc.run_end_encode(pa.array([words(i // 3) or None for i in range(n)])),
            "sparse": pa.UnionArray.from_sparse(codes, members),
            "dense": pa.UnionArray.from_dense(codes, pa.array(range(n), pa.int32()), members),
        }
    )


def save(path, table, rows=None, stream=False, **options):
    new = pa.ipc.new_stream if stream else pa.ipc.new_file
    with new(str(path), table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write_table(table, rows)
    return path
