"""Captures the lists of dicts that functions return: as columns of a known type, or else as JSON.

JSON is the default because the first result cannot tell which keys the later ones will have.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from headrace._ragged import Ragged, is_all_arrays
from headrace._types import JSON, TEXT, ListType, StructType, TensorType, Type

from .arrays import cast, in_storage
from .json_values import dumps

_LARGEST_FLOATS = {"float16": 65504.0, "float32": 3.4e38, "float64": float("inf")}


class Nested:
    """A leaf that shares nothing with the user's value. `value` has a tuple for each dict, a list
    for each list, None for each null, and otherwise numbers, encoded text and arrays."""

    __slots__ = ("nbytes", "value")

    def __init__(self, t: Type, value: Any, exact: bool) -> None:
        self.nbytes = 0
        self.value = self._form(t, value, exact)

    def _form(self, t: Type, value: Any, exact: bool) -> Any:
        self.nbytes += 8
        if value is None:
            return None
        if isinstance(t, str):
            item = _item(t, value, exact)
            if type(item) is bytes:
                self.nbytes += len(item)
            return item
        if isinstance(t, StructType):
            entries = zip(t.fields, _entries(t, value, exact), strict=True)
            return tuple([self._form(field, entry, exact) for field, entry in entries])
        gaps = type(value) is list and any(item is None for item in value)  # No array has those.
        if isinstance(t, TensorType) and isinstance(t.item, str) and t.item != JSON and not gaps:
            array = _array(t.item, value, exact).copy()
            _check_shape(array.shape, t)
            self.nbytes += array.nbytes
            return array
        if not isinstance(value, (list, tuple, Ragged)) and not getattr(value, "ndim", 0):
            raise ValueError(f"it holds a {type(value).__name__}, where a list is declared")
        if isinstance(t, TensorType):
            _check_shape((len(value),), t)
        return [self._form(t.item, item, exact) for item in value]


def _check_shape(shape: tuple[int, ...], t: TensorType) -> None:
    pairs = zip(shape, t.shape, strict=False)
    if len(shape) != len(t.shape) or any(wanted not in (None, d) for d, wanted in pairs):
        raise ValueError(f"it holds a value of shape {shape}, where {t.shape} is declared")


def _entries(t: StructType, value: Any, exact: bool) -> list[Any]:
    if t.is_tuple and isinstance(value, (tuple, list)) and len(value) == len(t.fields):
        return list(value)
    if t.is_tuple or not isinstance(value, Mapping):
        wanted = f"a tuple of {len(t.fields)}" if t.is_tuple else "a dict"
        raise ValueError(f"it holds a {type(value).__name__}, where {wanted} is declared")
    if tuple(value) == t.names:
        return list(value.values())
    if exact or not value.keys() <= set(t.names):
        raise ValueError(f"it holds a dict of {list(value)}, where {list(t.names)} are declared")
    return [value.get(name) for name in t.names]


def _item(dtype: str, value: Any, exact: bool) -> Any:
    kind = type(value)
    if dtype == JSON:
        return dumps(value)
    if kind is str and dtype == "string":
        return value.encode()
    if kind is int and value in _integers(dtype):
        return value
    if kind is float and abs(value) <= _LARGEST_FLOATS.get(dtype, -1):
        return value
    if kind.__name__ == dtype and kind in (bool, bytes):
        return value
    array = _array(dtype, value, exact)
    if array.ndim:
        raise ValueError(f"it holds a value of shape {array.shape}, where () is declared")
    return array[()] if dtype in TEXT else array.copy()[()]


@functools.lru_cache(256)
def _integers(dtype: str) -> range:
    if not dtype.startswith(("int", "uint")):
        return range(0)
    return range(np.iinfo(dtype).min, np.iinfo(dtype).max + 1)


def _array(dtype: str, value: Any, exact: bool) -> Any:
    array, found = in_storage(value)
    if exact and array.size and _family(found) != _family(dtype):
        raise ValueError(f"it holds {found}, not {dtype}")
    return cast(array, found, dtype)


def _family(dtype: str) -> str:
    return next((name for name in ("int", "float", "decimal") if name in dtype), dtype[:4])


def holds_dicts(value: Any) -> bool:
    """Tell whether a value is a list, or lists of lists, whose first item is a dict. A Ragged
    counts only if it cannot be stored as the arrays that it has."""
    if not isinstance(value, list):
        return isinstance(value, Ragged) and not is_all_arrays(value)
    first = _first_item(value)
    return type(first) not in (int, float, str) and isinstance(first, Mapping)  # An ABC is slow.


def _first_item(items: list[Any]) -> Any:
    for item in items:
        if (found := _first_item(item) if isinstance(item, list) else item) is not None:
            return found
    return None


def capture_nested(t: Type, value: Any, leaves: list[Any], exact: bool) -> Type:
    """Append a value as one leaf of a given type. Unless `exact`, a dict may lack keys and a number
    may change its kind."""
    leaves.append(Nested(t, value, exact))
    return t


def capture_json(value: Any, leaves: list[Any], batched: bool) -> ListType | TensorType:
    """Append a list, or a batch of lists, whose items are kept as they are."""
    t: ListType | TensorType = ListType(JSON)
    if batched:
        value = list(value)
        of_lists = all(row is None or isinstance(row, list) for row in value)
        t = TensorType(t if of_lists else JSON, (None,))
    capture_nested(t, value, leaves, exact=False)
    return t
