"""The loader that feeds PyTorch."""

from __future__ import annotations

import operator
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import IterableDataset, get_worker_info

from . import _ranks
from ._devices import Device, DeviceIterator, device_for
from ._errors import PlanError, StateError, warn
from ._iterator import Iterator
from ._paths import Path
from ._run import NOTHING, Run, as_state, begin
from ._tensors import Tensors

if TYPE_CHECKING:
    from ._dataset import Dataset


class _Sampler:
    """Lightning calls set_epoch on a loader's sampler."""

    def __init__(self, loader: Loader) -> None:
        self.set_epoch = loader._set_sampler_epoch


# The places in a loader's shared memory.
_STAMP, _EPOCH, _IN_WORKER = range(3)


class Loader(IterableDataset[Any]):
    """A dataset's elements as tensors. It needs no DataLoader. Each `iter()` is the next epoch."""

    def __init__(self, dataset: Dataset, device: str | int | torch.device | None) -> None:
        self._dataset = dataset
        target = torch.device("cpu" if device is None else device)
        if target.type == "cuda" and not torch.cuda.is_available():
            raise PlanError(
                f'to_torch: PyTorch finds no CUDA device for "{target}". Pass device="cpu", or '
                "check the driver and that this PyTorch was built with CUDA."
            )
        self._device = None if target.type == "cpu" else target
        self._link: Device | None = None
        self._flavour = Tensors(page_locks=target.type == "cuda")
        self._restored: Mapping[str, Any] | None = None  # For the next iter().
        self._iterated = False  # The dataset's latest run is this epoch's.
        self._open: weakref.ref[Iterator] | None = None
        # A DataLoader's worker counts epochs here, since its own copy of the dataset dies with it.
        self._shared = torch.tensor([-1, 0, 0], device="cpu").share_memory_()  # type: ignore[no-untyped-call]
        self._place: _ranks.Place | None = None  # Of the process that pickled this loader.
        self._may_warn = {"shard", "split_by_rank"}.isdisjoint(s.op for s in dataset._step.steps())
        self._warn_unless_split()

    def _warn_unless_split(self) -> None:
        if self._may_warn and _ranks.are_several():
            self._may_warn = False
            warn(
                "there are several ranks and the dataset is not split, so each reads all of it. "
                "Add .split_by_rank() after the reader. If every rank is meant to have all the "
                "data, say so with .split_by_rank(0, 1)."
            )

    def __len__(self) -> int:
        return len(self._dataset)

    def __bool__(self) -> bool:
        return True

    @property
    def sampler(self) -> _Sampler:
        return _Sampler(self)

    def __iter__(self) -> Any:
        if (worker := get_worker_info()) is not None:
            return self._iterate_in_worker() if worker.id == 0 else NOTHING
        self._warn_unless_split()
        self._catch_up()
        state, self._restored = self._restored, None
        self._shared[_IN_WORKER] = 0
        run = begin(self._dataset._step, self._flavour, state)
        self._publish_epoch()
        iterator = self._iterator(run)
        self._open = weakref.ref(iterator)
        return iterator

    def _publish_epoch(self) -> None:
        """Tell persistent workers, which cannot see this process's count."""
        epochs = self._dataset._step.epochs
        self._shared[_EPOCH], self._shared[_STAMP] = epochs.next, epochs.stamp

    def _iterator(self, run: Run) -> Iterator:
        # A dataset of its own, so that a state follows this loader's run and no other's.
        self._own = type(self._dataset)(self._dataset._step)
        self._dataset._latest, self._iterated = run, True
        if self._device is None:
            return Iterator(self._own, self._flavour, run)
        # Kept between epochs, with the memory that it has page-locked.
        self._link = self._link or device_for(self._device)
        return DeviceIterator(self._own, self._flavour, run, self._link)

    def _catch_up(self) -> None:
        """Take over the count of epochs from workers that have run since it last changed here."""
        epochs = self._dataset._step.epochs
        if self._shared[_IN_WORKER] and self._shared[_STAMP] >= epochs.stamp:
            epochs.set(int(self._shared[_EPOCH]))

    def _iterate_in_worker(self) -> Any:
        warn(
            "Headrace runs its own threads, so one DataLoader worker runs the whole pipeline and "
            "copies every batch. Use num_workers=0, or iterate to_torch() directly."
        )
        if self._restored is not None:
            raise StateError(_NO_STATE_IN_WORKERS)
        if self._place is not None:
            _ranks.inherit(self._place)
        epochs, shared = self._dataset._step.epochs, self._shared
        if epochs.stamp > shared[_STAMP]:
            shared[_STAMP], shared[_EPOCH] = epochs.stamp, epochs.next
        epoch = int(shared[_EPOCH])
        shared[_IN_WORKER], shared[_EPOCH] = 1, epoch + (not epochs.sharded)
        yield from self._iterator(Run(self._dataset._step, self._flavour, epoch))
        if shared[_EPOCH] == epoch:
            shared[_EPOCH] = epoch + 1

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that the next `iter()` runs. A restored state of that epoch is kept."""
        self._dataset.set_epoch(epoch)
        if self._restored is not None and self._restored["epoch"] != epoch:
            self._restored = None
        self._iterated = False
        self._publish_epoch()

    def _set_sampler_epoch(self, epoch: int) -> None:
        """Lightning calls this after its first `iter()`, since a sampler starts only when drawn."""
        iterator = self._open() if self._open is not None and self._iterated else None
        self.set_epoch(epoch)
        if iterator is None or iterator._run.closed:
            return
        if iterator.state_dict()["epoch"] != epoch:
            if iterator._run._started:
                return
            iterator.load_state_dict(self._check(operator.index(epoch)))
            self._dataset._latest = iterator._run
            self.set_epoch(epoch)
        self._iterated = True

    def state_dict(self) -> dict[str, Any]:
        """Return the state after the latest batch. After a whole epoch, it starts the next."""
        if get_worker_info() is not None or self._shared[_IN_WORKER]:
            raise StateError(_NO_STATE_IN_WORKERS)
        if self._iterated:
            return self._onward(self._own._latest_run().state())
        return self._check(self._restored or self._dataset._step.epochs.next)

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next `iter()` go on from a state."""
        self._restored = self._onward(self._check(as_state(state)))
        self._dataset._step.lineage.default_seed = self._restored["seed"]
        self.set_epoch(self._restored["epoch"])

    def _check(self, start: int | Mapping[str, Any]) -> dict[str, Any]:
        return Run(self._dataset._step, self._flavour, start).state()

    def _onward(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return a state as it is or, if its epoch has ended, the start of the next."""
        if not state["finished"]:
            return state
        step = self._dataset._step
        return Run(step, self._flavour, state["epoch"] + 1, seed=state["seed"]).state()

    def origins(self) -> list[dict[str, Any]]:
        """Return `{"file": path, "record": number}` for each example of the latest batch."""
        if get_worker_info() is not None or self._shared[_IN_WORKER]:
            raise StateError(_NO_STATE_IN_WORKERS)
        return self._own._latest_run().origins() if self._iterated else []

    def stats(self) -> dict[str, Any]:
        """Return the statistics of the latest epoch."""
        return self._dataset.stats()

    def explain(self) -> str:
        """Return a table of the latest epoch's stages, its bottleneck, and the cures."""
        return self._dataset.explain()

    def save_trace(self, path: Path, seconds: tuple[float, float] | None = None) -> None:
        """Write the latest epoch's trace: ".json" for Perfetto, ".png" or ".svg" for a timeline."""
        self._dataset.save_trace(path, seconds)

    def __getstate__(self) -> dict[str, Any]:
        local = {"_iterated": False, "_open": None, "_link": None}
        return {**self.__dict__, **local, "_place": _ranks.current()}


_NO_STATE_IN_WORKERS = (
    "the pipeline runs in a DataLoader's worker, whose position this process cannot know or set. "
    "Use num_workers=0, or iterate to_torch() directly."
)
