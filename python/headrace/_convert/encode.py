"""Writes leaves from `capture` as a record batch that the engine can read in place."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._native import abi
from headrace._ragged import Ragged, count_rows
from headrace._types import (
    JSON,
    TEXT,
    ListType,
    StructType,
    TensorType,
    Type,
    dict_type,
    is_composite,
    is_decimal,
    storage_dtype,
    tensor_type,
    tuple_type,
)

from .arrays import in_place, in_storage
from .capture import ragged_in_storage
from .dicts import Nested, capture_json, holds_dicts


class Array:
    """An Arrow array over NumPy's memory, which it keeps alive."""

    def __init__(
        self, length: int, buffers: Sequence[NDArray[Any] | None], children: Sequence[Array] = ()
    ) -> None:
        self.length = length
        addresses = [None if buffer is None else buffer.ctypes.data for buffer in buffers]
        addresses += [ctypes.addressof(child.struct) for child in children]
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        first = ctypes.addressof(pointers)
        self.struct: abi.ArrowArray = abi.ArrowArray(
            length, -1, 0, len(buffers), len(children), first, first + 8 * len(buffers)
        )
        self._kept = (buffers, children, pointers)

    def __reduce__(self) -> tuple[Any, ...]:
        return Array, (self.length, *self._kept[:2])


def _record_batch(t: Type, column: Array) -> Array:
    return column if isinstance(t, StructType) else Array(column.length, [None], [column])


def encode_rows(t: Type, rows: Sequence[Sequence[Any]]) -> Array:
    """Return the record batch of results, each given as its leaves."""
    return _record_batch(t, _of_rows(t, zip(*rows, strict=True), len(rows)))


def _of_rows(t: Type, leaves: Iterator[Sequence[Any]], count: int) -> Array:
    if isinstance(t, StructType):
        return Array(count, [None], [_of_rows(field, leaves, count) for field in t.fields])
    rows = next(leaves)
    if Nested in map(type, rows):
        return _of_nested(t, [row.value if type(row) is Nested else row for row in rows])
    if isinstance(t, str):
        return _texts(rows) if t in TEXT else _of_stacked(t, np.array(rows, storage_dtype(t)))
    if isinstance(rows[0], Ragged):
        shapes, flat = [(len(row),) for row in rows], _join(rows)
    else:
        shapes = [row.shape for row in rows]
        flat = _join([row if row.ndim == 1 else row.reshape(-1) for row in rows])
    return _grouped(t, shapes, _of_stacked(t.item, flat), None)


def _grouped(
    t: ListType | TensorType,
    shapes: Sequence[tuple[int, ...]],
    items: Array,
    validity: NDArray[np.uint8] | None,
) -> Array:
    """Return the lists or tensors that hold some items, one after another."""
    count = len(shapes)
    if isinstance(t, TensorType) and None not in t.shape:
        return Array(count, [validity], [items])
    rank = len(t.shape) if isinstance(t, TensorType) else 1
    dims = np.fromiter(itertools.chain.from_iterable(shapes), np.int64).reshape(count, rank)
    offsets = np.zeros(count + 1, np.int64)
    np.cumsum(dims.prod(axis=1), out=offsets[1:])
    if isinstance(t, ListType):
        return Array(count, [validity, offsets], [items])
    if max(offsets[-1], dims.max(initial=0)) >= 2**31:
        raise ValueError("it holds more than 2^31 - 1 values")
    data = Array(count, [None, offsets.astype(np.int32)], [items])
    shape = _of_stacked(TensorType("int32", (rank,)), dims.astype(np.int32))
    return Array(count, [validity], [data, shape])


def _of_nested(t: Type, rows: Sequence[Any]) -> Array:
    """Return the column of some values in the form that a Nested holds."""
    if t == JSON or t in TEXT:
        return _texts(rows)
    validity = _validity(rows)
    if isinstance(t, str):
        if is_decimal(t):
            return _of_stacked(t, np.fromiter((row and bytes(row) for row in rows), object))
        filled = [0 if row is None else row for row in rows]
        return Array(len(rows), [validity, np.array(filled, storage_dtype(t))])
    if isinstance(t, StructType):
        fields = [[row and row[i] for row in rows] for i in range(len(t.fields))]
        return Array(len(rows), [validity], list(map(_of_nested, t.fields, fields)))
    # A null row still has as many items as its type fixes.
    least = tuple(d or 0 for d in t.shape) if isinstance(t, TensorType) else (0,)
    arrays_only = not is_composite(t) and list not in map(type, rows)
    if isinstance(t, TensorType) and isinstance(t.item, str) and arrays_only:
        blank = np.full(least, None) if t.item in TEXT else np.zeros(least, storage_dtype(t.item))
        arrays = [blank if row is None else row for row in rows]
        flat = np.concatenate([blank.reshape(-1)[:0], *(array.reshape(-1) for array in arrays)])
        return _grouped(t, [array.shape for array in arrays], _of_stacked(t.item, flat), validity)
    lists = [[None] * math.prod(least) if row is None else row for row in rows]
    items = _of_nested(t.item, [item for row in lists for item in row])
    return _grouped(t, [least if row is None else (len(row),) for row in rows], items, validity)


