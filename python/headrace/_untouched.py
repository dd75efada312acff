"""Catches a v2 transform that a function gives only NumPy arrays, however deep the call lies.

torchvision returns those untouched. Its transforms ask one method which of their inputs to change,
so that is wrapped. Outside the threads that run a step's function, the wrapper changes nothing.
"""

from __future__ import annotations

import functools
import sys
import threading
from typing import Any

import numpy as np

from ._errors import PlanError

_MODULE, _METHOD = "torchvision.transforms.v2._transform", "_needs_transform_list"


class _Running(threading.local):
    step: str | None = None


_running = _Running()


def watch_transforms(step: str | None) -> None:
    """Check the transforms that this thread calls for a step. None stops that."""
    _running.step = step
    if (
        step
        and _MODULE in sys.modules
        and (base := getattr(sys.modules[_MODULE], "Transform", None))
    ):
        _wrap(base)


@functools.cache
def _wrap(base: Any) -> None:
    if (choose := getattr(base, _METHOD, None)) is None:
        return

    @functools.wraps(choose)
    def choose_and_check(transform: Any, inputs: list[Any]) -> Any:
        chosen = choose(transform, inputs)
        if not any(chosen) and _running.step and _misses_images(transform, inputs, base):
            error = PlanError(
                f"{_running.step}: {type(transform).__name__} takes tensors or PIL images, and was "
                'given NumPy arrays, which it leaves untouched. Pass format="torch" for tensors or '
                'format="pil" for PIL images, or begin the recipe with ToImage().'
            )
            error._outage = True  # No element is to blame, so ignore_errors must not skip it.
            raise error
        return chosen

    setattr(base, _METHOD, choose_and_check)


def _misses_images(transform: Any, inputs: list[Any], base: Any) -> bool:
    """Tell whether a transform of images was given arrays, and no tensor or PIL image at all."""
    takes = {getattr(kind, "__name__", "") for kind in transform._transformed_types}
    return (
        not takes.isdisjoint(("Tensor", "Image"))
        and type(transform).__name__ != "Identity"
        and any(isinstance(value, np.ndarray) and value.ndim >= 2 for value in inputs)
        and not any(isinstance(value, base._transformed_types) for value in inputs)
    )
