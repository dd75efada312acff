"""A loader's state that holds the state of every rank. docs/internals/states.md specifies it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch.distributed as dist

from headrace._errors import StateError, logger
from headrace._ranks import world
from headrace._states import merge_states, needs_merging

VERSION = 1


def of_all_ranks(own: dict[str, Any]) -> dict[str, Any]:
    """Return a state that restores every rank.

    Where each rank has a position of its own this is a collective. The plan alone decides that, so
    all the ranks decide alike.
    """
    serves_all = not any("rank" in step for step in own["steps"])
    if serves_all or not (dist.is_available() and dist.is_initialized()):
        return own
    states: list[Any] = [None] * dist.get_world_size()
    dist.all_gather_object(states, own)
    if needs_merging(own):
        try:
            return merge_states(states)
        except StateError as error:  # A checkpoint that serves this world is better than none.
            logger.warning("This state will resume only on as many ranks. %s", error)
    return {"ranks_version": VERSION, "ranks": states} if len(states) > 1 else own


def of_this_rank(state: Mapping[str, Any]) -> Any:
    """Return this rank's part of a state. One of a single rank is returned as it is."""
    if "ranks_version" not in state:
        return state
    version, states = state["ranks_version"], state.get("ranks")
    if isinstance(version, int) and version > VERSION:
        raise StateError(
            f"the ranks' states have format version {version}, and this release reads up to "
            f"{VERSION}. Upgrade Headrace."
        )
    if not isinstance(states, list) or not states:
        raise StateError('this is not a state that state_dict() gave: "ranks" is no list of states')
    rank = world.resolved({}, world.current())["rank"]
    # In a larger world any will do: the engine knows whether this pipeline can go on there.
    return states[rank if rank < len(states) else 0]
