"""Dataset.show: takes the first examples without counting an epoch, and has them drawn."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ._errors import Error, PlanError
from ._expr.node import plans_of
from ._paths import Path
from ._plan.step import Step
from ._run.run import Run, unhurried


def show(
    step: Step,
    path: Path | None,
    n: int,
    image: str | int | None,
    label: str | int | None,
    class_names: Sequence[str],
    layout: str | None,
) -> None:
    if not 1 <= n <= 256:
        raise PlanError(f"show: n is {n}; it must be from 1 to 256")
    if layout not in (None, "HWC", "CHW"):
        raise PlanError(f'show: layout is {layout!r}; it must be "HWC" or "CHW"')
    try:
        from ._display import examples, gallery
    except ModuleNotFoundError as missing:
        raise Error(f'show needs {missing.name}. Run pip install "headrace[plot]".') from missing
    depth = step.description["batch_depth"]
    with unhurried(step) as run:
        masks = examples.masks_in(run.first_type())
        elements = itertools.islice(_elements(run), 1 if depth else n)
        members = (member for element in elements for member in examples.members(element, depth))
        first = list(itertools.islice(members, n))
    if not first:
        raise PlanError("show: the dataset is empty, so there is nothing to draw")
    formats = (str(p.get("output_box_format", p["box_format"])) for p in _uses("annotated", step))
    choices = examples.Choices(image, label, class_names, layout, next(formats, "xyxy"))
    normalizations = [(plan["mean"], plan["std"]) for plan in _uses("normalize", step)]
    gallery.show([examples.describe(one, masks, choices) for one in first], normalizations, path)


def _uses(expression: str, step: Step) -> Iterator[dict[str, Any]]:
    """Yield the plan of each use of an expression, from the last step back."""
    for earlier in reversed(step.steps()):
        yield from plans_of(expression, earlier.arguments)


def _elements(run: Run) -> Iterator[Any]:
    while run.fetch():
        yield from run.ready
