"""The inside of a worker process. It never loads the engine."""

from __future__ import annotations

import collections
import contextlib
import copy
import faulthandler
import io
import itertools
import json
import mmap
import os
import select
import socket
import sys
import threading
import time
from collections.abc import Sequence
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._convert.encode import Array
from headrace._functions import file_accesses
from headrace._functions.function import Function
from headrace._functions.global_generators import GlobalGenerators
from headrace._functions.held_generators import seeders_of
from headrace._functions.results import ResultBuffer, Stopped
from headrace._functions.runner import Runner, Task
from headrace._ragged import Ragged
from headrace._types import Type

from .remote_errors import pack
from .shared_memory import LARGE_BUFFER_BYTES, Channel, Memory, Span

_FLUSH_SECONDS = 0.08
_ROOM_BYTES = 24 << 20  # Twice what the engine means a task's results to come to.


def _usage() -> tuple[float, float]:
    """Return the seconds that this process has spent on a core, and queueing for one."""
    try:
        with open("/proc/self/schedstat", "rb", buffering=0) as file:
            queued = int(file.read(96).split()[1]) / 1e9
    except (OSError, IndexError, ValueError):
        queued = 0.0
    return time.process_time(), queued


class _ToParent(ResultBuffer):
    longest_hold = 0.05  # A message costs more here than in the parent's own threads.

    def __init__(self, channel: Channel, exception_types: Sequence[type]) -> None:
        super().__init__()
        self._channel, self._exception_types = channel, exception_types
        self._room: dict[tuple[int, np.dtype[Any]], NDArray[np.uint8]] = {}
        self._usage = _usage()
        self._paths: collections.deque[tuple[bytes, int]] = collections.deque()

    def begin(self) -> None:
        """Start on a task, once its arguments have been copied out of the channel."""
        self._channel.memory.rewind()
        self._room.clear()
        self._paths.clear()
        recording = self._channel.memory.words[Channel.RECORDING]
        file_accesses.listen_to_all((lambda *used: self._paths.append(used)) if recording else None)
        self.since, self._usage = perf_counter(), _usage()

    def _keep(self, leaves: list[Any]) -> list[Any]:
        for field, leaf in enumerate(leaves):
            if type(leaf) is np.ndarray:
                small = leaf.nbytes < LARGE_BUFFER_BYTES or leaf.dtype == object
                leaves[field] = leaf.copy() if small else self._share(field, leaf)
            elif type(leaf) is Ragged:
                leaves[field] = copy.deepcopy(leaf)
        return leaves

    def _share(self, field: int, array: NDArray[Any]) -> NDArray[Any]:
        """Copy an array into the channel, beside its field's last. It is the only copy here."""
        room = self._room.get(key := (field, array.dtype))
        if room is None or len(room) < array.nbytes:
            with self._lock:  # Another thread may be flushing into the channel.
                room = self._channel.memory.reserve(max(array.nbytes, _ROOM_BYTES))
        shared = room[: array.nbytes].view(array.dtype).reshape(array.shape)
        shared[...], self._room[key] = array, room[array.nbytes :]
        return shared

    def add(self, t: Type, leaves: list[Any], copied: bool = False) -> None:
        self._channel.memory.words[Channel.DONE] += 1
        super().add(t, leaves, copied)

    def send(self, row_type: bytes, rows: Array, seconds: float) -> None:
        (cpu, queued), self._usage = self._usage, _usage()
        self._post("rows", row_type, rows, seconds, self._usage[0] - cpu, self._usage[1] - queued)

    def fail(self, status: int, message: str, fatal: bool = False) -> None:
        self._post_failure("failure", status, message, fatal)

    def raised(self, exception: BaseException, fatal: bool = False) -> None:
        self._post_failure("exception", pack(exception, self._exception_types), fatal)

    def _post_failure(self, *message: Any) -> None:
        self._channel.memory.words[Channel.DONE] += 1
        self.flush()
        self._post(*message)

    def _post(self, *message: Any) -> None:
        if self._channel.memory.words[Channel.CANCELLED]:
            raise Stopped
        # They go first, so that no result is stored without what it was made from.
        if paths := [self._paths.popleft() for _ in range(len(self._paths))]:
            self._channel.send(("paths", paths))
        self._channel.send(message)


class _Server:
    def __init__(self, snapshot: Memory, span: Span, channels: list[Channel]) -> None:
        self._channels = channels
        self._function: Function | BaseException
        exception_types: list[type] = []
        try:
            self._function, exception_types = snapshot.read(span)
        except BaseException as exception:
            self._function = exception
        self._buffers = {channel: _ToParent(channel, exception_types) for channel in channels}
        self._working = threading.Event()
        self._generators = GlobalGenerators(seeders_of(getattr(self._function, "call", None)))

    def serve(self) -> None:
        threading.Thread(target=self._keep_flushing, name="headrace-flush", daemon=True).start()
        by_descriptor, poller = (
            {channel.socket.fileno(): channel for channel in self._channels},
            select.poll(),
        )
        for descriptor, channel in by_descriptor.items():
            poller.register(descriptor, select.POLLIN)
            channel.memory.words[Channel.READY] = 1
        while True:
            for descriptor, _ in poller.poll():
                self._working.set()
                self._answer(by_descriptor[descriptor])
                self._working.clear()

    def _answer(self, channel: Channel) -> None:
        span, results = channel.wait(), self._buffers[channel]
        channel.memory.words[Channel.DONE] = 0
        try:
            if channel.memory.words[Channel.CANCELLED]:
                raise Stopped
            task = channel.memory.read(span, copy=True)
            results.begin()
            self._perform(task, results)
        except Stopped:
            results.discard()
            channel.send(("stopped",))

    def _perform(self, task: Task, results: ResultBuffer) -> None:
        if isinstance(self._function, BaseException):
            results.raised(self._function, fatal=True)
            return
        runner = Runner(self._function, results, self._generators)
        try:
            runner.run(task, runner.deliver_value)
            results.flush()
        except Stopped:
            raise
        except BaseException as exception:
            results.end_run(exception)

    def _keep_flushing(self) -> None:
        while self._working.wait():
            time.sleep(_FLUSH_SECONDS)
            for results in self._buffers.values():
                if perf_counter() - results.since > _FLUSH_SECONDS:
                    with contextlib.suppress(Exception):  # The main thread will meet it too.
                        results.flush()


def main(settings: str) -> None:
    sys.argv, (snapshot, span), ends = json.loads(settings)
    for descriptor in itertools.chain([snapshot], *ends):
        os.set_inheritable(descriptor, False)
    # The process is killed when it is no longer needed, so nothing may wait in a buffer.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    if sys.stderr is not None:
        faulthandler.enable(all_threads=False)
    channels = [Channel(socket.socket(fileno=end), Memory(memory)) for end, memory in ends]
    server = _Server(Memory(snapshot, mmap.ACCESS_COPY), span, channels)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # The user's modules may have set another number.
    with contextlib.suppress(ConnectionError):
        server.serve()
