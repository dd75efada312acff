"""The training loader, and its place in a checkpoint."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from accelerate import Accelerator

from headrace._dataset import Dataset
from headrace._errors import StateError, logger
from headrace._states import merge_states, needs_merging

from ._collation import Collator

_VERSION = 1
_SKIP = "To go on from the start of an epoch, set ignore_data_skip=True."


class Position(NamedTuple):
    """Where one rank stands in its training data."""

    world_size: int
    epoch: int
    batches: int  # That the epoch has given.
    state: dict[str, Any]  # The loader's.
    epoch_lengths: list[int]  # In batches, of the epochs that had to be counted.
    batch_size: int | None = None  # Of each rank.
    ended_after: int = 0  # The batches of the epoch before, which a longer take goes on with.

    def save(self, checkpoint: Path, rank: int) -> None:
        checkpoint.mkdir(parents=True, exist_ok=True)
        _file(checkpoint, rank).write_text(json.dumps({"version": _VERSION, **self._asdict()}))


def _file(checkpoint: Path, rank: int) -> Path:
    return checkpoint / f"headrace_state_{rank}.json"


def load_position(checkpoint: Path, rank: int, world_size: int) -> Position:
    """Return a rank's position or, from a checkpoint of another number of ranks, theirs."""
    # Where hosts share no disk, each has only its own ranks' files.
    if _file(checkpoint, 0).exists():
        first = _read(_file(checkpoint, 0))
        if first.world_size != world_size:
            return _of_all_ranks(checkpoint, first)
    return _read(_file(checkpoint, rank))


def _of_all_ranks(checkpoint: Path, first: Position) -> Position:
    """Return rank 0's position, with the lanes of the other ranks if it needs those."""
    if not needs_merging(first.state) or (first.batches == 0 and "ended" not in first.state):
        return first
    states = [_read(_file(checkpoint, rank)).state for rank in range(first.world_size)]
    return first._replace(state=merge_states(states))


def _read(path: Path) -> Position:
    try:
        fields = json.loads(path.read_text())
        if fields.pop("version") > _VERSION:
            raise StateError(f"{path} was written by a newer release. Upgrade Headrace.")
        return Position(**fields)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise StateError(
            f"{path} is missing or damaged ({error}), so the place in the data is not known. "
            f"Resume from a whole checkpoint that headrace.hf.Trainer wrote. {_SKIP}"
        ) from None


class TrainingLoader:
    """One rank's batches. It counts them, which transformers needs a length for."""

    def __init__(
        self,
        dataset: Dataset,
        batches: Dataset,
        collator: Collator,
        accelerator: Accelerator,
        on_packed: Callable[[], None],
    ) -> None:
        """`dataset` is the user's. `on_packed` is called before each batch of packed documents."""
        self.dataset, self._batches, self._on_packed = dataset, batches, on_packed
        self._loader = batches.to_torch(collate_fn=collator)
        self._accelerator, self._world_size = accelerator, accelerator.num_processes
        self._epoch, self._given, self.ended = 0, 0, False
        self.epoch_lengths: list[int] = []

    def __len__(self) -> int:
        return len(self._loader)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next pass. A restored position in that epoch is kept."""
        if epoch != self._epoch:
            self._epoch, self._given, self.ended = epoch, 0, False
        self._loader.set_epoch(epoch)

    def __iter__(self) -> Iterator[Any]:
        last = self._batches._length()  # The Trainer asks for no more than that, so meets no end.
        with iter(self._loader) as batches:
            self.dataset._latest = batches._run  # So that the user's dataset can explain().
            for batch in batches:
                if batch.packed:
                    self._on_packed()
                self._given += 1
                self.ended = self._given == last
                yield batch.inputs
        self.ended = True

    def count_epochs(self, epochs: int) -> None:
        """Run the epochs whose lengths are not known yet, only to count their batches."""
        varies = any(step.description["draws"] for step in self._batches._step.steps())
        if len(self.epoch_lengths) < epochs and self._accelerator.is_main_process:
            logger.warning(
                "The train_dataset has no length, so it is run first to count the steps for the "
                "learning rate's schedule. Set max_steps to start training at once."
            )
        counter = self._batches.to_torch(collate_fn=len)
        for epoch in range(len(self.epoch_lengths), epochs):
            if epoch > 0 and not varies:
                self.epoch_lengths.append(self.epoch_lengths[0])
                continue
            counter.set_epoch(epoch)
            self._accelerator.wait_for_everyone()  # Or an early rank would go on alone.
            own = torch.tensor([sum(1 for _ in counter)], device=self._accelerator.device)
            self.epoch_lengths.append(int(self._accelerator.gather(own).min()))

    def position(self, leaves_epoch: bool) -> Position:
        """Return the position after the latest batch, or at the next epoch if this one is over."""
        epoch, given, ended_after = self._epoch, self._given, 0
        if self.ended:
            epoch, given, ended_after = epoch + 1, 0, given
        elif leaves_epoch:
            epoch, given = epoch + 1, 0
            self._loader.set_epoch(epoch)
        state, size = self._loader.state_dict(), self._loader.batch_size
        if state["epoch"] < epoch:  # The loader has not been asked for more than its last batch.
            state = self._loader.passes.after_end(state)
        lengths = self.epoch_lengths
        return Position(self._world_size, epoch, given, state, lengths, size, ended_after)

    def leave_epoch(self) -> None:
        """Move the dataset on, so that the user's next pass does not repeat an unfinished one."""
        self.set_epoch(self._epoch + 1)

    def restore(self, saved: Position) -> tuple[int, int]:
        """Make the next pass go on from a position, and return its epoch and its batch."""
        try:
            self._loader.load_state_dict(saved.state)
        except StateError as error:
            raise StateError(f"Trainer: the train_dataset cannot resume: {error} {_SKIP}") from None
        state = self._loader.passes.state_of_next_pass()
        own_split = any(step.traits["by_rank"] for step in self.dataset._step.steps())
        changed_rows = _steps(state)[:-1] != _steps(saved.state)[:-1]
        if saved.world_size != self._world_size and changed_rows and not own_split:
            raise StateError(
                "Trainer: the train_dataset cannot resume on another number of ranks, because "
                f"each rank's part of its take() has changed. {_SKIP}"
            )
        self._epoch = state["epoch"]
        batches = saved.batches if self._epoch == saved.epoch else saved.ended_after
        size = self._loader.batch_size or 1
        saved_size = saved.batch_size or size
        self._given = batches * saved.world_size * saved_size // (self._world_size * size)
        if saved.world_size == self._world_size and _steps(state) == _steps(saved.state):
            self.epoch_lengths = saved.epoch_lengths
        return self._epoch, self._given


def _steps(state: dict[str, Any]) -> list[str]:
    return [step["step"] for step in state["steps"]]
