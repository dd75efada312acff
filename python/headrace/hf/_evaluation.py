"""The loader for evaluation, which keeps the ranks in step and their results in order."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from accelerate import Accelerator
from accelerate.data_loader import DataLoaderStateMixin
from accelerate.utils import broadcast_object_list, recursively_apply

from headrace._dataset import Dataset
from headrace._frameworks.pytorch.gathering import from_all_ranks, gather_rows

from ._collation import Batch, Collator


class EvaluationLoader(DataLoaderStateMixin):  # type: ignore[misc]
    """One rank's batches, in rounds of one batch on every rank.

    The rows are dealt to the ranks in turn, so in a round no rank has more than the one before it,
    and the last has at most one fewer than the first. A rank that has none runs a stand-in batch,
    since the others wait for it in collectives. Its results are dropped.
    """

    def __init__(
        self,
        dataset: Dataset,
        share: Dataset,
        batch_size: int,
        collator: Collator,
        accelerator: Accelerator,
        on_packed: Callable[[], None],
    ) -> None:
        """`dataset` is the user's. `on_packed` is called before each batch of packed documents."""
        self.dataset, self.batch_size, self._on_packed = dataset, batch_size, on_packed
        self._loader = share.batch(batch_size).to_torch(collate_fn=collator)
        self._accelerator, self.gradient_state = accelerator, accelerator.gradient_state
        self._counts: list[int] = []  # Each rank's rows in this round.
        self.rows = 0  # Of all ranks, so far.
        self._loss = self._weight = 0.0  # Sums over this rank's batches.

    def __len__(self) -> int:
        ranks: int = self._accelerator.num_processes
        return math.ceil(len(self.dataset) / (self.batch_size * ranks))

    def __iter__(self) -> Iterator[Any]:
        self.rows, self._loss, self._weight = 0, 0.0, 0.0
        self._loader.set_epoch(0)  # Every evaluation is of the same rows.
        self.begin()
        try:
            with iter(self._loader) as batches:
                self.dataset._latest = batches._run  # So that the user's dataset can explain().
                yield from self._rounds(batches)
        finally:
            self.end()

    def _rounds(self, batches: Iterator[Batch]) -> Iterator[Any]:
        batch, counts = self._next_round(batches)
        if counts[0] and not counts[-1]:
            stand_in = broadcast_object_list([batch])[0]
            batch = batch or stand_in
        while batch is not None and counts[0]:
            # batch_eval_metrics must know that a round is the last.
            following, following_counts = self._next_round(batches)
            self.end_of_dataloader = not following_counts[0]
            self._counts, self.rows = counts, self.rows + sum(counts)
            if batch.packed:
                self._on_packed()
            yield batch.inputs
            batch, counts = following or batch, following_counts

    def _next_round(self, batches: Iterator[Batch]) -> tuple[Batch | None, list[int]]:
        batch = next(batches, None)
        return batch, from_all_ranks(self._accelerator, batch.rows if batch else 0)

    @property
    def own_rows(self) -> int:
        """How many rows of the latest batch count: none, if it is a stand-in."""
        return int(self._counts[self._accelerator.process_index])

    def gather(self, results: Any) -> Any:
        """Return all ranks' tensors for the latest round, with the rows in the dataset's order."""
        return recursively_apply(self._gather_tensor, results, error_on_other_type=True)

    def _gather_tensor(self, own: torch.Tensor) -> torch.Tensor:
        own = torch.atleast_1d(own)  # type: ignore[no-untyped-call]
        counts = [count for count in self._counts if count]
        parts = gather_rows(self._accelerator, own)[: len(counts)]
        # The Trainer repeats a loss for a whole batch, however short this one is.
        if [len(part) for part in parts] in (counts, [self.batch_size] * len(counts)):
            return torch.nn.utils.rnn.pad_sequence(parts).flatten(0, 1)[: sum(counts)]
        return torch.cat(parts)

    def add_loss(self, mean: torch.Tensor, weight: int) -> None:
        """Record the latest batch's loss, which is a mean of `weight` terms."""
        if self.own_rows and weight:
            self._loss, self._weight = self._loss + float(mean) * weight, self._weight + weight

    def mean_loss(self) -> float | None:
        """Return the mean of all the terms on all ranks, or None if there were none."""
        own = torch.tensor([[self._loss, self._weight]], device=self._accelerator.device)
        loss, weight = self._accelerator.gather(own).sum(0).tolist()
        return loss / weight if weight else None
