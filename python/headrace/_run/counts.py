"""Counts of the records in files whose format has none, and the lengths that follow from them."""

from __future__ import annotations

import copy
from typing import Any

from headrace._convert.columns import Formatter
from headrace._errors import DataError, PlanError
from headrace._plan.description import UNKNOWN
from headrace._plan.step import Step

from .run import Run

_ANY_COUNT = 1 << 30


def of_files(reader: Step, write_index: bool = False) -> dict[str, int]:
    """Count each file's records."""
    return dict(_count(reader, write_index=write_index))


def _count(reader: Step, **arguments: bool) -> list[tuple[str, int]]:
    """Count in a run that Ctrl-C can stop. A file that is listed twice comes twice."""
    run = Run(Step("count_records", arguments, reader), Formatter(), 0)
    rows: list[Any] = []
    try:
        while run.fetch():
            rows += run.ready
    finally:
        run.close()
    return [(row["file"], int(row["records"])) for row in rows]


def length_of(last: Step, asked: bool = False) -> int:
    """Return a dataset's length, after counting the files that a run would scan in any case.

    If the user has `asked` for it, any other files are counted too.
    """
    binding = last.bind()
    if asked not in binding.lengths:
        length = binding.description["length"]
        if length == UNKNOWN and sum(map(_counted, last.steps())):
            length = _length_with(last, {})
        if length == UNKNOWN:
            try:
                length = _length_after_scans(last, asked)
            except DataError:
                if asked:
                    raise
                return UNKNOWN  # A run meets the failure in its place.
        binding.lengths[asked] = length
    return binding.lengths[asked]


def _counted(step: Step) -> bool:
    """Count the files before a split, if that is what its length waits for."""
    if not step.traits["by_rank"] or step.arguments.get("lanes", step.shards()) == 1:
        return False
    try:
        return step.bind().description["length"] == UNKNOWN and bool(of_files(step))
    except PlanError:  # No reader comes straight before it.
        return False


def _length_after_scans(last: Step, asked: bool) -> int:
    steps = last.steps()
    shuffled = {step.steps()[0] for step in steps if step.bind().description["shuffles_files"]}
    readers = [
        step for step in steps if step.description["countable"] and (asked or step in shuffled)
    ]
    # After a step such as filter, no count would help.
    if not readers or _length_with(last, dict.fromkeys(readers, _ANY_COUNT)) == UNKNOWN:
        return UNKNOWN
    counts = {
        reader: sum(records for _, records in _count(reader, offsets=reader in shuffled))
        for reader in readers
    }
    return _length_with(last, counts)


def _length_with(last: Step, counts: dict[Step, int]) -> int:
    """Describe a twin of a dataset from its splits and counted readers on.

    That leaves the original's caches alone.
    """
    twins = {reader: Step("with_length", {"n": n}, reader) for reader, n in counts.items()}
    for step in last.steps():
        if step.traits["by_rank"] or any(source in twins for source in step.inputs):
            twin = twins[step] = copy.copy(step)
            twin.inputs = tuple(twins.get(source, source) for source in step.inputs)
    return twins[last].bind().description["length"]
