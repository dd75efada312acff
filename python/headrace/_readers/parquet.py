"""The source that reads Parquet."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from headrace._dataset import Dataset
from headrace._paths import Paths
from headrace._types import dtypes_notation

from .files import column_names, read_files


def read_parquet(
    paths: Paths,
    columns: Iterable[str] | None = None,
    dtypes: Mapping[str, Any] | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    int96_unit: str | None = None,
    max_record_bytes: int | None = None,
    max_depth: int | None = None,
) -> Dataset:
    """Yield a dict for each row of Parquet files, with the named `columns` or all of them.

    `paths` is a path, a glob, a brace range, a folder, or a list of them; a folder such as
    `label=3` adds a column. `shuffle_files` permutes the row groups of all the files each epoch.
    One row is taken from each of `cycle_length` files, or shuffled row groups, in turn: 1 by
    default, or 8 with `shuffle_files`. `len()` comes from the footers.

    `dtypes` gives some columns another type of number, or reads their lists as arrays, which
    stack in a batch: `{"embedding": hr.TensorSpec((768,), "float32")}`. A row that does not fit
    is a `DataError`.

    INT96 timestamps count in `int96_unit`: by default "us" in Spark's files, and otherwise "ns".
    A page larger than `max_record_bytes` (1 GiB by default), or nesting beyond `max_depth` (64),
    is refused.
    """
    return read_files(
        "read_parquet",
        paths,
        columns=column_names(columns),
        dtypes=dtypes_notation(dtypes),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        int96_unit=int96_unit,
        max_record_bytes=max_record_bytes,
        max_depth=max_depth,
    )
