"""The readers of text, JSON, JSON Lines and CSV."""

from __future__ import annotations

import codecs
import contextlib
from collections.abc import Iterable, Mapping
from typing import Any

from headrace._dataset import Dataset
from headrace._errors import PlanError
from headrace._paths import Paths
from headrace._types import dtypes_notation

from .files import column_names, read_files


class _Default(str):
    """A default that can be told from the same text passed by the caller."""


_USUAL_QUOTE = _Default('"')


def _encoding_name(encoding: str | None) -> str | None:
    """Return Python's own name for an encoding, so that each of its aliases works."""
    with contextlib.suppress(LookupError, TypeError):
        return codecs.lookup(encoding or "utf-8").name
    return encoding


def read_text(
    paths: Paths,
    encoding: str | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield `{"text": str}` for each line, without its line end. Empty lines are kept.

    A file is UTF-8 unless a byte order mark or `encoding` says otherwise, and may be compressed
    with gzip, zstd, xz or bzip2. `paths` is a path, glob, brace range, folder, or list of them.
    `shuffle_files` permutes the files each epoch. One line is taken from each of `cycle_length`
    files in turn: 1 by default, or 8 with `shuffle_files`. A record of more than
    `max_record_bytes` (1 GiB by default) is a `DataError`.
    """
    return read_files(
        "read_text",
        paths,
        encoding=_encoding_name(encoding),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )


def read_jsonl(
    paths: Paths,
    columns: Iterable[str] | None = None,
    dtypes: Mapping[str, Any] | None = None,
    *,
    encoding: str | None = None,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
    max_depth: int | None = None,
) -> Dataset:
    """Yield a dict for each line of JSON Lines files. A missing field is null.

    Fields and types come from every record if the files are local and at most 1 GiB, or have been
    through `write_index`. Otherwise they come from the first records, and a later one that does not
    fit is a `DataError`. Values of mixed type arrive as `json.loads` gives them.

    `dtypes` overrides the types, or adds fields: `{"score": "float32", "tags": ["string"],
    "meta": {"year": "int32"}}`. "string" reads any other value as its JSON text, and a `TensorSpec`
    reads lists of one length as an array. The other arguments are those of `read_text`.
    """
    return read_files(
        "read_jsonl",
        paths,
        columns=column_names(columns),
        dtypes=dtypes_notation(dtypes),
        encoding=_encoding_name(encoding),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
        max_depth=max_depth,
    )


def read_json(
    paths: Paths,
    columns: Iterable[str] | None = None,
    dtypes: Mapping[str, Any] | None = None,
    *,
    field: str | None = None,
    encoding: str | None = None,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
    max_depth: int | None = None,
) -> Dataset:
    """Yield a dict for each object of files that each hold one JSON array, indented or not.

    If a file is an object, `field` names the array within it, as in `field="annotations"`. The
    array is streamed, so its size does not matter. Types and the other arguments are those of
    `read_jsonl`.
    """
    return read_files(
        "read_json",
        paths,
        columns=column_names(columns),
        dtypes=dtypes_notation(dtypes),
        field=field,
        encoding=_encoding_name(encoding),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
        max_depth=max_depth,
    )


def read_csv(
    paths: Paths,
    columns: Iterable[str] | None = None,
    dtypes: Mapping[str, Any] | Any = None,
    delimiter: str | None = None,
    header: bool | Iterable[str] | None = None,
    skip_rows: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    null_values: Iterable[str] | None = None,
    *,
    quote: str | None = _USUAL_QUOTE,
    skip_empty_rows: bool | None = None,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield a dict for each row of CSV or TSV files. Options left at None are detected.

    Types come from every row, or from the first ones, as in `read_jsonl`. A column that only some
    files have is null in the others. `dtypes` types some columns, or all at once. `header`
    says whether the files have one, or names the columns of files that do not. `skip_rows` counts
    the lines above the table. `decimal` is "." or ",". `null_values` replaces the usual spellings
    of a missing value, and applies to text too. With `quote=None`, quotes are ordinary characters.
    A file that is a whole table both with and without quoting is an error unless `quote` is passed.
    With `skip_empty_rows=False`, a row with no values is read as nulls. The other arguments are
    those of `read_text`.
    """
    names = header if isinstance(header, Iterable) else None
    if names is None and header is not None and not isinstance(header, bool):
        raise PlanError(
            f"read_csv: header={header!r} must be True, False or a list of names. "
            "skip_rows= says how many lines lie above it"
        )
    nulls = column_names(null_values)
    return read_files(
        "read_csv",
        paths,
        columns=column_names(columns),
        dtypes=dtypes_notation(dtypes),
        delimiter=delimiter,
        header=header if names is None else None,
        names=column_names(names),
        skip_rows=skip_rows,
        decimal=decimal,
        encoding=_encoding_name(encoding),
        null_values=None if nulls is None else list(map(str, nulls)),
        quote=quote or "",
        quote_given=True if quote == '"' and quote is not _USUAL_QUOTE else None,
        skip_empty_rows=skip_empty_rows,
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )
