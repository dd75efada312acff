"""The sources that read files."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from ._dataset import Dataset
from ._errors import PlanError
from ._plan import Step

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def anchored(op: str, path: object) -> str:
    """Return a path that means the same after a change of folder, or in another process."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise PlanError(f"{op}: {path!r:.100} is not a path")
    text, folder = os.path.expanduser(os.fsdecode(path)), os.getcwd()
    if not text or "://" in text or not set(folder).isdisjoint("*?[]{}\\"):
        return text
    return os.path.join(folder, text)


def column_names(columns: Iterable[str] | None) -> list[str] | None:
    if columns is None:
        return None
    return [columns] if isinstance(columns, str) else list(columns)


def read_files(op: str, paths: Paths, **arguments: Any) -> Dataset:
    several = isinstance(paths, Iterable) and not isinstance(paths, (str, bytes))
    listed = list(paths) if several else [paths]  # type: ignore[arg-type]
    return Dataset(Step(op, {"paths": [anchored(op, path) for path in listed], **arguments}))


def read_image_folder(root: Path) -> Dataset:
    """Yield {"image": bytes, "label": int64, "path": str} from a folder with a folder per class.

    Labels follow the sorted class names, which are in `class_names`. Files are read by index, so
    `shuffle()` mixes all of them and takes no memory.
    """
    return Dataset(Step("read_image_folder", {"root": anchored("read_image_folder", root)}))


def read_webdataset(
    paths: Paths,
    columns: Iterable[str] | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
) -> Dataset:
    """Yield {"__key__": str, extension: bytes, ...} for each sample of tar shards.

    `cls` is an int64, and `txt` and `json` are strings. `paths` is a path, a glob, a brace range,
    a folder, or a list of them. `shuffle_files` permutes the shards each epoch. One sample is
    taken from each of `cycle_length` shards in turn: 1 by default, or 8 with `shuffle_files`.
    """
    return read_files(
        "read_webdataset",
        paths,
        columns=column_names(columns),
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
    )
