"""Finds the type of a user's value, and flattens it into leaves that _encode can write.

A leaf is a number, encoded text, None, an array in storage form, or a Ragged of one. Values that
the engine cannot hold raise TypeError or ValueError.
"""

from __future__ import annotations

import datetime
import functools
import os
import sys
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._decimals import decimals_of, dtype_of_decimals, stored_decimals
from ._ragged import Ragged, by_entry, count_rows
from ._types import (
    TEXT,
    ListType,
    StructType,
    TensorType,
    Type,
    bfloat16,
    dict_type,
    is_decimal,
    name_of_numpy,
    storage_dtype,
    tensor_type,
    tuple_type,
)

_NUMPY_SCALARS = {np.dtype(code).type: np.dtype(code).name for code in "?bhilqBHILQefd"}
_SCALARS: dict[type, str] = {bool: "bool", float: "float64", bytes: "bytes", **_NUMPY_SCALARS}
_STORED_AS_THEY_ARE = {np.dtype(kind): name for kind, name in _NUMPY_SCALARS.items()}
_CURES = {
    "dict": ". For a list of dicts, use a dict of lists",
    "datetime": ". Convert a time that has a zone to UTC, and drop the zone",
    "float and str": ". If NaN stands for missing text, use None, or Dataset.from_arrow",
    "Expr": ". Pass an expression to map() itself, and not inside a function",
}


def capture(value: Any, leaves: list[Any], batched: bool) -> Type:
    """Append a result's leaves, and return its type. For a batch, lists of lists are ragged."""
    kind: Any = type(value)
    if (name := _SCALARS.get(kind)) is not None:
        leaves.append(value)
        return name
    if kind is int and -(2**63) <= value < 2**63:
        leaves.append(value)
        return "int64"
    if kind is str or value is None:
        leaves.append(value if value is None else value.encode())
        return "string"
    if isinstance(value, tuple):
        return tuple_type(tuple([capture(entry, leaves, batched) for entry in value]))
    if kind is dict or not _is_array_type(kind):
        if isinstance(value, Mapping):
            return dict_type(tuple([capture(e, leaves, batched) for e in value.values()]), value)
        if batched and isinstance(value, list) and value and all(type(r) is list for r in value):
            value = _ragged_of(value)
        if isinstance(value, Ragged):
            ragged, row = ragged_in_storage(value)
            leaves.append(ragged)
            return TensorType(row, (None,))
    array, name = in_storage(value)
    leaves.append(array if array.ndim else array[()])
    return _any_shape(name, array.ndim)


@functools.lru_cache(256)
def _is_array_type(kind: type) -> bool:
    return hasattr(kind, "dtype") and not issubclass(kind, (Mapping, list, Ragged))


@functools.lru_cache(256)
def _any_shape(dtype: str, rank: int) -> Type:
    return tensor_type(dtype, (None,) * rank)


def capture_as(declared: Type, value: Any, leaves: list[Any]) -> Type:
    """As `capture`, but the declared type decides the structure and the dtypes."""
    if isinstance(declared, StructType):
        entries = _entries(declared, by_entry(value))
        fields = [capture_as(t, e, leaves) for t, e in zip(declared.fields, entries, strict=True)]
        return declared._replace(fields=tuple(fields))
    item = declared.item if isinstance(declared, TensorType) else declared
    name = str(item.item if isinstance(item, ListType) else item)
    if value is None:
        return capture(None, leaves, False)
    if isinstance(declared, TensorType) and isinstance(item, ListType):
        ragged, row = ragged_in_storage(value if isinstance(value, Ragged) else _ragged_of(value))
        leaves.append(ragged)
        return TensorType(_cast_items(ragged, row, name), (None,))
    array = _cast(*in_storage(value), name)
    leaves.append(array if array.ndim else array[()])
    if isinstance(declared, ListType) and array.ndim == 1:
        return declared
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
    ragged.values = _cast(values, found, declared)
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
    raise ValueError(f"it is a {found}, where output_signature has {wanted}")


def _cast(array: NDArray[Any], found: str, declared: str) -> NDArray[Any]:
    """Convert to a declared dtype. Floats may round; nothing else may change."""
    if found == declared or (found, declared) == TEXT:
        return array
    if array.size == 0:
        return np.empty(array.shape, object if declared in TEXT else storage_dtype(declared))
    if is_decimal(declared) and (is_decimal(found) or "int" in found):
        exact = decimals_of(array, found) if is_decimal(found) else array.reshape(-1).tolist()
        return stored_decimals(exact, declared).reshape(array.shape)
    if is_decimal(found) and "float" in declared:
        floats = np.array(decimals_of(array, found), np.float64)
        return _cast(floats.reshape(array.shape), "float64", declared)
    if (found, declared) == TEXT[::-1]:
        for text in array.flat:
            (text or b"").decode()
        return array
    others = any(name in TEXT or is_decimal(name) for name in (found, declared))
    if others or found.partition("[")[1] != declared.partition("[")[1]:
        raise ValueError(f"it holds {found}, where output_signature has {declared}")
    source = array.view(bfloat16()) if found == "bfloat16" else array
    with np.errstate(all="ignore"):
        result = source.astype(bfloat16() if declared == "bfloat16" else declared)
        if "float" in declared:
            lost = np.isinf(result) & ~np.isinf(source)
        else:
            lost = (result != source) & ((result == result) | ("[" not in declared))
    if lost.any():
        raise ValueError(f"it holds {source[lost].flat[0]}, which the declared {declared} cannot")
    return result.view(storage_dtype(declared))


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


