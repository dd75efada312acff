"""Learns from Python's audit events which files a function opens while it fills a cache."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Callable
from typing import Any

from headrace._native.library import PACKAGE_FOLDER

READ, LISTED, WRITTEN = range(3)  # As hr_worker_accesses takes them.

Listener = Callable[[bytes, int], object]

# The argument that holds each event's path, and what is done to that.
_EVENTS = {
    "open": (0, READ),
    "sqlite3.connect": (0, READ),
    "os.listdir": (0, LISTED),
    "os.scandir": (0, LISTED),
    "os.rename": (1, WRITTEN),
    "tempfile.mkdtemp": (0, WRITTEN),
}
_WRITING = os.O_WRONLY | os.O_CREAT | os.O_TRUNC

# These search sys.path, or read source for a warning or a traceback.
_MACHINERY = ("importlib", "_frozen_importlib", "pkgutil", "tokenize", "zipimport")


class _Listeners(threading.local):
    own: Listener | None = None
    others: Listener | None = None  # Set on the class, for the threads that have none.


_listeners = _Listeners()


def listen(listener: Listener | None) -> None:
    """Tell `listener` of each path that this thread is about to use."""
    if listener is not None:
        _install()
    _listeners.own = listener


def listen_to_all(listener: Listener | None) -> None:
    """As `listen`, for every thread of a process that runs nothing but one function."""
    if listener is not None:
        _install()
    _Listeners.others = listener


def listener() -> Listener | None:
    return _listeners.own or _Listeners.others


@functools.cache
def library_folders() -> tuple[str, ...]:
    """Return the folders of installed code, whose files are no dependency of a cache."""
    paths = sysconfig.get_paths()
    folders = [paths["stdlib"], paths["purelib"], paths["platlib"], PACKAGE_FOLDER]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.join(folder, "") for folder in folders)


@functools.cache
def _install() -> None:
    library_folders()  # Finding them opens files, which the hook must not hear of.
    # A hook cannot be removed, so a program that caches no function never gets one.
    sys.addaudithook(_hear)


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _EVENTS and (tell := listener()):
        with contextlib.suppress(Exception):  # It would abort the caller's own operation.
            _interpret(event, arguments, sys._getframe(1).f_globals.get("__name__", ""), tell)


def _interpret(event: str, arguments: tuple[Any, ...], caller: str, tell: Listener) -> None:
    place, access = _EVENTS[event]
    if isinstance(given := arguments[place], int):  # A descriptor, which was opened by its path.
        return
    path = os.fsdecode("." if given is None else given)
    if event == "open" and arguments[2] & _WRITING:
        access = WRITTEN
    elif event == "sqlite3.connect":
        path = path.removeprefix("file:").partition("?")[0]
    if caller.startswith(_MACHINERY):
        if access != READ or not caller.endswith("external"):
            return
        if path.endswith(".pyc"):  # A module is being imported, and counts by its source.
            path = importlib.util.source_from_cache(path)
    if not path.startswith(library_folders()):
        tell(os.fsencode(path), access)
