"""Finds the picture, the label and the annotations in each of a dataset's first examples."""

from __future__ import annotations

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from headrace._errors import PlanError
from headrace._types import StructType, TensorType, Type

Key = str | int
Columns = dict[tuple[Key, ...], Any]  # The values of one example, by their paths.

_IMAGES, _LABELS = ("image", "pixel_values"), ("label", "labels", "cls")
_ANNOTATIONS = ("boxes", "mask", "masks", "keypoints")
_MOST_CHANNELS = 4


class Example(NamedTuple):
    pixels: NDArray[Any]  # Height by width by 1 or 3 channels, as the dataset gave them.
    title: str
    boxes: list[tuple[Sequence[float], str]]  # Each is xyxy, with its label.
    classes: NDArray[np.int64] | None  # For each pixel, 0 or the number of its class or object.
    keypoints: NDArray[np.float64]


class Choices(NamedTuple):
    image: Key | None
    label: Key | None
    class_names: Sequence[str]
    layout: str | None
    box_format: str  # As hr.annotated names it.


def _leaves(value: Any, path: tuple[Key, ...] = ()) -> Iterator[tuple[tuple[Key, ...], Any]]:
    if isinstance(value, Mapping | tuple):
        for key, entry in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _leaves(entry, (*path, key))
    else:
        yield path, value


def members(element: Any, depth: int) -> Iterator[Columns]:
    """Yield the examples of an element that has been through `depth` batch steps."""
    return _split(dict(_leaves(element)), depth)


def _split(columns: Columns, depth: int) -> Iterator[Columns]:
    """A function or `zip` may have made a batch of its own, or undone one."""
    values = columns.values()
    stacked = depth > 0 or any(getattr(value, "ndim", 0) > 3 for value in values)
    lengths = {len(value) if _has_rows(value) else None for value in values}
    if not stacked or len(lengths) != 1 or (length := lengths.pop()) is None:
        yield columns
        return
    for row in range(length):
        yield from _split({path: rows[row] for path, rows in columns.items()}, depth - 1)


def masks_in(t: Type | None, path: tuple[Key, ...] = ()) -> set[tuple[Key, ...]]:
    """Return the paths of the values whose type marks them as masks."""
    if isinstance(t, StructType):
        keys: Sequence[Key] = range(len(t.fields)) if t.is_tuple else t.names
        pairs = zip(keys, t.fields, strict=True)
        return {found for key, field in pairs for found in masks_in(field, (*path, key))}
    return {path} if isinstance(t, TensorType) and t.mask else set()


def describe(columns: Columns, masks: set[tuple[Key, ...]], choices: Choices) -> Example:
    named = {path[-1]: value for path, value in columns.items() if path and value is not None}
    masks = masks | {path for path in columns if path[-1:] in (("mask",), ("masks",))}
    plain = {
        path: value
        for path, value in columns.items()
        if path not in masks and not any(name in path[-1:] for name in _ANNOTATIONS)
    }
    found = _candidates(columns if choices.image is not None else plain, choices.image, _IMAGES)
    pictures = ((path, _pixels(columns[path], choices.layout)) for path in found)
    place, pixels = next((pair for pair in pictures if pair[1] is not None), ((), None))
    if pixels is None:
        raise PlanError(
            "show: no picture was found. Name its column with image=; it must hold an image "
            "file's bytes, or an array of two or three axes."
        )
    plain.pop(place, None)
    labels = [plain[path] for path in _candidates(plain, choices.label, _LABELS)]
    boxes = _corners(_rows(named.get("boxes", [])), choices.box_format, pixels.shape[:2]).tolist()
    names = [_caption(label, choices.class_names) for label in _rows(named.get("labels", []))]
    if "boxes" in named and choices.label is None:
        labels = [named.get("label")]
    return Example(
        pixels,
        next(filter(None, (_caption(label, choices.class_names) for label in labels)), ""),
        list(zip(boxes, names + [""] * len(boxes), strict=False)),
        _classes([columns[path] for path in sorted(masks - {place}, key=str)], pixels.shape[:2]),
        _visible(np.asarray(_rows(named.get("keypoints", [])), np.float64)),
    )


