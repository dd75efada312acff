"""Catches a v2 transform that mishandles a function's NumPy arrays, however deep the call lies.

torchvision returns those untouched. Its transforms ask one method which of their inputs to change,
so that is wrapped. Outside the threads that run a step's function, the wrapper changes nothing.
"""

from __future__ import annotations

import functools
import sys
import threading
from typing import Any

import numpy as np

from headrace._convert.masks import MaskTracker
from headrace._errors import PlanError

_MODULE, _METHOD = "torchvision.transforms.v2._transform", "_needs_transform_list"


class _Running(threading.local):
    step: str | None = None
    masks: MaskTracker | None = None


_running = _Running()


def watch_transforms(step: str | None, masks: MaskTracker | None) -> None:
    """Check the transforms that this thread calls for a step. A step of None stops that."""
    if _MODULE in sys.modules and (base := getattr(sys.modules[_MODULE], "Transform", None)):
        _running.step, _running.masks = step, masks
        if step:
            _wrap(base)


@functools.cache
def _wrap(base: Any) -> None:
    if (choose := getattr(base, _METHOD, None)) is None:
        return

    @functools.wraps(choose)
    def choose_and_check(transform: Any, inputs: list[Any]) -> Any:
        watched = _running.step and np.ndarray in map(type, inputs)
        if watched and (problem := _problem(transform, inputs, base._transformed_types)):
            error = PlanError(
                f"{_running.step}: {type(transform).__name__} {problem}. "
                'Pass format="torch" for tensors, or format="pil" for PIL images.'
            )
            error._outage = True  # No element is to blame, so ignore_errors must not skip it.
            raise error
        return choose(transform, inputs)

    setattr(base, _METHOD, choose_and_check)


def _problem(transform: Any, inputs: list[Any], image_types: tuple[type, ...]) -> str | None:
    kind, masks = type(transform), _running.masks
    arrays = [value for value in inputs if type(value) is np.ndarray and value.ndim >= 2]
    if masks is not None and len(inputs) > 1 and any(map(masks.is_given, arrays)):
        if kind.__name__ == "ToImage":
            return "would make a picture of a mask, whose classes later transforms would blend"
        if kind.__module__.endswith("._geometry"):
            return "was given a mask as a NumPy array, which it leaves untouched"
    takes = {getattr(taken, "__name__", "") for taken in transform._transformed_types}
    if "ndarray" in takes or takes.isdisjoint(("Tensor", "Image")) or kind.__name__ == "Identity":
        return None
    if arrays and not any(isinstance(value, image_types) for value in inputs):
        return "takes tensors or PIL images, and was given NumPy arrays, which it leaves untouched"
    return None