def _join(parts: Sequence[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], tuple):
        return tuple(map(_join, zip(*parts, strict=True)))
    if not isinstance(parts[0], Ragged):
        return _concatenate(parts)
    lengths = np.concatenate([[0], *(np.diff(part.offsets) for part in parts)])
    return Ragged(_join([part.values for part in parts]), np.cumsum(lengths, dtype=np.int64))


def _concatenate(parts: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Join flat arrays, without a copy if they lie side by side, as a worker process lays them."""
    first = parts[0]
    if first.base is not None and all(part.base is first.base for part in parts):
        gaps = np.diff([part.ctypes.data for part in parts]).tolist()
        if gaps == [part.nbytes for part in parts[:-1]]:
            return np.lib.stride_tricks.as_strided(
                first, (sum(map(len, parts)),), (first.itemsize,)
            )
    return np.concatenate(parts)


def _of_stacked(t: Type, rows: Any) -> Array:
    """Return the column whose rows lie along the first dimension of an array or Ragged."""
    if isinstance(t, ListType):
        return Array(len(rows), [None, rows.offsets], [_of_stacked(t.item, rows.values)])
    if isinstance(t, TensorType):
        return Array(len(rows), [None], [_of_stacked(t.item, rows.reshape(-1))])
    if isinstance(t, StructType):
        return Array(count_rows(rows), [None], list(map(_of_stacked, t.fields, rows)))
    if t in TEXT:
        return _texts(rows.tolist())
    if rows.dtype == object:  # Decimals, with nulls among them.
        blank = bytes(storage_dtype(t).itemsize)
        data = np.frombuffer(b"".join(row or blank for row in rows), np.uint8)
        return Array(len(rows), [_validity(rows.tolist()), data])
    return Array(len(rows), [None, rows])


def _validity(rows: Sequence[Any]) -> NDArray[np.uint8] | None:
    valid = [row is not None for row in rows]
    return None if all(valid) else np.packbits(valid, bitorder="little")


def _texts(rows: Sequence[bytes | None]) -> Array:
    validity = _validity(rows) if None in rows else None
    present: Sequence[Any] = rows if validity is None else [row or b"" for row in rows]
    offsets = np.zeros(len(rows) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, present), np.int64, len(rows)), out=offsets[1:])
    return Array(len(rows), [validity, offsets, np.frombuffer(b"".join(present), np.uint8)])


Strides = list[NDArray[np.int64] | None]


def encode_slices(arrays: Any) -> tuple[Type, Array, Strides]:
    """Return the type of one row of a structure of arrays, and the record batch of all of them.

    The list has the strides of each array that is a view in other than C order.
    """
    strides: Strides = []
    t, column = _slices(arrays, "arrays", strides)
    return t, _record_batch(t, column), strides


def _slices(value: Any, path: str, strides: Strides) -> tuple[Type, Array]:
    if isinstance(value, (tuple, Mapping)):
        entries = dict(value) if isinstance(value, Mapping) else dict(enumerate(value))
        if not entries:
            raise ValueError(f"{path} is empty")
        named = {f"{path}[{key!r}]": entry for key, entry in entries.items()}
        found = {name: _slices(entry, name, strides) for name, entry in named.items()}
        types, columns = zip(*found.values(), strict=True)
        if len({column.length for column in columns}) > 1:
            lengths = ", ".join(f"{name} has {c.length}" for name, (_, c) in found.items())
            raise ValueError(f"the arrays must have the same number of rows, but {lengths}")
        t: Type = tuple_type(types) if isinstance(value, tuple) else dict_type(types, entries)
        return t, Array(columns[0].length, [None], columns)
    strides.append(None)
    try:
        if lent := in_place(value):
            view, name = lent
            if not (view.flags.c_contiguous and view.flags.aligned):
                strides[-1] = np.array(view.strides, np.int64)
            items = Array(view.size, [None, view])
            column = Array(len(view), [None], [items]) if view.ndim > 1 else items
            return tensor_type(name, view.shape[1:]), column
        if holds_dicts(value) and not any(isinstance(row, Mapping) for row in value):
            leaves: list[Nested] = []
            t = capture_json(value, leaves, True).item
            return t, _of_nested(t, leaves[0].value)
        if isinstance(value, Ragged):
            value, t = ragged_in_storage(value)
        else:
            value, name = in_storage(value)
            if value.ndim == 0:
                raise ValueError("it is a scalar, which has no rows")
            t = tensor_type(name, value.shape[1:])
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} cannot be sliced: {error}") from None
    return t, _of_stacked(t, value)
