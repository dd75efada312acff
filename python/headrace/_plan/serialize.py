"""A plan as JSON. docs/plans.md is the specification."""

from __future__ import annotations

import itertools
import json
from typing import Any

from headrace._errors import PlanError

from .step import PLAN_VERSION, Step

_JOINS = ("zip", "concatenate", "sample_from_datasets")


def ids_of(steps: list[Step]) -> dict[Step, str]:
    """Name the steps that are referred to: those that feed anything but the next step alone."""
    ids: dict[Step, str] = {}
    referred = {
        source
        for previous, step in itertools.pairwise(steps)
        if step.op in _JOINS or step.inputs != (previous,)
        for source in step.inputs
    }
    for step in steps:
        if step in referred:
            ids[step] = f"d{len(ids) + 1}"
    return ids


def named_inputs(steps: list[Step], ids: dict[Step, str]) -> list[list[str]]:
    """Return the ids of each step's inputs, or none where it takes the step before it."""
    return [
        []
        if step.op not in _JOINS and step.inputs == (previous,)
        else [ids[source] for source in step.inputs]
        for previous, step in zip([None, *steps], steps, strict=False)
    ]


def to_json(last: Step) -> str:
    steps = last.steps()
    ids, entries = ids_of(steps), []
    for step, inputs in zip(steps, named_inputs(steps, ids), strict=True):
        if step.function or step.data is not None:
            needs = f"the function {step.function.name}" if step.function else "its arrays"
            raise PlanError(
                f"to_json: {step.op} needs {needs}, and a plan cannot hold Python objects. "
                "Use readers and expressions, or pickle the dataset."
            )
        header = {"op": step.op, "id": ids.get(step), "inputs": inputs}
        entries.append({name: value for name, value in header.items() if value} | step.arguments)
    seed = last.lineage.default_seed
    return json.dumps({"version": PLAN_VERSION, "default_seed": seed, "steps": entries})


def from_json(text: str | bytes) -> Step:
    """Return the last step of a plan."""
    seed, entries = _read(text)
    steps: list[Step] = []
    named: dict[str, Step] = {}
    for entry in entries:
        op, name, ids = entry.pop("op"), entry.pop("id", None), entry.pop("inputs", None)
        if "function" in entry or op in ("dataset", "from_tensor_slices"):
            raise PlanError(f"from_json: {op} refers to an object of another program")
        if missing := [source for source in ids or () if source not in named]:
            raise PlanError(f"from_json: {op}: no earlier step has the id {missing[0]!r}")
        if name in named:
            raise PlanError(f"from_json: two steps have the id {name!r}; give each its own")
        if ids == [] or (ids is None and op in _JOINS):
            raise PlanError(f'from_json: {op} has no datasets; list the id of each in "inputs"')
        if ids is not None:
            steps.append(Step(op, entry, *(named[source] for source in ids)))
        else:
            steps.append(Step(op, entry, *([] if _is_source(op) else steps[-1:])))
        if name is not None:
            named[name] = steps[-1]
    used = set(steps[-1].steps())
    if unused := [number for number, step in enumerate(steps) if step not in used]:
        raise PlanError(
            f"from_json: step {unused[-1] + 1}, {steps[unused[-1]].op}, leads nowhere. "
            'Give it an "id" and list that in a later step\'s "inputs", or remove it.'
        )
    if seed is not None:
        steps[-1].lineage.default_seed = seed
    return steps[-1]


def _is_source(op: str) -> bool:
    return op in ("range", "list_files") or op.startswith(("read_", "from_"))


def _read(text: str | bytes) -> tuple[int | None, list[dict[str, Any]]]:
    try:
        plan = json.loads(text)
        version = plan.pop("version")
        if type(version) is int and version > PLAN_VERSION:
            raise PlanError(
                f"from_json: the plan has format version {version}, and this release reads up to "
                f"{PLAN_VERSION}. Upgrade Headrace."
            )
        seed, entries = plan.pop("default_seed", None), plan.pop("steps")
        if type(version) is not int or version < 1 or type(seed) not in (int, type(None)):
            raise ValueError("its version or seed is not a whole number")
        if plan:
            raise ValueError(f"it has the unknown field {next(iter(plan))!r}")
        if not entries or not all(map(_has_header, entries)):
            raise ValueError('it needs steps, whose "op", "id" and "inputs" are names')
    except PlanError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise PlanError(f"from_json: this is not a plan that to_json() wrote: {error!r}") from None
    return seed, entries


def _has_header(entry: dict[str, Any]) -> bool:
    name, inputs = entry.get("id"), entry.get("inputs")
    return (
        isinstance(entry["op"], str)
        and isinstance(name, str | None)
        and isinstance(inputs, list | None)
        and all(isinstance(source, str) for source in inputs or ())
    )
