"""Counts of the records in files whose format has none, and the lengths that follow from them."""

from __future__ import annotations

import copy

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
    rows = Run(Step("count_records", arguments, reader), Formatter(), 0).drain()
    return [(row["file"], int(row["records"])) for row in rows]


def length_of(last: Step, asked: bool = False) -> int:
    """Return a dataset's length, after counting the files that a run would scan in any case.

    If the user has `asked` for it, any other files are counted too, and so are finished caches.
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
    if asked and binding.lengths[asked] == UNKNOWN:
        return _length_after_caches(last)  # It is not kept, since a cache can go out of date.
    return binding.lengths[asked]


def _length_after_caches(last: Step) -> int:
    steps = last.steps()
    caches = [s for s in steps if s.traits["on_disk"] and s.description["length"] == UNKNOWN]
    if not caches or last.bind().description["must_agree"]:
        return UNKNOWN
    if _length_with(last, dict.fromkeys(caches, _ANY_COUNT)) == UNKNOWN:
        return UNKNOWN
    # A later step may give the seed that the cache was filled with.
    seeds = [
        s.arguments["seed"] for s in steps if s.traits["options_only"] and "seed" in s.arguments
    ]
    counts: dict[Step, int] = {}
    for cache in reversed(caches):
        counting = Step("count_cached", {}, cache)
        if seeds:
            counting = Step("with_options", {"seed": seeds[-1]}, counting)
        counts.update((cache, int(count)) for count in Run(counting, Formatter(), 0).drain())
        if counts and (length := _length_with(last, counts)) != UNKNOWN:
            return length
    return UNKNOWN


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
        if step in counts:
            continue
        if step.traits["by_rank"] or any(source in twins for source in step.inputs):
            twin = twins[step] = copy.copy(step)
            twin.warns = False
            twin.inputs = tuple(twins.get(source, source) for source in step.inputs)
    return twins[last].bind().description["length"]
