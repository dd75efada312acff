"""What runs in each of on_ray's actors."""

from __future__ import annotations

import contextlib
import itertools
import pickle
import threading
from time import perf_counter
from typing import Any, NamedTuple

from numpy.typing import NDArray

from headrace._convert.columns import Flavour
from headrace._plan.step import Step
from headrace._ranks import world
from headrace._run.run import Run
from headrace._workers.remote_errors import Packed, pack, unpack


class Raised(NamedTuple):
    """An exception on its way to the consumer."""

    kind: bytes  # Apart, since only cloudpickle can send a type that the main script defined.
    packed: Packed

    @staticmethod
    def of(exception: BaseException) -> Raised:
        from ray import cloudpickle

        kind = b""
        with contextlib.suppress(Exception):
            kind = cloudpickle.dumps(type(exception))  # type: ignore[no-untyped-call]
        return Raised(kind, pack(exception, [type(exception)]))

    def exception(self) -> BaseException:
        known = []
        with contextlib.suppress(Exception):
            known.append(pickle.loads(self.kind))
        return unpack(self.packed, known)


class Parcel(NamedTuple):
    raised: list[Raised | None]  # For each of the engine's tokens. None once it is forgotten.
    contents: NDArray[Any]
    waited: float  # For the steps, in seconds.


class _Sending(Run):
    def log_notices(self) -> None:
        """Leave them for the engine to put in a parcel."""

    def parcel(self) -> Parcel | None:
        start = perf_counter()
        found = next(self.ready, None) if self.fetch() else None
        if found is None:
            return None
        exceptions = map(self._host.recall, found[0].tolist())
        raised = [None if exception is None else Raised.of(exception) for exception in exceptions]
        return Parcel(raised, found[1], perf_counter() - start)


class Actor:
    """Runs one share for any number of streams. Its methods are called on several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._streams: dict[int, _Sending | Raised] = {}
        self._share: tuple[object, Step] | None = None  # Kept, with its caches and processes.

    def __repr__(self) -> str:
        return "on_ray"  # Ray puts it before what the actor prints.

    def open(self, plan: list[Any], order: dict[str, Any], place: world.Place) -> int:
        """Return the number of a new stream.

        The plan's reference comes in a list, so that a failure to load it is raised here.
        """
        with self._lock:
            number = next(self._numbers)
            try:
                self._streams[number] = self._run(plan[0], order, place)
            except Exception as exception:
                self._streams[number] = Raised.of(exception)
            return number

    def _run(self, plan: Any, order: dict[str, Any], place: world.Place) -> _Sending:
        import ray

        world.inherit(place)
        key = plan.hex(), order["share"]
        if self._share is None or self._share[0] != key:
            self._share = key, Step("on_ray_share", order["share"], ray.get(plan)[-1])
        sending = Step("on_ray_send", order["send"], self._share[1])
        return _Sending(Step("with_options", order["options"], sending), Flavour(), 0)

    def pull(self, number: int) -> Parcel | Raised | None:
        """Wait for a stream's next parcel. None follows the last."""
        stream = self._streams.get(number)
        try:
            return stream.parcel() if isinstance(stream, _Sending) else stream
        except Exception as exception:
            return Raised.of(exception)

    def close(self, number: int) -> None:
        if isinstance(stream := self._streams.pop(number), _Sending):
            stream.close()
