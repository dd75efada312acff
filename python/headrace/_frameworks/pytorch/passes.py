"""A loader's passes over its dataset: their epochs, their states and their device."""

from __future__ import annotations

import functools
import operator
import weakref
from collections import abc
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import get_worker_info

from headrace._errors import PlanError, StateError, warn
from headrace._frameworks import checks
from headrace._frameworks.call_stack import caller
from headrace._iterator import Iterator
from headrace._ragged import map_leaves
from headrace._ranks import world
from headrace._run.run import NOTHING, Run, as_state, begin
from headrace._stored import Deferred, State, reduced

from . import accelerate_hooks, lightning_hooks, rank_states
from .collate import Collate, collate_step
from .collated import map_collated
from .devices import Device, DeviceIterator, device_for
from .tensors import TorchFormatter

if TYPE_CHECKING:
    from headrace._dataset import Dataset

# The places in the shared memory.
_STAMP, _EPOCH, _IN_WORKER = range(3)


class Passes(Deferred):
    """All that a loader keeps. The copies and wrappers that frameworks make of one share it."""

    def __init__(
        self,
        dataset: Dataset,
        device: str | int | torch.device | None,
        collate_fn: Collate | None,
        allow_unsplit: bool,
    ) -> None:
        self.dataset, self.collate_fn, self._allow_unsplit = dataset, collate_fn, allow_unsplit
        self._step = (
            dataset._step if collate_fn is None else collate_step(dataset._step, collate_fn)
        )
        self.move_to(device)
        self._restored: abc.Mapping[str, Any] | None = None  # For the next iter().
        self._iterated = False  # The dataset's latest run is this epoch's.
        self._open: weakref.ref[Iterator] | None = None
        # A DataLoader's worker counts epochs here, since its own copy of the dataset dies with it.
        self._shared = torch.tensor([-1, 0, 0], device="cpu").share_memory_()  # type: ignore[no-untyped-call]
        self._rank_info: world.RankInfo | None = None  # Of the process that pickled this.

        self._epoch_chosen = False  # By the user or a state, and no pass has begun since.
        self._count_offset = 0  # From a framework's count of its passes to the epoch.
        # How many batches the framework that reads the pass holds and has not used, if known.
        self._ahead: abc.Callable[[], int | None] = _none_ahead
        # The latest pass of Lightning's training loop, which other uses of the loader leave alone.
        self._fitted: tuple[Dataset, lightning_hooks.FitLoop] | None = None
        self.gradient_state: Any = None  # Of the accelerator that has prepared the loader.
        self.after_last_batch = False  # Known only where an accelerator has prepared it.
        self.trained_on = False  # As is whether a backward pass has run during a pass.
        self._check_split()

    def move_to(self, device: str | int | torch.device | None) -> None:
        """Choose the device of later passes."""
        self.device = None if device is None else torch.device(device)
        on_gpu = self.device is not None and self.device.type == "cuda"
        if on_gpu and not torch.cuda.is_available():
            raise PlanError(
                f'to_torch: PyTorch finds no CUDA device for "{self.device}". Pass device="cpu", '
                "or check the driver and that this PyTorch was built with CUDA."
            )
        self._destination: Device | None = None
        self._formatter = TorchFormatter(page_locks=on_gpu)

    def _check_split(self) -> None:
        if not self._allow_unsplit:
            checks.check_split(self._step)

    def _check_wrappers(self, wrapped: dict[str, Any]) -> None:
        if accelerate_hooks.processes_sharing(wrapped) > 1:
            each_reads = "IterableDatasetShard" in wrapped
            checks.check_shared_out(self._step, self._allow_unsplit, each_reads)
        for kind in wrapped.keys() - {"IterableDatasetShard"}:
            checks.check_batched_once(self.dataset._step, wrapped[kind])

    # Passes

    def iterate(self) -> abc.Iterator[Any]:
        if (worker := get_worker_info()) is not None:
            return self._iterate_in_worker() if worker.id == 0 else NOTHING
        self._check_split()
        self._check_wrappers(wrapped := accelerate_hooks.wrappers())
        self._catch_up()
        self._ahead = functools.partial(_given, accelerate_hooks.batches_ahead(wrapped))
        if (loop := lightning_hooks.fit_loop()) is not None:
            self._ahead = lightning_hooks.FitLoop(loop).batches_ahead
            if lightning_hooks.begins_epoch():
                self._follow(loop)
        if self._restored is not None and self.after_last_batch:
            self._set_epoch(self._restored["epoch"] + 1)
        state, self._restored = self._restored, None
        self._shared[_IN_WORKER], self._epoch_chosen, self.after_last_batch = 0, False, False
        run = begin(self._step, self._formatter, state)
        self._publish_epoch()
        iterator = self._iterator(run)
        self._open = weakref.ref(iterator)
        if loop is not None:
            self._fitted = self._own, lightning_hooks.FitLoop(loop)
        if self.gradient_state is not None:
            return accelerate_hooks.PreparedIterator(iterator, self)
        return iterator

    def _follow(self, loop: Any) -> None:
        """Take the epoch, or the restored position, from Lightning's loop."""
        epochs = loop.epoch_progress.current
        if not lightning_hooks.is_resuming(loop):
            self._follow_count(epochs.processed)
            return
        lightning_hooks.load_states(loop)
        if self._restored is None or not lightning_hooks.mend_progress(loop, self._restored):
            self._set_epoch(epochs.processed)

    def is_open(self) -> bool:
        """Tell whether the latest pass can still be read."""
        iterator = self._open() if self._open is not None else None
        return iterator is not None and not iterator._run.closed

    def _iterator(self, run: Run) -> Iterator:
        # A dataset of its own, so that a state follows this loader's run and no other's.
        self._own = type(self.dataset)(self._step)
        self.dataset._latest, self._iterated = run, True
        if self.device is None or self.device.type == "cpu":
            return Iterator(self._own, self._formatter, run)
        # Kept between epochs, with the memory that it has page-locked.
        self._destination = self._destination or device_for(self.device)
        collated = functools.partial(map_collated, self.device)
        walk = map_leaves if self.collate_fn is None else collated
        return DeviceIterator(self._own, self._formatter, run, self._destination, walk)

    def _iterate_in_worker(self) -> abc.Iterator[Any]:
        warn(
            "Headrace runs its own threads, so one DataLoader worker runs the whole pipeline and "
            "copies every batch. Use num_workers=0, or iterate to_torch() directly."
        )
        if self._restored is not None:
            raise StateError(_NO_STATE_IN_WORKERS)
        if self._rank_info is not None:
            world.inherit(self._rank_info)
        self._check_split()
        self._check_wrappers(accelerate_hooks.wrappers())
        epochs, shared = self._step.epochs, self._shared
        if epochs.stamp > shared[_STAMP]:
            shared[_STAMP], shared[_EPOCH] = epochs.stamp, epochs.next
        epoch = int(shared[_EPOCH])
        shared[_IN_WORKER], shared[_EPOCH] = 1, epoch + (not epochs.sharded)
        yield from self._iterator(Run(self._step, self._formatter, epoch))
        if shared[_EPOCH] == epoch:
            shared[_EPOCH] = epoch + 1

    # Epochs

    def _publish_epoch(self) -> None:
        """Tell persistent workers, which cannot see this process's count."""
        epochs = self._step.epochs
        self._shared[_EPOCH], self._shared[_STAMP] = epochs.next, epochs.stamp

    def _catch_up(self) -> None:
        """Take over the count of epochs from workers that have run since it last changed here."""
        epochs = self._step.epochs
        if self._shared[_IN_WORKER] and self._shared[_STAMP] >= epochs.stamp:
            epochs.set(int(self._shared[_EPOCH]))

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that the next `iter()` runs. A restored state of that epoch is kept."""
        if accelerate_hooks.counts_epochs():
            # All ranks come here, though only the first may go on to read.
            self._check_wrappers(accelerate_hooks.wrappers())
            self._follow_count(epoch)
        else:
            self._set_epoch(epoch)
            self._epoch_chosen = True

    def _set_epoch(self, epoch: int) -> None:
        self.dataset.set_epoch(epoch)
        if self._restored is not None and self._restored["epoch"] != epoch:
            self._restored = None
        self._iterated = self.after_last_batch = False
        self._publish_epoch()

    def _follow_count(self, passes: int) -> None:
        """Follow a framework's count of its passes, which starts at 0 in a resumed run too."""
        if self._epoch_chosen:
            chosen = self._restored["epoch"] if self._restored else self._step.epochs.next
            self._count_offset, self._epoch_chosen = chosen - passes, False
        self._set_epoch(max(passes + self._count_offset, 0))

    def set_sampler_epoch(self, epoch: int) -> None:
        """As `set_epoch`, but it also reaches a pass that has not begun, as a sampler's does."""
        if caller("fabric.wrappers", "__iter__") is not None:
            self._follow_count(epoch)
            return
        if lightning_hooks.sets_training_epoch():
            return  # Too late for a loop that reads ahead, so iter() asks the loop.
        iterator = self._open() if self._open is not None and self._iterated else None
        self.set_epoch(epoch)
        if iterator is None or iterator._run.closed:
            return
        if iterator.state_dict()["epoch"] != epoch:
            if iterator._run._started:
                return
            iterator.load_state_dict(self._check(operator.index(epoch)))
            self.dataset._latest = iterator._run
            self.set_epoch(epoch)
        self._iterated, self._epoch_chosen = True, False

    # States

    def _run_in_use(self) -> tuple[Run, int] | None:
        """Return this epoch's run, and how many of the batches taken from it are still unused."""
        if get_worker_info() is not None or self._shared[_IN_WORKER]:
            raise StateError(_NO_STATE_IN_WORKERS)
        if not self._iterated:
            return None
        return _with_unused(self._own._latest_run(), self._ahead)

    def _run_being_fitted(self) -> tuple[Run, int] | None:
        """As `_run_in_use`, whatever a hook's `set_epoch` or a validation has done since."""
        if self._fitted is None:
            return None
        own, loop = self._fitted
        run = own._latest_run()
        if run.closed and not lightning_hooks.trainer_is_saving():
            return None
        return _with_unused(run, loop.batches_ahead)

    def state_dict(self, all_ranks: bool = False) -> dict[str, Any]:
        """Return the state after the latest batch. After a whole epoch, it starts the next."""
        if (in_use := self._run_being_fitted() or self._run_in_use()) is None:
            state = self.state_of_next_pass()
        else:
            run, unused = in_use
            state = self._onward(run.state(unused + lightning_hooks.unfinished_steps()))
        return (
            rank_states.of_all_ranks(state) if all_ranks or lightning_hooks.is_saving() else state
        )

    def state_of_next_pass(self) -> dict[str, Any]:
        return self._check(self._restored or self._step.epochs.next)

    def origins(self) -> list[dict[str, Any]]:
        """Return `{"file": path, "record": number}` for each example of the latest batch."""
        in_use = self._run_in_use() or self._run_being_fitted()
        return [] if in_use is None else in_use[0].origins(in_use[1])

    def load_state_dict(
        self, state: abc.Mapping[str, Any], *, new_weights: bool = False, added_files: bool = False
    ) -> None:
        """Make the next `iter()` go on from a state."""
        own = as_state(rank_states.of_this_rank(as_state(state)))
        checked = self._check(own, new_weights=new_weights, added_files=added_files)
        self._restored = self._onward(checked)
        self._step.lineage.default_seed, self._fitted = self._restored["seed"], None
        self._set_epoch(self._restored["epoch"])
        self._epoch_chosen = True

    def rewind(self) -> None:
        """Move a restored state back to the start of its epoch."""
        if self._restored is not None:
            # Another loader may have moved the count of epochs that the two share.
            self._set_epoch(self._restored["epoch"])
            self._restored = None

    def _check(self, start: int | abc.Mapping[str, Any], **resuming: bool) -> dict[str, Any]:
        return Run(self._step, self._formatter, start, resuming=resuming).state()

    def after_end(self, state: abc.Mapping[str, Any]) -> dict[str, Any]:
        """Return what follows an epoch's last batch: the next epoch, or more of a longer `take`."""
        return self._check(state, after_end=True)

    def _onward(self, state: dict[str, Any]) -> dict[str, Any]:
        """Return a state as it is or, if its epoch has ended, the start of the next."""
        return self.after_end(state) if state["finished"] else state

    # Pickles

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._pending or {
            "dataset": self.dataset,
            "device": self.device and str(self.device),
            "collate_fn": self.collate_fn,
            "allow_unsplit": self._allow_unsplit,
            "restored": self._restored,
            "shared": self._shared,
            "epoch_chosen": self._epoch_chosen,
            "count_offset": self._count_offset,
            "after_last_batch": self.after_last_batch,
        }
        return reduced("Passes", state | {"rank_info": tuple(world.current())})

    def __setstate__(self, state: State) -> None:
        # At once, since a DataLoader's worker may be forked before the first use.
        super().__setstate__(state | {"shared": state["shared"].cpu().share_memory_()})

    def _from_state(self, state: State) -> Passes:
        own = Passes(state["dataset"], state["device"], state["collate_fn"], state["allow_unsplit"])
        own._restored, own._shared = state["restored"], state["shared"]
        own._rank_info = world.RankInfo(*state["rank_info"])
        own._epoch_chosen, own._count_offset = state["epoch_chosen"], state["count_offset"]
        own.after_last_batch = state["after_last_batch"]
        return own


def _with_unused(run: Run, batches_ahead: abc.Callable[[], int | None]) -> tuple[Run, int]:
    # Whoever reads ahead holds nothing before its first batch, nor once it has met the end.
    ahead = batches_ahead() if run._started and not run.finished() else 0
    if ahead is None:
        raise StateError(_NO_STATE_IN_WRAPPERS)
    return run, ahead


def _given(count: int | None) -> int | None:
    return count


_none_ahead = functools.partial(_given, 0)

_NO_STATE_IN_WORKERS = (
    "the pipeline runs in a DataLoader's worker, whose position this process cannot know or set. "
    "Use num_workers=0, or iterate to_torch() directly."
)
_NO_STATE_IN_WRAPPERS = (
    "Accelerate has read ahead of the training loop, by an amount that the loader cannot know. "
    "Pass the loader itself to accelerator.prepare(), with no DataLoader around it."
)
