"""The readers of text, JSON Lines and CSV."""

from __future__ import annotations

import codecs
import contextlib

from ._dataset import Dataset
from ._paths import Paths
from ._readers import read_files

__all__ = ["read_text"]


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
    max_record_bytes: int = 1 << 30,
) -> Dataset:
    """Yield {"text": str} for each line, without its line end. Empty lines are kept.

    A file is UTF-8 unless a byte order mark or `encoding` says otherwise, and may be compressed
    with gzip or zstd. `paths` is a path, a glob, a brace range, a folder, or a list of them.
    `shuffle_files` permutes the files each epoch. One line is taken from each of `cycle_length`
    files in turn: 1 by default, or 8 with `shuffle_files`.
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
