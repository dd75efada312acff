"""What a case must reach. A ratio is taken within each round, and its median decides."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Protocol

OURS = "headrace"


@dataclass(frozen=True)
class Sample:
    """One contender's round."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int


Samples = Mapping[str, Sequence[Sample]]


@dataclass(frozen=True)
class Verdict:
    ratios: Sequence[float]
    against: str
    bound: float
    at_most: bool

    @property
    def met(self) -> bool:
        ratio = median(self.ratios)
        return ratio <= self.bound if self.at_most else ratio >= self.bound


class Target(Protocol):
    @property
    def contender(self) -> str:
        """Whose row shows the verdict."""

    def judge(self, samples: Samples) -> Verdict | None:
        """None if a contender that it needs has no samples."""


@dataclass(frozen=True)
class Faster:
    """At least `times` the speed of the fastest of `than`."""

    times: float
    than: Sequence[str]
    contender: str = OURS

    def judge(self, samples: Samples) -> Verdict | None:
        if not all(name in samples for name in self.than):
            return None
        fastest = min(self.than, key=lambda name: median(s.seconds for s in samples[name]))
        rounds = zip(samples[fastest], samples[self.contender], strict=True)
        ratios = [theirs.seconds / ours.seconds for theirs, ours in rounds]
        return Verdict(ratios, fastest, self.times, at_most=False)


@dataclass(frozen=True)
class Within:
    """At most `times` a fixed number of seconds, which the table calls `label`."""

    times: float
    seconds: float
    label: str
    contender: str = OURS

    def judge(self, samples: Samples) -> Verdict:
        ratios = [sample.seconds / self.seconds for sample in samples[self.contender]]
        return Verdict(ratios, self.label, self.times, at_most=True)


@dataclass(frozen=True)
class PeakMemory:
    """At most `times` the peak RSS of `of`."""

    times: float
    of: str
    contender: str

    def judge(self, samples: Samples) -> Verdict | None:
        if self.of not in samples:
            return None
        rounds = zip(samples[self.contender], samples[self.of], strict=True)
        ratios = [ours.peak_bytes / base.peak_bytes for ours, base in rounds]
        return Verdict(ratios, f"RSS of {self.of}", self.times, at_most=True)


@dataclass(frozen=True)
class WithinMemory:
    """A peak RSS of at most so many MiB."""

    mebibytes: int
    contender: str = OURS

    def judge(self, samples: Samples) -> Verdict:
        ratios = [sample.peak_bytes / (self.mebibytes << 20) for sample in samples[self.contender]]
        return Verdict(ratios, f"{self.mebibytes} MiB", 1, at_most=True)
