"""Decoders for columns that hold other columns: lists, tensors and structs."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._ragged import PlainValues, Ragged, cut, lists_of, plain_rows
from headrace._types import (
    JSON,
    TEXT,
    ListType,
    StructType,
    TensorType,
    Type,
    is_composite,
    is_decimal,
)

from .columns import Decoder, Nulls, Numbers, Objects, Refusals, leaf_decoder, nulls_in
from .view_specs import OFFSETS, Views, ViewSpecs


class _Nested(Decoder):
    """Rows that each hold a run of another column's."""

    items: Decoder

    def bounds(self, views: Views) -> NDArray[np.int64]:
        raise NotImplementedError

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        inner = self.items.fill_nulls(views, nulls)
        return super().fill_nulls(views, nulls) + [
            (np.searchsorted(self.bounds(views), items, "right") - 1, why) for items, why in inner
        ]


class _Lists(_Nested):
    def __init__(self, item: Type, specs: ViewSpecs, path: str) -> None:
        super().__init__(specs, path)
        self.offsets = specs.add_view(OFFSETS, "int64")
        self.items = _decoder(item, specs, path)

    def bounds(self, views: Views) -> NDArray[np.int64]:
        offsets: NDArray[np.int64] = views[self.offsets]
        return offsets

    def stacked(self, views: Views) -> Any:
        return Ragged(
            self.items.stacked(views), self.formatter.numbers(self.bounds(views), "int64")
        )

    def split(self, views: Views, count: int) -> Sequence[Any]:
        items, bounds = self.items.stacked(views), self.bounds(views).tolist()
        return [cut(items, start, stop) for start, stop in itertools.pairwise(bounds)]

    def column(self, views: Views, count: int) -> Any:
        bounds = self.bounds(views)
        items = self.items.column(views, int(bounds[-1]))
        nulls = nulls_in(views).get(self.array)
        return lists_of(items, self.formatter.numbers(bounds, "int64"), nulls)


class _Tensors(_Nested):
    """Tensors whose shape varies, or whose items are not numbers."""

    def __init__(self, t: TensorType, specs: ViewSpecs, path: str) -> None:
        super().__init__(specs, path)
        self.shape, self.dims, self.composite = t.shape, None, is_composite(t)
        if None in t.shape:
            specs.add_array()
        self.items = _decoder(t.item, specs, path)
        if None in t.shape:
            self.dims = Numbers("int32", [len(t.shape)], specs, path).view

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
            return self.formatter.texts(items.reshape(shape))
        if hasattr(items, "reshape"):
            return items.reshape(*shape, *items.shape[1:])
        for axis in range(len(shape) - 1, 0, -1):
            offsets = np.arange(math.prod(shape[:axis]) + 1, dtype=np.int64) * shape[axis]
            items = Ragged(items, self.formatter.numbers(offsets, "int64"))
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
        return rows or [self.shaped(items, [d or 0 for d in self.shape]) for _ in range(count)]

    def without_nulls(self, views: Views, count: int) -> Any:
        if self.dims is None:
            dims = np.tile(np.array(self.shape, np.int64), (count, 1))
        else:
            dims = views[self.dims].astype(np.int64)
        items = self.items.column(views, int(dims.prod(axis=1).sum()))
        if not self.composite and not isinstance(items, (PlainValues, Ragged)):
            tensors = self.split(views, count)
            if self.formatter.plain:
                return PlainValues(plain_rows(tensor, False) for tensor in tensors)
            return PlainValues(tensors)
        for axis in reversed(range(len(self.shape))):  # Each axis becomes a level of lists.
            lengths = np.repeat(dims[:, axis], dims[:, :axis].prod(axis=1))
            offsets = np.concatenate([[0], np.cumsum(lengths)])
            items = lists_of(items, self.formatter.numbers(offsets, "int64"))
        return items

    def column(self, views: Views, count: int) -> Any:
        if not self.composite:
            return super().column(views, count)
        lists = self.without_nulls(views, count)
        return lists_of(lists.values, lists.offsets, nulls_in(views).get(self.array))


