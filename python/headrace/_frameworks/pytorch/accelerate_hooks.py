"""What Accelerate expects of a loader that it has prepared, and its ways of wrapping one."""

from __future__ import annotations

import copy
import functools
import json
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from torch.utils.data import IterableDataset

from headrace._errors import StateError
from headrace._frameworks.call_stack import caller, frames
from headrace._states import merge_states, needs_merging

from .gathering import Progress, replace_gather_for_metrics

if TYPE_CHECKING:
    from headrace import _iterator

    from .loader import Loader
    from .passes import Passes

_DATA_LOADER = "accelerate.data_loader"


def prepare(loader: Loader) -> None:
    """If an accelerator is preparing the loader, do what it would do by wrapping a DataLoader."""
    if (found := caller("accelerate.accelerator", "prepare_data_loader")) is None:
        return
    accelerator, placed, passes = found["self"], found["device_placement"], loader.passes
    if loader in accelerator._dataloaders:
        return
    if passes.device is None and (accelerator.device_placement if placed is None else placed):
        passes.move_to(accelerator.device)
    passes.gradient_state = accelerator.gradient_state
    replace_gather_for_metrics(accelerator)
    accelerator.backward = functools.partial(_backward, accelerator)
    files = _StateFiles(accelerator, loader)
    accelerator.register_save_state_pre_hook(files.save)
    accelerator.register_load_state_pre_hook(files.load)


def _own_passes(accelerator: Any) -> list[Passes]:
    return [loader.passes for loader in accelerator._dataloaders if hasattr(loader, "passes")]


def _backward(accelerator: Any, *arguments: Any, **named: Any) -> Any:
    for passes in _own_passes(accelerator):
        passes.trained_on = passes.trained_on or passes.is_open()
    return type(accelerator).backward(accelerator, *arguments, **named)


class _StateFiles:
    """A file for each rank in the folder of `save_state`, as its random states have.

    That takes no collective, so it also works where only the main process saves.
    """

    def __init__(self, accelerator: Any, loader: Loader) -> None:
        self._accelerator, self._loader = accelerator, weakref.ref(loader)

    def _prepared(self) -> Loader | None:
        loader = self._loader()
        return loader if loader in self._accelerator._dataloaders else None

    def _path(self, folder: str, rank: int) -> Path:
        number = self._accelerator._dataloaders.index(self._loader())
        return Path(folder, f"headrace_loader_{number}_rank_{rank}.json")

    def save(self, models: object, weights: object, folder: str) -> None:
        if (loader := self._prepared()) is not None:
            passes = loader.passes
            trains = any(each.trained_on for each in _own_passes(self._accelerator))
            # A peek or a short evaluation is over when it is left. Training may be left to resume.
            over = trains and not passes.trained_on and not passes.is_open()
            saved = {
                "state": passes.state_of_next_pass() if over else passes.state_dict(),
                "last_batch": passes.after_last_batch and not over,
                "world_size": self._accelerator.num_processes,
            }
            self._path(folder, self._accelerator.process_index).write_text(json.dumps(saved))

    def load(self, models: object, folder: str) -> None:
        if (loader := self._prepared()) is None:
            return
        saved = _read(self._path(folder, 0))
        # A folder that is used again may hold files that a larger world has left.
        if saved is None or saved["world_size"] == self._accelerator.num_processes:
            saved = _read(self._path(folder, self._accelerator.process_index)) or saved
        elif needs_merging(saved["state"]) and saved["state"].get("position"):
            ranks = (_read(self._path(folder, rank)) for rank in range(saved["world_size"]))
            saved["state"] = merge_states([own["state"] for own in ranks if own is not None])
        if saved is not None:
            loader.passes.load_state_dict(saved["state"])
            loader.passes.after_last_batch = saved["last_batch"] and _has_ended(
                loader.passes, saved["state"]
            )


def _has_ended(passes: Passes, state: dict[str, Any]) -> bool:
    """Tell whether what was an epoch's last batch still is, which a longer `take` changes."""
    return bool(passes.after_end(state)["epoch"] > state["epoch"])


