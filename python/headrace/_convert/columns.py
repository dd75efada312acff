"""Decoders for columns of single values, from the arrays that views.c makes of its buffers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._native import library
from headrace._ragged import PlainValues, plain_rows, with_nulls
from headrace._types import JSON, TEXT, StructType, bfloat16, is_decimal

from .decimals import decimals_of, refusal
from .json_values import json_refusal, loads
from .view_specs import CHARACTERS, OFFSETS, VALUES, Views, ViewSpecs

Nulls = dict[int, NDArray[np.bool_]]  # By the number of an Arrow array.
Refusals = list[tuple[NDArray[np.intp], str]]  # Rows that hold a null, and what to say of them.

FILL_NULL = "Replace it with the expression fill_null(), or filter on is_null()."


class Formatter:
    """Decides which objects stand for a column's values. This one gives NumPy's."""

    keeps_nulls = True  # A null float is NaN, and a null string or decimal is None.
    converts = False  # numbers() does more than give bfloat16 its dtype.
    builds_dicts = True  # A list of dicts is one, with None for a null, and not a dict of lists.
    plain = False  # Everything is given as the inside of a list of dicts is, tensors as lists.

    def numbers(self, array: NDArray[Any], dtype: str) -> Any:
        return array.view(bfloat16()) if dtype == "bfloat16" else array

    def texts(self, array: NDArray[np.object_]) -> Any:
        return array

    def batch_builder(self, t: StructType) -> Callable[[Any], Any]:
        """Return the function that makes a batch of dicts or tuples from its columns."""
        return t.build


class PythonFormatter(Formatter):
    """Python's own lists and numbers, with None for any null."""

    plain = True


def nulls_in(views: Views) -> Nulls:
    return views[-1] if views and type(views[-1]) is dict else {}


class Decoder:
    """Reads one column."""

    plain_columns: Sequence[str] = ()  # If a batch is a dict of the views as they stand, its keys.

    def __init__(self, specs: ViewSpecs, path: str) -> None:
        self.array, self.path, self.formatter = specs.add_array(), path, specs.formatter

    def stacked(self, views: Views) -> Any:
        """Return all the rows together."""
        raise NotImplementedError

    def batch(self, views: Views, count: int) -> Any:
        """As `stacked`, for a column that lies in no list or tensor."""
        return self.stacked(views)

    def split(self, views: Views, count: int) -> Sequence[Any]:
        """Return each row."""
        rows: Sequence[Any] = self.stacked(views)
        return rows

    def column(self, views: Views, count: int) -> Any:
        """Return all the rows as the `values` of a Ragged of dicts, in which any may be null."""
        values, nulls = self.without_nulls(views, count), nulls_in(views).get(self.array)
        if nulls is None:
            return values
        return PlainValues(with_nulls(plain_rows(values, not self.formatter.plain), nulls))

    def without_nulls(self, views: Views, count: int) -> Any:
        """As `column`, but with some value in each null row."""
        return self.stacked(views)

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        """Give nulls their form where they have one, and return the rest."""
        return [self.refusal(np.flatnonzero(nulls[self.array]))] if self.array in nulls else []

    def refusal(self, rows: NDArray[np.intp], cure: str = FILL_NULL) -> tuple[Any, str]:
        subject = f"field {self.path}" if self.path else "the value"
        return rows, f"{subject} holds a null, which has no form here. {cure}"

    def resolve_nulls(self, views: Views, count: int) -> dict[int, str]:
        """Return why some rows cannot be presented.

        Entries after `count` describe the nulls. They make way for what `nulls_in` returns.
        """
        nulls = {
            array: np.unpackbits(np.frombuffer(bits, np.uint8), count=n, bitorder="little") == 0
            for array, n, bits in views[count:]
        }
        views[count:] = [nulls]
        refusals = [] if self.formatter.plain else self.fill_nulls(views, nulls)
        return {row: why for rows, why in reversed(refusals) for row in rows.tolist()}


