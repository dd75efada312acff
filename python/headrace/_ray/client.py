"""The thread that carries one share's messages from its actor to the engine."""

from __future__ import annotations

import concurrent.futures
import ctypes
import json
import time
from typing import TYPE_CHECKING, Any

import numpy as np

from headrace._convert.encode import encode_rows
from headrace._errors import logger
from headrace._functions.function import Function
from headrace._functions.results import Stopped
from headrace._native import abi
from headrace._ranks import world
from headrace._types import ListType, notation_text, tuple_type
from headrace._workers.thread import Worker

from .actor import Message, RemoteError
from .pool import ActorPool
from .session import Session, current_session, require_session

if TYPE_CHECKING:
    from headrace._run.host import Host


_MESSAGE = tuple_type((ListType("int64"), ListType("uint8")))
_TIMEOUT_SECONDS = 0.05
SLOW_START_SECONDS = 20.0


class ActorClient(Worker):
    """Answers each task with a message, or with a failure that is not fatal if the actor is lost.

    The engine keeps the position, and then gives a request that goes on from there.
    """

    def __init__(self, host: Host, handle: int, function: Function) -> None:
        super().__init__(host, handle, function)
        self._actors: ActorPool = function.call
        self._index = 0
        self._session: Session | None = None
        self._actor: Any = None
        self._stream: Any = None
        self._pulling: Any = None

    def serve(self) -> None:
        self._actors.join()
        try:
            super().serve()
        finally:
            if self._stream is not None and current_session() == self._session:
                self._actor.close.remote(self._stream)
            self._actor = self._stream = self._pulling = None
            self._actors.leave(lambda: self._host.stopped)

    def _perform(self, task: abi.Task, pointer: object) -> None:
        requests = self._read(task, pointer).elements if task.arguments.release else []
        session = self._session = require_session(self._session)
        from ray.exceptions import RayError, RayTaskError

        try:
            if requests:
                self._open(json.loads(requests[0]), session)
            answer = self._await(self._pulling)
        except RayTaskError:
            raise  # The actor is alive, and another would fail in the same way.
        except RayError as error:
            require_session(self._session)
            self._actors.discard(self._index, self._actor)
            self._stream = None
            self.results.fail(abi.INTERNAL_ERROR, " ".join(str(error).split()))
            return
        if isinstance(answer, RemoteError):
            raise answer.exception()
        self._pulling = self._actor.pull.remote(self._stream)  # It travels during the copy.
        self._deliver(answer)

    def _open(self, request: dict[str, Any], session: Session) -> None:
        self._index, options = request["share"]["index"], request["options"]
        options["threads"] = options["threads"] or self._actors.threads
        self._actor, plan = self._actors.actor(self._index, session)
        self._stream = self._actor.open.remote([plan], request, world.current())
        self._pulling = self._actor.pull.remote(self._stream)
        self._await(self._stream, time.monotonic() + SLOW_START_SECONDS)

    def _await(self, reference: Any, overdue: float = float("inf")) -> Any:
        # Waiting inside Ray would kill the process if ray.shutdown() came meanwhile.
        future, spare = reference.future(), abi.Task()
        while not concurrent.futures.wait([future], _TIMEOUT_SECONDS).done:
            # No task comes while one is unanswered, so this only tells whether the step has closed.
            ask = self._engine.hr_worker_next
            if self._engine.check(ask, self._handle, 0, ctypes.byref(spare)) == abi.END:
                raise Stopped
            require_session(self._session)
            if time.monotonic() > overdue:
                overdue = float("inf")
                logger.warning(
                    "on_ray: actor %d has not started after %g seconds. All the actors must run at "
                    "once, each with %s. If there is no room, ask for fewer or smaller ones.",
                    *(self._index, SLOW_START_SECONDS, self._actors.options),
                )
        return future.result()

    def _deliver(self, message: Message) -> None:
        tokens = [self._host.remember(one.exception()) if one else 0 for one in message.raised]
        rows = encode_rows(_MESSAGE, [[np.array(tokens, np.int64), message.contents]])
        self.results.send(notation_text(_MESSAGE), rows, message.waited)
