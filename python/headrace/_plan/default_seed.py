"""The seed of a pipeline that was given none. It follows the framework's, if that has one."""

from __future__ import annotations

import hashlib
import os
import sys
import threading

from headrace._ranks import world

_BITS = 53  # So many survive any JSON library.


def _latest_seeding() -> tuple[int, object] | None:
    """Return PyTorch's or TensorFlow's seed, and an object that is new each time it is set.

    Neither says in public whether it has been seeded, or seeded again with the same number. So the
    object is one that it keeps for itself, and with a release that keeps none it is None.
    """
    torch = sys.modules.get("torch")
    if torch is not None and hasattr(torch, "initial_seed"):
        # Each seeding is noted for a device that has not been started.
        devices = getattr(torch, "xpu", None), torch.cuda
        notes = next(filter(None, (getattr(d, "_lazy_seed_tracker", None) for d in devices)), None)
        if notes is None or notes.manual_seed_all_cb is not None:
            return torch.initial_seed(), notes and notes.manual_seed_all_cb
    eager = sys.modules.get("tensorflow.python.eager.context")
    if (context := eager and eager.context_safe()) and eager.global_seed() is not None:
        return int(eager.global_seed()), getattr(context, "_rng", None)
    return None


class _Count(threading.local):
    """Of the sources since the latest seeding. Those that a pipeline's threads build are apart."""

    seeding: tuple[int, object] | None = None
    sources = 0


_count = _Count()


def _next_draw() -> tuple[int, int] | None:
    """Return the framework's seed and this source's number, so that no two sources draw alike."""
    if (seeding := _latest_seeding()) is None:
        return None
    if seeding != _count.seeding:
        _count.seeding, _count.sources = seeding, 0
    _count.sources += 1
    return seeding[0], _count.sources


class DefaultSeed:
    """It is settled at its first use, since a trainer may seed or start its ranks only by then."""

    def __init__(self, value: int | None) -> None:
        self._draw, self._process = _next_draw() if value is None else None, os.getpid()
        self._random = int.from_bytes(os.urandom(8), "little") >> (64 - _BITS)
        self._value = value

    def get(self) -> int:
        if self._value is None:
            # A forked worker has a seed of its own, and must still agree with its siblings.
            draw = self._draw or (_next_draw() if self._process == os.getpid() else None)
            self._value = self._random if draw is None else _mixed(*draw)
        return self._value

    def set(self, seed: int) -> None:
        self._value = seed


def _mixed(seed: int, source: int) -> int:
    # Ranks that are seeded alike, and each read all the data, must not train on the same batches.
    text = f"{seed} {source} {world.current().rank or 0}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little") >> (64 - _BITS)
