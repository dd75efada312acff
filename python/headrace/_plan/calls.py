"""Builds the steps that call a function of the user's, or evaluate expressions in its place.

What only functions need is imported where it is used, so that a pipeline without any starts sooner.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace._errors import PlanError
from headrace._functions.formats import Format
from headrace._functions.function import Function, Returns
from headrace._functions.sequences import Items
from headrace._types import (
    TensorSpec,
    Type,
    from_notation,
    signature_of_parts,
    to_notation,
    type_of_signature,
)
from headrace._workers.snapshot import check_sendable
from headrace.expressions import to_plan

from .step import Step


class Options(NamedTuple):
    """The arguments that say how a step calls its function."""

    parallel: int | None = None
    executor: str = "thread"
    signature: Any = None  # As the user gave output_signature.
    format: str = "numpy"


def map_step(before: Step, fn: Any, how: Options) -> Step:
    if (expressions := to_plan(fn)) is None:
        check_callable("map", fn, ", an expression, or a tuple or dict of expressions")
        return _per_element("map", [before], fn, how)
    _refuse_format("map", how.format)
    arguments = _arguments("map", how, _declared(how.signature))
    return Step("map", {"expressions": expressions, **arguments}, before)


def labelling_step(before: Step, fn: Callable[..., Any], how: Options, digest: str) -> Step:
    """Return a map by Headrace's own function that makes labels. States know it by `digest`."""
    return _per_element("map", [before], fn, how, function_digest=digest, makes_labels=True)


def random_map_step(before: Step, fn: Callable[..., Any], seed: int | None, how: Options) -> Step:
    from headrace._functions.draws import check_takes_rng

    check_callable("random_map", fn)
    check_takes_rng(fn)
    return _per_element("random_map", [before], fn, how, takes_rng=True, seed=seed)


def predicate_step(op: str, before: Step, fn: Any, format: str) -> Step:
    """Return a step that tests each element, with a function or an expression."""
    if (expression := to_plan(fn)) is None:
        check_callable(op, fn, " or an expression")
        return _per_element(op, [before], fn, Options(format=format), Returns.BOOL)
    _refuse_format(op, format)
    return Step(op, {"expression": expression}, before)


def sequence_step(obj: Any, how: Options) -> Step:
    return _per_element("from_sequence", [], Items(obj), how, length=len(obj))


def nesting_step(op: str, before: Step, fn: Any, signature: Any, **arguments: Any) -> Step:
    """Return a step whose function makes a dataset of each element."""
    check_callable(op, fn)
    declared = _declared(signature)
    function = Function(op, fn, Returns.DATASET, signature=declared, sequential=True)
    arguments["output_signature"] = declared and to_notation(declared)
    return Step(op, arguments, before, function=function)


def scan_step(before: Step, initial_state: Any, fn: Any, signature: Any) -> Step:
    """The engine sees pairs of the saved state and the output."""
    check_callable("scan", fn)
    try:
        given = (copy.deepcopy(initial_state),)
    except Exception as error:
        raise PlanError(f"scan: each pass needs a copy of initial_state, but {error}") from None
    declared = None if signature is None else _declared((TensorSpec((), "bytes"), signature))
    function = Function(
        "scan", fn, Returns.STATE, signature=declared, arguments=given, sequential=True
    )
    arguments = {"keeps_state": True, "output_signature": declared and to_notation(declared)}
    return Step("scan", arguments, before, function=function)


def generator_step(fn: Any, args: tuple[Any, ...], signature: Any, types: Any, shapes: Any) -> Step:
    op = "from_generator"
    if types is not None or shapes is not None:
        if signature is not None or types is None or shapes is None:
            raise PlanError(f"{op}: give output_signature, or both output_types and output_shapes")
        signature = signature_of_parts(types, shapes)
    check_callable(op, fn, ". Pass the generator function itself, and its arguments as args=")
    declared = _declared(signature)
    function = Function(op, fn, Returns.ITERABLE, signature=declared, arguments=args)
    return Step(op, {"output_signature": declared and to_notation(declared)}, function=function)


def check_callable(op: str, fn: object, ending: str = "") -> None:
    if not callable(fn):
        raise PlanError(f"{op}: {fn!r:.200} is not a function{ending}")


def _declared(signature: Any) -> Type | None:
    return None if signature is None else type_of_signature(signature)


def _refuse_format(op: str, format: str) -> None:
    if format != "numpy":
        raise PlanError(f"{op}: expressions run in the engine, so they take no format=")


def _arguments(op: str, how: Options, declared: Type | None) -> dict[str, Any]:
    """Defaults are left out, since a cache's fingerprint has every argument that is given."""
    if not isinstance(how.executor, str):
        raise PlanError(
            f'{op}: executor is {how.executor!r:.100}; it must be "thread" or "process"'
        )
    return {
        "num_parallel_calls": how.parallel,
        "executor": None if how.executor == "thread" else how.executor,
        "output_signature": declared and to_notation(declared),
        "format": None if how.format == "numpy" else how.format,
    }


def with_masks(before: Step, declared: Type | None) -> Type | None:
    """Return a function's declared type, with the masks of the elements that it is given."""
    from headrace._convert.masks import with_masks_of

    if declared and (given := before.description["element"]):
        return with_masks_of(from_notation(given), declared)
    return declared


def format_for(op: str, before: Step, fn: Any, name: str) -> Format:
    from headrace._functions.transforms import check_format, is_v2, transforms_in

    Format(name).load(op)
    transforms = transforms_in(fn)
    check_format(op, transforms, name)
    if name in ("numpy", "python"):
        return Format(name)
    steps = before.steps()
    expressions = [step.arguments.get("expressions") or {} for step in steps]
    return Format(
        name,
        for_v2=any(is_v2(step) for steps in transforms for step in steps),
        float_images=bool(transforms) or any(map(_normalizes, expressions)),
        channels_first=any(step.arguments.get("format") == "torch" for step in steps),
    )


def _normalizes(expression: dict[str, Any]) -> bool:
    operands = expression.get("args") or ()
    return expression.get("op") == "normalize" or any(map(_normalizes, operands))


def _per_element(
    op: str,
    inputs: list[Step],
    fn: Callable[..., Any],
    how: Options,
    returns: Returns = Returns.VALUE,
    takes_rng: bool = False,
    **others: Any,
) -> Step:
    declared = _declared(how.signature)
    if inputs:
        declared = with_masks(inputs[0], declared)
    function = Function(
        op,
        fn,
        returns,
        signature=declared,
        format=format_for(op, inputs[0], fn, how.format) if inputs else None,
        takes_rng=takes_rng,
        sequential=how.parallel in (None, 1),
        in_processes=how.executor == "process",
    )
    if function.in_processes:
        check_sendable(function)
    return Step(op, _arguments(op, how, declared) | others, *inputs, function=function)
