"""The source that reads Arrow's files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from headrace._dataset import Dataset
from headrace._paths import Paths
from headrace._types import dtypes_notation

from .files import column_names, read_files


def read_arrow(
    paths: Paths,
    columns: Iterable[str] | None = None,
    dtypes: Mapping[str, Any] | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
    max_depth: int | None = None,
) -> Dataset:
    """Yield a dict for each row of Arrow IPC files or streams, with `columns` or all of them.

    That covers Feather v2, and the folder that a Hugging Face dataset was saved to. Uncompressed
    files are read by index, so `shuffle()` mixes all their rows and takes no memory, unless
    `shuffle_files` or `cycle_length` is given.

    `dtypes` changes the types of some columns, as in `read_parquet`.

    A row or a compressed record batch of more than `max_record_bytes` (1 GiB by default), or
    nesting beyond `max_depth` (64), is a `DataError`.
    """
    return read_files(
        "read_arrow",
        paths,
        columns=column_names(columns),
        dtypes=dtypes_notation(dtypes),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
        max_depth=max_depth,
    )
