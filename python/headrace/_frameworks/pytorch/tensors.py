"""Values as PyTorch sees them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from headrace._convert.columns import Formatter
from headrace._types import ListType, StructType

from .boundaries import BOUNDARIES, attention_arguments


class TorchFormatter(Formatter):
    """Numbers are tensors over the batch's own memory. Strings are lists, as DataLoader's are."""

    keeps_nulls = False
    converts = True

    def __init__(self, page_locks: bool) -> None:
        self.page_locks = page_locks  # The batches go to a device that copies from locked memory.

    def numbers(self, array: NDArray[Any], dtype: str) -> torch.Tensor:
        if dtype == "bfloat16":
            return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(array.view(np.int64) if array.dtype.kind in "Mm" else array)

    def texts(self, array: NDArray[np.object_]) -> Any:
        return array.tolist()

    def batch_builder(self, t: StructType) -> Callable[[Any], Any]:
        if (BOUNDARIES, ListType("int32")) not in zip(t.names, t.fields, strict=False):
            return t.build

        def build(columns: Any) -> Any:
            batch = t.build(columns)
            batch.update(attention_arguments(batch.pop(BOUNDARIES).values))
            return batch

        return build