_NULL_DICT = (
    "Filter on is_null(), leave it out with select(), or take each of its entries with an "
    "expression and fill_null() that."
)


class _Structs(Decoder):
    def __init__(self, t: StructType, specs: ViewSpecs, path: str, outermost: bool) -> None:
        super().__init__(specs, path)
        self.build, decoder = t.build, _outermost_decoder if outermost else _decoder
        self.fields = [decoder(field, specs, t.path(path, i)) for i, field in enumerate(t.fields)]
        self.build_batch = self.formatter.batch_builder(t)
        # In a plain table, the views are the values as they stand.
        self.table = slice(len(specs.views) - len(self.fields), len(specs.views))
        self.plain = all(isinstance(field, Numbers) and field.plain for field in self.fields)
        if self.plain and not t.is_tuple:
            self.plain_columns = t.names

    def stacked(self, views: Views) -> Any:
        return self.build([field.stacked(views) for field in self.fields])

    def batch(self, views: Views, count: int) -> Any:
        if self.plain:
            return self.build(views[self.table])
        return self.build_batch([field.batch(views, count) for field in self.fields])

    def split(self, views: Views, count: int) -> Sequence[Any]:
        columns = [field.split(views, count) for field in self.fields]
        return list(map(self.build, zip(*columns, strict=True) if columns else [()] * count))

    def without_nulls(self, views: Views, count: int) -> Any:
        if not self.fields:
            return PlainValues(self.build(()) for _ in range(count))
        return self.build([field.column(views, count) for field in self.fields])

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        inner = [refusal for field in self.fields for refusal in field.fill_nulls(views, nulls)]
        if self.array not in nulls:
            return inner
        return [self.refusal(np.flatnonzero(nulls[self.array]), _NULL_DICT), *inner]


class _ListsOfDicts(Decoder):
    """Gives each row as Python's own lists and dicts, in which any null is None."""

    def __init__(self, lists: Decoder) -> None:
        self.lists = lists

    def batch(self, views: Views, count: int) -> Any:
        return self.lists.column(views, count)

    def split(self, views: Views, count: int) -> Sequence[Any]:
        return plain_rows(self.lists.column(views, count))

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        return []


class _PlainElements(Decoder):
    """Gives whole elements in that form. A batch has a list for each value."""

    def __init__(self, t: Type, specs: ViewSpecs) -> None:
        self.formatter, self.root = specs.formatter, _decoder(t, specs, "")

    def batch(self, views: Views, count: int) -> Any:
        return self.lists(self.root, views, count)

    def lists(self, decoder: Decoder, views: Views, count: int) -> Any:
        if not isinstance(decoder, _Structs):
            return plain_rows(decoder.column(views, count), keep_arrays=False)
        return decoder.build([self.lists(field, views, count) for field in decoder.fields])

    def split(self, views: Views, count: int) -> Sequence[Any]:
        return plain_rows(self.root.column(views, count), keep_arrays=False)


def element_decoder(t: Type, specs: ViewSpecs) -> Decoder:
    return _PlainElements(t, specs) if specs.formatter.plain else _outermost_decoder(t, specs, "")


def _outermost_decoder(t: Type, specs: ViewSpecs, path: str) -> Decoder:
    """Return the decoder of a column that lies in no list or tensor."""
    if isinstance(t, StructType):
        return _Structs(t, specs, path, outermost=True)
    decoder = _decoder(t, specs, path)
    return _ListsOfDicts(decoder) if specs.formatter.builds_dicts and is_composite(t) else decoder


def _decoder(t: Type, specs: ViewSpecs, path: str) -> Decoder:
    if isinstance(t, StructType):
        return _Structs(t, specs, path, outermost=False)
    if isinstance(t, ListType):
        return _Lists(t.item, specs, path)
    if not isinstance(t, TensorType):
        return leaf_decoder(t, specs, path)
    if None in t.shape or not isinstance(t.item, str):
        return _Tensors(t, specs, path)
    if t.item in (*TEXT, JSON) or is_decimal(t.item):
        return _Tensors(t, specs, path)
    return Numbers(t.item, t.shape, specs, path)
