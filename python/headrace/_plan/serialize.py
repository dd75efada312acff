"""A plan as JSON. docs/internals/plans.md is the specification."""

from __future__ import annotations

import itertools
import json

from headrace._errors import PlanError
from headrace._native.library import library

from .step import PLAN_VERSION, Step


def _names_inputs(step: Step, previous: Step | None) -> bool:
    """A step that can take several datasets lists them even if it has only one."""
    joins = step.traits["flow"] in ("concatenate", "zip", "mix", "choose")
    return step.inputs != (previous,) or joins


def ids_of(steps: list[Step]) -> dict[Step, str]:
    """Name the steps that are referred to: those that feed anything but the next step alone."""
    ids: dict[Step, str] = {}
    referred = {
        source
        for previous, step in itertools.pairwise(steps)
        if _names_inputs(step, previous)
        for source in step.inputs
    }
    for step in steps:
        if step in referred:
            ids[step] = f"d{len(ids) + 1}"
    return ids


def named_inputs(steps: list[Step], ids: dict[Step, str]) -> list[list[str]]:
    """Return the ids of each step's inputs, or none where it takes the step before it."""
    return [
        [ids[source] for source in step.inputs] if _names_inputs(step, previous) else []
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
    """Return the last step of a plan. The engine reads and checks it."""
    engine = library()
    plan = text.encode(errors="surrogatepass") if isinstance(text, str) else text
    if not isinstance(plan, bytes | bytearray) or b"\0" in plan:  # C would stop reading there.
        raise PlanError(f"from_json: {text!r:.80} is not the text that to_json() writes")
    try:
        outline = json.loads(engine.text(engine.hr_plan_outline, bytes(plan)))
    except (PlanError, RecursionError) as error:
        raise PlanError(f"from_json: {error}") from None
    steps: list[Step] = []
    for entry in outline["steps"]:
        inputs = [steps[number] for number in entry["inputs"]]
        given = entry["step"]
        arguments = {name: given[name] for name in given if name not in ("op", "id", "inputs")}
        steps.append(Step(given["op"], arguments, *inputs, takes_rank=entry["takes_rank"]))
    if outline["default_seed"] is not None:
        steps[-1].lineage.default_seed = outline["default_seed"]
    return steps[-1]
