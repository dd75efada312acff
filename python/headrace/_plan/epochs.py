"""Which epoch comes next."""

from __future__ import annotations

import itertools
import os
import weakref
from collections.abc import Callable, Sequence

from headrace._errors import warn

_stamps = itertools.count(1)


class Counter:
    """The next epoch of one random step. Every dataset that is built on the step shares it."""

    def __init__(self, epoch: int = 0, sharded: bool = False) -> None:
        self._epoch = epoch
        self.sharded = sharded  # Then only a finished pass advances it, so that ranks stay in step.
        self.stamp = 0  # Grows at each change.
        self.finished: Callable[[], bool] | None = None  # Of a pass that has begun this epoch.

    @property
    def epoch(self) -> int:
        self.settle()
        return self._epoch

    def settle(self) -> None:
        """Move on if the pass that began this epoch has finished."""
        if self.finished is not None and self.finished():
            self.set(self._epoch + 1)

    def set(self, epoch: int) -> None:
        self._epoch, self.stamp, self.finished = epoch, next(_stamps), None

    def stored(self) -> tuple[int, bool]:
        return self.epoch, self.sharded


_waiting: weakref.WeakSet[Counter] = weakref.WeakSet()  # For a pass to finish.


def _settle() -> None:
    for counter in list(_waiting):
        counter.settle()


def _disown() -> None:
    for counter in list(_waiting):
        if counter.finished is not None:
            counter.finished = lambda: False


# A child cannot ask about its parent's passes, so it keeps the answers of the moment of the fork.
os.register_at_fork(before=_settle, after_in_child=_disown)


class Epochs:
    """The counters of a dataset's random steps, which move together."""

    def __init__(self, counters: Sequence[Counter]) -> None:
        self.counters = counters

    @property
    def next(self) -> int:
        return max(counter.epoch for counter in self.counters)

    @property
    def stamp(self) -> int:
        return max(counter.stamp for counter in self.counters)

    @property
    def sharded(self) -> bool:
        return any(counter.sharded for counter in self.counters)

    def set(self, epoch: int) -> None:
        for counter in self.counters:
            counter.set(epoch)

    def warn_if_recurring(self) -> None:
        epoch = self.next
        if any(counter.finished is not None for counter in self.counters):
            warn(
                f"epoch {epoch} is starting again, in the same order: a shuffled and sharded "
                "dataset moves on only after a finished pass, so that all ranks agree. "
                "Call set_epoch(n) at the start of each epoch."
            )

    def begin(self, epoch: int, finished: Callable[[], bool]) -> None:
        """Record that a pass over `epoch` has begun."""
        if not self.sharded:
            self.set(epoch + 1)
            return
        self.set(epoch)
        for counter in self.counters:
            counter.finished = finished
            _waiting.add(counter)
