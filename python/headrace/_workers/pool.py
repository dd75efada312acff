"""Starts and ends worker processes, and hands their channels to the threads that have tasks."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
import weakref

from headrace._functions.function import Function
from headrace._native.library import PACKAGE_FOLDER

from .shared_memory import Channel, Memory
from .snapshot import Snapshot

TIMEOUT_SECONDS = 0.03  # The longest that a thread waits before it looks whether to stop.

# How long a process is kept that the tuner has stopped using. It may soon try it again.
_SURPLUS_SECONDS = 20.0

_CHANNELS = 2  # One task runs while the next waits.

# Unlike multiprocessing, this never imports the main script.
_PROGRAM = """
import sys; sys.path[:] = sys.argv[2:]
from headrace._workers.child import main; main(sys.argv[1])
"""

# The processes are the parallelism. What the parent's environment says was meant for the trainer.
_ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "NUMEXPR_NUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
        "POLARS_MAX_THREADS",
        "RAYON_NUM_THREADS",
        "TF_NUM_INTRAOP_THREADS",
        "TF_NUM_INTEROP_THREADS",
    ),
    "1",
)

_running: weakref.WeakSet[Process] = weakref.WeakSet()


class Process:
    """A new interpreter. It leads a session of its own, so the terminal's Ctrl-C never reaches it,
    and whatever it starts can be killed with it. It is killed when this object goes."""

    def __init__(self, snapshot: Snapshot) -> None:
        self.exception_types = snapshot.exception_types
        self.free: list[Channel] = []
        self.used_at = time.monotonic()
        self.abandoned = False  # It was killed on purpose, in the middle of a task.
        with contextlib.ExitStack() as theirs, contextlib.ExitStack() as unless_started:
            watched, parent_pipe = os.pipe()
            theirs.callback(os.close, watched)
            unless_started.callback(os.close, parent_pipe)
            ends = []
            for _ in range(_CHANNELS):
                near, far = socket.socketpair(type=socket.SOCK_SEQPACKET)
                theirs.enter_context(far)
                near.settimeout(TIMEOUT_SECONDS)
                far.setblocking(True)
                self.free.append(Channel(near, memory := Memory()))
                ends.append((far.fileno(), memory.descriptor))
            self._child = _launch(snapshot, ends, watched)
            unless_started.pop_all()
            self._parent_pipe = parent_pipe
            self._finalizer = weakref.finalize(self, _end, self._child, parent_pipe)
            self._finalizer.atexit = False
            _kill_at_hangup(watched, self._child.pid)
        _running.add(self)

    @property
    def idle(self) -> bool:
        return len(self.free) == _CHANNELS

    @property
    def alive(self) -> bool:
        return self._finalizer.alive and not _has_exited(self._child)

    def end(self) -> int:
        """Kill it unless it has ended already, and return its exit status as subprocess has it."""
        if self._finalizer.detach():  # Calling it would do nothing once the interpreter is ending.
            _end(self._child, self._parent_pipe)
        return self._child.wait()

    def disown(self) -> None:
        if self._finalizer.detach():
            os.close(self._parent_pipe)
            self._child.returncode = 0


def _launch(
    snapshot: Snapshot, ends: list[tuple[int, int]], watched: int
) -> subprocess.Popen[bytes]:
    settings = json.dumps(
        [sys.argv, (snapshot.memory.descriptor, snapshot.span), ends], default=str
    )
    flags = subprocess._args_from_interpreter_flags()  # type: ignore[attr-defined]
    path = [*map(str, sys.path), os.path.dirname(PACKAGE_FOLDER)]
    return subprocess.Popen(
        [sys.executable, *flags, "-c", _PROGRAM, settings, *path],
        stdin=subprocess.DEVNULL,
        env=os.environ | _ONE_THREAD,
        pass_fds=[watched, snapshot.memory.descriptor, *(fd for end in ends for fd in end)],
        start_new_session=True,
    )


def _kill_at_hangup(reader: int, group: int) -> None:
    """Have the kernel kill a group once nobody can write to a pipe, which is when its parent dies.

    A watching thread could wait for ever for the GIL, and PR_SET_PDEATHSIG fires as soon as the
    thread that started the process ends.
    """
    fcntl.fcntl(reader, fcntl.F_SETOWN, -group)
    fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGKILL)
    fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)


def _has_exited(child: subprocess.Popen[bytes]) -> bool:
    # It is not reaped here, so that its number still names its group when that is killed.
    try:
        return os.waitid(os.P_PID, child.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None
    except ChildProcessError:
        return True


def _end(child: subprocess.Popen[bytes], parent_pipe: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGKILL)
    os.close(parent_pipe)
    child.wait()


class Pool:
    """One function's processes. All of its runs share them."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._processes: list[Process] = []
        self._snapshot: Snapshot | None = None

    def acquire(self, function: Function, most: int) -> tuple[Process, Channel] | None:
        """Take a channel of the least busy of at most `most` processes, or None after a while."""
        with self._changed:
            self._processes = [p for p in self._processes if not p.idle or p.alive]
            self._end_surplus(most)
            process = max(self._processes[:most], key=lambda p: len(p.free), default=None)
            if process is None or (not process.idle and len(self._processes) < most):
                self._snapshot = self._snapshot or Snapshot(function)
                self._processes.append(process := Process(self._snapshot))
            if process.free:
                return process, process.free.pop()
            self._changed.wait(TIMEOUT_SECONDS)
            return None

    def _end_surplus(self, most: int) -> None:
        for process in self._processes[most:]:
            if process.idle and time.monotonic() - process.used_at > _SURPLUS_SECONDS:
                self._processes.remove(process)
                process.end()

    def release(self, process: Process, channel: Channel) -> None:
        with self._changed:
            process.used_at = time.monotonic()
            process.free.append(channel)
            if process in self._processes and not process.alive:
                self._processes.remove(process)
            self._changed.notify()

    def end_idle(self) -> None:
        """End the processes that have no task. Later ones get the function as it is by then."""
        with self._changed:
            idle = [process for process in self._processes if process.idle]
            self._processes = [process for process in self._processes if not process.idle]
            self._snapshot = None
        for process in idle:
            process.end()


def pool_of(function: Function) -> Pool:
    """Return a function's worker processes, which last as long as it does."""
    return function.pools.get(os.getpid()) or function.pools.setdefault(os.getpid(), Pool())


def _disown_all() -> None:
    # A forked child that kept the pipes would keep the workers alive after their parent.
    for process in list(_running):
        process.disown()


os.register_at_fork(after_in_child=_disown_all)


def end_processes() -> None:
    for process in list(_running):
        if process.alive:
            process.end()
