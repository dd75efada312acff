"""Users' functions as steps refer to them, and the exceptions that they have raised."""

from __future__ import annotations

import dataclasses
import enum
import itertools
import os
import threading
from typing import TYPE_CHECKING, Any

from headrace._types import Type

from .formats import Format

if TYPE_CHECKING:
    from headrace._workers.pool import Pool
    from headrace._workers.thread import Worker

_slots = itertools.count(1)


class Returns(enum.Enum):
    """What a step wants of its function."""

    VALUE = enum.auto()  # For each element.
    BOOL = enum.auto()
    DATASET = enum.auto()
    ITERABLE = enum.auto()  # From one call for each pass.
    STATE = enum.auto()  # With a value for each element. Its one argument is the first state.


@dataclasses.dataclass(eq=False)
class Function:
    """One step's function. The engine knows it by its slot, which is unique in this process."""

    op: str  # For messages.
    call: Any
    returns: Returns = Returns.VALUE
    _: dataclasses.KW_ONLY
    signature: Type | None = None
    arguments: tuple[Any, ...] = ()
    format: Format | None = None  # None for a step that takes no format=.
    takes_rng: bool = False
    sequential: bool = False  # Its calls never overlap.
    in_processes: bool = False
    worker: type[Worker] | None = None  # Takes the engine's tasks in the place of the usual one.

    def __post_init__(self) -> None:
        if self.format is not None:
            self.format.load(self.op)
        self.slot = next(_slots)
        # By process id, since a forked child can use neither its parent's locks nor its workers.
        self._locks: dict[int, threading.Lock] = {}
        self.pools: dict[int, Pool] = {}

    @property
    def name(self) -> str:
        named = getattr(self.call, "func", self.call)
        return str(getattr(named, "__name__", type(named).__name__))

    def lock(self) -> threading.Lock:
        """Return the lock that keeps calls one at a time, even while an old run is still ending."""
        return self._locks.setdefault(os.getpid(), threading.Lock())

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def __setstate__(self, fields: dict[str, Any]) -> None:
        vars(self).update(fields)
        self.__post_init__()


class Failures:
    """Exceptions on their way through the engine, which carries only a token for each."""

    _MOST = 1024  # The engine also has each one's text, which serves once it is forgotten.
    _tokens = itertools.count(1)

    def __init__(self) -> None:
        self._raised: dict[int, tuple[BaseException, Any]] = {}

    def add(self, exception: BaseException) -> int:
        token = next(self._tokens)
        self.keep(token, exception)
        return token

    def keep(self, token: int, exception: BaseException) -> None:
        self._raised[token] = exception, exception.__traceback__
        if len(self._raised) > self._MOST:
            self.forget(min(list(self._raised)))

    def get(self, token: int) -> BaseException | None:
        exception, traceback = self._raised.get(token, (None, None))
        return None if exception is None else exception.with_traceback(traceback)

    def forget(self, token: int) -> None:
        self._raised.pop(token, None)
