"""The sources that read arrays: NumPy's files, and files of tokens."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from headrace._dataset import Dataset
from headrace._paths import Paths
from headrace._types import dtype_name

from .files import column_names, read_files


def read_npy(
    paths: Paths,
    columns: Iterable[str] | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield `{"value": row}` along the first axis of .npy files; for .npz, a row of each array.

    `columns` chooses among the arrays of an .npz, which must have the same number of rows.
    Uncompressed files are read by index, so `shuffle()` mixes all their rows and takes no memory.
    A row of more than `max_record_bytes` (1 GiB by default) is a `DataError`.
    """
    return read_files(
        "read_npy",
        paths,
        columns=column_names(columns),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )


def read_tokens(
    paths: Paths,
    seq_len: int,
    dtype: object,
    *,
    header_bytes: int | None = None,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield `{"tokens": [seq_len]}` from flat binary files, such as `array.tofile` writes.

    Sequences never span two files, and the tokens after a file's last whole sequence are left out.
    `header_bytes` are skipped at the start of each file; the header of a .npy file is found
    without it. Uncompressed files are read by index, as in `read_npy`.
    """
    name = dtype_name(dtype)
    if isinstance(dtype, np.dtype) and dtype.byteorder == ">":
        name = dtype.str
    elif isinstance(dtype, str) and dtype.startswith(">"):
        name = np.dtype(dtype).str
    return read_files(
        "read_tokens",
        paths,
        seq_len=seq_len,
        dtype=name,
        header_bytes=header_bytes,
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )


def read_megatron(
    prefix: Paths,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield `{"tokens": list}` for each document in Megatron-LM's `prefix.bin` and `prefix.idx`.

    `prefix` may also be a glob, a folder, or a list of them. Documents are read by index, so
    `shuffle()` mixes all of them and takes no memory.
    """
    return read_files(
        "read_megatron",
        prefix,
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )
