"""Web servers that answer as no object store does."""

import contextlib
import http.server
import pathlib
import re
import threading
from urllib.parse import urlsplit

import pytest
from web_server import Handler

import headrace as hr

PAGE = b"<html>Back soon</html>"


class Scripted(Handler):
    """Gives the server's `pages` in turn, and otherwise the text that the query names."""

    def do_GET(self):
        url, headers = urlsplit(self.path), {}
        if status := next(self.server.pages, None):
            body = PAGE
        elif url.path != "/get":
            status, body = 404, b""
        else:
            text = self.server.texts[url.query[-1]]
            first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
            status, body = 206, text[first : last + 1]
            headers["Content-Range"] = f"bytes {first}-{last}/{len(text)}"
            headers["Last-Modified"] = "Mon, 01 Jan 2024 00:00:00 GMT"
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.pages, server.texts = iter(()), {"1": b"a\nb\nc\nd\n", "2": b"eee\nfff\n"}
        server.url = f"http://127.0.0.1:{server.server_port}/get"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def words(lines):
    return [line["text"] for line in lines]


@pytest.mark.parametrize("statuses", [[202], [None, 202], [None, 200]])
def test_a_page_in_the_place_of_the_object_is_not_taken_for_its_bytes(server, statuses):
    server.pages = iter(statuses)
    assert words(hr.read_text(f"{server.url}?id=1")) == ["a", "b", "c", "d"]


@pytest.mark.parametrize("name", ["id", "token", "st", "sig=x&skip"])
def test_objects_that_only_a_query_tells_apart_share_no_counts_and_no_cache(server, name, tmp_path):
    for number, text in server.texts.items():
        lines, expected = hr.read_text(f"{server.url}?{name}={number}"), text.decode().split()
        assert words(lines.cache(tmp_path)) == expected
        assert words(lines.split_by_rank(1, 2)) == expected[len(expected) // 2 :]


@pytest.mark.parametrize("spoil", [pathlib.Path, " {}".format])
def test_a_url_that_is_no_longer_one_is_refused_without_its_secret(server, spoil):
    with pytest.raises(hr.PlanError, match="Give it as a plain string") as caught:
        hr.read_text(spoil(f"{server.url}?sig=hunter2"))
    assert "hunter2" not in str(caught.value)
