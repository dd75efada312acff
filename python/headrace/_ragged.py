"""Rows of unequal length."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from numpy.typing import NDArray

_NOT_AN_ARRAY = (
    "It is a batch of lists, whose lengths may differ. For an array, use padded_batch() or its "
    "to_dense(). If the lists have one length, as embeddings do, declare it to the reader: "
    'dtypes={"name": hr.TensorSpec((length,), "float32")}'
)


class PlainValues(list[Any]):
    """A column beneath a list of dicts that no array can hold: it has nulls, or JSON values."""

    def __getitem__(self, place: Any) -> Any:
        found = super().__getitem__(place)
        return PlainValues(found) if isinstance(place, slice) else found


class Ragged:
    """A batch of lists: row i is `values[offsets[i]:offsets[i + 1]]`.

    `offsets` holds one more int64 than there are rows, and starts at 0. Both are NumPy arrays, or
    tensors under `to_torch`. For lists of dicts, `values` is a dict of columns or a list of the
    dicts, and a row is a list of dicts.
    """

    __slots__ = ("_nulls", "offsets", "values")
    __module__ = "headrace"

    values: Any
    """The items of all the rows, end to end."""
    offsets: Any
    """Where each row begins in `values`, and then where the last one ends."""

    def __init__(self, values: Any, offsets: Any) -> None:
        if type(values) is list:
            dicts = any(isinstance(value, Mapping) for value in values[:1])
            values = PlainValues(values) if dicts else np.asarray(values)
        self.values = values
        self.offsets = np.asarray(offsets, np.int64) if isinstance(offsets, list) else offsets
        self._nulls: NDArray[np.bool_] | None = None  # True for each row that is None.

    def __len__(self) -> int:
        """Return the number of rows."""
        return len(self.offsets) - 1

    def __getitem__(self, row: int | slice) -> Any:
        """Return one row or, for a slice with a step of 1, a `Ragged` of those rows."""
        rows = range(len(self))[row]
        if isinstance(rows, int):
            if self._nulls is not None and self._nulls[rows]:
                return None
            items = cut(self.values, int(self.offsets[rows]), int(self.offsets[rows + 1]))
            return plain_rows(items) if _has_dicts(items) else items
        if rows.step != 1:
            raise IndexError("a Ragged can be sliced only with a step of 1")
        offsets = self.offsets[rows.start : rows.start + len(rows) + 1]
        values = cut(self.values, int(offsets[0]), int(offsets[-1]))
        nulls = None if self._nulls is None else self._nulls[row]
        return lists_of(values, offsets - offsets[0], nulls)

    def __iter__(self) -> Iterator[Any]:
        if _has_dicts(self.values):
            return iter(self.tolist())
        if self._nulls is not None:
            return map(self.__getitem__, range(len(self)))
        bounds = self.offsets.tolist()
        return (self.values[start:stop] for start, stop in itertools.pairwise(bounds))

    def __reduce__(self) -> tuple[Any, ...]:
        # Caches' fingerprints include the first form, so it is used wherever it loses nothing.
        if self._nulls is None and list not in (type(self.values), type(self.offsets)):
            return Ragged, (self.values, self.offsets)
        return lists_of, (self.values, self.offsets, self._nulls)

    def __repr__(self) -> str:
        return f"Ragged(values={self.values!r}, offsets={self.offsets!r})"

    if not TYPE_CHECKING:  # A type checker would take any name for an attribute.

        def __getattr__(self, name):
            hint = "" if name.startswith("_") else f". {_NOT_AN_ARRAY}"
            raise AttributeError(f"'Ragged' object has no attribute {name!r}{hint}")

    @classmethod
    def __torch_function__(cls, function: Any, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"{function.__name__}() was given an hr.Ragged. {_NOT_AN_ARRAY}")

    def to(self, *arguments: Any, **options: Any) -> Ragged:
        """Return the lists after `torch.Tensor.to`. A dtype applies to the values alone.

        Strings, and NumPy arrays, stay as they are, as they do when a trainer moves a batch.
        """

        def move(part: Any) -> Any:
            return part.to(*arguments, **options) if hasattr(part, "to") else part

        def move_offsets(offsets: Any) -> Any:
            if not hasattr(offsets, "to"):
                return offsets
            device = move(offsets[:0]).device
            return offsets.to(device, non_blocking=options.get("non_blocking", False))

        def move_column(column: Any) -> Any:
            if isinstance(column, Ragged):
                values = map_entries(move_column, column.values)
                return lists_of(values, move_offsets(column.offsets), column._nulls)
            return map_leaves(move, column)

        moved: Ragged = move_column(self)
        return moved

    def pin_memory(self) -> Ragged:
        """Return the lists with their tensors in page-locked memory, for a DataLoader."""
        pinned: Ragged = map_leaves(lambda p: p.pin_memory() if hasattr(p, "to") else p, self)
        return pinned

    def tolist(self) -> list[Any]:
        """Return the rows as Python lists."""
        return plain_rows(self, keep_arrays=_has_dicts(self.values))

    def to_dense(self, fill: Any = 0) -> Any:
        """Return the rows padded with `fill` to the length of the longest. Lists of dicts give a
        dict of arrays."""
        if (entries := by_entry(self)) is not self:
            return map_entries(lambda entry: entry.to_dense(fill), entries)
        lengths = self.offsets[1:] - self.offsets[:-1]
        width = int(lengths.max()) if len(self) else 0
        values = self.values.to_dense(fill) if isinstance(self.values, Ragged) else self.values
        if isinstance(values, PlainValues):
            values = np.fromiter(values, object, len(values))
        shape = (len(self), width, *values.shape[1:])
        if isinstance(values, np.ndarray):
            dense, places = np.full(shape, fill, values.dtype), np.arange(width)
        else:
            ones = values.new_ones(width, dtype=self.offsets.dtype)
            dense, places = values.new_full(shape, fill), ones.cumsum(0) - 1
        dense[places < lengths[:, None]] = values
        return dense


def lists_of(values: Any, offsets: Any, nulls: NDArray[np.bool_] | None = None) -> Ragged:
    """Return a Ragged of exactly these parts. `nulls` is true for each row that is None.

    Stored pickles hold this function's module and name.
    """
    lists = Ragged(None, offsets)
    lists.values, lists._nulls = values, nulls
    return lists


def _has_dicts(values: Any) -> bool:
    while isinstance(values, Ragged):
        values = values.values
    return isinstance(values, (dict, tuple, PlainValues))


def is_all_arrays(column: Any) -> bool:
    """Tell whether arrays hold all of a column, with no PlainValues and no null list."""
    if isinstance(column, Ragged):
        return column._nulls is None and is_all_arrays(column.values)
    if isinstance(column, (dict, tuple)):
        return all(map(is_all_arrays, column.values() if isinstance(column, dict) else column))
    return not isinstance(column, PlainValues)


def plain_rows(column: Any, keep_arrays: bool = True) -> list[Any]:
    """Return the rows of a column as dicts, lists and Python's own numbers, which `json` can write.

    Times stay NumPy's, which alone hold nanoseconds. With `keep_arrays`, so do tensors.
    """
    if isinstance(column, Ragged):
        items = plain_rows(column.values, keep_arrays)
        rows = [items[start:stop] for start, stop in itertools.pairwise(column.offsets.tolist())]
        return with_nulls(rows, column._nulls)
    if isinstance(column, tuple):
        return list(zip(*(plain_rows(entry, keep_arrays) for entry in column), strict=True))
    if isinstance(column, dict):
        entries = plain_rows(tuple(column.values()), keep_arrays)
        return [dict(zip(column, row, strict=False)) for row in entries]
    if isinstance(column, list) or (column.ndim > 1 and keep_arrays):
        return list(column)
    if isinstance(column, np.ndarray) and column.dtype.kind in "Mm":
        return list(column) if column.ndim == 1 else [plain_rows(row, False) for row in column]
    numbers: list[Any] = column.tolist()
    return numbers


def with_nulls(rows: list[Any], nulls: NDArray[np.bool_] | None) -> list[Any]:
    """Put None into the rows for which `nulls` is true, and return them."""
    places: Sequence[int] = () if nulls is None else np.flatnonzero(nulls).tolist()
    for place in places:
        rows[place] = None
    return rows


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Return an element with each value, and each part of a Ragged, replaced."""
    if isinstance(value, dict):
        return {name: map_leaves(change, entry) for name, entry in value.items()}
    if isinstance(value, tuple):
        return tuple(map_leaves(change, entry) for entry in value)
    if isinstance(value, Ragged):
        return lists_of(map_leaves(change, value.values), change(value.offsets), value._nulls)
    if isinstance(value, list) and value and not isinstance(value[0], (str, bytes)):
        return type(value)(map_leaves(change, item) for item in value)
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
        return map_entries(lambda e: by_entry(lists_of(e, value.offsets, value._nulls)), items)
    return value


def count_rows(values: Any) -> int:
    """Return the length of an array, a Ragged, or a tuple or dict of them."""
    while isinstance(values, (dict, tuple)):
        values = next(iter(values.values() if isinstance(values, dict) else values), [])
    return len(values)


def cut(values: Any, start: int, stop: int) -> Any:
    """Return some rows of an array, a Ragged, or a tuple or dict of them."""
    return map_entries(lambda rows: rows[start:stop], values)
