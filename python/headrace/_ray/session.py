"""Whether Ray may be called. A call at the wrong time would start a cluster, or hang."""

from __future__ import annotations

import atexit
import functools
import os
import sys

from headrace._errors import Error
from headrace._run.run import _end_all

Session = tuple[str, str]  # One ray.init(). Actors and references mean nothing in another.

_forked = False


def _note_fork() -> None:
    global _forked
    _forked = _forked or getattr(sys.modules.get("ray"), "is_initialized", bool)()


os.register_at_fork(after_in_child=_note_fork)


@functools.cache
def _end_runs_before_ray() -> None:
    # Exit hooks run last to first, and no thread may be inside Ray when its own hook runs.
    atexit.register(_end_all)


def current_session() -> Session | None:
    import ray

    if _forked or not ray.is_initialized():
        return None
    _end_runs_before_ray()
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


def require_session(earlier: Session | None) -> Session:
    """Return the current session, which must be the earlier one, if there was one."""
    session = current_session()
    if _forked:
        raise Error(
            "on_ray: Ray does not work in a forked process. Iterate the dataset in the process "
            "that called ray.init(); in a DataLoader, pass num_workers=0."
        )
    if earlier not in (None, session):
        raise Error(
            "on_ray: Ray was shut down during the epoch. To go on after ray.init(), load this "
            "iterator's state_dict() into a new one."
        )
    if session is None:
        raise Error("on_ray: this process is not connected to Ray. Call ray.init() first.")
    return session
