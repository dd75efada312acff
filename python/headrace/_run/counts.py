"""Counts of the records in files, which split_by_rank needs where a format has none."""

from __future__ import annotations

import copy
from typing import Any

from headrace._convert.columns import Formatter
from headrace._errors import PlanError
from headrace._plan.description import UNKNOWN
from headrace._plan.step import Step

from .run import Run


def of_files(reader: Step, write_index: bool = False) -> dict[str, int]:
    """Count each file's records, in a run that Ctrl-C can stop."""
    run = Run(Step("count_records", {"write_index": write_index}, reader), Formatter(), 0)
    rows: list[Any] = []
    try:
        while run.fetch():
            rows += run.ready
    finally:
        run.close()
    return {row["file"]: int(row["records"]) for row in rows}


def length_of(last: Step) -> int:
    """Return a dataset's length, after counting the files that its ranks will have to count."""
    binding = last.bind()
    if binding.length is None:
        description = binding.description
        if description["length"] == UNKNOWN and sum(map(_counted, last.steps())):
            description = _described_again(last).bind().description
        binding.length = int(description["length"])
    return binding.length


def _counted(step: Step) -> bool:
    """Count the files before a split, if that is what its length waits for."""
    if not step.traits["by_rank"] or step.shards() == 1:
        return False
    try:
        return step.bind().description["length"] == UNKNOWN and bool(of_files(step))
    except PlanError:  # No reader comes straight before it.
        return False


def _described_again(last: Step) -> Step:
    """Return a twin of a dataset from its splits on, which leaves the original's caches alone."""
    twins: dict[Step, Step] = {}
    for step in last.steps():
        if step.traits["by_rank"] or any(source in twins for source in step.inputs):
            twin = twins[step] = copy.copy(step)
            twin.inputs = tuple(twins.get(source, source) for source in step.inputs)
    return twins[last]