def _candidates(columns: Columns, chosen: Key | None, usual: Sequence[str]) -> list[Any]:
    """Return the paths within the chosen column, or else all, with the usual names first."""
    if chosen is None:
        return sorted(columns, key=lambda path: set(usual).isdisjoint(path))
    if found := [path for path in columns if path[:1] == (chosen,)]:
        return found
    known = ", ".join(dict.fromkeys(repr(path[0]) for path in columns if path))
    raise PlanError(f"show: there is no column {chosen!r}; name one of {known}.")


def _has_rows(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _rows(value: Any) -> list[Any]:
    return list(value) if _has_rows(value) else []


def _pixels(value: Any, layout: str | None) -> NDArray[Any] | None:
    if isinstance(value, bytes):
        try:
            return np.asarray(Image.open(io.BytesIO(value)).convert("RGB"))
        except UnidentifiedImageError:
            return None
    if not isinstance(value, np.ndarray) or value.ndim not in (2, 3) or value.dtype.kind in "OSUT":
        return None
    if value.ndim == 2:
        value = value[..., None]
    elif layout == "CHW" or (layout is None and value.shape[2] > max(_MOST_CHANNELS, len(value))):
        value = value.transpose(1, 2, 0)
    shown: NDArray[Any] = value[..., : 3 if value.shape[2] >= 3 else 1]
    return shown if shown.size else None


def _corners(boxes: list[Any], box_format: str, size: tuple[int, ...]) -> NDArray[np.float64]:
    """Return boxes as xyxy in pixels."""
    first, second = np.asarray(boxes, np.float64).reshape(-1, 2, 2).transpose(1, 0, 2)
    corners = {
        "xyxy": (first, second),
        "xywh": (first, first + second),
        "cxcywh": (first - second / 2, first + second / 2),
        "yxyx": (first[:, ::-1], second[:, ::-1]),
    }[box_format.removeprefix("normalized_")]
    scale = size[::-1] if box_format.startswith("normalized_") else (1, 1)
    return np.hstack([corner * scale for corner in corners])


def _caption(label: Any, class_names: Sequence[str]) -> str:
    """Word a class number, a text, a number, or a weight for each class. Else return nothing."""
    if isinstance(label, np.ndarray) and label.ndim == 1 and label.dtype.kind == "f":
        if not label.size or label.min() < 0 or label.max() > 1:
            return ""
        heaviest = np.argsort(-label, kind="stable")[:2]
        smoothing = label.min() if label.size > 2 else 0
        kept = heaviest if label[heaviest[-1]] > smoothing + 0.005 else heaviest[:1]
        return ", ".join(f"{_caption(n, class_names)} {label[n]:.2f}" for n in kept)
    if isinstance(label, int | np.integer) and 0 <= label < len(class_names):
        return str(class_names[int(label)])
    if isinstance(label, float | np.floating):
        return f"{label:.4g}"
    return str(label) if isinstance(label, str | int | np.integer | np.bool_) else ""


def _classes(masks: list[Any], size: tuple[int, ...]) -> NDArray[np.int64] | None:
    """Return the first mask that covers the picture, with a stack of objects' masks as one."""
    for mask in map(np.asarray, masks):
        if mask.shape in (size, (*size, 1)):
            return mask.reshape(size).astype(np.int64)
        if mask.shape[1:] == size and len(mask):
            numbers = np.arange(1, len(mask) + 1)[:, None, None]
            topmost: NDArray[np.int64] = ((mask != 0) * numbers).max(axis=0)
            return topmost
    return None


def _visible(keypoints: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the x and y of each point, unless a third number says that it is not labelled."""
    if keypoints.ndim < 2 or keypoints.shape[-1] not in (2, 3):
        return np.empty((0, 2))
    points = keypoints.reshape(-1, keypoints.shape[-1])
    return points[np.all(points[:, 2:] > 0, axis=1), :2]
