"""The source that reads COCO's format."""

from __future__ import annotations

from collections.abc import Iterable

from headrace._dataset import Dataset
from headrace._paths import Path

from .files import column_names, read_files


def read_coco(
    json: Path,
    root: Path,
    columns: Iterable[str] | None = None,
    *,
    crowds: bool = False,
    contiguous_labels: bool = False,
    encoding: str = "utf-8",
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield a dict for each image that the file `json` lists in COCO's format, read by index.

    It has `image` (the bytes of the file beneath `root`), `image_id`, `path` and `size`; `boxes`
    as xyxy, `labels`, `area` and `iscrowd`; and `masks`, `keypoints` and `captions` if the file
    has any. Crowds are left out unless `crowds` is set. A label is the category's id, or with
    `contiguous_labels` its place among the sorted ids; `class_names[label]` is its name.
    """
    return read_files(
        "read_coco",
        [json, root],
        columns=column_names(columns),
        crowds=crowds,
        contiguous_labels=contiguous_labels,
        encoding=encoding,
        max_record_bytes=max_record_bytes,
    )
