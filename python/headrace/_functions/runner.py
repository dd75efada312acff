"""Calls a function on the elements of a task, in whichever process it is to run."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from headrace._convert.alike import Alike
from headrace._convert.argument_types import ArgumentTypes
from headrace._convert.arrays import SCALARS
from headrace._convert.capture import capture, capture_as
from headrace._convert.masks import MaskTracker, has_masks
from headrace._errors import DataError
from headrace._native import abi
from headrace._types import Type

from .draws import generator
from .formats import Format
from .function import Function
from .global_generators import GlobalGenerators
from .results import ResultBuffer
from .sequences import Items
from .transform_guard import watch_transforms


class Task(NamedTuple):
    elements: list[Any]  # A DataError stands for an element that has no form in Python.
    batched: bool
    seeds: NDArray[np.uint64] | None  # A row for each element.
    type: Type | None = None  # Of each element, with any batch dimension.

    def part(self, start: int, stop: int) -> Task:
        seeds = None if self.seeds is None else self.seeds[start:stop]
        return self._replace(elements=self.elements[start:stop], seeds=seeds)


class Runner:
    """Gives a ResultBuffer one outcome for each element."""

    def __init__(
        self, function: Function, results: ResultBuffer, generators: GlobalGenerators | None = None
    ) -> None:
        """`generators` are seeded for each call. Only a process has them; threads share."""
        self._call, self._declared, self._results = function.call, function.signature, results
        self._generators, self._takes_rng = generators, function.takes_rng
        self._format = function.format or Format()
        self._watched = function.op if function.format else None
        self._present: Callable[[Any], Any] | None = None  # What an element goes through first.
        self._masks: MaskTracker | None = None
        self._type: Type | None = None
        self._alike: Alike | None = None
        self._first = True  # No result has had its form taken yet.
        self._capture: Callable[[Any, list[Any], bool], Type] = capture
        if self._declared is not None:
            self._capture = functools.partial(_capture_declared, self._declared)

    def _prepare(self, given: Type, batched: bool) -> None:
        self._type, types = given, ArgumentTypes(given, batched)
        self._alike, self._first = None, True
        if self._declared is None:
            inherits = types.needed or self._format.name == "python"
            self._capture = types.capture if inherits else capture
        convert = self._format.converter(given, batched)
        self._masks = MaskTracker(given, convert) if has_masks(given) else None
        self._present = convert if self._masks is None else self._masks.note

    def run(self, task: Task, deliver: Callable[[Any, bool], None]) -> None:
        call, (elements, batched, seeds, given) = self._call, task
        if given is not None and given is not self._type:
            self._prepare(given, batched)
        watch_transforms(self._watched, self._masks)
        if isinstance(call, Items) and (items := self._read_many(call, task)) is not None:
            for item in items:
                deliver(item, batched)
            return
        present, in_turn = self._present, iter(elements)
        if self._generators is not None and seeds is not None:
            in_turn = self._generators.seeding(elements, seeds)
        if not self._takes_rng:
            seeds = None
        for number, element in enumerate(in_turn):
            kind = type(element)
            if kind is DataError:
                self._results.fail(abi.DATA_ERROR, str(element))
                continue
            try:
                if present is not None:
                    element = present(element)
                if seeds is None:
                    result = call(*element) if kind is tuple else call(element)
                else:
                    rng = generator(seeds[number])
                    result = call(*element, rng=rng) if kind is tuple else call(element, rng=rng)
            except Exception as exception:
                self._results.fail_element(exception)
            else:
                deliver(result, batched)

    def _read_many(self, items: Items, task: Task) -> list[Any] | None:
        generators = self._generators
        if generators is None or task.seeds is None or not items.reads_many:
            return items.read_many(task.elements)
        next(generators.seeding(task.elements, task.seeds[:1]))
        together = items.read_many(task.elements)
        # Which indices come together depends on timing, so items that draw are read one at a time.
        if together is not None and generators.have_drawn():
            items.reads_many, together = False, None
        return together

    def deliver_value(self, value: Any, batched: bool) -> None:
        # The quickest functions return a number, and for those one more call would show.
        if (dtype := SCALARS.get(type(value))) is not None and self._declared is None:
            self._results.add(dtype, [value])
            return
        if (alike := self._alike) is not None:
            if (copies := alike.leaves(value)) is not None:
                self._results.add(alike.type, copies, copied=True)
                return
            self._alike = None
        leaves: list[Any] = []
        try:
            if value is None and self._declared is None:
                raise ValueError("it is None. Does the function lack a return?")
            t = self._capture(value, leaves, batched)
            if self._masks is not None:
                t = self._masks.mark(t, value)
        except (TypeError, ValueError, OverflowError) as error:
            self._results.fail(abi.DATA_ERROR, f"the result cannot be used: {error}")
        except Exception as exception:
            # The value ran code of its own, as an image does that was opened and not yet loaded.
            self._results.fail_element(exception)
        else:
            if self._first and self._capture is capture and self._masks is None:
                self._alike, self._first = Alike.of(value, t, leaves), False
            self._results.add(t, leaves)

    def deliver_bool(self, answer: Any, batched: bool) -> None:
        if isinstance(answer, (bool, np.bool_)) or (answer is not None and _is_scalar(answer)):
            self._results.add("bool", [bool(answer)])
        else:
            message = f"the function returned {answer!r:.80}, but must return True or False"
            self._results.fail(abi.PLAN_ERROR, message)


def _capture_declared(declared: Type, value: Any, leaves: list[Any], batched: bool) -> Type:
    return capture_as(declared, value, leaves)


def _is_scalar(value: Any) -> bool:
    return isinstance(value, int) or (hasattr(value, "shape") and set(value.shape) <= {1})
