"""The public functions, which turn a video into a clip."""

from __future__ import annotations

import dataclasses
import io
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from av.video import VideoFrame
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from headrace import AUTOTUNE, Dataset
from headrace._errors import DataError, PlanError

from ._decoding import decode_frames
from ._orientation import Orientation
from ._sampling import IfShort, Sampling, Start, check_count

Clip = NDArray[np.uint8]

_MAX_PIXELS = 2**28


def sample_clips(
    dataset: Dataset,
    column: str | int | None,
    num_frames: int,
    *,
    stride: int = 1,
    fps: float | None = None,
    spread: bool = False,
    start: Start = "random",
    if_short: IfShort = "repeat_last",
    size: int | None = None,
    max_pixels: int = _MAX_PIXELS,
    seed: int | None = None,
    num_parallel_calls: int | None = AUTOTUNE,
) -> Dataset:
    """Replace the video file's bytes in `column` with a clip: uint8 RGB, T x H x W x 3.

    `column` is a name, a position in a tuple, or None for a bare value. The clip's frames are
    `stride` frames apart, or `1 / fps` seconds apart, or `spread` evenly over the video. `start`
    is "random", which draws anew in each epoch, "center", or a time in seconds. `if_short` says
    how a clip is filled when the video ends too soon: "repeat_last", "loop" or "error". With
    `size`, frames are scaled so that their shorter side has that many pixels.

    A file that is cut short or damaged is a `DataError`, and so is a clip whose frames would
    have more than `max_pixels` in all.
    """
    op = "sample_clips"
    if not isinstance(dataset, Dataset):
        raise PlanError(f"{op}: {dataset!r:.80} is not a Dataset. For one video, use read_clip()")
    reader = _Reader(Sampling(num_frames, stride, fps, spread, start, if_short), size, max_pixels)
    reader.check(op)
    function = SampleClip(column, reader)
    if start == "random":
        return dataset.random_map(function, seed, num_parallel_calls)
    return dataset.map(function, num_parallel_calls)


def read_clip(
    video: bytes | str | os.PathLike[str],
    num_frames: int,
    *,
    stride: int = 1,
    fps: float | None = None,
    spread: bool = False,
    start: Start = 0,
    if_short: IfShort = "repeat_last",
    size: int | None = None,
    max_pixels: int = _MAX_PIXELS,
    rng: np.random.Generator | None = None,
) -> Clip:
    """Return one clip of a video, which is a file's bytes or a local path.

    The arguments are those of `sample_clips`. `start="random"` draws from `rng`, such as the
    one that `random_map` passes.
    """
    reader = _Reader(Sampling(num_frames, stride, fps, spread, start, if_short), size, max_pixels)
    reader.check("read_clip")
    if start == "random" and rng is None:
        raise PlanError('read_clip: start="random" needs rng=, such as the one from random_map')
    if not isinstance(video, str | os.PathLike):
        return reader.read(io.BytesIO(video), "the video", rng)
    with open(video, "rb") as file:
        return reader.read(file, os.fspath(video), rng)


@dataclasses.dataclass(frozen=True)
class _Reader:
    sampling: Sampling
    size: int | None
    max_pixels: int

    def check(self, op: str) -> None:
        self.sampling.check(op)
        if self.size is not None:
            check_count(op, "size", self.size)
        if not isinstance(self.max_pixels, int) or self.max_pixels < self.sampling.num_frames:
            raise PlanError(
                f"{op}: max_pixels is {self.max_pixels!r:.80}; it must be a whole number, and "
                "cover all of a clip's frames"
            )

    def read(self, file: Any, subject: str, rng: np.random.Generator | None) -> Clip:
        fraction = rng.random() if rng is not None and self.sampling.start == "random" else 0.5
        try:
            frames = decode_frames(
                file, lambda times: self.sampling.choose(times, fraction), _Converter(self)
            )
        except DataError as error:
            raise DataError(f"{subject} {error}.") from None
        return np.stack(frames)


class _Converter:
    """Turns frames to upright RGB, all at the size of the first."""

    def __init__(self, reader: _Reader) -> None:
        self._reader = reader
        self._scaler = VideoReformatter()  # A frame's own would be set up again for each.
        self._size: tuple[int, int] | None = None
        self._orientation = Orientation()

    def __call__(self, frame: VideoFrame) -> Clip:
        if self._size is None:
            self._size, self._orientation = self._size_for(frame), Orientation.of(frame)
        rgb = self._scaler.reformat(frame, *self._size, "rgb24", threads=1)
        return self._orientation.apply(np.asarray(rgb.to_ndarray(), np.uint8))

    def _size_for(self, frame: VideoFrame) -> tuple[int, int]:
        width, height, count = frame.width, frame.height, self._reader.sampling.num_frames
        if size := self._reader.size:
            shorter = min(width, height)
            width, height = width * size // shorter, height * size // shorter
        if count * width * height > self._reader.max_pixels:
            raise DataError(
                f"would give {count} frames of {height} x {width}, over the limit of "
                f"{self._reader.max_pixels:,} pixels. Pass size= to scale them, or raise max_pixels"
            )
        return width, height


@dataclasses.dataclass(frozen=True)
class SampleClip:
    """The function that `sample_clips` maps. Errors and `explain` call the step by its name."""

    column: str | int | None
    reader: _Reader

    def __call__(self, *parts: Any, rng: np.random.Generator | None = None) -> Any:
        element = parts[0]
        if self.column is None and len(parts) == 1 and not isinstance(element, Mapping):
            return self._clip(element, "the video", rng)
        subject = f"the video in column {self.column!r}"
        if isinstance(element, Mapping) and self.column in element:
            return {**element, self.column: self._clip(element[self.column], subject, rng)}
        if isinstance(self.column, int) and -len(parts) <= self.column < len(parts):
            entries = list(parts)
            entries[self.column] = self._clip(parts[self.column], subject, rng)
            return tuple(entries)
        columns = list(element if isinstance(element, Mapping) else range(len(parts)))
        raise _mistake(f"there is no column {self.column!r} among {columns}")

    def _clip(self, video: Any, subject: str, rng: np.random.Generator | None) -> Clip:
        if isinstance(video, Mapping) and "bytes" in video:  # A column of Hugging Face's datasets.
            video = video["bytes"]
        if video is None:
            raise DataError(
                f"{subject} has no bytes. If it is stored by name, use read_file() first."
            )
        if not isinstance(video, bytes):
            raise _mistake(
                f"{subject} is {type(video).__name__}, and not a file's bytes. "
                "Put the step before batch(), and after read_file() if the column has names"
            )
        return self.reader.read(io.BytesIO(video), subject, rng)


def _mistake(message: str) -> PlanError:
    error = PlanError(f"sample_clips: {message}")
    error._outage = True  # No element is to blame, so ignore_errors must not skip it.
    return error
