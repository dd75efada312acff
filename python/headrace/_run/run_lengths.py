"""The runs that sliding_window(by=) must know, to be read by index."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._plan.step import Step

from . import row_values


def of(rows: Step, by: Any) -> list[float] | str | None:
    """Return the runs' lengths as a plan has them, or None if the rows can only be streamed."""
    names = by if isinstance(by, list) else [by]
    if not Step("run_lengths", {"by": by}, rows).description["length"]:
        return None
    if all(isinstance(name, str) and not name.isdigit() for name in names):
        rows = Step("select", {"names": list(dict.fromkeys(names))}, rows)
    lengths = row_values.read_all(Step("run_lengths", {"by": by}, rows))
    return row_values.for_plan(np.asarray(lengths, "<f8")) if len(lengths) else None
