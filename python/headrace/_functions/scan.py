"""The state that scan's function carries, and the bytes that stand for it in a position."""

from __future__ import annotations

import collections
import copy
import io
import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from headrace._errors import StateError

_MOST_BYTES = 64 << 10  # The engine keeps no more.


class Scanner:
    """Keeps the state of one pass. It is scan's function in docs/internals/plans.md."""

    def __init__(self, step: Callable[[Any, Any], Any], initial_state: Any) -> None:
        self._step, self._state, self._started = step, initial_state, False

    def __call__(self, saved: bytes, element: Any, save: bool) -> tuple[bytes, Any]:
        if not self._started:
            self._state = _load(saved) if saved else copy.deepcopy(self._state)
            self._started = True
        result = self._step(self._state, element)
        if not isinstance(result, tuple) or len(result) != 2 or result[1] is None:
            raise TypeError(f"scan_func returned {result!r:.80}, and not (new_state, output)")
        self._state, output = result
        return _dump(self._state) if save else b"", output


def _array(dtype: str, shape: tuple[int, ...], order: Any, data: bytes) -> Any:
    return np.frombuffer(data, dtype).reshape(shape, order=order).copy(order)


def _scalar(dtype: str, data: bytes) -> Any:
    return np.frombuffer(data, dtype)[0]


# All that saved bytes can name, so that loading a state runs no other code. Stored states hold
# these names, which are looked up without their modules.
_BUILDERS: dict[str, Any] = {"_array": _array, "_scalar": _scalar, "deque": collections.deque}


class _NotSaved(Exception):
    """The state is too large, or is not plain data."""


class _SmallFile(io.BytesIO):
    def write(self, data: Any) -> int:
        if self.tell() + len(data) > _MOST_BYTES:
            raise _NotSaved
        return super().write(data)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """This is called for all but Python's own numbers, text and containers."""
        if type(value) is collections.deque or any(value is own for own in _BUILDERS.values()):
            return NotImplemented
        is_array = type(value) is np.ndarray or isinstance(value, np.generic)
        if not is_array or value.dtype.kind not in "biufcmM" or value.nbytes > _MOST_BYTES:
            raise _NotSaved
        if isinstance(value, np.generic):
            return _scalar, (value.dtype.str, value.tobytes())
        order = "F" if np.isfortran(value) else "C"
        return _array, (value.dtype.str, value.shape, order, value.tobytes(order))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        return _BUILDERS[name]


def _dump(state: Any) -> bytes:
    """Return nothing for a state that cannot be saved. A restore then begins at an earlier one."""
    file = _SmallFile()
    try:
        _Pickler(file, 5).dump(state)
    except (_NotSaved, RecursionError):
        return b""
    return file.getvalue()


def _load(saved: bytes) -> Any:
    try:
        return _Unpickler(io.BytesIO(saved)).load()
    except Exception as error:
        raise StateError(f"scan: the state that was saved cannot be read ({error!r})") from None
