"""Serves the engine's tasks for URLs that only fsspec can open."""

from __future__ import annotations

import atexit
import base64
import contextlib
import ctypes
import json
import re
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from headrace._errors import PlanError
from headrace._native import abi
from headrace._native.library import Library

if TYPE_CHECKING:
    from .hub import Hub

_MOST_THREADS = 32
_TIMEOUT_MS = 200

# The keys under which file systems give something that changes with a file, the surest first.
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "xet_hash", "sha", "CRC"),
    *("mtime", "modificationTime", "LastModified", "last_modified", "modify", "created"),
)

_ONE_AT_A_TIME = frozenset(("ftp", "sftp", "ssh", "tar", "zip", "libarchive", "memory"))

# HTTP libraries have classes of their own for a connection that breaks, and any may be in use.
_BROKEN_CONNECTION = frozenset(
    (
        *("ConnectionError", "TimeoutError", "EOFError"),
        *("TransportError", "Timeout", "ChunkedEncodingError"),
        *("ClientConnectionError", "ClientPayloadError"),
    )
)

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
    server = _servers.setdefault(engine, _Server(engine))
    if scheme == "hf":
        from .hub import Hub

        server.hub = Hub()  # Each dataset starts from the latest commits.
    server.start()
    engine.hr_storage_claim(scheme.encode())


class _Server:
    """Threads that take tasks. One is added whenever all are busy, and one stays when idle."""

    def __init__(self, engine: Library) -> None:
        self._engine = engine
        self.hub: Hub | None = None
        # One connection, or one file position, is shared by all the calls of some file systems.
        self._serial = threading.Lock()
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
                _TIMEOUT_MS, ctypes.byref(number), ctypes.byref(text)
            )
            with self._lock:
                if status != abi.OK:
                    if self._idle == 1 and status == abi.TIMEOUT:
                        continue
                    self._idle -= 1
                    self._threads.remove(threading.current_thread())
                    return
                self._idle -= 1
                if not self._idle and len(self._threads) < _MOST_THREADS and not self._stopped:
                    self._add_thread()
            task = json.loads(ctypes.string_at(text))
            self._engine.hr_string_free(text)
            answer, data = self._attempt(task)
            self._engine.hr_storage_answer(number, json.dumps(answer).encode(), data, len(data))
            with self._lock:
                self._idle += 1

    def _attempt(self, task: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
        from fsspec.core import url_to_fs

        schemes = re.findall(r"(?:^|::)(\w+)", task["url"])
        try:
            if schemes == ["hf"] and self.hub and (answer := _ask_hub(self.hub, task)) is not None:
                return answer, b""
            with contextlib.nullcontext() if _ONE_AT_A_TIME.isdisjoint(schemes) else self._serial:
                system, path = url_to_fs(task["url"])
                return _act(system, path, task)
        except BaseException as error:  # The engine is waiting, whatever a file system raises.
            return _failure(error), b""


def _failure(error: BaseException) -> dict[str, Any]:
    answer = {"error": "failed", "message": f"{type(error).__name__}: {error}"[:1000]}
    # requests and httpx attach a response. With aiohttp, the error itself has its fields.
    response = getattr(error, "response", None)
    status = getattr(response, "status_code", getattr(error, "status", None))
    if isinstance(error, (FileNotFoundError, NotADirectoryError, IsADirectoryError)):
        answer["error"] = "missing"
    elif isinstance(error, PermissionError):
        answer["error"] = "denied"
    elif isinstance(status, int) and (status in (408, 429) or 500 <= status < 600):
        headers = getattr(error if response is None else response, "headers", None) or {}
        return {**answer, "status": status, "headers": {str(k): str(v) for k, v in headers.items()}}
    elif any(kind.__name__ in _BROKEN_CONNECTION for kind in type(error).__mro__):
        answer["error"] = "retry"
    return answer


def _ask_hub(hub: Hub, task: dict[str, Any]) -> dict[str, Any] | None:
    """Return None for a task that is served as any other file system's is."""
    from fsspec.core import url_to_fs

    if task["action"] == "read":
        return None
    with hub.lock:
        if task["action"] == "write":
            hub.forget_commits()
            system, path = url_to_fs(task["url"])
            return _act(system, path, task)[0]
        if (snapshot := hub.snapshot(task["url"])) is None:
            return None

        def metadata(details: dict[str, Any]) -> dict[str, Any]:
            return {**_metadata(details), "url": snapshot.url(details["name"])}

        return {
            **_look(snapshot.system, snapshot.path, task, metadata),
            "headers": snapshot.headers(),
        }


def _act(system: Any, path: str, task: dict[str, Any]) -> tuple[dict[str, Any], bytes]:
    if task["action"] == "write":
        system.pipe_file(path, base64.b64decode(task.get("data", "")))
        return {}, b""
    data = b""
    if task["action"] == "read":
        data = _read(system, path, task["offset"], task["offset"] + task["size"])
    # What is found after a read tells whether that came from the listed version.
    system.invalidate_cache(path)
    return _look(system, path, task, _metadata), data


def _read(system: Any, path: str, start: int, end: int) -> bytes:
    from fsspec import AbstractFileSystem
    from fsspec.caching import ReadAheadCache

    if getattr(type(system), "cat_file", None) is not AbstractFileSystem.cat_file:
        return bytes(system.cat_file(path, start=start, end=end))
    # The default opens a file too, and lets that read 5 MiB ahead for nobody.
    with system.open(path, "rb") as file:
        if isinstance(getattr(file, "cache", None), ReadAheadCache):
            file.cache.blocksize = 0
        file.seek(start)
        return bytes(file.read(end - start))


Metadata = Callable[[dict[str, Any]], dict[str, Any]]


def _look(system: Any, path: str, task: dict[str, Any], metadata: Metadata) -> dict[str, Any]:
    if task["action"] == "list":
        return {"entries": _entries(system, path, task["deep"], metadata)}
    details = system.info(path)
    if details["type"] == "directory":
        raise IsADirectoryError
    return metadata(details)


def _version(details: dict[str, Any]) -> str:
    return str(next((details[key] for key in _VERSION_KEYS if details.get(key)), "")).strip('"')


def _metadata(details: dict[str, Any]) -> dict[str, Any]:
    if details.get("size") is None:
        raise ValueError("the file system does not tell the file's size")
    return {"size": int(details["size"]), "version": _version(details)}


def _entries(system: Any, folder: str, deep: bool, metadata: Metadata) -> list[dict[str, Any]]:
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
            entries.append({"name": path[len(prefix) :], **metadata(details)})
    return entries
