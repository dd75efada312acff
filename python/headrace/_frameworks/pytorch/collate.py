"""Runs a loader's collate function as the last step of its pipeline."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from headrace._convert.decode import Layouts
from headrace._errors import DataError, PlanError
from headrace._functions.function import Function
from headrace._native import abi
from headrace._plan.step import Step
from headrace._workers.thread import Worker

from .tensors import TorchFormatter
from .thread_generator import OwnGenerator

if TYPE_CHECKING:
    from headrace._run.host import Host

Collate = Callable[[list[Any]], Any]

_numbers = itertools.count()


def collate_step(batches: Step, collate_fn: Collate) -> Step:
    if not callable(collate_fn):
        raise PlanError(f"to_torch: collate_fn is {collate_fn!r:.200}; it must be a function")
    function = Function("collate", collate_fn, sequential=True, worker=_CollateWorker)
    return Step("collate", {}, batches, function=function)


class _CollateWorker(Worker):
    """Leaves each result with the host, and gives the engine only a number for it."""

    def __init__(self, host: Host, handle: int, function: Function) -> None:
        super().__init__(host, handle, function)
        self._layouts = Layouts(TorchFormatter(page_locks=False))

    def _perform(self, task: abi.Task, pointer: object) -> None:
        batch, seed = task.arguments, ctypes.c_uint64.from_address(task.seeds).value
        batch.batched = False  # So that it is read as its elements.
        try:
            elements = list(self._layouts[batch.type].read(batch, pointer))
        except DataError as null:
            self.results.fail(abi.DATA_ERROR, str(null))
            return
        finally:
            batch.batched = True
        try:
            with OwnGenerator(seed):
                result = self._function.call(elements)
        except Exception as exception:
            self.results.raised(exception)
            return
        number = next(_numbers)
        self._host.keep_collated(number, result)
        self.results.add("int64", [number])
