"""Headrace: the input pipeline that keeps a GPU busy.

import headrace as hr

image = hr.col("jpg").decode_image().random_resized_crop(224).random_flip()
train = hr.read_webdataset("shards/*.tar").shuffle(10_000).map((image, hr.col("cls")))
for x, y in train.batch(256).to_torch():
    ...
"""

from ._dataset import AUTOTUNE, Dataset
from ._errors import DataError, Error, MemoryLimitError, PipelineWarning, PlanError, StateError
from ._iterator import Iterator
from ._library import memory_usage
from ._ragged import Ragged
from ._read_arrays import *  # noqa: F403
from ._read_arrow import *  # noqa: F403
from ._read_parquet import *  # noqa: F403
from ._read_text import *  # noqa: F403
from ._read_tfrecord import *  # noqa: F403
from ._readers import read_image_folder, read_webdataset
from ._types import TensorSpec
from .expressions import Expr, col, stack, where

__version__ = "0.1.0"

__all__ = [
    "AUTOTUNE",
    "DataError",
    "Dataset",
    "Error",
    "Expr",
    "Iterator",
    "MemoryLimitError",
    "PipelineWarning",
    "PlanError",
    "Ragged",
    "StateError",
    "TensorSpec",
    "col",
    "memory_usage",
    "read_image_folder",
    "read_webdataset",
    "stack",
    "where",
]
