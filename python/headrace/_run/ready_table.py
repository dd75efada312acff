"""Sets up ready_table.c, the fast path for batches that are dicts of plain NumPy arrays."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from typing import Any

from headrace._convert.decode import Layout
from headrace._native import abi, library

# Returns the next batch if it is ready and plain, and otherwise the engine's status.
Taker = Callable[[], dict[str, Any] | int]


class _TableSource(ctypes.Structure):
    _fields_ = (
        ("next", ctypes.c_void_p),
        ("iterator", ctypes.c_uint64),
        *((name, ctypes.c_void_p) for name in ("batch", "error", "type", "recipe")),
        ("blank", ctypes.py_object),
    )


def table_taker(
    engine: library.Library, iterator: int, batch: abi.Batch, error: abi.ErrorText, layout: Layout
) -> Taker | None:
    """Return the taker of batches like the latest, or None if it is no batch.

    The layout must have `plain_columns`.
    """
    if not batch.batched:
        return None
    source = _TableSource(
        ctypes.cast(engine.hr_iterator_next, ctypes.c_void_p),
        iterator,
        ctypes.addressof(batch),
        ctypes.addressof(error),
        batch.type,
        ctypes.addressof(layout.recipe),
        dict.fromkeys(layout.plain_columns),
    )
    bound = ctypes.addressof(source), source, batch, error, layout
    taker: Taker = library.views().views_ready_table(ctypes.py_object(bound))
    return taker
