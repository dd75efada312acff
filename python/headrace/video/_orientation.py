"""Turns and mirrors frames as a player would, by their display matrix."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video import VideoFrame
from numpy.typing import NDArray


class Orientation(NamedTuple):
    swaps_axes: bool = False
    row_step: int = 1  # A step of -1 reverses the axis, after any swap.
    column_step: int = 1

    @classmethod
    def of(cls, frame: VideoFrame) -> Orientation:
        """`frame.rotation` would take a mirror image for half a turn."""
        # `frame.side_data` makes a cycle, which would keep the frame until the next collection.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        # The pixel at (x, y) is shown at (a * x + c * y, b * x + d * y).
        a, b, _, c, d = np.frombuffer(matrix, np.int32)[:5].tolist()
        swaps_axes = abs(b) > abs(a)
        down, right = (b, c) if swaps_axes else (d, a)
        return cls(swaps_axes, -1 if down < 0 else 1, -1 if right < 0 else 1)

    def apply(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        swapped = pixels.swapaxes(0, 1) if self.swaps_axes else pixels
        return swapped[:: self.row_step, :: self.column_step]
