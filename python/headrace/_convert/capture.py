"""Finds the type of a user's value, and flattens it into leaves that `encode` can write.

A leaf is a number, encoded text, None, an array in storage form, a Ragged of one, or a
dicts.Nested. Values that the engine cannot hold raise TypeError or ValueError.
"""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy import ndarray

from headrace._ragged import Ragged, by_entry, count_rows
from headrace._types import (
    JSON,
    ListType,
    StructType,
    TensorType,
    Type,
    dict_type,
    is_composite,
    tensor_type,
    tuple_type,
)

from .arrays import SCALARS, cast, in_storage
from .dicts import capture_json, capture_nested, holds_dicts
from .masks import says_mask


def capture(value: Any, leaves: list[Any], batched: bool) -> Type:
    """Append a result's leaves, and return its type. For a batch, lists of lists are ragged."""
    kind: Any = type(value)
    if (name := SCALARS.get(kind)) is not None:
        leaves.append(value)
        return name
    if kind is int and -(2**63) <= value < 2**63:
        leaves.append(value)
        return "int64"
    if kind is str or value is None:
        leaves.append(value if value is None else value.encode())
        return "string"
    if kind is ndarray and value.ndim:
        array, name = in_storage(value)
        leaves.append(array)
        return _any_shape(name, array.ndim)
    if isinstance(value, tuple):
        return tuple_type(tuple([capture(entry, leaves, batched) for entry in value]))
    if kind is dict or kind is list or not _is_array_type(kind):
        if kind is dict or (kind is not list and isinstance(value, Mapping)):
            return dict_type(tuple([capture(e, leaves, batched) for e in value.values()]), value)
        if holds_dicts(value):
            return capture_json(value, leaves, batched)
        if batched and isinstance(value, list) and value and all(type(r) is list for r in value):
            value = _ragged_of(value)
        if isinstance(value, Ragged):
            ragged, row = ragged_in_storage(value)
            leaves.append(ragged)
            return TensorType(row, (None,))
        if kind is list and value and getattr(value[0], "ndim", 0):
            _refuse_unlike_arrays(value)
    array, name = in_storage(value)
    leaves.append(array if array.ndim else array[()])
    return _any_shape(name, array.ndim, says_mask(value))


def _refuse_unlike_arrays(arrays: list[Any]) -> None:
    """Stacking would turn the labels of `[x, y]` into floats."""
    dtypes = {str(array.dtype) for array in arrays if hasattr(array, "dtype") and len(array.shape)}
    if len({"float" in dtype for dtype in dtypes}) > 1:
        raise ValueError(
            f"it is a list of arrays of {' and '.join(sorted(dtypes))}, and a list becomes one "
            "array. For separate values, return a tuple. To stack them, use np.stack()"
        )


@functools.lru_cache(256)
def _is_array_type(kind: type) -> bool:
    return hasattr(kind, "dtype") and not issubclass(kind, (Mapping, list, Ragged))


@functools.lru_cache(256)
def _any_shape(dtype: str, rank: int, mask: bool = False) -> Type:
    return tensor_type(dtype, (None,) * rank, mask)


def capture_as(declared: Type, value: Any, leaves: list[Any]) -> Type:
    """As `capture`, but the declared type decides the structure and the dtypes."""
    if isinstance(declared, StructType):
        entries = _entries(declared, by_entry(value))
        fields = [capture_as(t, e, leaves) for t, e in zip(declared.fields, entries, strict=True)]
        return declared._replace(fields=tuple(fields))
    if declared == JSON or is_composite(declared):
        return capture_nested(declared, value, leaves, exact=False)
    item = declared.item if isinstance(declared, TensorType) else declared
    name = str(item.item if isinstance(item, ListType) else item)
    if value is None:
        return capture(None, leaves, False)
    if isinstance(declared, TensorType) and isinstance(item, ListType):
        ragged, row = ragged_in_storage(value if isinstance(value, Ragged) else _ragged_of(value))
        leaves.append(ragged)
        return TensorType(_cast_items(ragged, row, name), (None,))
    array = cast(*in_storage(value), name)
    leaves.append(array if array.ndim else array[()])
    if isinstance(declared, ListType) and array.ndim == 1:
        return declared
    if type(value) is not np.ndarray and says_mask(value):
        return _any_shape(name, array.ndim, True)
    if isinstance(declared, TensorType) and array.shape == declared.shape:
        return declared
    return _any_shape(name, array.ndim)  # The engine checks the shape.


def _cast_items(ragged: Ragged, row: ListType, declared: str) -> ListType:
    """Convert the items of a Ragged in storage form, and return the new type of its rows."""
    values: Any = ragged.values
    if isinstance(row.item, ListType):
        return ListType(_cast_items(values, row.item, declared))
    found = row.item.item if isinstance(row.item, TensorType) else row.item
    if not isinstance(found, str):
        raise ValueError(
            f"it holds lists of dicts or tuples, where output_signature has {declared}"
        )
    ragged.values = cast(values, found, declared)
    return ListType(tensor_type(declared, ragged.values.shape[1:]))


def _entries(declared: StructType, value: Any) -> list[Any]:
    if declared.is_tuple:
        if isinstance(value, (tuple, list)) and len(value) == len(declared.fields):
            return list(value)
        wanted = f"a tuple of {len(declared.fields)}"
    else:
        if isinstance(value, Mapping) and value.keys() == set(declared.names):
            return [value[name] for name in declared.names]
        wanted = f"a dict of {list(declared.names)}"
    found = type(value).__name__
    if isinstance(value, (Mapping, tuple, list)):
        found += f" of {list(value) if isinstance(value, Mapping) else len(value)}"
    cure = ". Declare a list of dicts as [{...}]" if holds_dicts(value) else ""
    raise ValueError(f"it is a {found}, where output_signature has {wanted}{cure}")


def _ragged_of(rows: Any) -> Ragged:
    items = [item for row in rows for item in row]
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
    nested = items and all(type(item) is list for item in items)
    ragged = Ragged(_ragged_of(items) if nested else None, offsets)
    if not nested:
        ragged.values = items  # Still a list, so that in_storage can tell text from numbers.
    return ragged


def ragged_in_storage(ragged: Ragged) -> tuple[Ragged, ListType]:
    """Return a checked Ragged in storage form, and the type of one of its rows."""
    values, item = _items_in_storage(ragged.values)
    count = count_rows(values)
    offsets = np.asarray(ragged.offsets).astype(np.int64, casting="same_kind")
    ends = offsets[:1].tolist() + offsets[-1:].tolist()
    if offsets.ndim != 1 or ends != [0, count] or (np.diff(offsets) < 0).any():
        raise ValueError(f"a Ragged's offsets must rise from 0 to its {count} values")
    return Ragged(values, offsets), ListType(item)


def _items_in_storage(values: Any) -> tuple[Any, Type]:
    """Return the values of a Ragged, with a tuple in the place of a dict, and the type of one."""
    if isinstance(values, Ragged):
        return ragged_in_storage(values)
    if not isinstance(values, (dict, tuple)):
        array, name = in_storage(values)
        return array, tensor_type(name, array.shape[1:])
    stored = [
        _items_in_storage(e) for e in (values.values() if isinstance(values, dict) else values)
    ]
    if len({count_rows(entry) for entry, _ in stored}) != 1:
        raise ValueError("the entries of a Ragged's values must have one length")
    entries, types = zip(*stored, strict=True)
    return entries, dict_type(types, values) if isinstance(values, dict) else tuple_type(types)
