"""Turns record batches into elements, without a copy of numeric data."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from headrace._errors import DataError
from headrace._native import abi, library
from headrace._types import StructType, batched_type, from_notation

from .columns import Formatter
from .nested import element_decoder
from .view_specs import Views, ViewSpecs

# Returns the origins of the element before a number of unread ones.
Trace = Callable[[int], list[dict[str, Any]]]


class Layout:
    """Reads the record batches of one type."""

    def __init__(self, type_pointer: int, formatter: Formatter) -> None:
        self.type = from_notation(json.loads(ctypes.string_at(type_pointer)))
        self.batch_type = batched_type(self.type)
        specs = ViewSpecs(formatter)
        if not isinstance(self.type, StructType):
            specs.add_array()  # The struct around the column "value".
        self._root = element_decoder(self.type, specs)
        self.recipe = specs.compile()
        self._specs = ctypes.byref(self.recipe)
        self.plain_columns = self._root.plain_columns
        self._count = len(specs.views)
        self._views_of: Callable[[object, object], Views] = library.views().views_of

    def read(self, batch: abi.Batch, pointer: object, trace: Trace | None = None) -> Iterator[Any]:
        """Consume a batch, and return its elements. `pointer` is a reference to it."""
        views = self._views_of(pointer, self._specs)
        refused: dict[int, str] = {}
        if len(views) > self._count:
            refused = self._root.resolve_nulls(views, self._count)
        if not batch.batched:
            elements = self._root.split(views, batch.length)
            return _WithRefusals(elements, refused, trace) if refused else iter(elements)
        if refused:
            row = min(refused)
            return _WithRefusals([None], {0: refused[row]}, trace, (row, batch.length))
        return iter((self._root.batch(views, batch.length),))


class _WithRefusals(Iterator[Any]):
    """Elements, some of which raise in their turn because they hold a null."""

    def __init__(
        self,
        elements: Sequence[Any],
        refused: dict[int, str],
        trace: Trace | None,
        row_among: tuple[int, int] = (0, 1),
    ) -> None:
        """`row_among` is the row of a batch that is to blame, and how many rows there are."""
        self._elements, self._refused, self._next = elements, refused, 0
        self._trace, self._row_among = trace, row_among

    def _place(self) -> str:
        if self._trace is None:
            return ""
        origins, (row, rows) = self._trace(self.__length_hint__()), self._row_among
        origin = origins[row * len(origins) // rows]
        source = f"{origin['file']}, record" if origin["file"] else "element"
        return f"{source} {origin['record']}: "

    def __length_hint__(self) -> int:
        return len(self._elements) - self._next

    def __next__(self) -> Any:
        if self._next == len(self._elements):
            raise StopIteration
        self._next += 1
        if (why := self._refused.get(self._next - 1)) is not None:
            raise DataError(self._place() + why)
        return self._elements[self._next - 1]


class Layouts(dict[int, Layout]):
    """A Layout for each type's pointer, made at first sight."""

    def __init__(self, formatter: Formatter) -> None:
        self._formatter = formatter

    def __missing__(self, type_pointer: int) -> Layout:
        key = type_pointer, type(self._formatter)
        if key not in _layouts:
            _layouts[key] = Layout(type_pointer, self._formatter)
        return self.setdefault(type_pointer, _layouts[key])


# Shared by all runs, since making one costs as much as reading ten batches. Types live for ever.
_layouts: dict[tuple[int, type[Formatter]], Layout] = {}


def discard(batch: abi.Batch) -> None:
    """Release a batch, unless it has been consumed."""
    if batch.release:
        ctypes.CFUNCTYPE(None, ctypes.c_void_p)(batch.release)(ctypes.byref(batch))