def in_storage(value: Any) -> tuple[NDArray[Any], str]:
    """Return a value as a C-ordered array and its dtype's name, without a copy where possible."""
    if type(value) is not np.ndarray:
        torch: Any = sys.modules.get("torch")  # It is never imported for this.
        if hasattr(torch, "Tensor") and isinstance(value, torch.Tensor):
            try:
                value = value.numpy()
            except (TypeError, RuntimeError):  # Its dtype, its device or its gradient forbids that.
                if value.dtype is torch.bfloat16:
                    bits = value.detach().view(torch.int16)
                    return in_storage(bits)[0].view(np.uint16), "bfloat16"
                value = value.numpy(force=True)
        elif isinstance(value, np.ndarray) and np.ma.is_masked(value):
            raise ValueError("it is a masked array; replace the masked values with filled()")
        else:
            value = _array_of(value)
    if (name := _STORED_AS_THEY_ARE.get(value.dtype)) and value.flags.carray:
        return value, name
    if value.dtype.kind in "OUST":
        return _objects_in_storage(value)
    name = name_of_numpy(value.dtype)
    if name == "bfloat16":
        value = value.view(np.uint16)
    array = np.asarray(value, storage_dtype(name), order="C")
    return (array if array.flags.aligned else array.copy()), name


def _array_of(value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError:
        if not isinstance(value, (list, tuple)):
            raise
        raise ValueError(
            "it is a list whose rows differ in length. Use hr.Ragged(values, offsets) for those. "
            "For separate values, use a tuple, or declare one in output_signature"
        ) from None
    if array.dtype == np.float64:
        array = _keeping_integers(value, array)
    if hasattr(value, "dtype"):
        return array
    if array.dtype.kind == "b":  # Pillow stores true as 255 in a 1-bit image.
        array = np.asarray(array.view(np.uint8) != 0)
    if array.dtype.kind in "US":
        # NumPy would turn a number among strings into text, and drop the final zeros of bytes.
        return np.array(value, object)
    # An empty list has no dtype of its own, and lists of ids are the ones that are often empty.
    return array if array.size else array.astype(np.int64)


def _keeping_integers(value: Any, floats: NDArray[Any]) -> NDArray[Any]:
    """NumPy makes floats of integers that have nulls among them, or lie on both sides of 2^63."""
    if not floats.size or not np.fmax.reduce(np.abs(floats), axis=None) >= 2**53:
        return floats
    if "int" in str(getattr(value, "dtype", getattr(value, "type", ""))).lower():
        raise ValueError(
            "it holds nulls, and integers that would round as floats. Fill the nulls, or read it "
            "with Dataset.from_arrow"
        )
    if isinstance(value, (list, tuple)):
        items = np.array(value, object)
        if all(isinstance(x, (int, np.integer)) for x in items.flat):
            if floats.min() < 0:
                raise ValueError("it holds integers that fit neither int64 nor uint64 together")
            return items.astype(np.uint64)
    return floats


def _objects_in_storage(array: NDArray[Any]) -> tuple[NDArray[Any], str]:
    items = [os.fspath(x) if isinstance(x, os.PathLike) else x for x in array.reshape(-1).tolist()]
    present = [x for x in items if x is not None]
    if all(isinstance(x, str) for x in present) and array.dtype.kind != "S":
        texts, name = [x if x is None else x.encode() for x in items], "string"
    elif all(isinstance(x, (bytes, bytearray)) for x in present):
        texts, name = [x if x is None else bytes(x) for x in items], "bytes"
    elif all(isinstance(x, Decimal) for x in present):
        name = dtype_of_decimals(present)
        return stored_decimals(items, name).reshape(array.shape), name
    elif all(type(x) is datetime.date for x in items):
        return in_storage(array.astype("datetime64[D]"))
    elif all(isinstance(x, datetime.date) and not getattr(x, "tzinfo", None) for x in items):
        return in_storage(array.astype("datetime64[us]"))
    elif all(type(x) is datetime.timedelta for x in items):
        return in_storage(array.astype("timedelta64[us]"))
    elif all(type(x) in _SCALARS.keys() - {bytes} or type(x) is int for x in items) and (
        (numbers := _array_of(items)).dtype != object
    ):
        return in_storage(numbers.reshape(array.shape))
    else:
        kinds = " and ".join(sorted({type(x).__name__ for x in items}))
        raise TypeError(
            f"it holds {kinds}, but a value is a number of up to 64 bits, a string, bytes, or an "
            f"array of one of them{_CURES.get(kinds, '')}"
        )
    return np.fromiter(texts, object, len(texts)).reshape(array.shape), name
