"""Tells views.c which NumPy arrays to make of a record batch's buffers."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from headrace._types import storage_dtype

if TYPE_CHECKING:
    from .columns import Formatter

Views = list[Any]

VALUES, OFFSETS, CHARACTERS = range(3)
_MOST_DIMS = 32


class _View(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.py_object),
        *((name, ctypes.c_int32) for name in ("array", "buffer", "rows", "ndim")),
        ("dims", ctypes.c_ssize_t * _MOST_DIMS),
    )


class _ViewSpecs(ctypes.Structure):
    _fields_ = (
        ("n_arrays", ctypes.c_int64),
        ("n_views", ctypes.c_int64),
        ("views", ctypes.POINTER(_View)),
    )


class ViewSpecs:
    """The list of arrays that views.c is to make. Decoders add to it in Arrow's pre-order."""

    def __init__(self, formatter: Formatter) -> None:
        self.formatter = formatter
        self.arrays = 0
        self.views: list[_View] = []

    def add_array(self) -> int:
        self.arrays += 1
        return self.arrays - 1

    def add_view(self, buffer: int, dtype: str, rows: int = 0, shape: Sequence[Any] = ()) -> int:
        """Add a view of the latest array, and return its place."""
        dims = (ctypes.c_ssize_t * _MOST_DIMS)(0, *shape)
        view = _View(storage_dtype(dtype), self.arrays - 1, buffer, rows, 1 + len(shape), dims)
        self.views.append(view)
        return len(self.views) - 1

    def compile(self) -> _ViewSpecs:
        return _ViewSpecs(self.arrays, len(self.views), (_View * len(self.views))(*self.views))
