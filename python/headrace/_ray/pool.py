"""The actors that one on_ray step owns."""

from __future__ import annotations

import functools
import math
import threading
import time
from collections.abc import Callable
from typing import Any

from headrace._plan.step import Step

from .actor import Actor
from .session import Session, current_session

# Each run that reads from an actor keeps one of its threads waiting.
_DEFAULTS: dict[str, Any] = {"num_cpus": 1, "scheduling_strategy": "SPREAD", "max_concurrency": 16}

# How long idle actors wait for the next pass of a later repeat().
_LINGER_SECONDS = 1.0


@functools.cache
def actor_class() -> Any:
    import ray

    return ray.remote(Actor)


class ActorPool:
    """The actors of one step. All of its runs share them, and the last to leave ends them."""

    __name__ = "actors"

    def __init__(self, before: Step, options: dict[str, Any], keep: bool) -> None:
        self._before, self._given, self._keep = before, options, keep
        self.options = _DEFAULTS | options
        self.threads = max(math.ceil(self.options["num_cpus"] or 1), 1)
        self._lock = threading.Lock()
        self._users = 0
        self._session: Session | None = None
        self._plan: Any = None
        self._actors: dict[int, Any] = {}

    def stored(self) -> dict[str, Any]:
        return {"actors": (self._given, self._keep)}

    def __reduce__(self) -> tuple[Any, ...]:
        return ActorPool, (self._before, self._given, self._keep)

    def join(self) -> None:
        """Count a user, who must `leave`."""
        with self._lock:
            self._users += 1

    def actor(self, index: int, session: Session) -> tuple[Any, Any]:
        """Return the actor of a share, which may be yet to start, and a reference to the plan."""
        import ray

        with self._lock:
            if session != self._session:
                self._session, self._plan, self._actors = session, None, {}
            if self._plan is None:
                self._plan = ray.put(self._before.steps())  # Inputs first, as a dataset pickles.
            if index not in self._actors:
                self._actors[index] = self._start(index)
            return self._actors[index], self._plan

    def _start(self, index: int) -> Any:
        return actor_class().options(**self.options).remote()

    def _end(self, actor: Any) -> None:
        import ray

        if current_session() == self._session:
            ray.kill(actor)

    def discard(self, index: int, actor: Any) -> None:
        """End an actor that has failed, unless another run has replaced it already."""
        with self._lock:
            if self._actors.get(index) is actor:
                self._end(self._actors.pop(index))

    def leave(self, stopped: Callable[[], bool]) -> None:
        deadline = time.monotonic() + _LINGER_SECONDS
        while True:
            with self._lock:
                if self._keep or self._users > 1:
                    self._users -= 1
                    return
                if stopped() or time.monotonic() > deadline:
                    self._users, self._plan = 0, None
                    while self._actors:
                        self._end(self._actors.popitem()[1])
                    return
            time.sleep(0.01)
