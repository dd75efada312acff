"""Readers for columns of single values, from the arrays that _views.c makes of its buffers."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._decimals import decimals_of, refusal
from ._recipe import CHARACTERS, OFFSETS, VALUES, Recipe, Views
from ._types import TEXT, bfloat16, is_decimal

Nulls = dict[int, NDArray[np.bool_]]  # By the number of an Arrow array.
Refusals = list[tuple[NDArray[np.intp], str]]  # Rows that hold a null, and the field that does.


class Flavour:
    """How values are presented. This one gives NumPy."""

    keeps_nulls = True  # A null float is NaN, and a null string or decimal is None.
    converts = False  # numbers() does more than give bfloat16 its dtype.

    def numbers(self, array: NDArray[Any], dtype: str) -> Any:
        return array.view(bfloat16()) if dtype == "bfloat16" else array

    def texts(self, array: NDArray[np.object_]) -> Any:
        return array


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


class Numbers(Reader):
    """Fixed-width values, alone or in a tensor of fixed shape."""

    def __init__(self, dtype: str, shape: Sequence[Any], recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.dtype = dtype
        self.values = recipe.add_array() if shape else self.array
        self.view = recipe.add_view(VALUES, dtype, self.array, shape)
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


class Objects(Reader):
    """Values that are each a Python object."""

    data: int  # The view that fill_nulls replaces with a list of the rows.

    def decode(self, views: Views) -> list[Any]:
        raise NotImplementedError

    def split(self, views: Views, count: int) -> Sequence[Any]:
        filled = views[self.data]
        return filled if isinstance(filled, list) else self.decode(views)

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


class _Texts(Objects):
    def __init__(self, dtype: str, recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        self.decodes = dtype == "string"
        self.offsets = recipe.add_view(OFFSETS, "int64")
        self.data = recipe.add_view(CHARACTERS, "uint8")

    def decode(self, views: Views) -> list[Any]:
        data, bounds = views[self.data].data, itertools.pairwise(views[self.offsets].tolist())
        if self.decodes:
            return [str(data[a:b], "utf-8", "surrogateescape") for a, b in bounds]
        return [data[a:b].tobytes() for a, b in bounds]


class _Decimals(Objects):
    def __init__(self, dtype: str, recipe: Recipe, path: str) -> None:
        super().__init__(recipe, path)
        if self.flavour.converts:
            raise refusal(dtype, path)
        self.dtype, self.data = dtype, recipe.add_view(VALUES, dtype, self.array)

    def decode(self, views: Views) -> list[Any]:
        return decimals_of(views[self.data], self.dtype)


def leaf_reader(dtype: str, recipe: Recipe, path: str) -> Reader:
    if dtype in TEXT:
        return _Texts(dtype, recipe, path)
    return _Decimals(dtype, recipe, path) if is_decimal(dtype) else Numbers(dtype, (), recipe, path)
