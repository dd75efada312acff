"""What the engine says of a step. hr_dataset_describe in headrace.h specifies each entry.

Code that treats some operators specially reads their traits and never their names, so a new
operator needs no change here.
"""

from __future__ import annotations

from typing import Any, Literal, TypedDict

UNKNOWN, INFINITE = -1, -2  # Lengths that are not a count.


class Traits(TypedDict):
    """What one operator declares of itself. Only those that this package reads are listed."""

    flow: str  # How elements pass through it, such as "batch", "subset" or "replay".
    split: Literal["", "anywhere", "before", "along", "aligned"]  # Where a split may go.
    function: str  # What its function gives. A "service" is Headrace's own, and not the user's.
    shards: int
    by_rank: bool
    ignores_values: bool
    on_disk: bool
    options_only: bool


class Description(TypedDict):
    element: Any  # A type's notation, or None if a function decides it.
    batch_depth: int
    length: int
    indexed: bool
    countable: bool
    shuffles_files: bool
    draws: bool
    sharded_order: bool
    unseeded: bool
    must_agree: bool
    class_names: list[str] | None
    warnings: list[str]
    traits: Traits
