"""cache(path)'s step, whose own function tells the engine what the user's functions depend on."""

from __future__ import annotations

import json
import os
from typing import Any

from headrace._functions.function import Function, Returns
from headrace._plan.step import Step
from headrace._workers.pool import pool_of

from . import fingerprint
from .dependencies import DependencyScan
from .large_values import Digests, SamplingHasher

_MOST_FOLDERS = 8  # Each costs a look-up for every name that may be a file's.


def cache_step(before: Step, folder: str, key: str | None, compression: str | None) -> Step:
    large: Digests = {}
    digests = fingerprint.of_functions(
        before, key is not None, lambda: SamplingHasher(large, False)
    )
    arguments = {"path": folder, "key": key, "compression": compression, "functions": digests}
    return Step("cache", arguments, before, function=reporter_function(before, digests, large))


def reporter_function(before: Step, digests: dict[str, str], large: Digests) -> Function | None:
    functions = [function for _, function in fingerprint.calling(before)]
    return Function("cache", _DependencyReporter(functions, digests, large)) if functions else None


class _DependencyReporter:
    """A cache's own function, which answers the engine as docs/internals/plans.md specifies."""

    __name__ = "fingerprint"

    def __init__(self, functions: list[Function], digests: dict[str, str], large: Digests) -> None:
        self._functions, self._fingerprint, self._large = functions, digests, large
        self._latest: dict[int, dict[str, str]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _DependencyReporter, (self._functions, self._fingerprint, {})

    def __call__(self, text: str) -> str:
        request = json.loads(text)
        scans = []
        for number, function in enumerate(self._functions, 1):
            title = fingerprint.title(number, function)
            scan = DependencyScan(
                self._large, title, set(request["stored"] or ()), request["paths"]
            )
            scan.run(function)
            if not request["paths"]:
                self._renew_processes(function, scan.values)
            scans.append(scan)
        values = {name: digest for s in scans for name, digest in s.values.items()}
        opaque = any(s.opaque for s in scans)
        opens = any(s.opens_files for s in scans)
        nested = any(function.returns is Returns.DATASET for function in self._functions)
        folders = sorted(text for s in scans for text in s.texts if request["paths"])
        answer = {
            "values": values,
            "constant": {name: True for s in scans for name in s.constants()},
            "opaque": opaque,
            "plain": values == self._fingerprint and not (opaque or opens or nested),
            "clock": any(s.reads_clock for s in scans),
            "names": [name for s in scans for name in s.listed],
            "folders": list(filter(os.path.isdir, folders))[:_MOST_FOLDERS],
        }
        return json.dumps(answer)

    def _renew_processes(self, function: Function, values: dict[str, str]) -> None:
        """Worker processes keep a function as it was when they started."""
        if function.in_processes and self._latest.get(function.slot) != values:
            pool_of(function).end_idle()
        self._latest[function.slot] = values
