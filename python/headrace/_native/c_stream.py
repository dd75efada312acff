"""Pulls record batches from an Arrow C stream, without pyarrow.

A producer's callbacks may need the GIL, so only Python calls them. The engine borrows the buffers.
"""

from __future__ import annotations

import ctypes
import os
import weakref
from typing import Any

from headrace._errors import DataError, PlanError

from . import abi

_Get = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
_LastError = ctypes.CFUNCTYPE(ctypes.c_char_p, ctypes.c_void_p)
_Release = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_GET_SCHEMA, _GET_NEXT, _GET_LAST_ERROR, _RELEASE = range(4)


def _release(struct: Any, process: int) -> None:
    # In a forked child, the producer's threads and locks are not what they were.
    if struct.release and process == os.getpid():
        _Release(struct.release)(ctypes.byref(struct))


class Owned:
    """An ArrowSchema or ArrowArray that is released when this object goes."""

    def __init__(self, struct: abi.ArrowSchema | abi.ArrowArray) -> None:
        self.struct = struct
        weakref.finalize(self, _release, struct, os.getpid()).atexit = False


class Stream:
    def __init__(self, obj: Any) -> None:
        self._capsule = obj.__arrow_c_stream__()  # It releases the stream when it goes.
        try:
            address = _capsule_pointer(self._capsule, b"arrow_array_stream")
        except ValueError:
            address = None
        if not address or not abi.ArrowArrayStream.from_address(address).callbacks[_RELEASE]:
            raise PlanError(
                f"from_arrow: __arrow_c_stream__ of {type(obj).__name__} returned "
                f"{self._capsule!r:.100}, which is not the capsule of an unused stream"
            )
        self._struct = abi.ArrowArrayStream.from_address(address)
        self.schema = self._get(_GET_SCHEMA, Owned(abi.ArrowSchema()))

    def _get(self, callback: int, out: Owned) -> Owned:
        callbacks, stream = self._struct.callbacks, ctypes.byref(self._struct)
        if code := _Get(callbacks[callback])(stream, ctypes.byref(out.struct)):
            out.struct.release = None
            text = _LastError(callbacks[_GET_LAST_ERROR])(stream) or os.strerror(code).encode()
            raise DataError(f"from_arrow: the stream failed: {text.decode(errors='replace')}")
        return out

    def pull(self) -> Owned | None:
        """Return the next record batch that has rows, or None at the end."""
        while (batch := self._get(_GET_NEXT, Owned(abi.ArrowArray()))).struct.release:
            if batch.struct.length:
                return batch
        return None