class Numbers(Decoder):
    """Fixed-width values, alone or in a tensor of fixed shape."""

    def __init__(self, dtype: str, shape: Sequence[Any], specs: ViewSpecs, path: str) -> None:
        super().__init__(specs, path)
        self.dtype = dtype
        self.values = specs.add_array() if shape else self.array
        self.view = specs.add_view(VALUES, dtype, self.array, shape)
        self.plain = dtype != "bfloat16" and not self.formatter.converts

    def stacked(self, views: Views) -> Any:
        array = views[self.view]
        return array if self.plain else self.formatter.numbers(array, self.dtype)

    def batch(self, views: Views, count: int) -> Any:
        # Not by way of stacked(): this runs for each column of each batch.
        array = views[self.view]
        return array if self.plain else self.formatter.numbers(array, self.dtype)

    def without_nulls(self, views: Views, count: int) -> Any:
        tensors, nulls = self.stacked(views), nulls_in(views).get(self.values)
        if nulls is None or self.values == self.array:
            return tensors
        # A tensor with a null item has to be a list.
        nulls = nulls.reshape(tensors.shape)
        rows = PlainValues(plain_rows(tensors, not self.formatter.plain))
        for row in np.unique(np.nonzero(nulls)[0]).tolist():
            items = with_nulls(plain_rows(tensors[row].reshape(-1)), nulls[row])
            rows[row] = np.fromiter(items, object).reshape(nulls[row].shape).tolist()
        return rows

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        array, refusals = views[self.view], []
        for number in {self.array, self.values} & nulls.keys():
            null = nulls[number].reshape(array.shape if number == self.values else -1)
            if self.formatter.keeps_nulls and "float" in self.dtype:
                array[null] = 0x7FC0 if self.dtype == "bfloat16" else np.nan
            else:
                refusals.append(self.refusal(np.nonzero(null)[0]))
        return refusals


class Objects(Decoder):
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
        return self.formatter.texts(self.objects(views))

    def column(self, views: Views, count: int) -> Any:
        self.keep_nulls(views, nulls_in(views))
        return self.stacked(views)

    def keep_nulls(self, views: Views, nulls: Nulls) -> None:
        if self.array in nulls:
            views[self.data] = with_nulls(list(self.split(views, 0)), nulls[self.array])

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        if not self.formatter.keeps_nulls:
            return super().fill_nulls(views, nulls)
        self.keep_nulls(views, nulls)
        return []


class _Texts(Objects):
    def __init__(self, dtype: str, specs: ViewSpecs, path: str) -> None:
        super().__init__(specs, path)
        self.decodes, self.texts_of = dtype == "string", library.views().views_texts
        self.offsets = specs.add_view(OFFSETS, "int64")
        self.data = specs.add_view(CHARACTERS, "uint8")

    def decode(self, views: Views) -> list[Any]:
        rows: list[Any] = self.texts_of(views[self.offsets], views[self.data], self.decodes)
        return rows


class _JsonValues(_Texts):
    def __init__(self, specs: ViewSpecs, path: str) -> None:
        super().__init__("string", specs, path)
        if not self.formatter.builds_dicts:
            raise json_refusal(path)

    def decode(self, views: Views) -> list[Any]:
        # A null row has no text.
        return [
            loads(text, self.formatter.numbers) if text else None for text in super().decode(views)
        ]

    def column(self, views: Views, count: int) -> Any:
        self.keep_nulls(views, nulls_in(views))
        return PlainValues(self.split(views, count))

    def fill_nulls(self, views: Views, nulls: Nulls) -> Refusals:
        self.keep_nulls(views, nulls)
        return []


class _Decimals(Objects):
    def __init__(self, dtype: str, specs: ViewSpecs, path: str) -> None:
        super().__init__(specs, path)
        if self.formatter.converts:
            raise refusal(dtype, path)
        self.dtype, self.data = dtype, specs.add_view(VALUES, dtype, self.array)

    def decode(self, views: Views) -> list[Any]:
        return decimals_of(views[self.data], self.dtype)


def leaf_decoder(dtype: str, specs: ViewSpecs, path: str) -> Decoder:
    if dtype == JSON:
        return _JsonValues(specs, path)
    if dtype in TEXT:
        return _Texts(dtype, specs, path)
    return _Decimals(dtype, specs, path) if is_decimal(dtype) else Numbers(dtype, (), specs, path)
