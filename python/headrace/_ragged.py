"""Rows of unequal length."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np


class Ragged:
    """A batch of lists: row i is `values[offsets[i]:offsets[i + 1]]`.

    `offsets` holds one more int64 than there are rows, and starts at 0. Both are NumPy arrays, or
    tensors under `to_torch`.
    """

    __slots__ = ("offsets", "values")
    __module__ = "headrace"

    def __init__(self, values: Any, offsets: Any) -> None:
        self.values = np.asarray(values) if isinstance(values, list) else values
        self.offsets = np.asarray(offsets, np.int64) if isinstance(offsets, list) else offsets

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int | slice) -> Any:
        rows = range(len(self))[row]
        if isinstance(rows, int):
            return cut(self.values, int(self.offsets[rows]), int(self.offsets[rows + 1]))
        if rows.step != 1:
            raise IndexError("a Ragged can be sliced only with a step of 1")
        offsets = self.offsets[rows.start : rows.start + len(rows) + 1]
        return Ragged(cut(self.values, int(offsets[0]), int(offsets[-1])), offsets - offsets[0])

    def __iter__(self) -> Iterator[Any]:
        bounds = self.offsets.tolist()
        return (cut(self.values, bounds[i], bounds[i + 1]) for i in range(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return Ragged, (self.values, self.offsets)

    def __repr__(self) -> str:
        return f"Ragged(values={self.values!r}, offsets={self.offsets!r})"

    def to_dense(self, fill: Any = 0) -> Any:
        """Return the rows padded with `fill` to the length of the longest. Lists of dicts give a
        dict of arrays."""
        if (entries := by_entry(self)) is not self:
            return map_entries(lambda entry: entry.to_dense(fill), entries)
        lengths = self.offsets[1:] - self.offsets[:-1]
        width = int(lengths.max()) if len(self) else 0
        values = self.values.to_dense(fill) if isinstance(self.values, Ragged) else self.values
        shape = (len(self), width, *values.shape[1:])
        if isinstance(values, np.ndarray):
            dense, places = np.full(shape, fill, values.dtype), np.arange(width)
        else:
            ones = values.new_ones(width, dtype=self.offsets.dtype)
            dense, places = values.new_full(shape, fill), ones.cumsum(0) - 1
        dense[places < lengths[:, None]] = values
        return dense


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Return an element with each value, and each part of a Ragged, replaced."""
    if isinstance(value, dict):
        return {name: map_leaves(change, entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return tuple(map_leaves(change, entry) for entry in value)
    if isinstance(value, Ragged):
        return Ragged(map_leaves(change, value.values), change(value.offsets))
    return change(value)


def map_entries(change: Callable[[Any], Any], value: Any) -> Any:
    """Return a dict or tuple with each entry replaced. Anything else is one entry."""
    if isinstance(value, dict):
        return {name: map_entries(change, entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return tuple(map_entries(change, entry) for entry in value)
    return change(value)


def by_entry(value: Any) -> Any:
    """Return lists of dicts or tuples as a dict or tuple of lists, and anything else as it is."""
    if isinstance(value, Ragged) and isinstance(items := by_entry(value.values), (dict, tuple)):
        return map_entries(lambda entry: by_entry(Ragged(entry, value.offsets)), items)
    return value


def count_rows(values: Any) -> int:
    """Return the length of an array, a Ragged, or a tuple or dict of them."""
    while isinstance(values, (dict, tuple)):
        values = next(iter(values.values() if isinstance(values, dict) else values), [])
    return len(values)


def cut(values: Any, start: int, stop: int) -> Any:
    """Return some rows of an array, a Ragged, or a tuple or dict of them."""
    return map_entries(lambda rows: rows[start:stop], values)
