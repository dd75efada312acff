"""Peers that are run only where they are installed."""

import multiprocessing
import sys
from collections.abc import Callable
from importlib import metadata

from bench.case import Contender, Dataset


def if_installed(package: str, name: str, build: Callable[[], Dataset]) -> list[Contender]:
    """Returns the contender, or else none, and says why."""
    try:
        metadata.version(package)
    except metadata.PackageNotFoundError:
        if multiprocessing.parent_process() is None:
            print(f"skipping {name}: the package {package} is not installed", file=sys.stderr)
        return []
    return [Contender(name, build)]
