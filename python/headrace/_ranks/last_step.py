"""Ranks that cannot know their counts agree on their last step, through the group's store.

The engine reads ahead, and gives the consumer an element only once it is allowed to. A thread of
each rank publishes how many elements its pass has made, reads the same of the other ranks, and
allows the least. So the training step never waits for the store, and no collective is used.
"""

from __future__ import annotations

import contextlib
import ctypes
import os
import time
from collections.abc import Mapping
from typing import Any

from headrace._errors import Error, logger
from headrace._native import abi
from headrace._native.library import Library

from . import world
from .progress import Pass, ProgressTable, View, table_for

# How long a rank waits for another to begin the same pass, before it goes on without it. That
# is what a peek on one rank costs. A restored pass may have no step left, and is no peek.
JOIN_SECONDS, RESTORED_JOIN_SECONDS = 3.0, 120.0

_LONGEST_WAIT_MS = 200  # The longest between two exchanges.
_LONGEST_POLL_MS = 20  # The same, while the consumer has nothing that it may take.
_ALL = 2**62

_forked_from_a_rank = False


def _process_group() -> Any:
    """Return `torch.distributed`, if this process is one of several ranks in its default group."""
    dist = None if _forked_from_a_rank else world.distributed()
    return dist if dist is not None and dist.get_world_size() > 1 else None


def _note_fork() -> None:
    global _forked_from_a_rank
    _forked_from_a_rank = _forked_from_a_rank or _process_group() is not None


os.register_at_fork(after_in_child=_note_fork)


def can_agree() -> bool:
    return _process_group() is not None


class Agreement:
    """One rank's side of one pass."""

    def __init__(self, engine: Library, iterator: int, state: Mapping[str, Any]) -> None:
        self._engine, self._iterator, self._state = engine, iterator, state
        self._dist = _process_group()
        self._join_seconds = JOIN_SECONDS if state["position"] is None else RESTORED_JOIN_SECONDS
        self._table: ProgressTable | None = None
        self._pass = Pass()
        self._allowed = 0
        self._end: int | None = None  # The least count of the ranks that know theirs.
        self._waiting_since: float | None = None
        self.error: Error | None = None  # For the consumer, at the end of the pass.

    def begin(self) -> None:
        self._table = table_for(self._dist, self._state)
        self._table.open(self._pass)

    def leave(self, finished: bool) -> None:
        """End the pass at once for this process. The thread tells the other ranks."""
        if self._table is not None:
            self._table.close(self._pass, finished)

    def serve(self) -> None:
        """Keep the engine's allowance up to date until the run has stopped."""
        assert self._table is not None
        try:
            self._negotiate(self._table)
        except RuntimeError as error:  # The store has gone, with the rank that held it.
            logger.info("The other ranks cannot be reached, so this one goes on alone: %s", error)
        finally:
            self._allow(_ALL if self._end is None else self._end, True, 0, 0)

    def _negotiate(self, table: ProgressTable) -> None:
        own, poll_ms = self._pass, 1
        allowed, last, wanted = self._decide(table)
        while self._allow(
            allowed, last, wanted, _LONGEST_WAIT_MS if allowed > own.taken else poll_ms
        ):
            before = allowed
            if last:
                table.exchange(own)
            else:
                allowed, last, wanted = self._decide(table)
            poll_ms = 1 if allowed > before else min(2 * poll_ms, _LONGEST_POLL_MS)
        table.await_close(own)
        with contextlib.suppress(RuntimeError):
            table.exchange(own)

    def _allow(self, allowed: int, last: bool, wanted: int, timeout_ms: int) -> bool:
        progress, own = abi.Progress(), self._pass
        status = self._engine.hr_iterator_allow(
            self._iterator, allowed, last, wanted, timeout_ms, ctypes.byref(progress), None
        )
        if status == abi.OK:
            own.taken, own.made = progress.taken, progress.made
            own.ended, own.full = bool(progress.ended), bool(progress.full)
        return bool(status == abi.OK)

    def _decide(self, table: ProgressTable) -> tuple[int, bool, int]:
        """Return how many steps may be taken, whether they are all, and how many others need."""
        own, view = self._pass, table.exchange(self._pass)
        passes = [own, *view.joined.values(), *view.earlier]
        wanted = max(other.taken for other in passes) + 1
        if self._waits_for_others(view):
            return self._allowed, False, wanted
        self._end = min((other.made for other in passes if other.ended), default=None)
        last = self._end is not None and own.taken >= self._end
        if last and own.ended and own.taken == own.made:
            self._check_none_ahead(view.joined)
        self._allowed = min(other.made for other in passes)
        return self._allowed, last, wanted

    def _waits_for_others(self, view: View) -> bool:
        """Tell whether to give the other ranks more time to join this pass, or to see it."""
        own, now = self._pass, time.monotonic()
        own.alone = own.alone and not view.complete
        if view.complete and not any(other.alone for other in view.joined.values()):
            self._waiting_since, self._join_seconds = None, JOIN_SECONDS
            return False
        self._waiting_since = self._waiting_since or now
        if now - self._waiting_since < self._join_seconds:
            return True
        # This rank says that it goes on alone, and looks once more, before it does.
        announced, own.alone = own.alone, not view.complete
        return own.alone and not announced

    def _check_none_ahead(self, others: Mapping[int, Pass]) -> None:
        for rank, other in others.items():
            if other.taken > self._pass.made and not other.finished:
                self.error = Error(
                    f"this rank has data for {self._pass.made} steps, but rank {rank} had taken "
                    f"{other.taken} before this one began its pass, and would wait for it for "
                    "ever. Call torch.distributed.barrier() before the loop, or pass even=False "
                    "to split_by_rank() if the ranks need not keep in step."
                )
