"""Writes padded shapes and padding values into a plan."""

from __future__ import annotations

from typing import Any


def arguments(op: str, padded_shapes: Any, padding_values: Any) -> dict[str, Any]:
    raise NotImplementedError
