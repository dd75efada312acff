"""Copies batches to a CUDA device, on a stream of its own and straight from the pool's buffers.

Every call into CUDA selects the device first. A thread's current one is GPU 0 until it is set, and
even a query there opens a context, which takes hundreds of megabytes from that GPU's own rank.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import os
import weakref
from typing import Any

import torch

from .pinned_memory import Pin, PinnedMemory

# Below this, copying a tensor beside the others costs less than starting a transfer for it.
_SMALL_BYTES = 128 << 10
_ALIGNMENT = 256  # As CUDA's own allocations have.
_EVERY_CONTEXT = 1  # cudaHostRegisterPortable

_cuda: Any = torch.cuda  # Much of it has no annotations.


def _lock(base: int, size: int) -> str | None:
    runtime = _cuda.cudart()
    status = runtime.cudaHostRegister(base, size, _EVERY_CONTEXT)
    if int(status) == 0:
        return None
    # CUDA remembers the failure, and PyTorch would blame the next kernel for it.
    with contextlib.suppress(RuntimeError):
        torch.ones(1, device="cuda")
    return str(runtime.cudaGetErrorString(status))


def _unlock(device: torch.device, base: int) -> None:
    with _cuda.device(device):
        _cuda.cudart().cudaHostUnregister(base)


# A range can be locked only once, so all of a process's loaders share one record.
_pinned_memory: weakref.WeakValueDictionary[int, PinnedMemory] = weakref.WeakValueDictionary()


def shared_pinned_memory(device: torch.device) -> PinnedMemory:
    """Any device that is in use can unlock a range, so the first loader's does."""
    pinned = _pinned_memory.get(os.getpid())
    return pinned or _pinned_memory.setdefault(
        os.getpid(), PinnedMemory(_lock, functools.partial(_unlock, device))
    )


class CudaTransfer:
    def __init__(
        self, device: torch.device, tensors: list[torch.Tensor], pinned: PinnedMemory
    ) -> None:
        """Start the copies on the current stream."""
        self._device, self._process = device, os.getpid()
        small = [i for i, tensor in enumerate(tensors) if tensor.nbytes < _SMALL_BYTES]
        self._blocks: list[torch.Tensor] = []  # The device's allocations.
        self._copies = dict(
            zip(small, self._send_together([tensors[i] for i in small]), strict=True)
        )
        self._reading: list[tuple[torch.Tensor, Pin | None, PinnedMemory]] = []
        for i, tensor in enumerate(tensors):
            if i not in self._copies:
                self._reading.append((tensor, pinned.pin(tensor.data_ptr()), pinned))
                self._copies[i] = self._send(tensor)
        self._event = _cuda.Event()
        self._event.record()

    def _send(self, tensor: torch.Tensor) -> torch.Tensor:
        self._blocks.append(tensor.to(self._device, non_blocking=True))
        return self._blocks[-1]

    def _send_together(self, tensors: list[torch.Tensor]) -> list[torch.Tensor]:
        if not tensors:
            return []
        rooms = (-(-tensor.nbytes // _ALIGNMENT) * _ALIGNMENT for tensor in tensors)
        *starts, size = itertools.accumulate(rooms, initial=0)
        # PyTorch's own allocator keeps this from reuse until its copy has finished.
        packed = torch.empty(size, dtype=torch.uint8, device="cpu", pin_memory=True)
        base = packed.data_ptr()
        for tensor, start in zip(tensors, starts, strict=True):
            ctypes.memmove(base + start, tensor.data_ptr(), tensor.nbytes)
        block = self._send(packed)
        # Each dtype has a copy of its own, since torch.save refuses a storage that is seen as two.
        first, *others = {tensor.dtype for tensor in tensors}
        typed = {first: block.view(first), **{other: block.clone().view(other) for other in others}}
        self._blocks += [typed[other] for other in others]
        # Views share one version, so that changing a label in place would fail the backward pass of
        # an input. `.data` gives each its own.
        return [
            typed[t.dtype].as_strided(t.shape, t.stride(), start // t.itemsize).data
            for t, start in zip(tensors, starts, strict=True)
        ]

    def tensors(self) -> list[torch.Tensor]:
        with _cuda.device(self._device):
            consumer = _cuda.current_stream(self._device)
            consumer.wait_event(self._event)
            # Or the allocator could give a freed block to the next copy while a kernel reads it.
            for block in self._blocks:
                block.record_stream(consumer)
        copies, self._copies, self._blocks = self._copies, {}, []
        return [copies[i] for i in range(len(copies))]

    def done(self) -> bool:
        with _cuda.device(self._device):
            return bool(self._event.query())

    def wait(self) -> None:
        if os.getpid() == self._process:
            with _cuda.device(self._device):
                self._event.synchronize()
        self._reading.clear()


class CudaDevice:
    def __init__(self, device: torch.device) -> None:
        self._stream = _cuda.Stream(device)
        self._pinned = shared_pinned_memory(self._stream.device)

    def send(self, tensors: list[torch.Tensor]) -> CudaTransfer:
        # Leaving a stream sets that of the device which was current before it.
        with _cuda.device(self._stream.device), _cuda.stream(self._stream):
            return CudaTransfer(self._stream.device, tensors, self._pinned)
