"""Paths as plans hold them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from headrace._errors import PlanError

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]

# What pathlib, or a space after a comma, makes of a URL.
_SPOILT_URL = re.compile(r"(?i)\s+[a-z][\w+.-]*://|(https?|s3a?|gc?s):/(?!/)")


def anchored(op: str, path: object) -> str:
    """Return a path that means the same after a change of folder, or in another process."""
    if not isinstance(path, (str, bytes, os.PathLike)):
        raise PlanError(f"{op}: {path!r:.100} is not a path")
    text, folder = os.path.expanduser(os.fsdecode(path)), os.getcwd()
    if _SPOILT_URL.match(text):  # It is not shown, since it may hold a secret.
        raise PlanError(
            f"{op}: a URL begins with a space, or has lost a slash after its scheme. "
            "Give it as a plain string, and not as a pathlib.Path."
        )
    if not text or "://" in text or not set(folder).isdisjoint("*?[]{}\\"):
        return text
    return os.path.join(folder, text)


def anchored_paths(op: str, paths: Paths) -> list[str]:
    if isinstance(paths, (str, bytes)) or not isinstance(paths, Iterable):
        return [anchored(op, paths)]
    return [anchored(op, path) for path in paths]


def public(text: str) -> str:
    """Return text in which no URL has its user, password or query, since those may be secrets."""
    if "://" not in text:
        return text
    text = re.sub(r"(?<=://)[^/]*:[^/]*@", "", text)
    text = re.sub(r"(?i)(https?://)[^/]*@", r"\1", text)
    return re.sub(r"(?is)(https?://[^?#]*)[?#].*|\?[\w.-]+=.*", r"\1", text)
