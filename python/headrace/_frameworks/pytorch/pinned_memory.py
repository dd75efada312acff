"""Page-locks the pool's buffers once, so that a device can read batches where they were written."""

from __future__ import annotations

import ctypes
import os
import threading
import weakref
from collections.abc import Callable, Iterable

from headrace._errors import warn
from headrace._native import abi
from headrace._native.library import Library, library

# Locked memory cannot be swapped or reclaimed. This holds six batches of 1,024 float32 images.
MOST_BYTES = 4 << 30


class Pin:
    """A range stays locked at least as long as some transfer holds a Pin of it."""


class PinnedMemory:
    """The ranges that are locked. When they reach their limit, the least recently used goes.

    `lock(base, size)` returns None, or why it failed. `unlock(base)` undoes it.
    """

    def __init__(
        self,
        lock: Callable[[int, int], str | None],
        unlock: Callable[[int], object],
        most_bytes: int = MOST_BYTES,
    ) -> None:
        self._lock, self._unlock, self._most_bytes = lock, unlock, most_bytes
        self._engine = library()
        self._mutex = threading.Lock()
        self._ranges: dict[range, weakref.WeakSet[Pin]] = {}  # In the order of their last use.
        self._refused = False
        held = self._engine, unlock, self._ranges, os.getpid()
        weakref.finalize(self, _unlock_all, *held).atexit = False

    @property
    def locked_bytes(self) -> int:
        return sum(map(len, self._ranges))

    def pin(self, address: int) -> Pin | None:
        """Lock the buffer at an address, if it is not yet. None means that it stays pageable."""
        with self._mutex:
            span = next((span for span in self._ranges if address in span), None)
            if span is None and (span := self._add(address)) is None:
                return None
            users = self._ranges[span] = self._ranges.pop(span)
            users.add(pin := Pin())
            return pin

    def _add(self, address: int) -> range | None:
        base, size = ctypes.c_void_p(), ctypes.c_size_t()
        hold = self._engine.hr_memory_hold
        if self._refused or hold(address, ctypes.byref(base), ctypes.byref(size)) != abi.OK:
            return None
        span = range(base.value or 0, (base.value or 0) + size.value)
        if self._make_room(len(span)):
            if (reason := self._lock(span.start, len(span))) is None:
                self._ranges[span] = weakref.WeakSet()
                return span
            self._refused = True
        self._engine.hr_memory_unhold(span.start)
        if self._refused:
            warn(
                f"cannot page-lock a batch's memory ({reason}), so batches go to the GPU by "
                "slower, plain copies. In a container, raise the limit with --ulimit memlock=-1."
            )
        return None

    def _make_room(self, size: int) -> bool:
        for span in [span for span, users in self._ranges.items() if not users]:
            if not size <= self._most_bytes < self.locked_bytes + size:
                break
            del self._ranges[span]
            _unlock(self._engine, self._unlock, span)
        return self.locked_bytes + size <= self._most_bytes


def _unlock(engine: Library, unlock: Callable[[int], object], span: range) -> None:
    unlock(span.start)
    engine.hr_memory_unhold(span.start)


def _unlock_all(
    engine: Library, unlock: Callable[[int], object], ranges: Iterable[range], owner: int
) -> None:
    # CUDA cannot be used in a forked child.
    if os.getpid() == owner:
        for span in ranges:
            _unlock(engine, unlock, span)
