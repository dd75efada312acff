"""What datasets share with those that they are built on."""

from __future__ import annotations

from collections.abc import Iterable

from headrace._functions.function import Failures

from .default_seed import DefaultSeed
from .epochs import Counter


class Source:
    """The state of one source."""

    def __init__(self, seed: int | None = None, counter: Counter | None = None) -> None:
        self.default_seed = DefaultSeed(seed)  # A restored state replaces it.
        self.counter = counter or Counter()
        self.failures = Failures()


class Lineage:
    """The sources of a dataset. The first gives the seed, and counts epochs if no step does."""

    def __init__(self, sources: Iterable[Source]) -> None:
        self.sources = tuple(dict.fromkeys(sources))

    @property
    def default_seed(self) -> int:
        return self.sources[0].default_seed.get()

    @default_seed.setter
    def default_seed(self, seed: int) -> None:
        self.sources[0].default_seed.set(seed)

    @property
    def counter(self) -> Counter:
        return self.sources[0].counter

    @property
    def failures(self) -> Failures:
        parts = [source.failures for source in self.sources]
        return parts[0] if len(parts) == 1 else _JointFailures(parts)


class _JointFailures(Failures):
    """Keeps each exception with every source, since any one's cache may replay it later."""

    def __init__(self, parts: list[Failures]) -> None:
        super().__init__()
        self._parts = parts

    def keep(self, token: int, exception: BaseException) -> None:
        for part in self._parts:
            part.keep(token, exception)

    def get(self, token: int) -> BaseException | None:
        found = (part.get(token) for part in self._parts)
        return next((exception for exception in found if exception is not None), None)

    def forget(self, token: int) -> None:
        for part in self._parts:
            part.forget(token)
