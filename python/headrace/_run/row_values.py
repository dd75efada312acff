"""Arguments that have a value for each row: the weights of sample, and the labels of a split."""

from __future__ import annotations

import base64
from typing import Any

import numpy as np

from headrace._convert.columns import Formatter
from headrace._errors import PlanError
from headrace._expr.node import plans_of
from headrace._plan import calls
from headrace._plan.description import INFINITE
from headrace._plan.step import Step
from headrace.expressions import Expr, col

from .run import Run

_LONGEST_LIST = 1000  # A plan has more numbers than this as base64, which is far quicker to read.
_BATCH = 1 << 16


def weights(rows: Step, given: Any) -> list[float] | str:
    """Return the weights of `sample` as a plan has them."""
    values = _values("sample: weights", rows, given)
    if values.dtype.kind not in "biuf":
        raise PlanError(f"sample: weights must be numbers, and the first is {values[0]!r:.100}")
    return for_plan(values.astype("<f8"))


def classes(rows: Step, given: Any) -> list[float] | str:
    """Return the number of each row's class, as a plan has them."""
    labels = _values("random_split: stratify", rows, given)
    if labels.dtype != object:
        return for_plan(np.unique(labels, return_inverse=True)[1].astype("<i4"))
    numbers: dict[Any, int] = {}
    try:
        return for_plan(np.array([numbers.setdefault(x, len(numbers)) for x in labels], "<i4"))
    except TypeError as error:
        raise PlanError(f"random_split: stratify must have one label a row ({error})") from None


def for_plan(values: np.ndarray) -> list[float] | str:
    if len(values) <= _LONGEST_LIST and np.isfinite(values).all():
        return list(values.tolist())
    return base64.b64encode(values.tobytes()).decode()


def _values(name: str, rows: Step, given: Any) -> np.ndarray:
    if isinstance(given, str | Expr):
        if rows.description["length"] == INFINITE:
            raise PlanError(f"{name} cannot be read, as the input never ends. Put repeat() last.")
        given = _read(rows, col(given) if isinstance(given, str) else given)
    try:
        values = np.asarray(given)
    except ValueError:  # Its rows differ in length.
        values = np.empty((0, 0))
    if values.ndim != 1:
        raise PlanError(
            f"{name} must have one value for each row. Give a flat array, or the name of a column "
            "of single values, or an expression that gives one."
        )
    return values


def _read(rows: Step, expression: Expr) -> Any:
    """Evaluate an expression on each row, and leave the other columns and the epochs alone."""
    values = calls.map_step(rows, expression, calls.Options())
    used = [plan.get("path") or [None] for plan in plans_of("col", values.arguments)]
    names = list(dict.fromkeys(path[0] for path in used))
    if names and all(isinstance(name, str) for name in names):
        values = calls.map_step(Step("select", {"names": names}, rows), expression, calls.Options())
    return read_all(values)


def read_all(values: Step) -> Any:
    """Return a dataset's elements as one array, or None if they are not single values."""
    run = Run(Step("batch", {"n": _BATCH}, values), Formatter(), 0)
    batches: list[Any] = []
    try:
        while run.fetch():
            batches += run.ready
    finally:
        run.close()
    if not all(isinstance(batch, np.ndarray | list) for batch in batches):
        return None
    parts = [np.array(b, object) if isinstance(b, list) else b for b in batches]
    return np.concatenate(parts) if parts else []
