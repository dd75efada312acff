"""The loader that to_torch() returns: a DataLoader in the eyes of every framework."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from torch.utils.data import DataLoader, DistributedSampler, IterableDataset

from headrace._frameworks.call_stack import caller
from headrace._paths import Path
from headrace._plan.step import Step
from headrace._stored import Deferred, State, reduced

from . import accelerate_hooks
from .passes import Passes

if TYPE_CHECKING:
    from headrace._dataset import Dataset


class _Sampler(DistributedSampler[Any]):
    """Takes the epoch from frameworks, and tells them by its type not to split the data again."""

    def __init__(self, passes: Passes) -> None:
        self._passes = passes

    def set_epoch(self, epoch: int) -> None:
        self._passes.set_sampler_epoch(epoch)

    def __len__(self) -> int:
        return len(_examples(self._passes.dataset))

    def __iter__(self) -> Any:
        raise TypeError("a Headrace loader has no indices. Use origins() for a batch's records.")


class Loader(Deferred, DataLoader[Any], IterableDataset[Any]):
    """What `Dataset.to_torch` returns: a PyTorch DataLoader whose batches Headrace makes.

    Each `iter()` runs the next epoch, and `len()` is its number of batches. `dataset` is this
    rank's examples before they are batched, and `batch_size` is that of the last batch step, or
    None.
    """

    def __init__(self, dataset: Dataset, passes: Passes, **replaced: Any) -> None:
        """To predict, Lightning makes a copy with other samplers, which mean nothing here."""
        steps = (
            _main_line(passes.dataset) if passes.dataset._step.description["batch_depth"] else []
        )
        batch = next((step.arguments for step in steps if step.traits["flow"] == "batch"), {})
        super().__init__(
            dataset,  # type: ignore[arg-type]
            batch.get("n"),
            sampler=_Sampler(passes),
            collate_fn=passes.collate_fn,
            drop_last=batch.get("drop_remainder", False),
        )
        self.passes = passes
        # Fabric's wrapper has only what it copies from a loader's __dict__.
        shared = ("set_epoch", "state_dict", "load_state_dict", "origins")
        vars(self).update({name: getattr(passes, name) for name in shared})
        vars(self).update(stats=passes.dataset.stats, explain=passes.dataset.explain)

    @classmethod
    def of(cls, passes: Passes) -> Loader:
        return cls(_examples(passes.dataset), passes)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduced("Loader", self._pending or {"passes": self.passes})

    def _from_state(self, state: State) -> Loader:
        return Loader.of(state["passes"])

    def __len__(self) -> int:
        return self.passes.dataset._len_for(sys._getframe(1))

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Any:
        return self.passes.iterate()

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that the next `iter()` runs. A restored state of that epoch is kept."""
        self.passes.set_epoch(epoch)

    def state_dict(self, all_ranks: bool = False) -> dict[str, Any]:
        """Return the state after the latest batch. After a whole epoch, it starts the next.

        With `all_ranks`, every rank must call it at the same step, and any one's result restores
        them all.
        """
        return self.passes.state_dict(all_ranks)

    def load_state_dict(
        self, state: Mapping[str, Any], *, new_weights: bool = False, added_files: bool = False
    ) -> None:
        """Make the next `iter()` go on from a state. The options are those of an iterator."""
        self.passes.load_state_dict(state, new_weights=new_weights, added_files=added_files)

    def origins(self) -> list[dict[str, Any]]:
        """Return `{"file": path, "record": number}` for each example of the latest batch."""
        return self.passes.origins()

    def stats(self) -> dict[str, Any]:
        """Return the statistics of the latest epoch."""
        return self.passes.dataset.stats()

    def explain(self) -> str:
        """Return a table of the latest epoch's stages, its bottleneck, and the cures."""
        return self.passes.dataset.explain()

    def save_trace(self, path: Path, seconds: tuple[float, float] | None = None) -> None:
        """Write the latest epoch's trace: ".json" for Perfetto, ".png" or ".svg" for a timeline."""
        self.passes.dataset.save_trace(path, seconds)

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate leaves such a loader as it is, where it would split any other again."""
        accelerate_hooks.prepare(self)
        return True

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, _: bool) -> None:
        pass

    def __getattribute__(self, name: str) -> Any:
        if name in ("dataset", "batch_size", "drop_last", "collate_fn"):
            if (skipping := accelerate_hooks.attributes_for_skipping(self)) is not None:
                return skipping[name]
        elif name in _AS_WITH_WORKERS and caller("data_connector", "_worker_check") is not None:
            return _AS_WITH_WORKERS[name]
        elif name == "__dict__":  # Fabric copies it, even from a loader that a pickle has given.
            self._build()
        return super().__getattribute__(name)


# Or Lightning would advise more workers, which the pipeline's own threads stand for.
_AS_WITH_WORKERS = {"num_workers": 2, "persistent_workers": True}


def _main_line(dataset: Dataset) -> list[Step]:
    """Return the steps from the last one back, as far as the elements come from a single one."""
    steps = [dataset._step]
    while len(steps[-1].inputs) == 1:
        steps.append(steps[-1].inputs[0])
    return steps


def _examples(batches: Dataset) -> Dataset:
    # A step that a split may cross anywhere gives one element for each, whatever its place.
    last = next(step for step in _main_line(batches) if step.traits["split"] != "anywhere")
    if last.traits["flow"] == "batch":
        return type(batches)(last.inputs[0])
    return batches.unbatch() if batches._step.description["batch_depth"] else batches
