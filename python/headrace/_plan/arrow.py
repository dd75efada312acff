"""from_arrow: tables, which the engine borrows, and streams, which it asks Python to pull."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Iterator, Sized
from typing import Any, NamedTuple, NoReturn

from headrace._errors import DataError, PlanError
from headrace._functions.function import Function, Returns
from headrace._native.c_stream import Owned, Stream
from headrace._native.library import Library

from .step import Step


def arrow_step(obj: Any) -> Step:
    if not hasattr(obj, "__arrow_c_stream__"):
        raise PlanError(
            f"from_arrow: {type(obj).__name__} has no __arrow_c_stream__. Pass an Arrow table or "
            "reader, a pandas or Polars frame, or a DuckDB relation; for a Hugging Face dataset, "
            'pass dataset.with_format("arrow")[:]'
        )
    if isinstance(obj, Sized) and not isinstance(obj, Iterator):
        return Step("from_arrow", {}, data=_Table(obj))
    reader = _StreamSource(obj)
    pull = Function("from_arrow", reader, Returns.DATASET, sequential=True)
    return Step("from_arrow", {"type": reader.element()}, function=pull)


class _Batches(NamedTuple):
    schema: Owned
    batches: list[Owned]

    def new_dataset(self, engine: Library) -> tuple[int, object]:
        addresses = [ctypes.addressof(batch.struct) for batch in self.batches]
        pointers = (ctypes.c_void_p * len(addresses))(*addresses)
        given = ctypes.byref(self.schema.struct), pointers, len(addresses)
        return engine.new_handle(engine.hr_dataset_from_arrow, *given), self

    def stored(self) -> NoReturn:
        raise TypeError("from_arrow: a stream's batches cannot be pickled. Pass a table instead.")


class _Table:
    """All of an object's batches. A forked child shares them, and a pickle holds the object."""

    def __init__(self, obj: Any) -> None:
        self._obj, stream = obj, Stream(obj)
        self.new_dataset = _Batches(stream.schema, list(iter(stream.pull, None))).new_dataset

    def stored(self) -> dict[str, Any]:
        return {"table": self._obj}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Table, (self._obj,)


class _Rows:
    """What the engine takes for a dataset."""

    def __init__(self, stream: Stream, batch: Owned | None) -> None:
        self._step = Step("from_arrow", {}, data=_Batches(stream.schema, [batch] if batch else []))


class _StreamSource:
    """Gives one pass its batches, which it asks for by number."""

    __name__ = "from_arrow"

    def __init__(self, obj: Any) -> None:
        self._stream, self._name = Stream(obj), type(obj).__name__
        self._pulled, self._lock = 0, threading.Lock()
        # Kept until the second is asked for, so that a probe for element_spec spends nothing.
        self._first: _Rows | None = None

    def element(self) -> Any:
        return _Rows(self._stream, None)._step.bind().description["element"]

    def __call__(self, number: int) -> _Rows:
        with self._lock:
            if number == 0 and self._first is not None:
                return self._first
            if number != self._pulled:
                raise DataError(
                    f"from_arrow: a {self._name} can be read only once, and an earlier pass has "
                    "read from it. For several epochs, add cache() after from_arrow, pass a "
                    "table, or call from_arrow with a new reader for each."
                )
            self._pulled, self._first = self._pulled + 1, None
            rows = _Rows(self._stream, self._stream.pull())
            self._first = rows if number == 0 else None
            return rows

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"from_arrow: a {self._name} cannot be pickled. Pass a table instead.")
