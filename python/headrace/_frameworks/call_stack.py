"""Finds out which function of a training framework is calling.

Frameworks read ahead, count epochs and share out batches without telling their loaders, and what
a loader must answer depends on that. The stack is the only place where it can be seen.
"""

from __future__ import annotations

import dis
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

# These ask whatever they are given for its length, and do without if it has none.
_PROBERS = _FRAMEWORKS | {
    "IPython",
    "_pydevd_bundle",
    "debugpy",
    "ignite",
    "ipykernel",
    "keras",
    "rich",
    "spyder_kernels",
    "tensorflow",
    "tqdm",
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


def is_own_call_of_len(frame: FrameType) -> bool:
    """Tell whether a frame is the user's, and is in the middle of a call of `len(...)`.

    `list()` and its kin call `__len__` too, only for a hint, and Python gives no other sign.
    """
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    if package in _PROBERS or "len" not in frame.f_code.co_names:
        return False
    done = [
        instruction
        for instruction in dis.get_instructions(frame.f_code)
        if instruction.offset <= frame.f_lasti and instruction.opname != "EXTENDED_ARG"
    ]
    call = done.pop()
    if done and done[-1].opname == "PRECALL":  # Python 3.11 calls in two steps.
        done.pop()
    if call.opname not in ("CALL", "PRECALL", "CALL_FUNCTION") or call.arg != 1:
        return False
    pushed = 0
    while done and pushed < 1:  # Go back over whatever computes the argument.
        instruction = done.pop()
        pushed += dis.stack_effect(instruction.opcode, instruction.arg, jump=False)
    if done and done[-1].opname == "PUSH_NULL":
        done.pop()
    return bool(done) and done[-1].opname.startswith("LOAD_") and done[-1].argval == "len"
