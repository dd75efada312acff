"""What `format=` does: presents the NumPy values of an element as tensors or PIL images."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from headrace._errors import PlanError
from headrace._ragged import map_leaves
from headrace._types import StructType, TensorType, Type

Convert = Callable[[Any], Any]

_NEEDS = {"numpy": None, "python": None, "torch": "torch", "pil": "PIL.Image"}
_CHANNELS = (1, 3, 4)


class Format(NamedTuple):
    name: str = "numpy"
    for_v2: bool = False  # The function hands its argument to one of torchvision's v2 transforms.
    float_images: bool = False  # Floats may be images too, and not only uint8.
    channels_first: bool = False  # How to read a shape that could be either.

    def load(self, op: str) -> None:
        """Import what the format needs, so that a worker process has it before it is seeded."""
        if not isinstance(self.name, str) or self.name not in _NEEDS:
            raise PlanError(
                f"{op}: format is {self.name!r:.100}; "
                'it must be "numpy", "torch", "pil" or "python"'
            )
        if (module := _NEEDS[self.name]) is not None:
            try:
                importlib.import_module(module)
            except ImportError as error:
                raise PlanError(f'{op}: format="{self.name}" needs {module}: {error}') from None

    def converter(self, t: Type, batched: bool) -> Convert | None:
        """Return what presents an element. "python" needs none: the engine's rows are read so."""
        if _NEEDS[self.name] is None:
            return None
        return _Converter(self, t, batched)


@functools.cache
def _tv_tensors() -> Any:
    try:
        return importlib.import_module("torchvision.tv_tensors")
    except ImportError:
        return None


class _Converter:
    def __init__(self, chosen: Format, t: Type, batched: bool) -> None:
        self._format, self._type, self._outer = chosen, t, int(batched)
        self._found = False

    def __call__(self, element: Any) -> Any:
        self._found = False
        converted = self._convert(element, self._type)
        if self._format.for_v2 and not self._found:
            error = PlanError(
                f'format="{self._format.name}": the element holds no image for the transform to '
                "change. Decode files first, with the expression decode_image(). "
                'Pillow has no images of floats: for those, pass format="torch".'
            )
            error._outage = True  # Every element lacks one, so ignore_errors must not skip it.
            raise error
        return converted

    def _convert(self, value: Any, t: Type) -> Any:
        if isinstance(t, StructType):
            entries = value if t.is_tuple else value.values()
            return t.build(map(self._convert, entries, t.fields))
        as_torch = self._format.name == "torch"
        if isinstance(t, TensorType) and isinstance(value, np.ndarray):
            if t.mask and value.ndim >= 2 + self._outer:
                self._found = True
                return self._mask(value)
            if (image := self._channels_first(value, t)) is not None:
                self._found = True
                return _wrapped(image, "Image") if as_torch else _pil_images(image, 3, _picture)
            self._found |= as_torch and value.ndim >= 2 + self._outer and value.dtype != object
        return map_leaves(_tensor, value) if as_torch else value

    def _mask(self, mask: Any) -> Any:
        if self._format.name == "pil" and not self._format.for_v2 and mask.dtype == np.uint8:
            return _pil_images(mask, 2, _palette_image)
        if self._format.name == "pil" and _tv_tensors() is None:
            return mask
        # Masks of H x W x 1 are read as channels last, as the engine's image steps read them.
        if mask.ndim > 2 + self._outer and mask.shape[-1] == 1:
            mask = np.moveaxis(mask, -1, -3)
        return _wrapped(mask, "Mask")

    def _channels_first(self, array: Any, t: TensorType) -> Any:
        """Return a view of an image that ends in C x H x W, or None for any other array."""
        chosen, rank = self._format, array.ndim - self._outer
        floats = "float" in array.dtype.name and chosen.name == "torch"
        if rank < 2 or not (array.dtype == np.uint8 or floats):
            return None
        if rank == 2:
            return None if floats else array[..., None, :, :]
        first, last = array.shape[-3] in _CHANNELS, array.shape[-1] in _CHANNELS
        if floats and not chosen.float_images:
            return None
        if first and not (last and (t.shape[-1] is not None or not chosen.channels_first)):
            return array
        return np.moveaxis(array, -1, -3) if last else None


def _tensor(value: Any) -> Any:
    """Numbers share their memory with the tensor. Text comes as it does from `to_torch`."""
    if not isinstance(value, (np.ndarray, np.number, np.bool_)) or value.dtype.kind in "Mm":
        return value
    if value.dtype == object:
        return value.tolist()
    import torch

    if value.dtype.name == "bfloat16":
        return torch.from_numpy(np.asarray(value).view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(np.asarray(value))


def _wrapped(array: Any, kind: str) -> Any:
    """Without torchvision's classes, its transforms would take the first tensor for the image."""
    tensor = _tensor(array)
    return tensor if _tv_tensors() is None else tensor.as_subclass(getattr(_tv_tensors(), kind))


def _pil_images(array: Any, rank: int, make: Convert) -> Any:
    """Return an image of the last `rank` axes, in a list for each axis before them."""
    return make(array) if array.ndim == rank else [_pil_images(row, rank, make) for row in array]


def _picture(planes: Any) -> Any:
    from PIL import Image

    return Image.fromarray(planes[0] if len(planes) == 1 else np.moveaxis(planes, 0, -1))


def _palette_image(classes: Any) -> Any:
    """Pillow resizes and rotates an image of this mode by its nearest pixels, whatever is asked."""
    from PIL import Image

    return Image.fromarray(classes).convert("P")
