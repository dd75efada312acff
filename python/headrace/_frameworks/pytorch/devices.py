"""Sends elements to a device ahead of the training step."""

from __future__ import annotations

import collections
import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import torch

from headrace._errors import DataError
from headrace._iterator import Iterator
from headrace._ragged import map_leaves
from headrace._run.run import Run

from .tensors import TorchFormatter

if TYPE_CHECKING:
    from headrace._dataset import Dataset

# How many elements are on their way to the device, or waiting there, while one is in use.
_AHEAD = 2

# Returns an element with each of its values replaced by a function's result.
Walk = Callable[[Callable[[Any], Any], Any], Any]


class Transfer(Protocol):
    """Copies that have been started. It holds their host memory until it is dropped."""

    def tensors(self) -> list[torch.Tensor]:
        """Return the copies, safe to use in whatever the caller does next on the device."""

    def done(self) -> bool: ...

    def wait(self) -> None: ...


class Device(Protocol):
    def send(self, tensors: list[torch.Tensor]) -> Transfer: ...


class PlainTransfer:
    def __init__(self, copies: list[torch.Tensor]) -> None:
        self._copies = copies

    def tensors(self) -> list[torch.Tensor]:
        return self._copies

    def done(self) -> bool:
        return True

    def wait(self) -> None:
        pass


class PlainDevice:
    """Any device of PyTorch's, reached by copies that wait."""

    def __init__(self, device: torch.device) -> None:
        self._device = device

    def send(self, tensors: list[torch.Tensor]) -> Transfer:
        return PlainTransfer([tensor.to(self._device) for tensor in tensors])


def device_for(device: torch.device) -> Device:
    if device.type != "cuda":
        return PlainDevice(device)
    from .cuda import CudaDevice

    return CudaDevice(device)


class _Sent(NamedTuple):
    outline: Any  # The element, with _TENSOR in the place of each tensor.
    transfer: Transfer


_TENSOR = object()


class DeviceIterator(Iterator):
    """Starts the copies of the next elements whenever it hands one over, on the caller's thread.

    It reads ahead only what is ready, so it never makes the caller wait for a later element.
    """

    def __init__(
        self,
        dataset: Dataset,
        formatter: TorchFormatter,
        run: Run,
        device: Device,
        walk: Walk = map_leaves,
    ) -> None:
        self._device, self._walk = device, walk
        self._ahead: collections.deque[_Sent | DataError] = collections.deque()
        # Their host memory must not go back to the pool while the device still reads it.
        self._copying: collections.deque[Transfer] = collections.deque()
        super().__init__(dataset, formatter, run)

    def __next__(self) -> Any:
        if self._run.refuse_reentry is not None:
            self._run.refuse_reentry()
        with self._run.lock:
            return self._take(self._run)

    def _take(self, run: Run) -> Any:
        while self._copying and (self._copying[0].done() or len(self._copying) > 2 * _AHEAD):
            self._copying.popleft().wait()
        while len(self._ahead) <= _AHEAD and not run.closed:
            if operator.length_hint(run.ready):
                self._send_next()
            elif not (run.poll() if self._ahead else run.fetch()):
                break
        if run.closed:
            self._settle()
            raise StopIteration
        sent = self._ahead.popleft()
        run.held_back -= 1
        if isinstance(sent, DataError):
            raise sent
        copies = iter(sent.transfer.tensors())
        return self._walk(lambda leaf: next(copies) if leaf is _TENSOR else leaf, sent.outline)

    def _send_next(self) -> None:
        tensors: list[torch.Tensor] = []

        def extract(leaf: Any) -> Any:
            if not isinstance(leaf, torch.Tensor):
                return leaf
            tensors.append(leaf)
            return _TENSOR

        self._run.held_back += 1
        try:
            outline = self._walk(extract, next(self._run.ready))
        except DataError as null:
            self._ahead.append(null)
            return
        transfer = self._device.send(tensors)
        self._copying.append(transfer)
        self._ahead.append(_Sent(outline, transfer))

    def _settle(self) -> None:
        for transfer in list(self._copying):
            transfer.wait()
        self._copying.clear()
        self._ahead.clear()

    def load_state_dict(
        self, state: Mapping[str, Any], *, new_weights: bool = False, added_files: bool = False
    ) -> None:
        super().load_state_dict(state, new_weights=new_weights, added_files=added_files)
        self._settle()

    def _abandon(self) -> None:
        super()._abandon()
        self._settle()
