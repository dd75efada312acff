"""A reader for each kind of column, from the arrays that _views.c makes of its buffers."""

from __future__ import annotations

import ctypes
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._ragged import Ragged, cut
from ._types import TEXT, ListType, StructType, TensorType, Type, bfloat16, storage_dtype

Views = list[Any]
Nulls = dict[int, NDArray[np.bool_]]  # By the number of an Arrow array.
Refusals = list[tuple[NDArray[np.intp], str]]  # Rows that hold a null, and the field that does.

_VALUES, _OFFSETS, _TEXT = range(3)
_MOST_DIMS = 32


class Flavour:
    """How values are presented. This one gives NumPy."""

    keeps_nulls = True  # A null float is NaN, and a null string is None.
    converts = False  # numbers() does more than give bfloat16 its dtype.

    def numbers(self, array: NDArray[Any], dtype: str) -> Any:
        return array.view(bfloat16()) if dtype == "bfloat16" else array

    def texts(self, array: NDArray[np.object_]) -> Any:
        return array


class _View(ctypes.Structure):
    _fields_ = (
        ("dtype", ctypes.py_object),
        *((name, ctypes.c_int32) for name in ("array", "buffer", "rows", "ndim")),
        ("dims", ctypes.c_ssize_t * _MOST_DIMS),
    )


class _Recipe(ctypes.Structure):
    _fields_ = (
        ("n_arrays", ctypes.c_int64),
        ("n_views", ctypes.c_int64),
        ("views", ctypes.POINTER(_View)),
    )


class Recipe:
    """The list of arrays that _views.c is to make. Readers add to it in Arrow's pre-order."""

    def __init__(self, flavour: Flavour) -> None:
        self.flavour = flavour
        self.arrays = 0
        self.views: list[_View] = []

    def add_array(self) -> int:
        self.arrays += 1
        return self.arrays - 1

    def add_view(self, buffer: int, dtype: str, rows: int = 0, shape: Sequence[Any] = ()) -> int:
        """Add a view of the latest array, and return its place."""
        dims = (ctypes.c_ssize_t * _MOST_DIMS)(0, *shape)
        view = _View(storage_dtype(dtype), self.arrays - 1, buffer, rows, 1 + len(shape), dims)
        self.views.append(view)
        return len(self.views) - 1

    def compile(self) -> _Recipe:
        return _Recipe(self.arrays, len(self.views), (_View * len(self.views))(*self.views))


class Reader:
    """Reads one column."""

    def __init__(self, recipe: Recipe, path: str) -> None:
        self.array, self.path, self.flavour = recipe.add_array(), path, recipe.flavour

    def stacked(self, views: Views) -> Any:
        """Return all the rows as a batch."""
        raise NotImplementedError

    def split(self, views: Views, count: int) -> Sequence[Any]:
        """Return each row."""
        rows: Sequence[Any] = self.stacked(views)
        return rows

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        """Give nulls their form where they have one, and return the rest."""
        return [(np.flatnonzero(nulls[self.array]), self.path)] if self.array in nulls else []

    def resolve_nulls(self, views: Views, count: int) -> dict[int, str]:
        """Return the rows that cannot be presented. Entries after `count` describe the nulls."""
        nulls = {
            array: np.unpackbits(np.frombuffer(bits, np.uint8), count=n, bitorder="little") == 0
            for array, n, bits in views[count:]
        }
        refusals = reversed(self.fill_nulls(views, nulls))
        return {row: path for rows, path in refusals for row in rows.tolist()}


