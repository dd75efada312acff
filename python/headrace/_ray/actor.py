"""What runs in each of on_ray's actors."""

from __future__ import annotations

import contextlib
import itertools
import pickle
import threading
from time import perf_counter
from typing import Any, NamedTuple

from numpy.typing import NDArray

from headrace._convert.columns import Formatter
from headrace._plan.step import Step
from headrace._ranks import world
from headrace._run.run import Run
from headrace._workers.remote_errors import Packed, pack, unpack


class RemoteError(NamedTuple):
    """An exception on its way to the consumer."""

    kind: bytes  # Apart, since only cloudpickle can send a type that the main script defined.
    packed: Packed

    @staticmethod
    def of(exception: BaseException) -> RemoteError:
        from ray import cloudpickle

        kind = b""
        with contextlib.suppress(Exception):
            kind = cloudpickle.dumps(type(exception))  # type: ignore[no-untyped-call]
        return RemoteError(kind, pack(exception, [type(exception)]))

    def exception(self) -> BaseException:
        known = []
        with contextlib.suppress(Exception):
            known.append(pickle.loads(self.kind))
        return unpack(self.packed, known)


class Message(NamedTuple):
    raised: list[RemoteError | None]  # For each of the engine's tokens. None once it is forgotten.
    contents: NDArray[Any]
    waited: float  # For the steps, in seconds.


class _SendingRun(Run):
    def log_notices(self) -> None:
        """Leave them for the engine to put in a message."""

    def message(self) -> Message | None:
        start = perf_counter()
        found = next(self.ready, None) if self.fetch() else None
        if found is None:
            return None
        exceptions = map(self._host.recall, found[0].tolist())
        raised = [
            None if exception is None else RemoteError.of(exception) for exception in exceptions
        ]
        return Message(raised, found[1], perf_counter() - start)


class Actor:
    """Runs one share for any number of streams. Its methods are called on several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._streams: dict[int, _SendingRun | RemoteError] = {}
        self._share: tuple[object, Step] | None = None  # Kept, with its caches and processes.

    def __repr__(self) -> str:
        return "on_ray"  # Ray puts it before what the actor prints.

    def open(self, plan: list[Any], request: dict[str, Any], rank_info: world.RankInfo) -> int:
        """Return the number of a new stream.

        The plan's reference comes in a list, so that a failure to load it is raised here.
        """
        with self._lock:
            number = next(self._numbers)
            try:
                self._streams[number] = self._run(plan[0], request, rank_info)
            except Exception as exception:
                self._streams[number] = RemoteError.of(exception)
            return number

    def _run(self, plan: Any, request: dict[str, Any], rank_info: world.RankInfo) -> _SendingRun:
        import ray

        world.inherit(rank_info)
        key = plan.hex(), request["share"]
        if self._share is None or self._share[0] != key:
            self._share = key, Step("on_ray_share", request["share"], ray.get(plan)[-1])
        sending = Step("on_ray_send", request["send"], self._share[1])
        return _SendingRun(Step("with_options", request["options"], sending), Formatter(), 0)

    def pull(self, number: int) -> Message | RemoteError | None:
        """Wait for a stream's next message. None follows the last."""
        stream = self._streams.get(number)
        try:
            return stream.message() if isinstance(stream, _SendingRun) else stream
        except Exception as exception:
            return RemoteError.of(exception)

    def close(self, number: int) -> None:
        if isinstance(stream := self._streams.pop(number), _SendingRun):
            stream.close()
