"""Writes padded shapes and padding values into a plan.

A tuple may be structure or a shape, and only the elements' type can tell which. That type may be
unknown until the run, so the engine decides.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any

from headrace._errors import PlanError
from headrace._expr.literals import plain


def arguments(op: str, padded_shapes: Any, padding_values: Any) -> dict[str, Any]:
    """Return a step's arguments for padding, without those that are None."""
    settings = {
        "padded_shapes": (padded_shapes, _shape, "a whole number, None, or a list of them"),
        "padding_values": (padding_values, _value, "a number, a string or bytes"),
    }
    written = {}
    for name, (setting, leaf, expected) in settings.items():
        try:
            written[name] = _write(setting, leaf)
        except (TypeError, ValueError):
            raise PlanError(
                f"{op}: {name} is {setting!r:.80}; it must be {expected}, or tuples and dicts of "
                "those in the elements' structure"
            ) from None
    return written


def layout(side: str, multiple: int | None, mask: Any, axis: Any) -> dict[str, Any]:
    """Return the other arguments for padding. Defaults are None, so caches stay valid."""
    return {
        "padding_side": None if side == "right" else side,
        "pad_to_multiple_of": multiple,
        "mask": dict(mask) if isinstance(mask, Mapping) else mask or None,
        "axis": dict(axis) if isinstance(axis, Mapping) else axis,
    }


def first_column(column: Any) -> Any:
    """Return the column of tokens, among the one or more that `pack` is given."""
    return column[0] if isinstance(column, (tuple, list)) and column else column


def per_column(setting: Any) -> Any:
    """Return `pack`'s `eos` or `pad`, which may be a dict of constants."""
    if isinstance(setting, Mapping):
        return {name: plain(value) for name, value in setting.items()}
    return setting


def _write(setting: Any, leaf: Callable[[Any], Any]) -> Any:
    if isinstance(setting, Mapping):
        return {"entries": {str(name): _write(entry, leaf) for name, entry in setting.items()}}
    if isinstance(setting, (tuple, list)):
        return [_write(entry, leaf) for entry in setting]
    return None if setting is None else leaf(setting)


def _shape(shape: Any) -> Any:
    if hasattr(shape, "as_list"):  # TensorFlow's TensorShape
        return shape.as_list()
    sizes = plain(shape)
    return [*map(operator.index, sizes)] if isinstance(sizes, list) else operator.index(sizes)


def _value(value: Any) -> Any:
    if isinstance(literal := plain(value), list):
        raise TypeError
    return literal
