"""Lists repositories of the Hugging Face Hub, whose files the engine then reads as web URLs.

The Hub rations its API, so each repository is listed at one commit. That listing cannot go stale,
and no read has to be followed by a look at the file.
"""

from __future__ import annotations

import threading
from typing import Any, NamedTuple
from urllib.parse import quote

from fsspec.core import url_to_fs
from huggingface_hub import HfApi
from huggingface_hub.utils._headers import build_hf_headers


class Snapshot(NamedTuple):
    """A path in one commit of a repository."""

    system: Any
    path: str
    root: str  # The start of every path in the commit.
    download: str  # What takes its place in a file's URL.

    def url(self, path: str) -> str:
        """Return the URL that always gives one of the commit's files."""
        return self.download + quote(path.removeprefix(self.root))

    def headers(self) -> dict[str, str]:
        return build_hf_headers(token=self.system.token)


class Hub:
    """The commits at which one dataset is listed. Only a thread that has `lock` may use it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        # fsspec would give each thread a file system of its own, which would list for itself.
        self._system: Any = None
        self._commits: dict[tuple[str, str, str], str | None] = {}

    def forget_commits(self) -> None:
        self._commits.clear()

    def snapshot(self, url: str) -> Snapshot | None:
        """Return None for a path that has no commits, as in a bucket."""
        system = self._system = self._system or url_to_fs(url, skip_instance_cache=True)[0]
        place = system.resolve_path(url)
        if not hasattr(place, "repo_id"):
            return None
        if (key := (place.repo_type, place.repo_id, place.revision)) not in self._commits:
            api = HfApi(endpoint=system.endpoint, token=system.token)
            only: Any = ["sha"]  # The library's annotation leaves out the list.
            self._commits[key] = api.repo_info(
                place.repo_id, repo_type=place.repo_type, revision=place.revision, expand=only
            ).sha
        if (commit := self._commits[key]) is None:
            return None
        kind = "" if place.repo_type == "model" else f"{place.repo_type}s/"
        root = f"{kind}{place.repo_id}@{commit}"
        download = f"{system.endpoint.rstrip('/')}/{kind}{place.repo_id}/resolve/{commit}"
        return Snapshot(system, f"{root}/{place.path_in_repo}".rstrip("/"), root, download)
