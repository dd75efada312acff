"""The bytes that stand for scan's state in a position. They are plain data, and name no code.

They are one line of JSON, and then the contents of any arrays and bytes in order. None, booleans,
numbers and strings are JSON's own. Any other value is a list that begins with its kind:

    ["tuple", items], and likewise "list", "set" and "frozenset"
    ["dict", keys, values]
    ["deque", items, maxlen]
    ["bytes", length]
    ["scalar", dtype]
    ["array", dtype, shape, order]
    ["same", n], for the very object that the n-th of the lists above stood for, as they end
"""

from __future__ import annotations

import collections
import json
import math
from collections.abc import Collection
from typing import Any

import numpy as np

from headrace._errors import StateError

_MOST_BYTES = 64 << 10  # The engine keeps no more.
_JSON_TYPES = {type(None), bool, int, float, str}
_CONTAINERS = {kind.__name__: kind for kind in (tuple, list, set, frozenset)}
_DTYPE_KINDS = "biufcmM"


def dump(state: Any) -> bytes:
    """Return nothing for a state that cannot be saved. A restore then begins at an earlier one."""
    writer = _Writer()
    try:
        line = json.dumps(writer.write(state), separators=(",", ":"))
    except (ValueError, RecursionError):
        return b""
    saved = b"".join([line.encode(), b"\n", *writer.contents])
    return saved if len(saved) <= _MOST_BYTES else b""


def load(saved: bytes) -> Any:
    """Return the state that `dump` was given."""
    line, _, contents = saved.partition(b"\n")
    try:
        return _Reader(contents).read(json.loads(line))
    except (ValueError, TypeError, LookupError, OverflowError, RecursionError) as error:
        raise StateError(f"scan: the state that was saved cannot be read ({error})") from None


class _Writer:
    def __init__(self) -> None:
        self.contents: list[bytes] = []
        self._numbers: dict[int, int] = {}  # By id().
        self._room = _MOST_BYTES

    def write(self, value: Any) -> Any:
        if type(value) in _JSON_TYPES:
            self._spend(len(value) if isinstance(value, str) else 0)
            return value
        if id(value) in self._numbers:
            return ["same", self._numbers[id(value)]]
        self._spend(len('["set",]'))
        written = self._tagged(value)
        self._numbers[id(value)] = len(self._numbers)
        return written

    def _tagged(self, value: Any) -> list[Any]:
        kind = type(value)
        if kind in _CONTAINERS.values():
            return [kind.__name__, self._items(value)]
        if kind is dict:
            return ["dict", self._items(value), self._items(value.values())]
        if kind is collections.deque:
            return ["deque", self._items(value), value.maxlen]
        if kind is bytes:
            self._spend(len(value))
            self.contents.append(value)
            return ["bytes", len(value)]
        is_numpy = kind is np.ndarray or isinstance(value, np.generic)
        if not is_numpy or value.dtype.kind not in _DTYPE_KINDS:
            raise ValueError("it is not plain data")
        self._spend(value.nbytes)
        order = "F" if np.isfortran(value) else "C"
        self.contents.append(value.tobytes(order))
        if kind is np.ndarray:
            return ["array", value.dtype.str, value.shape, order]
        return ["scalar", value.dtype.str]

    def _items(self, items: Collection[Any]) -> list[Any]:
        self._spend(2 * len(items))
        if set(map(type, items)) <= {int, float}:
            return list(items)
        return [self.write(item) for item in items]

    def _spend(self, size: int) -> None:
        """Give up early on a state that is sure to be too large."""
        self._room -= size
        if self._room < 0:
            raise ValueError("it is too large")


class _Reader:
    def __init__(self, contents: bytes) -> None:
        self._contents = memoryview(contents)
        self._values: list[Any] = []

    def read(self, written: Any) -> Any:
        if type(written) in _JSON_TYPES:
            return written
        if written[0] == "same":
            return self._values[written[1]]
        self._values.append(value := self._tagged(written))
        return value

    def _tagged(self, written: Any) -> Any:
        match written:
            case ["dict", keys, values]:
                return dict(zip(self._items(keys), self._items(values), strict=True))
            case ["deque", items, maxlen]:
                return collections.deque(self._items(items), maxlen)
            case ["bytes", length]:
                return bytes(self._take(length))
            case ["scalar", dtype]:
                return self._numbers(dtype, 1)[0]
            case ["array", dtype, shape, order]:
                flat = self._numbers(dtype, math.prod(map(int, shape)))
                return flat.reshape(shape, order=order).copy(order)
            case [kind, items] if kind in _CONTAINERS:
                return _CONTAINERS[kind](self._items(items))
        raise ValueError(f"{written!r:.40} stands for no value")

    def _items(self, items: list[Any]) -> list[Any]:
        return [self.read(item) for item in items]

    def _numbers(self, name: str, count: int) -> Any:
        dtype = np.dtype(name)
        if dtype.kind not in _DTYPE_KINDS:
            raise ValueError(f"{name!r:.40} is not a dtype of numbers")
        return np.frombuffer(self._take(count * dtype.itemsize), dtype)

    def _take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self._contents):
            raise ValueError("it is cut short")
        taken, self._contents = self._contents[:size], self._contents[size:]
        return taken
