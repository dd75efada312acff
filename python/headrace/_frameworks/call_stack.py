"""Finds out which function of a training framework is calling.

Frameworks read ahead, count epochs and share out batches without telling their loaders, and what
a loader must answer depends on that. The stack is the only place where it can be seen.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from types import FrameType
from typing import Any

_FRAMEWORKS = {
    "accelerate",
    "headrace",
    "lightning",
    "lightning_fabric",
    "pytorch_lightning",
    "torch",
    "transformers",
}


def frames() -> Iterator[tuple[str, FrameType]]:
    """Yield this thread's frames, innermost first, each with the name of its module."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield str(frame.f_globals.get("__name__")), frame
        frame = frame.f_back


def caller(module: str, *functions: str) -> dict[str, Any] | None:
    """Return the variables of the nearest call of one of a module's functions, or None.

    `module` is the end of a name, since Lightning is installed under several. A call with the
    user's own code in between, such as a callback, is the user's and not the framework's.
    """
    for name, frame in frames():
        if name.partition(".")[0] not in _FRAMEWORKS:
            break
        if name.endswith(module) and frame.f_code.co_name in functions:
            return dict(frame.f_locals)
    return None
