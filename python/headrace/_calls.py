"""The steps that run the user's code on each element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._functions import Function
from ._plan import Step
from ._types import Type, to_notation
from .expressions import to_plan


def map_step(
    before: Step, fn: Any, parallel: int | None, executor: str, declared: Type | None
) -> Step:
    arguments = {
        "num_parallel_calls": parallel,
        "output_signature": declared and to_notation(declared),
    }
    if (expressions := to_plan(fn)) is not None:
        return Step("map", {"expressions": expressions, **arguments}, before)
    function = Function("map", fn, declared, sequential=parallel in (None, 1))
    return Step("map", arguments, before, function=function)


def random_map_step(
    before: Step,
    fn: Callable[..., Any],
    seed: int | None,
    parallel: int | None,
    executor: str,
    declared: Type | None,
) -> Step:
    raise NotImplementedError


def sequence_step(obj: Any, parallel: int | None, executor: str, declared: Type | None) -> Step:
    raise NotImplementedError
