"""Loads the native libraries: at first use, and afresh in a forked child."""

from __future__ import annotations

import ctypes
import functools
import importlib
import os
import threading
from collections.abc import Callable

import numpy as np

from headrace._errors import DataError, Error, MemoryLimitError, PlanError, StateError

from . import abi

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

ERRORS: dict[int, type[Error]] = {
    abi.PLAN_ERROR: PlanError,
    abi.DATA_ERROR: DataError,
    abi.STATE_ERROR: StateError,
    abi.MEMORY_LIMIT_ERROR: MemoryLimitError,
    abi.FUNCTION_ERROR: DataError,
}


def error_of(status: int, error: abi.ErrorText) -> Error:
    if status == abi.FORKED:
        return Error(
            "this iterator belongs to the process that this one was forked from. "
            "Call iter() on the dataset again here."
        )
    exception = ERRORS.get(status, Error)(error.message.decode())
    exception._outage = error.token == abi.OUTAGE
    return exception


class Library(ctypes.CDLL):
    """One copy of the engine. Its handles mean nothing to another copy.

    In a forked child every entry of an inherited copy returns at once, without entering Go.
    """

    def __init__(self, path: str) -> None:
        super().__init__(path, ctypes.RTLD_LOCAL)
        if self.hr_abi_version() < abi.ABI_VERSION:
            raise Error(f"{path} is older than this package. Reinstall Headrace.")
        for name, arguments in abi.ARGUMENTS.items():
            getattr(self, name).argtypes = arguments
        # Calls that never wait keep the GIL. A thread that gave it up would have to queue for it.
        self.hr_iterator_waited = self._keeping_gil("hr_iterator_waited")
        self.poll_iterator = self._keeping_gil("hr_iterator_next")
        self.poll_worker = self._keeping_gil("hr_worker_next")

    def _keeping_gil(self, name: str) -> Callable[..., int]:
        return ctypes.PYFUNCTYPE(ctypes.c_int, *abi.ARGUMENTS[name])((name, self))

    def check(self, function: Callable[..., int], *arguments: object) -> int:
        """Call a function whose last parameter is an error, and raise that."""
        error = abi.ErrorText()
        status = function(*arguments, ctypes.byref(error))
        if status > abi.TIMEOUT:
            raise error_of(status, error)
        return status

    def new_handle(self, function: Callable[..., int], *arguments: object) -> int:
        handle = ctypes.c_uint64()
        self.check(function, *arguments, ctypes.byref(handle))
        return handle.value

    def text(self, function: Callable[..., int], *arguments: object) -> str:
        pointer = ctypes.c_void_p()
        self.check(function, *arguments, ctypes.byref(pointer))
        try:
            return ctypes.string_at(pointer).decode(errors="replace")
        finally:
            self.hr_string_free(pointer)


_lock = threading.Lock()
_current: Library | None = None
_inherited = False


def _forget_in_child() -> None:
    global _lock, _current, _inherited
    _lock, _current, _inherited = threading.Lock(), None, _inherited or _current is not None


os.register_at_fork(after_in_child=_forget_in_child)


def library() -> Library:
    """Return this process's copy of the engine."""
    global _current, _inherited
    with _lock:
        if _current is None:
            path = _built("libheadrace.so")
            # Set first: a fork during the load also leaves a copy that has no threads.
            fresh, _inherited = _inherited, True
            _current = Library(_private_copy(path) if fresh else path)
        return _current


def _built(name: str) -> str:
    path = os.path.join(PACKAGE_FOLDER, name)
    if not os.path.exists(path):
        raise Error(f"{path} is missing. In a checkout, build it with ./build.sh lib.")
    return path


def new_memfd(name: bytes) -> int:
    # os.memfd_create is missing from some builds of Python.
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(name, 1)
    if descriptor < 0:
        raise OSError(code := ctypes.get_errno(), os.strerror(code))
    return descriptor


def _private_copy(path: str) -> str:
    """Return a path under which the loader takes the library for a new one.

    The descriptor stays open, so that no later copy gets the same name.
    """
    try:
        descriptor = new_memfd(b"headrace")
    except OSError as error:
        raise Error(
            f"cannot load Headrace again in this forked process: {error.strerror}."
            " Use the spawn start method, or num_workers=0."
        ) from None
    with open(path, "rb") as source, open(descriptor, "wb", closefd=False) as copy:
        copy.write(source.read())
    return f"/proc/self/fd/{descriptor}"


@functools.cache
def views() -> ctypes.PyDLL:
    """Return the functions of the C files beside this one, which are called with the GIL held."""
    functions = ctypes.PyDLL(_built("libviews.so"), ctypes.RTLD_LOCAL)
    core = "numpy.core" if np.__version__.startswith("1.") else "numpy._core"
    table = importlib.import_module(f"{core}._multiarray_umath")._ARRAY_API
    if not functions.views_init(ctypes.py_object(table), object.__basicsize__):
        raise Error(
            f"NumPy {np.__version__} has a binary interface that this Headrace does not know. "
            'Upgrade Headrace, or install "numpy<3".'
        )
    functions.views_of.restype = functions.views_stream_capsule.restype = ctypes.py_object
    functions.views_texts.restype = functions.views_ready_table.restype = ctypes.py_object
    functions.views_texts.argtypes = (ctypes.py_object, ctypes.py_object, ctypes.c_int)
    return functions


def memory_usage() -> dict[str, int]:
    """Return the native memory of the whole process, as a dict.

    "live_bytes" is in use, and "idle_bytes" is kept for reuse.
    """
    live, idle = ctypes.c_int64(), ctypes.c_int64()
    library().hr_memory_usage(ctypes.byref(live), ctypes.byref(idle))
    return {"live_bytes": live.value, "idle_bytes": idle.value}
