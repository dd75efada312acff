"""Serves the engine's tasks for URLs that only fsspec can open."""

from __future__ import annotations

import atexit
import base64
import contextlib
import ctypes
import json
import re
import threading
from typing import Any

from . import _abi
from ._errors import PlanError
from ._library import Library

_MOST_THREADS = 32
_PATIENCE_MS = 200

# The keys under which file systems give something that changes with a file, the surest first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "sha", "CRC"),
    *("mtime", "modificationTime", "LastModified", "last_modified", "created"),
)

_ONE_AT_A_TIME = frozenset(("ftp", "sftp", "ssh", "tar", "zip", "libarchive", "memory"))

_servers: dict[Library, _Server] = {}


def serve(engine: Library, op: str, scheme: str) -> None:
    """See that a scheme, or a chain of them, is served in this copy of the engine."""
    try:
        import fsspec
    except ImportError:
        raise PlanError(
            f"{op}: {scheme}:// URLs are read through fsspec, which is not installed. "
            "Run `pip install fsspec`, and install the package for that scheme."
        ) from None
    for link in scheme.split("::"):
        try:
            fsspec.get_filesystem_class(link)
        except (ImportError, ValueError) as error:
            raise PlanError(
                f"{op}: fsspec cannot open {link}:// URLs ({error}). "
                "Check the scheme, and install its package."
            ) from None
    _servers.setdefault(engine, _Server(engine)).start()
    engine.hr_storage_claim(scheme.encode())


class _Server:
    """Threads that take tasks. One is added whenever all are busy, and one stays when idle."""

    def __init__(self, engine: Library) -> None:
        self._engine = engine
        # One connection, or one file position, is shared by all the calls of some file systems.
        self._turn = threading.Lock()
        self._lock = threading.Lock()
        self._threads: set[threading.Thread] = set()
        self._idle = 0
        self._stopped = False

    def start(self) -> None:
        with self._lock:
            if not self._threads:
                atexit.register(self._stop)
                self._add_thread()

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._run, name="headrace-fsspec", daemon=True)
        thread.start()
        self._threads.add(thread)
        self._idle += 1

    def _stop(self) -> None:
        """Keep the threads out of file systems that the interpreter is about to tear down."""
        self._stopped = True

    def _run(self) -> None:
        number, text = ctypes.c_uint64(), ctypes.c_void_p()
        while not self._stopped:
            status = self._engine.hr_storage_next(
                _PATIENCE_MS, ctypes.byref(number), ctypes.byref(text)
            )
            with self._lock:
                if status != _abi.OK:
                    if self._idle == 1 and status == _abi.TIMEOUT:
                        continue
                    self._idle -= 1
                    self._threads.remove(threading.current_thread())
                    return
                self._idle -= 1
                if not self._idle and len(self._threads) < _MOST_THREADS and not self._stopped:
                    self._add_thread()
            task = json.loads(ctypes.string_at(text))
            self._engine.hr_string_free(text)
            answer, data = _attempt(task, self._turn)
            self._engine.hr_storage_answer(number, json.dumps(answer).encode(), data, len(data))
            with self._lock:
                self._idle += 1


def _attempt(task: dict[str, Any], turn: threading.Lock) -> tuple[dict[str, Any], bytes]:
    from fsspec.core import url_to_fs

    shares = not _ONE_AT_A_TIME.isdisjoint(re.findall(r"(?:^|::)(\w+)", task["url"]))
    try:
        with turn if shares else contextlib.nullcontext():
            system, path = url_to_fs(task["url"])
            return _act(system, path, task)
    except BaseException as error:  # The engine is waiting, whatever a file system raises.
        kind = "failed"
        if isinstance(error, (FileNotFoundError, NotADirectoryError, IsADirectoryError)):
            kind = "missing"
        elif isinstance(error, PermissionError):
            kind = "denied"
        elif isinstance(error, (ConnectionError, TimeoutError, EOFError)):
            kind = "retry"
        return {"error": kind, "message": f"{type(error).__name__}: {error}"[:1000]}, b""


def _act(system: Any, path: str, task: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    if task["action"] == "write":
        system.pipe_file(path, base64.b64decode(task.get("data", "")))
        return {}, b""
    data = b""
    if task["action"] == "read":
        data = bytes(system.cat_file(path, start=task["offset"], end=task["offset"] + task["size"]))
    # What is found after a read tells whether that came from the listed version.
    system.invalidate_cache(path)
    if task["action"] == "list":
        return {"entries": _entries(system, path, task["deep"])}, b""
    details = system.info(path)
    if details["type"] == "directory":
        raise IsADirectoryError
    return _facts(details), data


def _version(details: dict[str, Any]) -> str:
    return str(next((details[key] for key in _VERSION_KEYS if details.get(key)), "")).strip('"')


def _facts(details: dict[str, Any]) -> dict[str, Any]:
    if details.get("size") is None:
        raise ValueError("the file system does not tell the file's size")
    return {"size": int(details["size"]), "version": _version(details)}


def _entries(system: Any, folder: str, deep: bool) -> list[dict[str, Any]]:
    try:
        found = system.find(folder, detail=True).values() if deep else system.ls(folder, True)
    except (FileNotFoundError, NotADirectoryError):
        return []
    prefix, entries = f"{folder.strip('/')}/".lstrip("/"), []
    agrees = None  # Whether a listing gives a version in the form in which a read will find it.
    for details in found:
        path = details["name"].strip("/")
        if not path.startswith(prefix) or path == prefix:
            continue
        linked = details["type"] == "link" or details.get("islink")
        if linked or (details["type"] != "directory" and not agrees):
            listed, details = details, system.info(details["name"])
            if agrees is None and not linked:
                agrees = _version(listed) == _version(details)
        if details["type"] == "directory":
            entries.append({"name": path[len(prefix) :] + "/"})
        else:
            entries.append({"name": path[len(prefix) :], **_facts(details)})
    return entries
