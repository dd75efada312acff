"""The thread that runs one of the user's functions for the engine."""

from __future__ import annotations

import contextlib
import ctypes
import dataclasses
import functools
import itertools
from collections.abc import Iterator
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from headrace._convert.columns import Formatter, PythonFormatter
from headrace._convert.decode import Layouts
from headrace._convert.encode import Array
from headrace._errors import DataError
from headrace._functions import file_accesses
from headrace._functions.draws import SEED_WORDS
from headrace._functions.function import Function, Returns
from headrace._functions.results import ResultBuffer, Stopped
from headrace._functions.runner import Runner, Task
from headrace._functions.scan import Scanner
from headrace._functions.sequences import Items
from headrace._native import abi

from .process_task import ProcessTask
from .remote_errors import summary

if TYPE_CHECKING:
    from headrace._run.host import Host


class _ToEngine(ResultBuffer):
    def __init__(self, host: Host, handle: int, name: str) -> None:
        super().__init__()
        self._host, self._engine, self._handle, self._name = host, host.engine, handle, name

    def send(self, row_type: bytes, rows: Array, seconds: float) -> None:
        engine, array = self._engine, ctypes.byref(rows.struct)
        if engine.check(engine.hr_worker_emit, self._handle, row_type, array, seconds) == abi.END:
            raise Stopped

    def fail(self, status: int, message: str, fatal: bool = False, token: int = 0) -> None:
        self.flush()
        text = message.encode(errors="replace")
        if self._engine.hr_worker_fail(self._handle, status, text, token, fatal) == abi.END:
            raise Stopped

    def raised(self, exception: BaseException, fatal: bool = False) -> None:
        if isinstance(exception, StopIteration):
            # Raised as itself, it would end the consumer's loop as if the data had.
            exception, cause = RuntimeError(f"{self._name} raised StopIteration"), exception
            exception.__cause__ = cause
        self.fail(abi.FUNCTION_ERROR, summary(exception), fatal, self._host.remember(exception))


class Worker:
    """Takes the engine's tasks for one function, until the engine has no more."""

    def __init__(self, host: Host, handle: int, function: Function) -> None:
        self._host, self._engine, self._handle = host, host.engine, handle
        self._function = function
        plain = function.format is not None and function.format.name == "python"
        self._layouts = Layouts(PythonFormatter() if plain else Formatter())
        self._generator: Iterator[Any] | None = None
        self.results = _ToEngine(host, handle, function.name)
        if function.returns is Returns.STATE:
            scanner = Scanner(function.call, *function.arguments)
            function = dataclasses.replace(function, call=scanner)
        self._runner = Runner(function, self.results)

    def serve(self) -> None:
        engine, function, task = self._engine, self._function, abi.Task()
        take = functools.partial(engine.check, engine.hr_worker_next, self._handle)
        poll = functools.partial(engine.check, engine.poll_worker, self._handle)
        lock = function.lock() if function.sequential else contextlib.nullcontext()
        try:
            pointer = ctypes.byref(task)
            if engine.hr_worker_accesses(self._handle, None, 0) == abi.OK:
                file_accesses.listen(functools.partial(engine.hr_worker_accesses, self._handle))
            while take(abi.FOREVER, pointer) == abi.OK:
                with lock:
                    self.results.since = perf_counter()
                    self._perform(task, pointer)
                    # Batches come a task each. The results of those that are waiting go together.
                    while task.arguments.batched and poll(0, pointer) == abi.OK:
                        self._perform(task, pointer)
                self.results.flush()
        except Stopped:
            pass
        except BaseException as exception:
            with contextlib.suppress(Stopped):
                self.results.end_run(exception)
        finally:
            file_accesses.listen(None)
            self.results.discard()
            engine.hr_worker_free(self._handle)
            # On this thread, since its `finally` may close things that are bound to the thread.
            getattr(self._generator, "close", lambda: None)()

    def flush(self) -> None:
        """Send the results so far. Any thread may call it."""
        with contextlib.suppress(Stopped):
            self.results.flush()

    def _perform(self, task: abi.Task, pointer: object) -> None:
        function, runner = self._function, self._runner
        if function.returns is Returns.ITERABLE:
            self._generate(task.arguments.elements, task.skip)
        elif function.in_processes:
            delegated = ProcessTask(self._host, self._handle, function, self.results, task.width)
            delegated.run(self._read(task, pointer))
        elif function.returns in (Returns.VALUE, Returns.STATE):
            runner.run(self._read(task, pointer), runner.deliver_value)
        elif function.returns is Returns.BOOL:
            runner.run(self._read(task, pointer), runner.deliver_bool)
        else:
            runner.run(self._read(task, pointer), self._deliver_dataset)

    def _read(self, task: abi.Task, pointer: object) -> Task:
        batch, seeds = task.arguments, None
        if task.seeds:
            words = ctypes.string_at(task.seeds, batch.elements * SEED_WORDS * 8)
            seeds = np.frombuffer(words, np.uint64).reshape(-1, SEED_WORDS)
        elements: list[Any] = []
        layout = self._layouts[batch.type]
        unread = layout.read(batch, pointer)
        while len(elements) < batch.elements:
            try:
                elements.extend(unread)
            except DataError as null:
                elements.append(null)
        if isinstance(self._function.call, Items):
            elements = list(map(int, elements))  # Many datasets take nothing but an int.
        given = layout.batch_type if batch.batched else layout.type
        return Task(elements, bool(batch.batched), seeds, given)

    def _generate(self, count: int, skip: int) -> None:
        if self._generator is None:
            self._generator = iter(self._function.call(*self._function.arguments))
            for done in range(skip):
                if next(self._generator, self) is self:
                    self.results.fail(
                        abi.STATE_ERROR,
                        f"the generator {self._function.name} ended after {done} elements, but the "
                        f"state was saved after {skip}. It must yield the same on every call.",
                        fatal=True,
                    )
                    raise Stopped
                if self._host.stopped:
                    raise Stopped
        for value in itertools.islice(self._generator, count):
            self._runner.deliver_value(value, False)
            count -= 1
        if count:
            self.results.flush()
            self._engine.hr_worker_end(self._handle)

    def _deliver_dataset(self, dataset: Any, batched: bool) -> None:
        step = getattr(dataset, "_step", None)
        if step is None:
            message = f"the function returned {type(dataset).__name__}, but must return a Dataset"
            self.results.fail(abi.PLAN_ERROR, message)
            return
        given = step.bind().handle, self._host.keep(step)
        self._engine.check(self._engine.hr_worker_emit_dataset, self._handle, *given)