class _Numbers(Reader):
    """Fixed-width values, alone or in a tensor of fixed shape."""

    def __init__(self, dtype: str, shape: Sequence[Any], recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.dtype = dtype
        self.values = recipe.add_array() if shape else self.array
        self.view = recipe.add_view(_VALUES, dtype, self.array, shape)
        self.plain = dtype != "bfloat16" and not self.flavour.converts

    def stacked(self, views: Views) -> Any:
        array = views[self.view]
        return array if self.plain else self.flavour.numbers(array, self.dtype)

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        array, refusals = views[self.view], []
        for number in {self.array, self.values} & nulls.keys():
            null = nulls[number].reshape(array.shape if number == self.values else -1)
            if self.flavour.keeps_nulls and "float" in self.dtype:
                array[null] = 0x7FC0 if self.dtype == "bfloat16" else np.nan
            else:
                refusals.append((np.nonzero(null)[0], self.path))
        return refusals


class _Texts(Reader):
    def __init__(self, dtype: str, recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.decodes = dtype == "string"
        self.offsets = recipe.add_view(_OFFSETS, "int64")
        self.data = recipe.add_view(_TEXT, "uint8")

    def split(self, views: Views, count: int) -> Sequence[Any]:
        if isinstance(filled := views[self.data], list):
            return filled
        data, bounds = filled.data, itertools.pairwise(views[self.offsets].tolist())
        if self.decodes:
            return [str(data[a:b], "utf-8", "surrogateescape") for a, b in bounds]
        return [data[a:b].tobytes() for a, b in bounds]

    def objects(self, views: Views) -> NDArray[np.object_]:
        rows = self.split(views, 0)
        return np.fromiter(rows, object, len(rows))

    def stacked(self, views: Views) -> Any:
        return self.flavour.texts(self.objects(views))

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        if not self.flavour.keeps_nulls or self.array not in nulls:
            return super().fill_nulls(views, nulls)
        rows = self.objects(views)
        rows[nulls[self.array]] = None
        views[self.data] = rows.tolist()
        return []


class _Nested(Reader):
    """Rows that each hold a run of another column's."""

    items: Reader

    def bounds(self, views: Views) -> NDArray[np.int64]:
        raise NotImplementedError

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        inner = self.items.fill_nulls(views, nulls)
        return super().fill_nulls(views, nulls) + [
            (np.searchsorted(self.bounds(views), items, "right") - 1, path) for items, path in inner
        ]


class _Lists(_Nested):
    def __init__(self, item: Type, recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.offsets = recipe.add_view(_OFFSETS, "int64")
        self.items = reader_for(item, recipe, path)

    def bounds(self, views: Views) -> NDArray[np.int64]:
        offsets: NDArray[np.int64] = views[self.offsets]
        return offsets

    def stacked(self, views: Views) -> Any:
        return Ragged(self.items.stacked(views), self.flavour.numbers(self.bounds(views), "int64"))

    def split(self, views: Views, count: int) -> Sequence[Any]:
        return list(self.stacked(views))


class _Tensors(_Nested):
    """Tensors whose shape varies, or whose items are not numbers."""

    def __init__(self, t: TensorType, recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.shape, self.dims = t.shape, None
        if None in t.shape:
            recipe.add_array()
        self.items = reader_for(t.item, recipe, path)
        if None in t.shape:
            self.dims = _Numbers("int32", [len(t.shape)], recipe, path).view

    def shapes(self, views: Views, items: Any) -> list[list[int]]:
        if self.dims is not None:
            shapes: list[list[int]] = views[self.dims].tolist()
            return shapes
        while isinstance(items, dict):
            items = next(iter(items.values()))
        shape = [d or 0 for d in self.shape]
        return [shape] * (len(items) // max(math.prod(shape), 1))

    def bounds(self, views: Views) -> NDArray[np.int64]:
        sizes = np.prod(self.shapes(views, self.flat(views)), axis=1, dtype=np.int64)
        return np.concatenate([[0], np.cumsum(sizes)])

    def flat(self, views: Views) -> Any:
        items = self.items
        return items.objects(views) if isinstance(items, _Texts) else items.stacked(views)

    def shaped(self, items: Any, shape: list[int]) -> Any:
        if isinstance(items, dict):
            return {name: self.shaped(entry, shape) for name, entry in items.items()}
        if isinstance(self.items, _Texts):
            return self.flavour.texts(items.reshape(shape))
        if hasattr(items, "reshape"):
            return items.reshape(*shape, *items.shape[1:])
        for axis in range(len(shape) - 1, 0, -1):
            offsets = np.arange(math.prod(shape[:axis]) + 1, dtype=np.int64) * shape[axis]
            items = Ragged(items, self.flavour.numbers(offsets, "int64"))
        return items

    def stacked(self, views: Views) -> Any:
        items = self.flat(views)
        if self.dims is None:
            shapes = self.shapes(views, items)
            return self.shaped(items, [len(shapes), *(d or 0 for d in self.shape)])
        # The engine has checked that the rows of a batch have one shape.
        dims = views[self.dims]
        shape = dims[0].tolist() if len(dims) else [d or 0 for d in self.shape]
        return self.shaped(items, [len(dims), *shape])

    def split(self, views: Views, count: int) -> Sequence[Any]:
        items, rows, start = self.flat(views), [], 0
        for shape in self.shapes(views, items):
            stop = start + math.prod(shape)
            rows.append(self.shaped(cut(items, start, stop), shape))
            start = stop
        return rows or [self.shaped(items, [d or 0 for d in self.shape])] * count


class _Structs(Reader):
    def __init__(self, t: StructType, recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.build = t.build
        self.fields = [
            reader_for(field, recipe, t.path(path, i)) for i, field in enumerate(t.fields)
        ]
        # In a plain table, the views are the values as they stand.
        self.table = slice(len(recipe.views) - len(self.fields), len(recipe.views))
        self.plain = all(isinstance(field, _Numbers) and field.plain for field in self.fields)

    def stacked(self, views: Views) -> Any:
        if self.plain:
            return self.build(views[self.table])
        return self.build([field.stacked(views) for field in self.fields])

    def split(self, views: Views, count: int) -> Sequence[Any]:
        columns = [field.split(views, count) for field in self.fields]
        return list(map(self.build, zip(*columns, strict=True) if columns else [()] * count))

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        inner = [refusal for field in self.fields for refusal in field.fill_nulls(views, nulls)]
        return super().fill_nulls(views, nulls) + inner


def reader_for(t: Type, recipe: Recipe, path: str) -> Reader:
    if isinstance(t, StructType):
        return _Structs(t, recipe, path)
    if isinstance(t, ListType):
        return _Lists(t.item, recipe, path)
    if not isinstance(t, TensorType):
        return _Texts(t, recipe, path) if t in TEXT else _Numbers(t, (), recipe, path)
    if None in t.shape or not isinstance(t.item, str) or t.item in TEXT:
        return _Tensors(t, recipe, path)
    return _Numbers(t.item, t.shape, recipe, path)
