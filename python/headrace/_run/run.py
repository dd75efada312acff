"""One run of a dataset in the engine, and the end of all runs at exit."""

from __future__ import annotations

import atexit
import contextlib
import ctypes
import functools
import json
import operator
import os
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

from headrace._convert.columns import Formatter
from headrace._convert.decode import Layouts, discard
from headrace._display import trace_file
from headrace._display.notebook import Explanation
from headrace._errors import StateError, logger, warn
from headrace._native import abi, library
from headrace._paths import Path
from headrace._plan.step import Step
from headrace._ranks import world
from headrace._ranks.last_step import Agreement, can_agree
from headrace._types import Type, batched_type
from headrace._workers.pool import end_processes

from .host import Host, join_all
from .ready_table import Taker, table_taker

# The longest that Ctrl-C waits for the engine, and that closing waits for a user's call.
_TIMEOUT_MS = 50
_JOIN_SECONDS = 5.0
_NOTABLE_SECONDS = 0.0002

NOTHING: Iterator[Any] = iter(())

_runs: weakref.WeakSet[Run] = weakref.WeakSet()


class Run:
    """Outlives the iterator that users hold, so that its state and statistics can still be read."""

    def __init__(
        self,
        step: Step,
        formatter: Formatter,
        start: int | Mapping[str, Any],
        chunk_rows: int = 0,
        seed: int | None = None,
        in_step: bool = False,
        resuming: Mapping[str, bool] | None = None,
    ) -> None:
        """`start` is an epoch, or a state. `seed` replaces the one that the dataset drew.

        A run that is `in_step` ends with those of the other ranks, if its plan needs that.
        `resuming` has the engine's options for a state.
        """
        self.binding = step.bind()  # Keeps borrowed arrays alive.
        engine = self._engine = self.binding.engine
        gated = in_step and self.binding.description["must_agree"] and can_agree()
        options = {
            "gated": gated,
            "epoch" if isinstance(start, int) else "state": start,
            "default_seed": step.lineage.default_seed if seed is None else seed,
            "byte_booleans": formatter is not ARROW,
            "held_memory": getattr(formatter, "page_locks", False),
            "chunk_rows": chunk_rows or int(os.environ.get("HEADRACE_CHUNK_ROWS", 0)),
            "process_group": world.describe_group(),
            **{name: bool(value) for name, value in (resuming or {}).items()},
        }
        try:
            text = json.dumps(options, allow_nan=False).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise StateError(f"this is not a state that state_dict() gave: {error}") from None
        self._handle = engine.new_handle(engine.hr_iterator_open, self.binding.handle, text)
        self._batch, self._error = abi.Batch(), abi.ErrorText()
        weakref.finalize(self, _free, engine, self._handle, self._batch).atexit = False
        self._pointers = ctypes.byref(self._batch), ctypes.byref(self._error)
        self._trace = functools.partial(_origins, engine, self._handle)  # It does not hold the run.
        self._layouts = Layouts(formatter)
        self._take_table: Taker | None = None
        self._host = Host(engine, self._handle, step)
        self.refuse_reentry = self._host.refuse_reentry if self._host.needed else None
        self._started = self._streamed = self._finished = self.closed = False
        self._status = abi.TIMEOUT  # Of the latest answer, until it has been dealt with.

        self.lock = threading.RLock()  # Threads that share an iterator share one batch struct.
        self.ready = NOTHING  # Elements that have been received, and not yet used.
        self.held_back = 0  # More of them, which are no longer in `ready`.
        self._agreement = Agreement(engine, self._handle, self.state()) if gated else None
        _runs.add(self)

    def fetch(self) -> bool:
        """Refill `ready`, or return False at the end."""
        with self.lock:
            if operator.length_hint(self.ready):  # Another thread has just done so.
                return True
            if self._take_table is not None and self._status == abi.TIMEOUT and not self.closed:
                answer = self._take_table()
                if isinstance(answer, dict):
                    self.ready = iter((answer,))
                    return True
                self._status = answer
                if self._batch.notices:
                    self.log_notices()
            if self._receive():
                self._unpack()
                return True
            self.ready = NOTHING
            return False

    def drain(self) -> list[Any]:
        """Return all the elements, from a run that Ctrl-C can stop."""
        elements: list[Any] = []
        try:
            while self.fetch():
                elements += self.ready
        finally:
            self.close()
        return elements

    def poll(self) -> bool:
        """Refill `ready` if that takes no wait. An error or the end is left for `fetch` to meet."""
        if self._status == abi.TIMEOUT and self._started and not self.closed:
            self._ask_for_batch(0)
        if self._status == abi.OK:
            self._unpack()
            return True
        return False

    def _unpack(self) -> None:
        batch, self._status = self._batch, abi.TIMEOUT
        layout = self._layouts[batch.type]
        # It keeps the GIL, which the pipeline's functions would need.
        if layout.plain_columns and self._take_table is None and not self._host.needed:
            self._take_table = table_taker(self._engine, self._handle, batch, self._error, layout)
        self.ready = layout.read(batch, self._pointers[0], self._trace)
        if results := self._host.collated:
            self.ready = iter([results.pop(int(number)) for number in self.ready])

    def _ask_for_batch(self, timeout_ms: int) -> None:
        # A batch is still here if Ctrl-C came just as it did.
        if self._batch.release:
            self._status = abi.OK
            return
        asked = time.perf_counter()
        ask = self._engine.hr_iterator_next if timeout_ms else self._engine.poll_iterator
        self._status = ask(self._handle, timeout_ms, *self._pointers)
        # The engine cannot see how long the user's functions then kept the GIL from this thread.
        took = time.perf_counter() - asked
        if took > _NOTABLE_SECONDS and timeout_ms and self._host.needed:
            self._engine.hr_iterator_waited(self._handle, took)
        if self._batch.notices:
            self.log_notices()

    def at_end(self) -> bool:
        """Wait until it is known whether more will come. The state stays as it is."""
        with self.lock:
            if self.closed or self.held_back or operator.length_hint(self.ready):
                return self.closed
            self._await_answer()
            return self._status in (abi.END, abi.CLOSED)

    def _await_answer(self) -> None:
        if self._status == abi.TIMEOUT and self._host.needed:
            self._ask_for_batch(0)  # At first, this lets the engine open while a thread starts.
        if not self._started:
            self._start()
        while self._status == abi.TIMEOUT:
            self._ask_for_batch(_TIMEOUT_MS)

    def _receive(self) -> bool:
        if self.closed:
            return False
        self._await_answer()
        if self._status == abi.OK:
            return True
        status, self._status = self._status, abi.TIMEOUT
        if status not in (abi.END, abi.CLOSED):
            raise self._exception(status)
        self._finished = status == abi.END
        self.close()
        # Or a dataset that is dropped now would live on for a moment, and keep its cache in use.
        self._host.join_dispatcher(_JOIN_SECONDS)
        if self._agreement and self._agreement.error:
            raise self._agreement.error
        return False

    def _start(self) -> None:
        self._started = True
        if self._streamed or self._host.needed:
            self._host.start(self._tick)
        if self._agreement:
            self._agreement.begin()
            self._host.run_beside("headrace-ranks", self._agreement.serve)

    def _tick(self) -> None:
        # No Python code reads a stream, so nothing else would log for it.
        if self._streamed:
            self.log_notices()

    def _exception(self, status: int) -> BaseException:
        error = library.error_of(status, self._error)
        original = self._host.recall(self._error.token) if status == abi.FUNCTION_ERROR else None
        if original is None:
            return error
        place, found, _ = str(error).partition(f": {type(original).__name__}")
        note = f"Raised for {place}."
        if (
            found
            and hasattr(original, "add_note")
            and note not in getattr(original, "__notes__", ())
        ):
            original.add_note(note)
        return original

    def log_notices(self) -> None:
        for notice in json.loads(self._engine.text(self._engine.hr_iterator_notices, self._handle)):
            if notice["kind"] == "skipped":
                self._host.forget(notice.get("token", 0))
                logger.warning("Skipped %s", notice["message"])
            elif notice["kind"] == "tuner":
                logger.getChild("tuner").info("%s", notice["message"])
            elif notice["kind"] == "log":
                logger.warning("%s", notice["message"])
            else:
                warn(notice["message"])

    def first_type(self) -> Type | None:
        if not self._receive():
            return None
        row = self._layouts[self._batch.type].type
        return batched_type(row) if self._batch.batched else row

    def stream(self) -> object:
        """Return the capsule of an Arrow stream, whose release ends the run."""
        stream = abi.ArrowArrayStream()
        self._engine.check(self._engine.hr_iterator_stream, self._handle, ctypes.byref(stream))
        self._streamed = True
        self._start()
        return library.views().views_stream_capsule(ctypes.byref(stream))

    def finished(self) -> bool:
        return self._finished or (self._streamed and self.state()["finished"])

    def _unread(self, unused: int) -> int:
        """Count what the engine has delivered, the end included, since the last element in use."""
        unread = operator.length_hint(self.ready) + self.held_back + unused
        if self._batch.release:
            unread += self._batch.elements
        elif self._status not in (abi.OK, abi.TIMEOUT, abi.CLOSED):
            unread += 1
        return unread + bool(unused and self._finished)

    def state(self, unused: int = 0) -> dict[str, Any]:
        """`unused` is how many of the latest elements the consumer has taken ahead of their use."""
        return self._ask(self._engine.hr_iterator_state, self._unread(unused))

    def origins(self, unused: int = 0) -> list[dict[str, Any]]:
        return self._trace(self._unread(unused))

    def stats(self) -> dict[str, Any]:
        return self._ask(self._engine.hr_iterator_stats)

    def _ask(self, function: Any, *arguments: object) -> dict[str, Any]:
        answer: dict[str, Any] = json.loads(self._engine.text(function, self._handle, *arguments))
        return answer

    def explain(self) -> str:
        text = self._engine.text(self._engine.hr_iterator_explain, self._handle)
        return Explanation(text, self.stats())

    def save_trace(self, path: Path, seconds: tuple[float, float] | None) -> None:
        trace_file.save(
            self._engine.text(self._engine.hr_iterator_trace, self._handle), path, seconds
        )

    def close(self) -> None:
        """Stop the engine. The user's running calls end on their own threads."""
        if self._engine.hr_iterator_close(self._handle) == abi.FORKED:
            return
        self.closed = True
        ready, self.ready = self.ready, NOTHING
        self.held_back += operator.length_hint(ready)
        self._host.stop()
        if self._agreement:
            self._agreement.leave(self._finished)

    def join(self) -> None:
        if self.closed:
            self._host.join(time.monotonic() + _JOIN_SECONDS)


