"""The audio methods of an expression."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

from .node import Node

_E = TypeVar("_E", bound="AudioSteps")


class AudioSteps(Node):
    """Steps on float32 audio of the shape `(samples,)` or `(channels, samples)`.

    Audio carries its sample rate, so lengths are given in seconds. Random steps that are given the
    same `seed` make the same draw for each element, which keeps a noisy and a clean clip aligned.
    """

    __slots__ = ()

    def decode_audio(
        self: _E, sample_rate: int | None = None, mono: bool = True, max_samples: int | None = None
    ) -> _E:
        """Decode the bytes of a WAV, FLAC, MP3, Ogg Vorbis or Opus file. Full scale is -1 to 1.

        Each file is resampled to `sample_rate`. Without that, all files must have one rate.
        The result is the mean of the channels, or with `mono=False` has a row for each.
        A damaged file, or one that needs over `max_samples` (`2**28` by default), is a `DataError`.
        """
        return self._then(
            "decode_audio", sample_rate=sample_rate, mono=mono, max_samples=max_samples
        )

    def as_audio(self: _E, sample_rate: int) -> _E:
        """State the rate of floats that are samples already, such as those a function returns."""
        return self._then("as_audio", sample_rate=sample_rate)

    def audio_duration(self: _E) -> _E:
        """Return the length in seconds of audio, or of a file's bytes without decoding them."""
        return self._then("audio_duration")

    def resample(self: _E, sample_rate: int) -> _E:
        """Convert audio to another rate, with a band-limited filter."""
        return self._then("resample", sample_rate=sample_rate)

    def speed(
        self: _E, factors: float | Sequence[float] = (0.9, 1.0, 1.1), seed: int | None = None
    ) -> _E:
        """Play each clip faster or slower, by one of `factors` that is drawn at random.

        A factor of 1.1 makes it shorter and higher. Factors are rounded to three decimals.
        """
        return self._then("speed", factors=factors, seed=seed)

    def crop_audio(self: _E, seconds: float, start: float = 0.0, pad: bool = True) -> _E:
        """Keep `seconds` of audio, from `start` seconds after its beginning.

        A clip that ends sooner is filled up with silence, or with `pad=False` stays shorter.
        One that ends before `start` is a `DataError`.
        """
        return self._then("crop_audio", seconds=seconds, start=start, pad=pad)

    def random_crop_audio(
        self: _E, seconds: float, pad: bool = True, seed: int | None = None
    ) -> _E:
        """Keep `seconds` of audio, from a random place. Only that part of a file is decoded.

        A shorter clip is followed by silence, or with `pad=False` stays as it is.
        """
        return self._then("random_crop_audio", seconds=seconds, pad=pad, seed=seed)
