"""The sources that read files."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from headrace._dataset import Dataset
from headrace._errors import PlanError
from headrace._paths import Path, Paths, anchored, anchored_paths
from headrace._plan.step import Step


def column_names(columns: Iterable[str] | None) -> list[str] | None:
    if columns is None:
        return None
    return [columns] if isinstance(columns, str) else list(columns)


def read_files(op: str, paths: Paths, **arguments: Any) -> Dataset:
    return Dataset(Step(op, {"paths": anchored_paths(op, paths), **arguments}))


def read_class_folders(
    op: str, root: Path, class_names: Iterable[str] | None, max_record_bytes: int | None
) -> Dataset:
    if isinstance(class_names, set | frozenset):
        raise PlanError(f"{op}: a set of class_names has no order; pass a list")
    arguments = {
        "root": anchored(op, root),
        "class_names": column_names(class_names),
        "max_record_bytes": max_record_bytes,
    }
    return Dataset(Step(op, arguments))


def read_image_folder(
    root: Path, *, class_names: Iterable[str] | None = None, max_record_bytes: int | None = None
) -> Dataset:
    """Yield `{"image": bytes, "label": int64, "path": str}` from one folder for each class.

    Labels follow `class_names`, which by default are the sorted folders. Pass the training set's
    for a folder that may lack a class. Files are read by index, so `shuffle()` mixes all of them
    and takes no memory. A file of more than `max_record_bytes` (1 GiB by default) is a `DataError`.
    """
    return read_class_folders("read_image_folder", root, class_names, max_record_bytes)


def read_webdataset(
    paths: Paths,
    columns: Iterable[str] | Mapping[str, str] | None = None,
    *,
    shuffle_files: bool = False,
    cycle_length: int | None = None,
    seed: int | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield `{"__key__": str, extension: bytes, ...}` for each sample of tar shards.

    `cls` is an int64, and `txt` and `json` are strings. `paths` is a path, a glob, a brace range,
    a folder, or a list of them. `shuffle_files` permutes the shards each epoch. One sample is
    taken from each of `cycle_length` shards in turn: 1 by default, or 8 with `shuffle_files`.
    A sample of more than `max_record_bytes` (1 GiB by default) is a `DataError`.

    `columns` lists the extensions to read, or maps new names to them. With
    `{"image": "jpg;png", "label": "cls"}`, "image" is the first of those that a sample has.
    """
    return read_files(
        "read_webdataset",
        paths,
        columns=column_names(columns),
        extensions=dict(columns) if isinstance(columns, Mapping) else None,
        shuffle_files=shuffle_files,
        cycle_length=cycle_length,
        seed=seed,
        max_record_bytes=max_record_bytes,
    )
