"""The steps that run the user's code on each element."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._draws import check_takes_rng
from ._errors import PlanError
from ._functions import Function, Role
from ._plan import Step
from ._sequences import Items
from ._snapshot import check_sendable
from ._types import Type, to_notation
from .expressions import to_plan


def map_step(
    before: Step, fn: Any, parallel: int | None, executor: str, declared: Type | None
) -> Step:
    if (expressions := to_plan(fn)) is None:
        return _calling("map", [before], fn, parallel, executor, declared)
    arguments = _arguments("map", parallel, executor, declared)
    return Step("map", {"expressions": expressions, **arguments}, before)


def random_map_step(
    before: Step,
    fn: Callable[..., Any],
    seed: int | None,
    parallel: int | None,
    executor: str,
    declared: Type | None,
) -> Step:
    step = _calling("random_map", [before], fn, parallel, executor, declared, seed=seed)
    check_takes_rng(fn)
    return step


def sequence_step(obj: Any, parallel: int | None, executor: str, declared: Type | None) -> Step:
    items = Items(obj)
    return _calling("from_sequence", [], items, parallel, executor, declared, length=len(obj))


def _arguments(
    op: str, parallel: int | None, executor: str, declared: Type | None
) -> dict[str, Any]:
    if not isinstance(executor, str):
        raise PlanError(f'{op}: executor is {executor!r:.100}; it must be "thread" or "process"')
    return {
        "num_parallel_calls": parallel,
        "executor": None if executor == "thread" else executor,
        "output_signature": declared and to_notation(declared),
    }


def _calling(
    op: Role,
    inputs: list[Step],
    fn: Callable[..., Any],
    parallel: int | None,
    executor: str,
    declared: Type | None,
    **others: Any,
) -> Step:
    arguments = _arguments(op, parallel, executor, declared) | others
    sequential, in_processes = parallel in (None, 1), executor == "process"
    function = Function(op, fn, declared, (), sequential, in_processes)
    if in_processes:
        check_sendable(function)
    return Step(op, arguments, *inputs, function=function)
