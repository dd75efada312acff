"""Passes pickled values between processes through shared memory.

The memory is a memfd. It has no name, so it goes with its last user however that ends, and it does
not count towards the size of /dev/shm.
"""

from __future__ import annotations

import io
import mmap
import os
import pickle
import socket
import struct
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._native.library import new_memfd

# The memory begins with a few words for both sides to watch. A value is its pickle, its large
# buffers, and a table of where those lie. Each of them starts at a multiple of this.
_ALIGNMENT = 64
_SPAN = struct.Struct("qq")

# A smaller buffer is cheaper to copy into the pickle than to lay apart.
LARGE_BUFFER_BYTES = 8 << 10

Span = tuple[int, int]  # A start and an end.


class Memory:
    """Grows as it is written. One process at a time may write."""

    def __init__(self, descriptor: int | None = None, access: int = mmap.ACCESS_WRITE) -> None:
        self.descriptor = new_memfd(b"headrace-worker") if descriptor is None else descriptor
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self._access, self._end = access, _ALIGNMENT
        self._map(mmap.PAGESIZE)

    def _map(self, least: int) -> None:
        if os.fstat(self.descriptor).st_size < least:
            os.ftruncate(self.descriptor, 2 * least)  # Pages cost nothing until they are touched.
        self._bytes = memoryview(mmap.mmap(self.descriptor, 0, access=self._access))
        self._address = _address_of(self._bytes)
        self.words = self._bytes[:_ALIGNMENT].cast("q")

    def rewind(self) -> None:
        """Let later writes replace all that has been written."""
        self._end = _ALIGNMENT

    def reserve(self, size: int) -> NDArray[np.uint8]:
        """Return bytes to fill. Writing a value that holds views of them will not copy those."""
        start, end = self._allot(size)
        return np.frombuffer(self._bytes[start:end], np.uint8)

    def _allot(self, size: int) -> Span:
        start, end = self._end, self._end + size
        if end > len(self._bytes):
            self._map(end)
        self._end = end + -end % _ALIGNMENT
        return start, end

    def _place(self, data: memoryview) -> Span:
        if 0 <= (start := _address_of(data) - self._address) < len(self._bytes):
            return start, start + len(data)
        start, end = self._allot(len(data))
        self._bytes[start:end] = data
        return start, end

    def write(self, value: Any, pickler: Callable[..., pickle.Pickler] = pickle.Pickler) -> Span:
        stream, spans = io.BytesIO(), []

        def in_line(buffer: pickle.PickleBuffer) -> bool:
            if large := len(data := buffer.raw()) >= LARGE_BUFFER_BYTES:
                spans.append(self._place(data))
            return not large

        pickler(stream, 5, buffer_callback=in_line).dump(value)
        spans.append(self._place(stream.getbuffer()))
        return self._place(memoryview(b"".join(_SPAN.pack(*span) for span in spans)))

    def read(self, table: Span, copy: bool = False) -> Any:
        """Return a value. Unless it is copied, its large arrays are views of this memory."""
        if table[1] > len(self._bytes):
            self._map(table[1])
        spans = _SPAN.iter_unpack(self._bytes[slice(*table)])
        *buffers, pickled = (self._bytes[start:end] for start, end in spans)
        return pickle.loads(pickled, buffers=map(bytearray, buffers) if copy else buffers)


def _address_of(data: memoryview) -> int:
    return np.frombuffer(data, np.uint8).ctypes.data


class Channel:
    """One end of a connection that carries a task to a worker process, and then its outcomes back.
    Only where each message lies goes through the socket."""

    # The words of the memory.
    READY = 0  # The process has finished starting.
    DONE = 1  # How many of the task's elements have their outcome, or -1 before it is begun.
    CANCELLED = 2  # No more outcomes are wanted.
    RECORDING = 3  # The paths that the function uses are wanted too.

    def __init__(self, end: socket.socket, memory: Memory) -> None:
        self.socket, self.memory = end, memory
        weakref.finalize(self, end.close).atexit = False

    def send(self, message: Any) -> None:
        self.socket.send(_SPAN.pack(*self.memory.write(message)), socket.MSG_NOSIGNAL)

    def wait(self) -> Span:
        """Return where the next message lies. Raises ConnectionError if the other end has gone."""
        if not (notice := self.socket.recv(_SPAN.size)):
            raise ConnectionResetError
        start, end = _SPAN.unpack(notice)
        return start, end
