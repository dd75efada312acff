"""Keeps a training loader in step with the loop of Lightning's Trainer.

That loop tells a loader its epoch only after `iter()`, holds a batch ahead if there is no length,
and on resuming miscounts some checkpoints that lie at an epoch's end.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Mapping
from typing import Any

from headrace._frameworks.call_stack import caller

_FIT = "loops.fit_loop"


class FitLoop:
    """The training loop that reads a loader."""

    def __init__(self, loop: Any) -> None:
        self._loop = weakref.ref(loop)
        # The loop drops its fetcher when fit() returns, and a checkpoint may still follow.
        self._prefetch: int = getattr(loop._data_fetcher, "prefetch_batches", 0)

    def batches_ahead(self) -> int:
        """Return how many batches the loop keeps beyond its step's, until it meets the end."""
        loop = self._loop()
        return self._prefetch if loop is not None and loop.max_batches == math.inf else 0


def fit_loop() -> Any:
    """Return the training loop, if it is what calls `iter()`."""
    if caller("loops.evaluation_loop", "reset", "run") is not None:
        return None
    found = caller(_FIT, "setup_data", "advance")
    return found and found["self"]


def begins_epoch() -> bool:
    """Tell that `iter()` is not for a short loader that goes round again beside a longer one."""
    return caller("utilities.combined_loader", "__next__") is None


def is_resuming(loop: Any) -> bool:
    return bool(getattr(loop, "is_resuming", False))


def sets_training_epoch() -> bool:
    return caller(_FIT, "on_advance_start") is not None


def is_saving() -> bool:
    """Tell whether Trainer or Fabric wants the state for a checkpoint. Every rank then asks."""
    return trainer_is_saving() or caller("fabric.fabric", "save") is not None


def trainer_is_saving() -> bool:
    return caller(_FIT, "on_save_checkpoint") is not None


def unfinished_steps() -> int:
    """Return 1 if a checkpoint is being saved within a step, which a resumed run takes again."""
    if (found := caller(_FIT, "on_save_checkpoint")) is None:
        return 0
    steps = found["self"].epoch_loop.batch_progress.current
    return int(steps.ready > steps.processed)


def load_states(loop: Any) -> None:
    """Load the loaders' states where the loop leaves them out, as it does between two epochs.

    They are still needed there, since they hold the seeds that were drawn.
    """
    if states := loop._combined_loader_states_to_load:
        loop._combined_loader_states_to_load = []
        loop._combined_loader._load_state_dicts(states)


def mend_progress(loop: Any, state: Mapping[str, Any]) -> bool:
    """Make a resuming loop's counters tell where its checkpoint lies. Return if in mid-epoch.

    Left alone, a loop that resumes from an epoch's last step never counts the next as begun, and
    so ignores a later checkpoint's state. With `max_steps`, one that resumes from an epoch's end
    cuts the next short. A second call changes nothing, so each of several loaders may make one.
    """
    epochs, batches = loop.epoch_progress.current, loop.epoch_loop.batch_progress
    ended, at_start = epochs.processed, state["position"] is None
    after_last = batches.is_last_batch and batches.current.ready == batches.current.processed
    batches.total.ready = batches.total.started = batches.total.processed

    if after_last and batches.current.completed < batches.current.processed:
        loop.epoch_loop._batches_that_stepped += 1  # The checkpoint came just before this count.
        _put_before_epoch(loop, ended + 1)
    elif after_last and epochs.started > ended:  # In the validation that ends an epoch.
        if not at_start:
            return True
        _put_before_epoch(loop, ended + 1)
    elif after_last or at_start or not batches.current.processed:
        _put_before_epoch(loop, ended)
    else:
        # The loop also counts an epoch as ended if max_steps or should_stop cut it short.
        _count_epochs(loop, min(ended, state["epoch"]), within_next=True)
        batches.is_last_batch = False  # If it was, that step is still to be taken.
        return True
    return False


def _put_before_epoch(loop: Any, epoch: int) -> None:
    _count_epochs(loop, epoch, within_next=False)
    batches = loop.epoch_loop.batch_progress
    batches.reset_on_run()
    batches.total.completed = batches.total.processed


def _count_epochs(loop: Any, ended: int, within_next: bool) -> None:
    for count in (loop.epoch_progress.current, loop.epoch_progress.total):
        count.processed = count.completed = ended
        count.ready = count.started = ended + within_next
    loop._restarting = loop.epoch_loop.restarting = within_next
