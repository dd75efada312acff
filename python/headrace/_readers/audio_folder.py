"""The reader of a folder of audio files."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable

from headrace._dataset import Dataset
from headrace._errors import PlanError
from headrace._paths import Path, anchored
from headrace.expressions import col

from .files import read_class_folders
from .parquet import read_parquet
from .text import read_csv, read_jsonl

_NAMES = "file_name"


def read_audio_folder(
    root: Path,
    *,
    class_names: Iterable[str] | None = None,
    metadata: str | None = None,
    max_record_bytes: int | None = None,
) -> Dataset:
    """Yield `{"audio": bytes, "label": int64, "path": str}` from one folder for each class.

    Labels follow `class_names`, which by default are the sorted folders. Files are read by index,
    so `shuffle()` mixes all of them and takes no memory. A file of more than `max_record_bytes`
    (1 GiB by default) is a `DataError`.

    For Hugging Face's AudioFolder, `metadata` names a CSV, JSONL or Parquet file beneath `root`,
    such as "train/metadata.csv". The elements are then that table's rows, each with the "audio"
    of the file that its "file_name" gives, relative to the table.
    """
    op = "read_audio_folder"
    if metadata is None:
        return read_class_folders(op, root, class_names, max_record_bytes)
    if class_names is not None:
        raise PlanError(f"{op}: with metadata the labels are its columns, so omit class_names")
    path = posixpath.join(anchored(op, root), metadata)
    if path.endswith(".csv"):
        table = read_csv(path, dtypes={_NAMES: "string"})
    elif path.endswith(".jsonl"):
        table = read_jsonl(path)
    elif path.endswith(".parquet"):
        table = read_parquet(path)
    else:
        raise PlanError(
            f"{op}: metadata is {metadata!r}; it must end in .csv, .jsonl or .parquet. Read any "
            "other table yourself, and its files with read_file(). For Common Voice, that is "
            'read_csv("train.tsv", quote=None).with_columns(audio=col("path").read_file("clips"))'
        )
    return table.with_columns(
        audio=col(_NAMES).read_file(posixpath.dirname(path), max_record_bytes)
    )