def _read(path: Path) -> dict[str, Any] | None:
    try:
        saved = json.loads(path.read_text())
        return {name: saved[name] for name in ("state", "last_batch", "world_size")}
    except FileNotFoundError:
        return None
    except (ValueError, LookupError, TypeError) as error:
        raise StateError(
            f"{path} is damaged: {error!r}. Load an earlier checkpoint, or remove the file to "
            "start the data afresh."
        ) from None


class PreparedIterator(Iterator[Any]):
    """Says which batch is the last as it hands that over, so that gradients are then applied.

    In a loop that gathers at each step, a rank that runs out first gets that batch again.
    """

    def __init__(self, batches: _iterator.Iterator, passes: Passes) -> None:
        self._batches, self._passes, self._progress = batches, passes, Progress()
        self._last: Any = None
        gradients = passes.gradient_state
        gradients._add_dataloader(self._progress)
        self._leave = weakref.finalize(self, gradients._remove_dataloader, self._progress)

    def __next__(self) -> Any:
        progress = self._progress
        awaited, progress.awaited = progress.awaited, False
        if awaited and progress.end_of_dataloader:
            progress.stands_in = True
            return copy.copy(self._last)
        try:
            batch = next(self._batches)
        except StopIteration:
            self._passes.after_last_batch = False
            self._leave()
            raise
        last = self._batches._run.at_end()
        progress.end_of_dataloader = self._passes.after_last_batch = last
        if last:
            self._last = copy.copy(batch)  # The loop may take entries out of its own.
        return batch

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batches, name)


class _Skipped(IterableDataset[Any]):
    """The batches that `skip_first_batches` counts, which are those from the epoch's start."""

    def __init__(self, loader: Loader, skipped: int) -> None:
        self._passes, self._skipped = loader.passes, skipped

    def __len__(self) -> int:
        return len(self._passes.dataset)

    def __iter__(self) -> Iterator[Any]:
        if self._skipped:
            self._passes.rewind()  # Or what a restored state has passed would be skipped twice.
        return self._passes.iterate()


def attributes_for_skipping(loader: Loader) -> dict[str, Any] | None:
    """Return what `skip_first_batches` is to build its DataLoader from, if that is what asks."""
    if (found := caller(_DATA_LOADER, "skip_first_batches")) is None:
        return None
    batches = _Skipped(loader, found["num_batches"])
    return {"dataset": batches, "batch_size": None, "drop_last": False, "collate_fn": _unchanged}


def _unchanged(batch: Any) -> Any:
    return batch


def counts_epochs() -> bool:
    """Tell whether a wrapper is passing on its own count of epochs, which starts at 0."""
    return caller(_DATA_LOADER, "__iter__") is not None


def wrappers() -> dict[str, Any]:
    """Return, by the name of its class, each of Accelerate's wrappers that is reading or about to.

    The user's own dataset may stand between them and the loader.
    """
    found = (frame.f_locals.get("self") for name, frame in frames() if name == _DATA_LOADER)
    kinds = ("DataLoaderDispatcher", "DataLoaderShard", "IterableDatasetShard")
    return {type(own).__name__: own for own in found if type(own).__name__ in kinds}


def processes_sharing(wrapped: dict[str, Any]) -> int:
    """Return among how many processes the wrappers share out what they read."""
    if (dispatcher := wrapped.get("DataLoaderDispatcher")) is not None:
        return int(dispatcher.state.num_processes)
    return int(getattr(wrapped.get("IterableDatasetShard"), "num_processes", 1))


def batches_ahead(wrapped: dict[str, Any]) -> int | None:
    """Return how many elements the wrappers hold beyond the one in use, or None if that varies."""
    if not wrapped:
        return 0
    one_by_one = all(wrapper.batch_size in (None, 1) for wrapper in wrapped.values())
    return 1 if one_by_one and processes_sharing(wrapped) == 1 else None
