"""Which rank this process is, and among how many."""

from __future__ import annotations

import json
import sys
from collections.abc import Mapping
from typing import Any, NamedTuple

from headrace._errors import PlanError
from headrace._native.library import library


class RankInfo(NamedTuple):
    """What the launcher has told this process. A variable's text is checked only if it is used."""

    rank: int | str | None = None
    world_size: int | str | None = None


_inherited: RankInfo | None = None


def inherit(info: RankInfo) -> None:
    """Make a worker process stand for its parent, whose process group it does not have."""
    global _inherited
    _inherited = info


def distributed() -> Any:
    """Return torch.distributed if it has a process group. Unless it is imported, it has none."""
    group = sys.modules.get("torch.distributed")
    return group if group is not None and group.is_available() and group.is_initialized() else None


def current() -> RankInfo:
    if group := distributed():
        return RankInfo(group.get_rank(), group.get_world_size())
    if _inherited:
        return _inherited
    engine = library()
    told = json.loads(engine.text(engine.hr_launcher_describe))
    return RankInfo(told["rank"], told["world_size"])


def describe_group() -> dict[str, Any] | None:
    """Return what the engine infers from how many of a process group's ranks share this machine."""
    if not (group := distributed()):
        return None
    store = group.distributed_c10d._get_default_store()
    while hasattr(store, "underlying_store"):
        store = store.underlying_store
    return {
        "world_size": group.get_world_size(),
        "address": getattr(store, "host", ""),
        "gpus": sys.modules["torch"].cuda.device_count(),
    }


def are_several() -> bool:
    size = str(current().world_size)
    return size.isdecimal() and int(size) > 1


def _number(variable: str, value: int | str | None) -> int | None:
    try:
        return None if value is None else int(value)
    except ValueError:
        raise PlanError(
            f"split_by_rank: the variable {variable} is {value!r:.100}; it must be a whole number"
        ) from None


def resolved(arguments: Mapping[str, Any], info: RankInfo | None) -> dict[str, Any]:
    """Return split_by_rank's arguments, completed from `info`. With None, any that fit will do."""
    rank, size = arguments.get("rank"), arguments.get("world_size")
    if info is None:
        least = max(rank + 1, 1) if isinstance(rank, int) else 1
        fitting = arguments.get("lanes", least) if least > 1 else 1
        return {"rank": 0, "world_size": fitting, **arguments}
    rank = _number("RANK", info.rank) if rank is None else rank
    size = _number("WORLD_SIZE", info.world_size) if size is None else size
    if size is None and rank:
        raise PlanError(f"split_by_rank: the rank is {rank}, but there is no world_size. {_CURE}")
    if rank is None and size not in (None, 1):
        raise PlanError(
            f"split_by_rank: world_size is {size}, but there is no rank, so all processes would "
            f"read the same share. {_CURE}"
        )
    return {**arguments, "rank": rank or 0, "world_size": 1 if size is None else size}


_CURE = (
    "Call torch.distributed.init_process_group() before iter() or len(), set both RANK and "
    "WORLD_SIZE, or pass both rank= and world_size=."
)