ARROW = Formatter()


def _origins(engine: library.Library, handle: int, unread: int) -> list[dict[str, Any]]:
    return list(json.loads(engine.text(engine.hr_iterator_origins, handle, unread)))


def _free(engine: library.Library, handle: int, batch: abi.Batch) -> None:
    engine.hr_iterator_free(handle)
    discard(batch)


def as_state(given: object) -> dict[str, Any]:
    """Return what a user gave as a state, unless it is plainly something else."""
    if not isinstance(given, Mapping):
        raise StateError(f"this is not a state that state_dict() gave: it is {given!r:.80}")
    return dict(given)


def begin(
    step: Step, formatter: Formatter, state: Mapping[str, Any] | None = None, **resuming: bool
) -> Run:
    """Open the dataset's next epoch, or a state, and move its count of epochs on."""
    epochs = step.epochs
    if state is None:
        epoch = epochs.next
        run = Run(step, formatter, epoch, in_step=True)
        epochs.warn_if_recurring()
    else:
        run = Run(step, formatter, state, in_step=True, resuming=resuming)
        checked = run.state()
        epoch, step.lineage.default_seed = checked["epoch"], checked["seed"]
    epochs.begin(epoch, run.finished)
    run.log_notices()
    return run


@contextlib.contextmanager
def unhurried(step: Step) -> Iterator[Run]:
    """Open the next epoch without counting it, in a run that makes only what it is asked for."""
    plain = Step("with_options", {"optimize": False}, step)
    run = Run(plain, Formatter(), step.epochs.next, chunk_rows=1)
    try:
        yield run
    finally:
        run.close()
        run.join()


def probe(step: Step) -> Type | None:
    """Run one element and no more, and return its type, or None if there is none."""
    with unhurried(step) as run:
        return run.first_type()


def _renew_locks() -> None:
    # An inherited iterator must raise, not wait for a thread that the child does not have.
    for run in list(_runs):
        run.lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_locks)

# Exit hooks run in reverse, so the worker processes end after the runs that use them.
atexit.register(end_processes)


@atexit.register
def _end_all() -> None:
    # A thread that is inside a framework's op while the interpreter ends aborts the process.
    for run in list(_runs):
        run.close()
    join_all(time.monotonic() + _JOIN_SECONDS)
