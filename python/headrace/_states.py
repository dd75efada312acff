"""One state for those of all the ranks."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from typing import Any

from headrace._errors import StateError
from headrace._native.library import library


def merge_states(states: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """Return one state for the `state_dict()` of every rank, taken at the same step.

    After `split_by_rank(lanes=L)`, it restores any rank of any world whose size divides `L`.
    """
    if isinstance(states, Mapping):
        raise StateError("merge_states: this is one state. Pass a list of every rank's.")
    try:
        text = json.dumps([dict(state) for state in states], allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise StateError(f"merge_states: these are not what state_dict() gave: {error}") from None
    engine = library()
    try:
        return dict(json.loads(engine.text(engine.hr_states_merge, text)))
    except StateError as error:
        raise StateError(f"merge_states: {error}") from None


def needs_merging(state: Mapping[str, Any]) -> bool:
    """Tell whether a state has only one rank's lanes. The engine checks one that is damaged."""
    try:
        return any("lanes" in step and "rank" in step for step in state["steps"])
    except (TypeError, LookupError):
        return False
