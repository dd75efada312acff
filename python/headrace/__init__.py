"""Headrace: the input pipeline that keeps a GPU busy.

import headrace as hr

image = hr.col("jpg").decode_image().random_resized_crop(224).random_flip()
train = hr.read_webdataset("shards/*.tar").shuffle(10_000).map((image, hr.col("cls")))
for x, y in train.batch(256).to_torch():
    ...
"""

from . import _pickles, _stored  # noqa: F401  (_pickles registers how steps are pickled.)
from ._annotated import annotated
from ._dataset import Dataset
from ._errors import DataError, Error, MemoryLimitError, PipelineWarning, PlanError, StateError
from ._iterator import Iterator
from ._methods.base import AUTOTUNE
from ._native.library import memory_usage
from ._ragged import Ragged
from ._readers.arrays import read_megatron, read_npy, read_tokens
from ._readers.arrow import read_arrow
from ._readers.audio_folder import read_audio_folder
from ._readers.coco import read_coco
from ._readers.files import read_image_folder, read_webdataset
from ._readers.parquet import read_parquet
from ._readers.text import read_csv, read_json, read_jsonl, read_text
from ._readers.tfrecord import FixedLenFeature, VarLenFeature, read_tfrecord
from ._states import merge_states
from ._summary import ColumnSummary, Summary
from ._types import TensorSpec
from .expressions import Expr, col, concat, cross_hashed, stack, where

__version__ = "0.1.0"

__all__ = [
    "AUTOTUNE",
    "ColumnSummary",
    "DataError",
    "Dataset",
    "Error",
    "Expr",
    "FixedLenFeature",
    "Iterator",
    "MemoryLimitError",
    "PipelineWarning",
    "PlanError",
    "Ragged",
    "StateError",
    "Summary",
    "TensorSpec",
    "VarLenFeature",
    "annotated",
    "col",
    "concat",
    "cross_hashed",
    "memory_usage",
    "merge_states",
    "read_arrow",
    "read_audio_folder",
    "read_coco",
    "read_csv",
    "read_image_folder",
    "read_json",
    "read_jsonl",
    "read_megatron",
    "read_npy",
    "read_parquet",
    "read_text",
    "read_tfrecord",
    "read_tokens",
    "read_webdataset",
    "stack",
    "where",
]

# A pickle then names these where users find them.
for _name in __all__:
    if _name.startswith("read_") or _name in ("memory_usage", "merge_states"):
        globals()[_name].__module__ = __name__
_stored.serve_old_names()
