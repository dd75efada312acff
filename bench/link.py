"""A proxy on loopback that stands for the network: it adds delay, a rate cap and faults."""

from __future__ import annotations

import contextlib
import http.client
import os
import re
import socket
import socketserver
import struct
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

_SLICE = 512 << 10
_OWN_HEADERS = ("connection", "content-length", "transfer-encoding", "keep-alive")


@dataclass
class Request:
    method: str
    target: str
    headers: dict[str, str]
    """By their names in lower case."""
    body: bytes
    sent: int = 0
    """How much of the answer's body has gone."""

    @property
    def span(self) -> tuple[int, int] | None:
        """The first byte asked for, and the one after the last."""
        match = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("range", ""))
        return (int(match[1]), int(match[2]) + 1) if match else None


Fault = int | str | None
"""A status to answer with; "reset" before an answer; or "cut" or "stall" half-way through one."""


class Link(socketserver.ThreadingTCPServer):
    """Passes requests to a server on loopback. Its settings may be changed at any time.

    With `keep`, an object is fetched from that server once and then sent from a file, so that a
    benchmark does not share its cores with a store that would be on other machines.
    """

    daemon_threads = True
    request_queue_size = 1024

    def __init__(
        self, port: int, delay: float = 0, bytes_per_second: float = 0, keep: bool = False
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Connection)
        self.upstream, self.delay, self.bytes_per_second = port, delay, bytes_per_second
        self.fault: Callable[[Request], Fault] = lambda request: None
        self.requests: list[Request] = []
        self.kept: dict[str, tuple[IO[bytes], int, str]] | None = {} if keep else None
        self.keeping = threading.Lock()
        self.closed = threading.Event()
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error: object) -> None:
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Connection(socketserver.StreamRequestHandler):
    server: Link
    disable_nagle_algorithm = True

    def handle(self) -> None:
        self.upstream = http.client.HTTPConnection("127.0.0.1", self.server.upstream)
        with contextlib.closing(self.upstream), contextlib.suppress(OSError):
            while (request := self._receive()) and self._answer(request):
                pass

    def _receive(self) -> Request | None:
        first = self.rfile.readline().decode().split()
        if len(first) != 3 or self.server.closed.is_set():
            return None
        headers = {}
        while line := self.rfile.readline().decode().strip():
            name, _, value = line.partition(":")
            headers[name.lower()] = value.strip()
        body = self.rfile.read(int(headers.get("content-length", 0)))
        return Request(first[0], first[1], headers, body)

    def _answer(self, request: Request) -> bool:
        """Return whether the connection stays open."""
        link = self.server
        due = time.monotonic() + link.delay
        link.requests.append(request)
        fault = link.fault(request)
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            os.close(self.connection.detach())
            return False
        send: Callable[[int, int], Any]
        if isinstance(fault, int):
            status, headers, size = fault, "", 0
        elif link.kept is not None and request.method == "GET" and "?" not in request.target:
            status, headers, size, send = self._from_copy(request, link.kept)
        else:
            status, headers, body = self._forward(request)
            size = len(body)

            def send(start: int, end: int) -> None:
                self.connection.sendall(memoryview(body)[start:end])

        _sleep_until(due)
        self.wfile.write(f"HTTP/1.1 {status} -\r\n{headers}Content-Length: {size}\r\n\r\n".encode())
        broken = fault in ("cut", "stall")
        for start in range(0, end := size // 2 if broken else size, _SLICE):
            stop = min(start + _SLICE, end)
            if link.bytes_per_second:
                _sleep_until(due + stop / link.bytes_per_second)
            request.sent = stop
            send(start, stop)
        if fault == "stall":
            self.rfile.read()  # Until the client hangs up.
        return not broken

    def _forward(self, request: Request) -> tuple[int, str, bytes]:
        def attempt() -> http.client.HTTPResponse:
            self.upstream.request(request.method, request.target, request.body, request.headers)
            return self.upstream.getresponse()

        try:
            answer = attempt()
        except ConnectionError:  # The server has closed an idle connection.
            self.upstream.close()
            answer = attempt()
        passed = (pair for pair in answer.getheaders() if pair[0].lower() not in _OWN_HEADERS)
        return answer.status, "".join(f"{k}: {v}\r\n" for k, v in passed), answer.read()

    def _from_copy(
        self, request: Request, kept: dict[str, tuple[IO[bytes], int, str]]
    ) -> tuple[int, str, int, Callable[[int, int], Any]]:
        with self.server.keeping:
            if request.target not in kept:
                status, headers, body = self._forward(Request("GET", request.target, {}, b""))
                if status != 200:
                    return status, headers, 0, lambda start, end: None
                copy = tempfile.TemporaryFile()  # noqa: SIM115
                copy.write(body)
                copy.flush()
                kept[request.target] = copy, len(body), headers
        file, size, headers = kept[request.target]
        first, last = request.span or (0, size)
        last = min(last, size)
        if request.span:
            headers += f"Content-Range: bytes {first}-{last - 1}/{size}\r\n"

        def send(start: int, end: int) -> None:
            while start < end:
                start += os.sendfile(
                    self.connection.fileno(), file.fileno(), first + start, end - start
                )

        return 206 if request.span else 200, headers, last - first, send


def _sleep_until(moment: float) -> None:
    if (left := moment - time.monotonic()) > 0:
        time.sleep(left)
