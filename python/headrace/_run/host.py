"""The Python threads of one run. The engine never calls Python: they ask it for work."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from headrace._errors import PlanError
from headrace._functions.function import Function
from headrace._native import abi
from headrace._native.library import Library
from headrace._plan.step import Step

if TYPE_CHECKING:
    from headrace._workers.thread import Worker

# How often results are collected from a worker that is stuck in a slow call.
_FLUSH_MS = 20

# Every thread of this process, with its host. A thread can outlive its run.
_serving: dict[threading.Thread, Host] = {}
os.register_at_fork(after_in_child=_serving.clear)


class _Waiting(threading.local):
    """The runs that wait for this thread, each with the function that it waits for."""

    calls: tuple[tuple[Host, Function], ...] = ()


_waiting = _Waiting()


class Host:
    """Starts a thread for each worker that the engine asks for, and keeps alive what it borrows."""

    def __init__(self, engine: Library, iterator: int, step: Step) -> None:
        self.engine, self._iterator = engine, iterator
        self.stopped = False
        self.lost_process = False  # Then the run leaves no worker process for a later one.
        self._failures = step.lineage.failures
        self._tokens: set[int] = set()
        # A cache replays failed elements in later runs.
        self._caches = any(s.traits["flow"] == "replay" for s in step.steps())
        self._duplicates = any(s.traits["flow"] == "duplicate" for s in step.steps())
        self._functions = step.functions()
        if self._functions:
            # Late, since it is a fifth of the package, but on this thread: a fork while another
            # thread imports would leave the child waiting for that import for ever.
            from headrace._workers.thread import Worker

            self._usual_worker = Worker
        self._inner: dict[int, Step] = {}
        self.collated: dict[int, object] = {}  # Of a collate function, by their numbers.
        self._inner_tokens = itertools.count(1)
        self._threads: dict[threading.Thread, Worker | None] = {}
        self._dispatcher: threading.Thread | None = None
        self._outer_calls = _waiting.calls  # If one of those functions is what opened this run.
        for _, function in self._outer_calls:
            if function.sequential and function.slot in self._functions:
                raise PlanError(
                    f"{function.name} runs a dataset that calls it in turn, and would wait for "
                    "itself for ever. Have it read the dataset from before this step."
                )

    def refuse_reentry(self) -> None:
        """Raise if the caller is a function that this run waits for."""
        for host, function in _waiting.calls:
            if host is self:
                raise PlanError(
                    f"{function.name} called next() on its own pipeline's iterator, and would wait "
                    "for itself for ever. To see several elements at once, put batch() before it."
                )

    @property
    def needed(self) -> bool:
        return bool(self._functions)

    def start(self, each_tick: Callable[[], None]) -> None:
        """Serve the engine until it stops. The thread keeps `each_tick`'s owner alive."""
        self._dispatcher = self._spawn("headrace-events", lambda: self._dispatch(each_tick), None)

    def run_beside(self, name: str, body: Callable[[], None]) -> None:
        """Start a thread that ends with the run, and is joined like the others."""
        self._spawn(name, body, None)

    def _spawn(
        self, name: str, body: Callable[[], None], worker: Worker | None
    ) -> threading.Thread:
        def run() -> None:
            try:
                body()
            finally:
                del self._threads[thread], _serving[thread]

        # A daemon, or the interpreter would wait for it before the exit hook could stop it.
        thread = threading.Thread(target=run, name=name, daemon=True)
        self._threads[thread], _serving[thread] = worker, self
        try:
            thread.start()
        except RuntimeError:
            del self._threads[thread], _serving[thread]
            raise
        return thread

    def _dispatch(self, each_tick: Callable[[], None]) -> None:
        event, next_event = abi.Event(), self.engine.hr_iterator_next_event
        due = time.monotonic()
        while (status := next_event(self._iterator, _FLUSH_MS, ctypes.byref(event))) != abi.END:
            if status == abi.OK and event.worker:
                self._start_worker(event.worker, event.slot)
            elif status == abi.OK:
                self._inner.pop(event.token, None)
            elif status != abi.TIMEOUT:
                break
            if status == abi.TIMEOUT or time.monotonic() > due:
                self._flush()
                each_tick()
                due = time.monotonic() + _FLUSH_MS / 1000
        self.stopped = True
        self._inner.clear()
        each_tick()

    def _start_worker(self, handle: int, slot: int) -> None:
        known = itertools.chain([self._functions], map(Step.functions, list(self._inner.values())))
        function = next((functions[slot] for functions in known if slot in functions), None)
        try:
            if function is None:
                raise RuntimeError("its dataset is out of use")
            worker = (function.worker or self._usual_worker)(self, handle, function)
            calls = (*self._outer_calls, (self, function))

            def serve() -> None:
                _waiting.calls = calls
                worker.serve()

            self._spawn(f"headrace-{function.name}", serve, worker)
        except RuntimeError as error:
            message = f"cannot start a thread for a function: {error}".encode()
            self.engine.hr_worker_fail(handle, abi.INTERNAL_ERROR, message, 0, True)
            self.engine.hr_worker_free(handle)

    def _flush(self) -> None:
        for worker in list(self._threads.values()):
            if worker is not None:
                worker.flush()

    def keep(self, inner: Step) -> int:
        """Keep a dataset that a function returned, until the engine gives back this token."""
        token = next(self._inner_tokens)
        self._inner[token] = inner
        return token

    def keep_collated(self, number: int, result: object) -> None:
        self.collated[number] = result
        if self.stopped:
            self.collated.clear()

    def remember(self, exception: BaseException) -> int:
        token = self._failures.add(exception)
        self._tokens.add(token)
        if self.stopped:
            self.forget(token)
        return token

    def recall(self, token: int) -> BaseException | None:
        exception = self._failures.get(token)
        if not self._duplicates:  # Or another copy of the element may come.
            self.forget(token)
        return exception

    def forget(self, token: int) -> None:
        self._tokens.discard(token)
        if not self._caches:
            self._failures.forget(token)

    def stop(self) -> None:
        """Call once the engine has stopped."""
        self.stopped = True
        self.collated.clear()
        for token in list(self._tokens):
            self.forget(token)

    def join_dispatcher(self, seconds: float) -> None:
        """Wait for the one thread that keeps the run alive. It runs no function of the user's."""
        if self._dispatcher and self._dispatcher is not threading.current_thread():
            self._dispatcher.join(seconds)

    def join(self, deadline: float) -> None:
        """Wait for the threads, but not for ever: a user's call may never return."""
        if threading.current_thread() in self._threads:
            return
        while self._threads and time.monotonic() < deadline:
            for thread in list(self._threads):
                with contextlib.suppress(RuntimeError):  # It is about to start.
                    thread.join(max(deadline - time.monotonic(), 0))


def join_all(deadline: float) -> None:
    for host in set(_serving.values()):
        host.join(deadline)
