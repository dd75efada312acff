"""The thread that runs one of the user's functions for the engine."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import os
from collections.abc import Iterator
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _abi
from ._capture import capture, capture_as
from ._columns import Flavour
from ._decode import Layouts
from ._errors import DataError
from ._functions import Function
from ._outbox import Outbox, Stopped

if TYPE_CHECKING:
    from ._host import Host


class Worker:
    def __init__(self, host: Host, handle: int, function: Function) -> None:
        self._host, self._engine, self._handle = host, host.engine, handle
        self._function = function
        self._layouts = Layouts(Flavour())
        self._generator: Iterator[Any] | None = None
        self.outbox = Outbox(host.engine, handle)

    def serve(self) -> None:
        engine, function, task = self._engine, self._function, _abi.Task()
        turn = function.turn(os.getpid()) if function.sequential else contextlib.nullcontext()
        try:
            pointer = ctypes.byref(task)
            while engine.check(engine.hr_worker_next, self._handle, _abi.FOREVER, pointer) == 0:
                with turn:
                    self.outbox.since = perf_counter()
                    if function.role == "from_generator":
                        self._generate(task.arguments.elements, task.skip)
                    else:
                        self._call_each(task.arguments, pointer)
                self.outbox.flush()
        except Stopped:
            pass
        except BaseException as exception:
            with contextlib.suppress(Stopped):
                self._raise(exception, fatal=True)
        finally:
            engine.hr_worker_free(self._handle)
            # On this thread, since its `finally` may close things that are bound to the thread.
            getattr(self._generator, "close", lambda: None)()

    def _generate(self, count: int, skip: int) -> None:
        if self._generator is None:
            self._generator = iter(self._function.call(*self._function.arguments))
            for done in range(skip):
                if next(self._generator, self) is self:
                    self._fail(
                        _abi.STATE_ERROR,
                        f"the generator {self._function.name} ended after {done} elements, but the "
                        f"state was saved after {skip}. It must yield the same on every call.",
                        fatal=True,
                    )
                    raise Stopped
                if self._host.stopped:
                    raise Stopped
        for value in itertools.islice(self._generator, count):
            self._deliver(value, False)
            count -= 1
        if count:
            self.outbox.flush()
            self._engine.hr_worker_end(self._handle)

    def _call_each(self, batch: _abi.Batch, pointer: object) -> None:
        call, role, batched = self._function.call, self._function.role, bool(batch.batched)
        elements = self._layouts[batch.type].read(batch, pointer)
        for _ in range(batch.elements):
            try:
                element = next(elements)
            except DataError as null:
                self._fail(_abi.DATA_ERROR, str(null))
                continue
            try:
                result = call(*element) if type(element) is tuple else call(element)
            except Exception as exception:
                self._raise(exception, fatal=False)
                continue
            if role == "map":
                self._deliver(result, batched)
            elif role == "filter":
                self._deliver_verdict(result)
            else:
                self._deliver_dataset(result)

    def _deliver(self, value: Any, batched: bool) -> None:
        leaves: list[Any] = []
        declared = self._function.signature
        try:
            if value is None and declared is None:
                raise ValueError("it is None. Does the function lack a return?")
            t = capture_as(declared, value, leaves) if declared else capture(value, leaves, batched)
        except (TypeError, ValueError, OverflowError) as error:
            self._fail(_abi.DATA_ERROR, f"the result cannot be used: {error}")
        else:
            self.outbox.add(t, leaves)

    def _deliver_verdict(self, verdict: Any) -> None:
        if isinstance(verdict, (bool, np.bool_)) or (verdict is not None and _is_scalar(verdict)):
            self.outbox.add("bool", [bool(verdict)])
        else:
            message = f"the function returned {verdict!r:.80}, but must return True or False"
            self._fail(_abi.PLAN_ERROR, message)

    def _deliver_dataset(self, dataset: Any) -> None:
        step = getattr(dataset, "_step", None)
        if step is None:
            message = f"the function returned {type(dataset).__name__}, but must return a Dataset"
            self._fail(_abi.PLAN_ERROR, message)
            return
        given = step.bind().handle, self._host.keep(step)
        self._engine.check(self._engine.hr_worker_emit_dataset, self._handle, *given)

    def _raise(self, exception: BaseException, fatal: bool) -> None:
        if isinstance(exception, StopIteration):
            # Raised as itself, it would end the consumer's loop as if the data had.
            exception, cause = (
                RuntimeError(f"{self._function.name} raised StopIteration"),
                exception,
            )
            exception.__cause__ = cause
        try:
            message = f"{type(exception).__name__}: {exception}"
        except Exception:
            message = type(exception).__name__
        self._fail(_abi.FUNCTION_ERROR, message, self._host.remember(exception), fatal)

    def _fail(self, status: int, message: str, token: int = 0, fatal: bool = False) -> None:
        self.outbox.flush()
        text = message.encode(errors="replace")
        if self._engine.hr_worker_fail(self._handle, status, text, token, fatal) == _abi.END:
            raise Stopped


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int) or (hasattr(value, "shape") and set(value.shape) <= {1})
