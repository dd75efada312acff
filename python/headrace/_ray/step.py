"""on_ray: its step, and the actors that the step owns. Ray is imported only when it is used."""

from __future__ import annotations

import functools
import importlib
import math
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from headrace._errors import PlanError, warn
from headrace._functions.function import Function
from headrace._plan.step import Step

from .actor import Actor
from .client import Courier
from .session import Session, current_session

if TYPE_CHECKING:
    from headrace._run.host import Host

# Each run that reads from an actor keeps one of its threads waiting.
_DEFAULTS: dict[str, Any] = {"num_cpus": 1, "scheduling_strategy": "SPREAD", "max_concurrency": 16}
_REFUSED = ("name", "namespace", "get_if_exists", "lifetime", "max_concurrency", "max_task_retries")

# How long idle actors wait for the next pass of a later repeat().
_LINGER_SECONDS = 1.0


def on_ray_step(
    before: Step, workers: int, max_restarts: int, keep_actors: bool, options: dict[str, Any]
) -> Step:
    try:
        dumps = importlib.import_module("ray").cloudpickle.dumps
    except ImportError:
        raise PlanError('on_ray: Ray is not installed. Run pip install "headrace[ray]".') from None
    if refused := [name for name in _REFUSED if name in options]:
        raise PlanError(f"on_ray: it manages the actors itself, so leave out {refused[0]}=.")
    try:
        _actor_class().options(**options)
    except (TypeError, ValueError) as error:
        raise PlanError(f"on_ray: Ray refuses the actors' options: {error}") from None
    for step in before.steps():
        try:
            dumps(step.function, protocol=5, buffer_callback=lambda _: None)
        except Exception as error:
            raise PlanError(
                f"on_ray: {step.op}({step.function and step.function.name}) cannot be sent to the "
                f"actors ({error}). Open files, locks and connections inside the function."
            ) from None
    caches = [s for s in before.steps() if s.op == "cache" and "path" not in s.arguments]
    if caches and not keep_actors and not any(s.op == "repeat" for s in before.steps()):
        warn(
            "on_ray(): a cache() before it lies in the actors' memory, and they end with each "
            "epoch. Pass keep_actors=True, give cache() a path, or move it after on_ray()."
        )
    function = Function("on_ray", Fleet(before, options, bool(keep_actors)))
    arguments = {"workers": workers, "max_restarts": max_restarts}
    return Step("on_ray", arguments, before, function=function)


@functools.cache
def _actor_class() -> Any:
    import ray

    return ray.remote(Actor)


class Fleet:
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

    def __reduce__(self) -> tuple[Any, ...]:
        return Fleet, (self._before, self._given, self._keep)

    def __call__(self, host: Host, handle: int, function: Function) -> Courier:
        return Courier(host, handle, function, self)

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
        return _actor_class().options(**self.options).remote()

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
