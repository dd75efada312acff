"""The arrays of from_tensor_slices, which the engine borrows."""

from __future__ import annotations

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace._convert.encode import encode_slices
from headrace._errors import PlanError
from headrace._native.library import Library
from headrace._ragged import Ragged
from headrace._types import notation_text


class Slices:
    def __init__(self, arrays: object) -> None:
        self._arrays = arrays

    def stored(self) -> dict[str, object]:
        return {"arrays": self._arrays}

    def new_dataset(self, engine: Library) -> tuple[int, object]:
        try:
            row, batch, strides = encode_slices(self._arrays)
        except (TypeError, ValueError) as error:
            raise PlanError(f"from_tensor_slices: {error}") from None
        addresses = [None if steps is None else steps.ctypes.data for steps in strides]
        pointers = (ctypes.c_void_p * len(strides))(*addresses)
        given = notation_text(row), ctypes.byref(batch.struct), pointers, len(strides)
        return engine.new_handle(engine.hr_dataset_from_strided_rows, *given), batch


def one_row(value: Any) -> Any:
    """Return the arrays whose only row is a value. An array is not copied."""
    if isinstance(value, Mapping):
        return {name: one_row(entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return tuple(map(one_row, value))
    if isinstance(value, Ragged):
        return Ragged(value, np.array([0, len(value)]))
    return value[None] if getattr(value, "ndim", 0) and not hasattr(value, "iloc") else [value]
