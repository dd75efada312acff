"""Users' functions as steps refer to them, and the exceptions that they have raised."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from typing import Any, Literal

from headrace._errors import PlanError
from headrace._types import Type
from headrace._workers.pool import Pool

from .formats import Format

Role = Literal[
    "map",
    "filter",
    "interleave",
    "from_generator",
    "random_map",
    "from_sequence",
    "on_ray",
    "collate",
]


class Function:
    """One step's function. The engine knows it by its slot, which is unique in this process."""

    _slots = itertools.count(1)

    def __init__(
        self,
        role: Role,
        call: Callable[..., Any],
        signature: Type | None = None,
        arguments: tuple[Any, ...] = (),
        sequential: bool = False,
        in_processes: bool = False,
        format: Format | None = None,
    ) -> None:
        if not callable(call):
            raise PlanError(f"{role}: {call!r:.200} is not a function{_HINTS.get(role, '')}")
        self.role, self.call, self.signature = role, call, signature
        self.arguments, self.sequential, self.in_processes = arguments, sequential, in_processes
        self.format = format or Format()
        self.format.load(role)
        self.slot = next(self._slots)
        self._turns: dict[int, threading.Lock] = {}
        self._pools: dict[int, Pool] = {}

    @property
    def name(self) -> str:
        named = getattr(self.call, "func", self.call)
        return str(getattr(named, "__name__", type(named).__name__))

    def turn(self, process: int) -> threading.Lock:
        """Return the lock that keeps calls one at a time, even while an old run is still ending."""
        return self._turns.setdefault(process, threading.Lock())

    def pool(self, process: int) -> Pool:
        """Return the function's worker processes, which last as long as it does."""
        return self._pools.get(process) or self._pools.setdefault(process, Pool())

    def __reduce__(self) -> tuple[Any, ...]:
        how = self.arguments, self.sequential, self.in_processes, self.format
        return Function, (self.role, self.call, self.signature, *how)


_HINTS = {
    "map": ", an expression, or a tuple or dict of expressions",
    "filter": " or an expression",
    "from_generator": ". Pass the generator function itself, and its arguments as args=",
}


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

    def __reduce__(self) -> tuple[Any, ...]:
        return Failures, ()
