"""A dataset's first examples as one picture."""

from __future__ import annotations

import math
import os
import tempfile
import textwrap
from collections.abc import Sequence
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from headrace._paths import Path

from .examples import Example
from .timeline import STYLE, printable

Normalization = tuple[Any, Any]  # A mean and a standard deviation, or one for each channel.

_CELL = 2.4  # In inches.
_COLOURS = matplotlib.colormaps["tab10"]
_WITHOUT_A_SCREEN = ("agg", "cairo", "pdf", "pgf", "ps", "svg", "template")
_IGNORED = 255  # The class that segmentation datasets give to pixels which have none.


def show(examples: list[Example], normalizations: list[Normalization], path: Path | None) -> None:
    """Save the picture, or put it in the notebook or in a window."""
    if path is None and matplotlib.get_backend().lower() not in _WITHOUT_A_SCREEN:
        from matplotlib import pyplot

        with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
            matplotlib.rcParams["text.usetex"] = False
            _draw(pyplot.figure(), examples, normalizations)
            pyplot.show()
        return
    if path is None:
        descriptor, path = tempfile.mkstemp(".png", "headrace-")
        os.close(descriptor)
        print(f"There is no screen to show the picture on, so it is saved as {path}")
    with matplotlib.style.context(["default", STYLE]):
        figure = Figure()
        _draw(figure, examples, normalizations)
        figure.savefig(os.path.expanduser(path))


def _draw(figure: Figure, examples: list[Example], normalizations: list[Normalization]) -> None:
    columns = min(len(examples), max(4, math.isqrt(len(examples))))
    rows = math.ceil(len(examples) / columns)
    figure.set_size_inches(_CELL * columns, (_CELL + 0.3) * rows)
    figure.set_layout_engine("constrained")
    pictures = viewable([example.pixels for example in examples], normalizations)
    for place, (example, picture) in enumerate(zip(examples, pictures, strict=True)):
        _draw_one(figure.add_subplot(rows, columns, place + 1), example, picture)


def _draw_one(axes: Axes, example: Example, picture: NDArray[np.float32]) -> None:
    height, width = picture.shape[:2]
    picture = np.broadcast_to(picture, (height, width, 3))
    if (classes := example.classes) is not None:
        tinted = (picture + _COLOURS((classes - 1) % _COLOURS.N)[..., :3]) / 2
        picture = np.where(((classes > 0) & (classes != _IGNORED))[..., None], tinted, picture)
    axes.imshow(picture, extent=(0, width, height, 0))
    for number, ((left, top, right, bottom), name) in enumerate(example.boxes):
        if right > left and bottom > top:  # Padding has no area.
            colour = _COLOURS(number % _COLOURS.N)
            axes.add_patch(
                Rectangle((left, top), right - left, bottom - top, fill=False, ec=colour)
            )
            tag = {"facecolor": colour, "pad": 1, "linewidth": 0}
            axes.text(left, top, _cut(name, 1), color="w", size=7, va="top", bbox=tag, clip_on=True)
    axes.plot(*example.keypoints.T, "o", markersize=3, color="yellow", markeredgecolor="none")
    axes.set(xlim=(0, width), ylim=(height, 0))
    axes.set_title(_cut(example.title, 2), size=9)
    axes.set_axis_off()


def _cut(text: str, lines: int) -> str:
    return textwrap.fill(printable(text[:200]), 32, max_lines=lines, placeholder="…")


def viewable(
    pictures: Sequence[NDArray[Any]], normalizations: list[Normalization]
) -> list[NDArray[np.float32]]:
    """Return pictures from 0 to 1. All get one scale, so that they can still be compared."""
    if all(picture.dtype == np.uint8 for picture in pictures):
        return [picture / np.float32(255) for picture in pictures]
    floats = [np.nan_to_num(picture.astype(np.float32)) for picture in pictures]
    channels = max(picture.shape[2] for picture in floats)
    strides = [max(math.isqrt(picture.size // 30_000), 1) for picture in floats]
    some = [p[::n, ::n].reshape(-1, p.shape[2]) for p, n in zip(floats, strides, strict=True)]
    sample = np.concatenate([np.broadcast_to(part, (len(part), channels)) for part in some])
    low, high = _range_of(sample, normalizations)
    return [np.clip((picture - low) / np.maximum(high - low, 1e-12), 0, 1) for picture in floats]


def _range_of(sample: NDArray[np.float32], normalizations: list[Normalization]) -> tuple[Any, Any]:
    """Return the values that stand for black and for white, in each channel."""
    for given in normalizations:
        mean, std = (np.atleast_1d(values)[: sample.shape[1]] for values in given)
        low, high = -mean / std, (1 - mean) / std
        # Erasing writes values outside the range, and a later step may have moved them all.
        if np.mean((sample >= low - 0.05) & (sample <= high + 0.05)) > 0.8:
            return low, high
    if sample.min() >= 0 and sample.max() <= 255:
        return 0, 1 if sample.max() <= 1.001 else 255
    low, high = np.percentile(sample, [0.5, 99.5], axis=0)
    return low, high
