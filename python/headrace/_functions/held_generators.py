"""The generators that a function holds itself, which every worker process gets a copy of.

Left alone, each copy would make the same draws. So they are seeded with the global ones.
"""

from __future__ import annotations

import pickle
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

# More than so many belong to samples and not to the function, and seeding them all would be slow.
_MOST = 64

_unpickled: list[object] = []


def _seeder(value: Any) -> Callable[[int], object] | None:
    kind, torch = type(value), sys.modules.get("torch")
    if kind is random.Random:
        return lambda seed: value.seed(seed)
    if kind is np.random.Generator:
        bits = value.bit_generator
        return lambda seed: setattr(bits, "state", type(bits)(seed).state)
    if kind is np.random.RandomState:
        return lambda seed: value.seed(seed >> 32)
    if torch is not None and kind is getattr(torch, "Generator", None):
        return lambda seed: value.manual_seed(seed)
    return None


def reduce_generator(value: object) -> tuple[Any, ...] | None:
    """Return how to pickle a generator so that the worker process finds it. Otherwise None."""
    return (_unpickle, (pickle.dumps(value),)) if _seeder(value) else None


def _unpickle(data: bytes) -> object:
    _unpickled.append(pickle.loads(data))
    return _unpickled[-1]


def seeders_of(function: object) -> list[Callable[[int], object]]:
    """Return a way to seed each generator that came with a function, or that its module made."""
    defined = getattr(function, "func", getattr(function, "_sequence", function))
    module = sys.modules.get(getattr(defined, "__module__", None) or "")
    values = {
        id(value): value for value in (*_unpickled, *getattr(module, "__dict__", {}).values())
    }
    seeders = [seeder for value in values.values() if (seeder := _seeder(value))]
    return seeders if len(seeders) <= _MOST else []
