"""Finds the tensors in whatever a collate function returns, so that they can be moved."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable, MutableMapping
from typing import Any

import torch

from headrace._ragged import Ragged, map_leaves


def map_collated(device: torch.device, change: Callable[[Any], Any], value: Any) -> Any:
    """As `map_leaves`, for containers of any type. An object with its own `to` moves itself."""

    def inner(entry: Any) -> Any:
        return map_collated(device, change, entry)

    if _is_plain_tensor(value):
        # A transfer copies one run of bytes. A clone has no gaps, and keeps channels_last.
        return change(value if value.is_contiguous() else value.clone())
    if isinstance(value, Ragged):
        return map_leaves(change, value)
    if isinstance(value, MutableMapping):
        mapped = copy.copy(value)
        for name, entry in value.items():
            mapped[name] = inner(entry)
        return mapped
    if callable(getattr(value, "to", None)):
        return value.to(device)
    if isinstance(value, (tuple, list)):
        return getattr(value, "_make", type(value))(map(inner, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        instance = copy.copy(value)
        for field in dataclasses.fields(value):
            object.__setattr__(instance, field.name, inner(getattr(value, field.name)))
        return instance
    return change(value)


def _is_plain_tensor(value: Any) -> bool:
    if type(value) is not torch.Tensor or value.is_nested or value.requires_grad:
        return False
    return value.layout == torch.strided and value.is_cpu
