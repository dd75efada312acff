"""Makes datasets of files, which may be behind URLs, in a way that Ctrl-C can stop."""

from __future__ import annotations

import json
import re
import threading
from typing import Any

from headrace._native.library import Library

_SCHEME = re.compile(r"((?:[A-Za-z][\w+.-]*::)*[A-Za-z][\w+.-]*)://")
_NATIVE = frozenset(("http", "https", "s3", "s3a", "gs", "gcs"))


def dataset_from_plan(engine: Library, plan: bytes, paths: list[Any]) -> int:
    """Return the handle of a new dataset, whose last step reads from these paths or URLs."""
    matches = (_SCHEME.match(str(path)) for path in paths)
    schemes = {match[1].lower() for match in matches if match} - {"file"}
    meets_ctrl_c = threading.current_thread() is threading.main_thread()
    if not schemes and not (any(paths) and meets_ctrl_c):
        return engine.new_handle(engine.hr_dataset_from_plan, plan)
    for scheme in sorted(schemes - _NATIVE):
        from .fsspec_server import serve

        serve(engine, json.loads(plan)["steps"][-1]["op"], scheme)
    return _interruptibly(engine, plan)


class _Outcome:
    """Frees the handle if its caller has gone, and so does not take it."""

    def __init__(self, engine: Library) -> None:
        self.engine, self.handle = engine, 0
        self.error: Exception | None = None

    def make(self, plan: bytes) -> None:
        try:
            self.handle = self.engine.new_handle(self.engine.hr_dataset_from_plan, plan)
        except Exception as error:
            self.error = error

    def __del__(self) -> None:
        if self.handle:
            self.engine.hr_dataset_free(self.handle)


def _interruptibly(engine: Library, plan: bytes) -> int:
    """Listing files or scanning their types can take minutes, which the engine cannot break off."""
    outcome = _Outcome(engine)
    thread = threading.Thread(target=outcome.make, args=(plan,), name="headrace-list", daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.05)  # A signal that reaches another thread does not end a wait on this one.
    if outcome.error is not None:
        raise outcome.error.with_traceback(None)
    handle, outcome.handle = outcome.handle, 0
    return handle
