"""A web server on loopback whose answers a function decides."""

import contextlib
import http.server
import re
import threading


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        status, headers, body = self.server.answer(self)
        self.sent = len(body)
        self.send_response_only(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class Server(http.server.ThreadingHTTPServer):
    request_queue_size = 256


@contextlib.contextmanager
def serving(answer=None):
    """The server's `answer(request)` gives a status, headers and a body."""
    with Server(("127.0.0.1", 0), Handler) as server:
        server.answer, server.requests = answer, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def ranged(request, data, headers=()):
    first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
    part = data[first : last + 1]
    extent = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
    return 206, {"Content-Range": extent, **dict(headers)}, part


def whole(request, data, headers=()):
    return 200, dict(headers), data
