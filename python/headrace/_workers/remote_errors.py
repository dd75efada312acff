"""Carries an exception from a worker process to its parent, as nearly itself as it can be."""

from __future__ import annotations

import contextlib
import io
import pickle
import traceback
from collections.abc import Sequence
from typing import Any, NamedTuple


class WorkerTraceback(Exception):
    """The cause of an exception from a worker process. It shows where that was raised."""

    __module__ = "headrace"


class Packed(NamedTuple):
    pickles: list[bytes]  # The most faithful comes first.
    summary: str
    traceback: str


def summary(exception: BaseException) -> str:
    try:
        return f"{type(exception).__name__}: {exception}"
    except Exception:
        return type(exception).__name__


# Both sides pass the same `known` types. They go by number, since pickle cannot find one that was
# defined in the main script.


def pack(exception: BaseException, known: Sequence[type]) -> Packed:
    numbers = {id(kind): number for number, kind in enumerate(known)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, obj: Any) -> int | None:
            return numbers.get(id(obj))

    def pickled(value: Any) -> bytes:
        with contextlib.suppress(Exception):
            Pickler(stream := io.BytesIO()).dump(value)
            return stream.getvalue()
        return b""

    kind, text = type(exception), summary(exception).partition(": ")[2]
    fields = {name: value for name, value in vars(exception).items() if pickled(value)}
    forms = exception, (kind, exception.args, fields), (kind, (text,), fields)
    shown = "".join(traceback.format_exception(exception))
    return Packed([*filter(None, map(pickled, forms))], summary(exception), shown)


def unpack(packed: Packed, known: Sequence[type]) -> BaseException:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> type:
            return known[number]

    candidates: list[BaseException] = []
    for data in packed.pickles:
        with contextlib.suppress(Exception):
            form = Unpickler(io.BytesIO(data)).load()
            candidates.append(_assembled(*form) if isinstance(form, tuple) else form)
    # Pickle calls the constructor with `args`, which garbles the text if it expects something else.
    faithful = [found for found in candidates if summary(found) == packed.summary]
    exception = [*faithful, *candidates, RuntimeError(packed.summary)][0]
    exception.__cause__ = WorkerTraceback(f"in the worker process:\n{packed.traceback.rstrip()}")
    return exception


def _assembled(kind: Any, args: tuple[Any, ...], fields: dict[str, Any]) -> BaseException:
    """Make an exception without the constructor of its own type."""
    builtin = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    exception: BaseException = builtin.__new__(kind, *args)
    builtin.__init__(exception, *args)
    vars(exception).update(fields)
    return exception
