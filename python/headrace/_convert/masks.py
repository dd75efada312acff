"""Decides which of a function's results are masks. NumPy's arrays cannot carry the mark."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from headrace._types import StructType, TensorType, Type

Place = tuple[str | int, ...]
Size = tuple[int, ...]

_NARROW = 8  # An axis no longer than this holds channels or a box's coordinates, and no pixels.
_FEW_VALUES = 32  # So many more than its mask has are still no sign of a picture.


def _entries(t: StructType) -> Iterator[tuple[Any, Type]]:
    return enumerate(t.fields) if t.is_tuple else zip(t.names, t.fields, strict=True)


def _tensors(t: Type, value: Any, place: Place = ()) -> Iterator[tuple[Place, TensorType, Any]]:
    """Yield each array of numbers that has two axes or more. `value` may be None."""
    if isinstance(t, StructType):
        for key, field in _entries(t):
            entry = value[key] if isinstance(value, (Mapping, tuple, list)) else None
            yield from _tensors(field, entry, (*place, key))
    elif isinstance(t, TensorType) and len(t.shape) >= 2 and _is_number(t.item):
        yield place, t, value


def _is_number(t: Type) -> bool:
    return isinstance(t, str) and t.startswith(("bool", "int", "uint", "float", "bfloat"))


def _marked(t: Type, masks: set[Place], place: Place = ()) -> Type:
    if isinstance(t, StructType):
        return t._replace(fields=tuple(_marked(f, masks, (*place, key)) for key, f in _entries(t)))
    return t._replace(mask=True) if isinstance(t, TensorType) and place in masks else t


def has_masks(t: Type) -> bool:
    return any(tensor.mask for _, tensor, _ in _tensors(t, None))


def with_masks_of(given: Type, declared: Type) -> Type:
    """Return an output_signature with a mask wherever the argument has one of the same rank."""
    ranks = {place: len(t.shape) for place, t, _ in _tensors(given, None) if t.mask}
    same = {place for place, t, _ in _tensors(declared, None) if ranks.get(place) == len(t.shape)}
    return _marked(declared, same)


def _shape(value: Any) -> Size:
    if hasattr(value, "getbands"):  # One of Pillow's, whose pixels np.shape would copy.
        bands = len(value.getbands())
        return (value.height, value.width, bands)[: 2 + (bands > 1)]
    if isinstance(value, list):
        return (len(value), *(_shape(value[0]) if value else ()))
    return tuple(np.shape(value))


def _plane(value: Any) -> Size:
    """Return the height and width of an array that has no channels, or one."""
    shape = _shape(value)
    return shape[-3:-1] if len(shape) > 2 and shape[-1] == 1 else shape[-2:]


def says_mask(value: Any) -> bool:
    """Tell whether a value is torchvision's Mask, or one of Pillow's images of palette indices."""
    while type(value) is list and value:
        value = value[0]
    kind: Any = type(value)
    return _may_be_mask(kind) and (not hasattr(kind, "putpalette") or value.mode == "P")


@functools.lru_cache(256)
def _may_be_mask(kind: type) -> bool:
    theirs = any(k.__name__ == "Mask" and "torchvision" in k.__module__ for k in kind.__mro__)
    return theirs or hasattr(kind, "putpalette")


def _is_picture(value: Any) -> bool:
    """Tell whether the value's own class says so: Pillow's and torchvision's are both Image."""
    return type(value).__name__ == "Image"


def _is_shaded(pixels: Any, masks: list[Any]) -> bool:
    """Tell a picture from labels: it has many more values, and is flat only in its background."""
    values, counts = np.unique(pixels, return_counts=True)
    if len(values) <= _FEW_VALUES + sum(len(np.unique(np.asarray(mask))) for mask in masks):
        return False
    inner = pixels[..., 1:, 1:]
    flat = (inner == pixels[..., :-1, 1:]) & (inner == pixels[..., 1:, :-1])
    foreground = inner != values[counts.argmax()]
    return bool(2 * np.count_nonzero(flat & foreground) < np.count_nonzero(foreground))


class MaskTracker:
    """Follows the masks in a function's argument to its result, by their places and sizes."""

    def __init__(self, given: Type, convert: Callable[[Any], Any] | None) -> None:
        self._given, self._convert = given, convert
        self._places = {place: t for place, t, _ in _tensors(given, None)}
        self._rank = min(len(t.shape) for t in self._places.values() if t.mask)
        self._arguments: list[tuple[Place, TensorType, Any]] = []
        self._alone = all(t.mask for t in self._places.values())
        self._pictures: dict[Place, bool] = {}  # Only a run's first result counts.

    def note(self, element: Any) -> Any:
        """Return the function's argument, and remember what it held before the call."""
        argument = element if self._convert is None else self._convert(element)
        self._arguments = list(_tensors(self._given, argument))
        return argument

    def is_given(self, value: Any) -> bool:
        """Tell whether a value is one of the masks in the latest argument."""
        return any(given.mask and argument is value for _, given, argument in self._arguments)

    def mark(self, t: Type, result: Any) -> Type:
        found = list(_tensors(t, result))
        masks = {place for place, tensor, value in found if self._stays(place, tensor, value)}
        # With every mask in its place, the function has not moved the other entries either.
        unmoved = all(place in masks for place, given in self._places.items() if given.mask)
        sizes = {_shape(value)[-2:] for _, given, value in self._arguments if given.mask}
        for shape in (
            _shape(value) for _, tensor, value in found if len(tensor.shape) > self._rank
        ):
            sizes |= {shape[-2:], shape[-3:-1]}
        others = []
        for place, tensor, value in found:
            passed = [given.mask for _, given, argument in self._arguments if argument is value]
            if passed:
                (masks.add if passed[0] else masks.discard)(place)
            elif place in masks or (place in self._places and unmoved):
                continue
            elif self._could_be(place, tensor, value):
                others.append((place, _plane(value)))
        masks.update(place for place, size in others if not place or size in sizes)
        # A mask that was cut or padded, and renamed too, is known only by there being no other.
        if not masks or self._alone:
            masks.update(place for place, size in others if min(size) > _NARROW)
        return _marked(t, masks)

    def _stays(self, place: Place, t: TensorType, value: Any) -> bool:
        given = self._places.get(place)
        if given is None or not given.mask:
            return False
        added = len(t.shape) - len(given.shape)
        return added in (0, -1) or (added == 1 and 1 in _shape(value)[-3::2])

    def _could_be(self, place: Place, t: TensorType, value: Any) -> bool:
        added = len(t.shape) - self._rank
        if added < 0 or "float" in t.item or _is_picture(value):
            return False
        if added:  # It may have a channel of its own, or be a stack of masks.
            last = _shape(value)[-1]
            if last != 1 and not (self._alone and last > _NARROW):
                return False
        if place not in self._pictures:
            self._pictures[place] = self._comes_from_a_picture(t, value)
        return not self._pictures[place]

    def _comes_from_a_picture(self, t: TensorType, value: Any) -> bool:
        """In doubt it does not: a picture is only resized coarsely, but a mask gains classes."""
        alike = [a for _, given, a in self._arguments if not given.mask and given.item == t.item]
        if not alike and t.item != "uint8":
            return False
        pixels = np.asarray(value)
        if any(isinstance(a, np.ndarray) and np.may_share_memory(a, pixels) for a in alike):
            return True
        masks = [a for _, given, a in self._arguments if given.mask]
        return pixels.size > 0 and _is_shaded(pixels.reshape(-1, *_plane(pixels)), masks)
