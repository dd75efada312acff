"""Has a worker process do a task, and passes its outcomes on."""

from __future__ import annotations

import contextlib
import functools
import signal
import time
from typing import TYPE_CHECKING, Any, NoReturn

from headrace._functions import file_accesses
from headrace._functions.function import Function
from headrace._functions.results import ResultBuffer, Stopped
from headrace._functions.runner import Task
from headrace._functions.sequences import Items
from headrace._native import abi

from .pool import Process, pool_of
from .remote_errors import unpack
from .shared_memory import Channel

if TYPE_CHECKING:
    from headrace._run.host import Host

# How long a cancelled task has to end before its process is killed, rather than kept for reuse.
_GRACE_SECONDS = 0.1

# How many processes may die before they begin a task, until that is an error of the task's own.
_MOST_TRIES = 3


class _Died(Exception):
    def __init__(self, status: int, ready: bool, running: int) -> None:
        self.status, self.ready = status, ready
        self.running = running  # The place in the task of the element it was at, or -1.


class ProcessTask:
    """Runs one task, on the thread of one of the engine's workers."""

    def __init__(
        self, host: Host, worker: int, function: Function, results: ResultBuffer, width: int
    ) -> None:
        self._host, self._function, self._results, self._width = host, function, results, width
        self._used = functools.partial(host.engine.hr_worker_used, worker)
        self._pool = pool_of(function)
        self._done = 0  # How many elements have had their outcome.
        self._pending = 0  # How many more the process has been asked for.

    def run(self, task: Task) -> None:
        try:
            self._run_up_to(task, len(task.elements))
        finally:
            if self._host.lost_process:
                self._pool.end_idle()

    def _run_up_to(self, task: Task, stop: int) -> None:
        for tries_left in reversed(range(_MOST_TRIES)):
            start = self._done
            try:
                self._attempt(task.part(start, stop))
                return
            except _Died as death:
                if death.ready and death.running < 0 and tries_left:
                    continue  # It was busy with another task.
                # Results that it had not sent yet are made again: an error comes after all of them.
                if (failed := min(start + death.running, stop - 1)) > self._done:
                    self._run_up_to(task, failed)
                self._report(death, stop - start)

    def _attempt(self, task: Task) -> None:
        while not self._host.stopped:
            if acquired := self._pool.acquire(self._function, self._width):
                try:
                    self._exchange(task, *acquired)
                finally:
                    self._pool.release(*acquired)
                return
        raise Stopped

    def _exchange(self, task: Task, process: Process, channel: Channel) -> None:
        memory, self._pending = channel.memory, len(task.elements)
        memory.words[Channel.DONE], memory.words[Channel.CANCELLED] = -1, 0
        memory.words[Channel.RECORDING] = file_accesses.listener() is not None
        memory.rewind()
        try:
            channel.send(task)
            while self._pending:
                if (message := self._receive(process, channel)) is not None:
                    self._pass_on(process, *message)
                elif self._host.stopped:
                    raise Stopped
        except ConnectionError:
            ready, running = memory.words[Channel.READY], memory.words[Channel.DONE]
            status = process.end()
            if process.abandoned:
                raise _Died(status, True, -1) from None
            raise _Died(status, bool(ready), running) from None
        except BaseException:
            self._cancel(process, channel)
            raise

    def _receive(self, process: Process, channel: Channel) -> Any:
        try:
            message = channel.memory.read(channel.wait())
        except TimeoutError:
            if process.alive:
                return None
            raise ConnectionResetError from None  # A child of its own holds the socket open.
        if message[0] == "paths":
            if tell := file_accesses.listener():
                for path, access in message[1]:
                    tell(path, access)
            return None
        if message[0] == "rows":
            self._pending -= message[2].length
        elif message[0] == "stopped" or message[-1]:  # The last field of a failure is `fatal`.
            self._pending = 0
        else:
            self._pending -= 1
        return message

    def _pass_on(self, process: Process, kind: str, *fields: Any) -> None:
        if kind == "rows":
            self._used(*fields[3:])
            self._results.send(*fields[:3])
            self._done += fields[1].length
            return
        fatal = fields[-1]
        self._host.lost_process |= fatal
        if kind == "failure":
            self._results.fail(*fields)
        else:
            self._results.raised(unpack(fields[0], process.exception_types), fatal)
        if fatal:
            raise Stopped
        self._done += 1

    def _cancel(self, process: Process, channel: Channel) -> None:
        channel.memory.words[Channel.CANCELLED] = 1
        deadline = time.monotonic() + _GRACE_SECONDS
        with contextlib.suppress(Exception):
            while self._pending and time.monotonic() < deadline:
                self._receive(process, channel)
        if self._pending:
            process.abandoned = True
            process.end()

    def _report(self, death: _Died, asked: int) -> NoReturn:
        call = self._function.call
        if not death.ready:
            when = "as it started"
        elif death.running == 0 and asked > 1 and isinstance(call, Items) and call.reads_many:
            when = f"at this element or one of the {asked - 1} that were being read with it"
        else:
            when = "at this element"
        self._host.lost_process = True
        self._pool.end_idle()
        self._results.fail(abi.INTERNAL_ERROR, _exit_message(death.status, when), fatal=True)
        raise Stopped


def _exit_message(status: int, when: str) -> str:
    cure = 'To debug the function in this process, pass executor="thread".'
    if status >= 0:
        return f"its worker process exited with status {status} {when}. {cure}"
    if status == -signal.SIGKILL:
        cure = "The system does that when memory runs out: if it did, lower num_parallel_calls."
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    return f"its worker process was killed by {name} {when}. {cure}"
