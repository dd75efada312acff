"""Chooses the frames of a clip. Saved states depend on what is drawn here."""

from __future__ import annotations

import dataclasses
import math
import numbers
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from headrace._errors import DataError, PlanError

Start = Literal["random", "center"] | float
IfShort = Literal["repeat_last", "loop", "error"]

# Containers round times, often to a millisecond, so a frame may seem to come that much late.
_ROUNDING = 0.0011


@dataclasses.dataclass(frozen=True)
class Sampling:
    """The arguments of `sample_clips` that say which frames a clip has."""

    num_frames: int
    stride: int
    fps: float | None
    spread: bool
    start: Start
    if_short: IfShort

    def check(self, op: str) -> None:
        check_count(op, "num_frames", self.num_frames)
        check_count(op, "stride", self.stride)
        if self.fps is not None and not (_is_finite(self.fps) and self.fps > 0):
            raise PlanError(f"{op}: fps is {self.fps!r:.80}; it must be a number above 0")
        if (self.stride != 1) + (self.fps is not None) + bool(self.spread) > 1:
            raise PlanError(f"{op}: stride, fps and spread each space the frames; give only one")
        is_time = _is_finite(self.start) and float(self.start) >= 0
        if not is_time and self.start not in ("random", "center"):
            raise PlanError(
                f'{op}: start is {self.start!r:.80}; it must be "random", "center", '
                "or a time in seconds from 0 on"
            )
        if self.if_short not in ("repeat_last", "loop", "error"):
            raise PlanError(
                f'{op}: if_short is {self.if_short!r:.80}; it must be "repeat_last", "loop" or '
                '"error"'
            )

    def choose(self, times: NDArray[np.float64], fraction: float) -> list[int]:
        """Return the numbers of the clip's frames.

        `times` has the second at which each frame appears, from 0, and then the video's end.
        `fraction`, from 0 to below 1, places a clip whose start is not a time.
        """
        count, places = len(times) - 1, np.arange(self.num_frames)
        first = None if isinstance(self.start, str) else int(_shown_at(times, self.start))
        if first is not None and first >= count:
            raise DataError(f"lasts {times[-1]:.3f} s, so no clip can start at {self.start} s")
        if self.spread:
            first, offset = (0, fraction) if first is None else (first, 0)
            frames = first + ((places + offset) * (count - first) / self.num_frames).astype(int)
            frames = np.minimum(frames, count - 1)  # Rounding may reach the end.
            is_short = count - first < self.num_frames
        elif self.fps is None:
            if first is None:
                first = int(fraction * max(count - (self.num_frames - 1) * self.stride, 1))
            frames = first + places * self.stride
            is_short = frames[-1] >= count
            frames = frames % count if self.if_short == "loop" else np.minimum(frames, count - 1)
        else:
            offsets = places / self.fps
            if first is None:
                starts = np.count_nonzero(_shown_at(times, times[:-1] + offsets[-1]) < count)
                first = int(fraction * max(int(starts), 1))
            moments = times[first] + offsets
            is_short = int(_shown_at(times, moments[-1])) >= count
            if self.if_short == "loop":
                moments = (moments + _ROUNDING) % max(times[-1], _ROUNDING) - _ROUNDING
            frames = np.clip(_shown_at(times, moments), 0, count - 1)
        if is_short and self.if_short == "error":
            raise DataError(
                f"has {count} frames in {times[-1]:.3f} s, too few for the clip. "
                'Pass if_short="repeat_last" or "loop" to keep such videos'
            )
        return [int(frame) for frame in frames]


def check_count(op: str, name: str, value: object) -> None:
    if not isinstance(value, numbers.Integral) or not 1 <= int(value) < 2**31:
        raise PlanError(f"{op}: {name} is {value!r:.80}; it must be a whole number, 1 or more")


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _shown_at(
    times: NDArray[np.float64], moments: NDArray[np.float64] | float
) -> NDArray[np.int64]:
    """Return the frame on the screen at each moment, or the number of frames after the end."""
    return np.asarray(np.searchsorted(times, moments + _ROUNDING, side="right") - 1)
