"""FLAC clips of synthetic speech, which have LibriSpeech's format and compress about as well.

How long FLAC takes to decode depends on its predictors and on how many bits they leave. So each
clip is a run of vowels, fricatives and pauses over a room's noise, at a recorded voice's level.
"""

import io
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from bench.photographs import CACHE, building

RATE, SECONDS = 16_000, 12
SPEAKERS = 8
_SHARD_CLIPS = 128

Samples = NDArray[np.float64]


@dataclass(frozen=True)
class Recordings:
    """The same clips twice: as WebDataset shards of `flac` and `cls`, and as loose files."""

    root: Path
    count: int

    @property
    def shards(self) -> list[str]:
        return sorted(map(str, self.root.glob("shards/*.tar")))

    def path(self, index: int) -> Path:
        return self.root / "files" / f"{index:07}.flac"


def ensure(count: int) -> Recordings:
    """Returns `count` clips, each labelled with its number. Writes them unless they are there."""
    root = CACHE / f"recordings-{count}"
    if not root.exists():
        print(f"writing {count:,} recordings to {root}", file=sys.stderr)
        with building(root) as draft:
            _write(Recordings(draft, count))
    return Recordings(root, count)


def _resonate(source: Samples, formants: list[tuple[float, float]]) -> Samples:
    """Passes a sound through resonances, each a frequency and a bandwidth, to a level of 1."""
    delay = np.exp(-2j * np.pi * np.fft.rfftfreq(len(source)))
    spectrum = np.fft.rfft(source)
    for frequency, bandwidth in formants:
        pole = np.exp(np.pi * (2j * frequency - bandwidth) / RATE)
        spectrum /= (1 - pole * delay) * (1 - pole.conjugate() * delay)
    spectrum[0] = 0
    sound = np.fft.irfft(spectrum)
    return np.asarray(sound / sound.std())


def _phone(pitch: float, rng: np.random.Generator) -> Samples:
    n, kind = 512 * int(rng.integers(2, 9)), rng.random()
    if kind < 0.1:
        return np.zeros(2 * n)
    envelope, breath = np.hanning(n) ** 0.5 * rng.lognormal(0, 0.5), rng.normal(size=n)
    if kind < 0.35:
        return 0.2 * envelope * _resonate(breath, [(rng.uniform(3000, 6500), 1500)])
    start, end = pitch * rng.uniform(0.85, 1.2, 2)
    cycles = np.cumsum(np.linspace(start, end, n) / RATE)
    pulses = np.diff(np.floor(cycles), prepend=0)
    ranges = [(300, 800), (900, 2200), (2300, 3000), (3300, 4000), (4500, 5500), (6000, 7000)]
    formants = [(rng.uniform(*hertz), 50 + 0.06 * hertz[0]) for hertz in ranges]
    return envelope * _resonate(pulses + 0.03 * breath, [(0, 900), *formants])


def _clip(phones: list[Samples], rng: np.random.Generator) -> NDArray[np.int16]:
    n = RATE * SECONDS
    chosen = rng.integers(len(phones), size=n // 2000)
    voice = np.resize(np.concatenate([phones[i] for i in chosen]), n)
    room = rng.normal(size=n + 1)
    sound = 1900 * voice / voice.std() + rng.uniform(15, 55) * (room[1:] + 0.7 * room[:-1])
    return np.asarray(sound.clip(-32768, 32767).round(), np.int16)


def _write(recordings: Recordings) -> None:
    rng = np.random.default_rng(0)
    speakers = [[_phone(p, rng) for _ in range(300)] for p in np.linspace(95, 240, SPEAKERS)]
    (recordings.root / "shards").mkdir()
    (recordings.root / "files").mkdir()
    for first in range(0, recordings.count, _SHARD_CLIPS):
        with tarfile.open(recordings.root / "shards" / f"{first:07}.tar", "w") as tar:
            for index in range(first, min(first + _SHARD_CLIPS, recordings.count)):
                path = recordings.path(index)
                soundfile.write(path, _clip(speakers[index % SPEAKERS], rng), RATE)
                for extension, content in (("flac", path.read_bytes()), ("cls", b"%d" % index)):
                    entry = tarfile.TarInfo(f"{path.stem}.{extension}")
                    entry.size = len(content)
                    tar.addfile(entry, io.BytesIO(content))
