"""Readers for columns that hold other columns: lists, tensors and structs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._columns import Nulls, Numbers, Objects, Reader, Refusals, leaf_reader
from ._ragged import Ragged, cut
from ._recipe import OFFSETS, Recipe, Views
from ._types import TEXT, ListType, StructType, TensorType, Type, is_decimal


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
        self.offsets = recipe.add_view(OFFSETS, "int64")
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
            self.dims = Numbers("int32", [len(t.shape)], recipe, path).view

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
        return items.objects(views) if isinstance(items, Objects) else items.stacked(views)

    def shaped(self, items: Any, shape: list[int]) -> Any:
        if isinstance(items, dict):
            return {name: self.shaped(entry, shape) for name, entry in items.items()}
        if isinstance(self.items, Objects):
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
        self.plain = all(isinstance(field, Numbers) and field.plain for field in self.fields)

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
        return leaf_reader(t, recipe, path)
    if None in t.shape or not isinstance(t.item, str) or t.item in TEXT or is_decimal(t.item):
        return _Tensors(t, recipe, path)
    return Numbers(t.item, t.shape, recipe, path)
