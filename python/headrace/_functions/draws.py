"""The generators that random_map gives to its function."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import PCG64, Generator, SeedSequence
from numpy.random.bit_generator import ISpawnableSeedSequence
from numpy.typing import NDArray

from headrace._errors import PlanError

SEED_WORDS = 4


class _Words(ISpawnableSeedSequence):
    """Seeds with words that the engine has mixed already, which costs a fifth of SeedSequence."""

    _parent: SeedSequence | None = None

    def __init__(self, words: NDArray[np.uint64]) -> None:
        self._words = words

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        if n_words == SEED_WORDS and dtype is np.uint64:
            return self._words
        return SeedSequence(self._words.tolist()).generate_state(n_words, dtype)

    def spawn(self, n_children: int) -> list[Any]:
        self._parent = self._parent or SeedSequence(self._words.tolist())
        return self._parent.spawn(n_children)


def generator(words: NDArray[np.uint64]) -> Generator:
    """Return the generator for an element's words. Saved states depend on how it is made."""
    return Generator(PCG64(_Words(words)))  # type: ignore[arg-type]


def check_takes_rng(fn: Callable[..., Any]) -> None:
    try:
        signature = inspect.signature(fn, follow_wrapped=False)
    except (TypeError, ValueError):  # Some compiled functions have none.
        return
    try:
        signature.bind_partial(rng=None)
    except TypeError:
        raise PlanError(
            f"random_map: the function is called with rng=, but its parameters are {signature}. "
            "Add one named rng, or use map()."
        ) from None
