"""Passes pickled values between processes through shared memory.

The memory is a memfd. It has no name, so it goes with its last user however that ends, and it does
not count towards the size of /dev/shm.
"""

from __future__ import annotations

import ctypes
import io
import mmap
import os
import pickle
import socket
import struct
import weakref
from collections.abc import Callable
from typing import Any

# The start of the memory holds a few words for both sides to watch. Records follow. Each is its
# size, and then its bytes at the next multiple of _ALIGNMENT.
_ALIGNMENT = 64
_SIZE = struct.Struct("q")
_SPAN = struct.Struct("qq")

# A smaller buffer is cheaper to copy into the pickle than to make a record of.
_OWN_RECORD_BYTES = 8 << 10

Span = tuple[int, int]


def _new_memfd() -> int:
    # os.memfd_create is missing from some builds of Python.
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"headrace-worker", 1)
    if descriptor < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return descriptor


class Memory:
    """Grows as it is written. One process at a time may write."""

    def __init__(self, descriptor: int | None = None, access: int = mmap.ACCESS_WRITE) -> None:
        self.descriptor = _new_memfd() if descriptor is None else descriptor
        weakref.finalize(self, os.close, self.descriptor).atexit = False
        self._access, self._end = access, _ALIGNMENT
        self._map(mmap.PAGESIZE)

    def _map(self, least: int) -> None:
        if os.fstat(self.descriptor).st_size < least:
            os.ftruncate(self.descriptor, 2 * least)  # Pages cost nothing until they are touched.
        self._bytes = memoryview(mmap.mmap(self.descriptor, 0, access=self._access))
        self.words = self._bytes[:_ALIGNMENT].cast("q")

    def rewind(self) -> None:
        """Let later writes replace all that has been written."""
        self._end = _ALIGNMENT

    def write(self, value: Any, pickler: Callable[..., pickle.Pickler] = pickle.Pickler) -> Span:
        start, stream = self._end, io.BytesIO()
        pickler(stream, 5, buffer_callback=self._set_aside).dump(value)
        self._append(stream.getbuffer())
        return start, self._end

    def _set_aside(self, buffer: pickle.PickleBuffer) -> bool:
        data = buffer.raw()
        if len(data) >= _OWN_RECORD_BYTES:
            self._append(data)
        return len(data) < _OWN_RECORD_BYTES

    def _append(self, data: memoryview) -> None:
        at, end = self._end + _ALIGNMENT, _after(self._end, len(data))
        if end > len(self._bytes):
            self._map(end)
        _SIZE.pack_into(self._bytes, self._end, len(data))
        self._bytes[at : at + len(data)] = data
        self._end = end

    def read(self, span: Span, copy: bool = False) -> Any:
        """Return a value. Unless it is copied, its large arrays are views of this memory."""
        at, end = span
        if end > len(self._bytes):
            self._map(end)
        records = []
        while at < end:
            (size,) = _SIZE.unpack_from(self._bytes, at)
            records.append(self._bytes[at + _ALIGNMENT : at + _ALIGNMENT + size])
            at = _after(at, size)
        pickled = records.pop()
        return pickle.loads(pickled, buffers=map(bytearray, records) if copy else records)


def _after(record: int, size: int) -> int:
    return record + _ALIGNMENT + size + -size % _ALIGNMENT


class Lane:
    """One end of a line that carries a task to a worker process, and then its outcomes back.
    Only where each message lies goes through the socket."""

    # The words of the memory.
    READY = 0  # The process has finished starting.
    GIVEN = 1  # How many of the task's elements have their outcome, or -1 before it is begun.
    CANCELLED = 2  # No more outcomes are wanted.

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
