"""The steps that run the user's code on each element."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace._convert.masks import with_masks_of
from headrace._errors import PlanError
from headrace._functions.draws import check_takes_rng
from headrace._functions.formats import Format
from headrace._functions.function import Function, Role
from headrace._functions.sequences import Items
from headrace._functions.transforms import check_format, is_v2, transforms_in
from headrace._types import Type, from_notation, to_notation
from headrace._workers.snapshot import check_sendable
from headrace.expressions import to_plan

from .step import Step


class Options(NamedTuple):
    """The arguments that say how a step calls its function."""

    parallel: int | None = None
    executor: str = "thread"
    declared: Type | None = None
    format: str = "numpy"


def map_step(before: Step, fn: Any, how: Options) -> Step:
    if (expressions := to_plan(fn)) is None:
        return _calling("map", [before], fn, how)
    _refuse_format("map", how.format)
    return Step("map", {"expressions": expressions, **_arguments("map", how)}, before)


def random_map_step(before: Step, fn: Callable[..., Any], seed: int | None, how: Options) -> Step:
    step = _calling("random_map", [before], fn, how, seed=seed)
    check_takes_rng(fn)
    return step


def filter_step(before: Step, fn: Any, format: str) -> Step:
    if (expression := to_plan(fn)) is None:
        return _calling("filter", [before], fn, Options(format=format))
    _refuse_format("filter", format)
    return Step("filter", {"expression": expression}, before)


def sequence_step(obj: Any, how: Options) -> Step:
    return _calling("from_sequence", [], Items(obj), how, length=len(obj))


def _refuse_format(op: str, format: str) -> None:
    if format != "numpy":
        raise PlanError(f"{op}: expressions run in the engine, so they take no format=")


def _arguments(op: str, how: Options) -> dict[str, Any]:
    """Defaults are left out, since a cache's fingerprint has every argument that is given."""
    if not isinstance(how.executor, str):
        raise PlanError(
            f'{op}: executor is {how.executor!r:.100}; it must be "thread" or "process"'
        )
    return {
        "num_parallel_calls": how.parallel,
        "executor": None if how.executor == "thread" else how.executor,
        "output_signature": how.declared and to_notation(how.declared),
        "format": None if how.format == "numpy" else how.format,
    }


def _format(op: str, before: Step, fn: Any, name: str) -> Format:
    Format(name).load(op)
    transforms = transforms_in(fn)
    check_format(op, transforms, name)
    if name in ("numpy", "python"):
        return Format(name)
    steps = before.steps()
    expressions = [json.dumps(step.arguments.get("expressions")) for step in steps]
    return Format(
        name,
        for_v2=any(is_v2(step) for steps in transforms for step in steps),
        float_images=bool(transforms) or any('"op": "normalize"' in e for e in expressions),
        channels_first=any(step.arguments.get("format") == "torch" for step in steps),
    )


def _calling(
    op: Role, inputs: list[Step], fn: Callable[..., Any], how: Options, **others: Any
) -> Step:
    format = _format(op, inputs[0], fn, how.format) if inputs else Format()
    if how.declared and inputs and (given := inputs[0].facts["element"]):
        how = how._replace(declared=with_masks_of(from_notation(given), how.declared))
    arguments = _arguments(op, how) | others
    sequential, in_processes = how.parallel in (None, 1), how.executor == "process"
    function = Function(op, fn, how.declared, (), sequential, in_processes, format)
    if in_processes:
        check_sendable(function)
    return Step(op, arguments, *inputs, function=function)
