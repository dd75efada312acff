"""Gives a function's results what only the type of its argument can tell."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from headrace._ragged import Ragged, by_entry, map_leaves
from headrace._types import (
    JSON,
    ListType,
    StructType,
    TensorType,
    Type,
    dict_type,
    is_composite,
    tuple_type,
)

from .capture import capture
from .dicts import capture_nested, holds_dicts

_JSON_KINDS = (dict, list, str, int, float, type(None))


def leaves_of(t: Type) -> Iterator[Type]:
    if isinstance(t, StructType):
        for field in t.fields:
            yield from leaves_of(field)
    else:
        yield t


def _as_lists(t: Type, batched: bool) -> Type:
    """Return a type with lists for its tensors of dicts, as Python has them."""
    if isinstance(t, StructType):
        return t._replace(fields=tuple(_as_lists(field, batched) for field in t.fields))
    if not isinstance(t, (ListType, TensorType)) or not is_composite(t):
        return t
    item = _as_lists(t.item, False)
    for _ in range(len(t.shape) - batched if isinstance(t, TensorType) else 1):
        item = ListType(item)
    return TensorType(item, (None,)) if batched else item


class ArgumentTypes:
    """Keeps the columns of a list of dicts that passes through a function, and the type of a null.

    So `padded_batch` and expressions work after `lambda row: {**row, ...}` as they do before it.
    """

    def __init__(self, given: Type, batched: bool) -> None:
        given = _as_lists(given, batched)
        self._given, self._batched = given, batched
        self._lists = [t for t in leaves_of(given) if is_composite(t)]
        self.needed = bool(self._lists) or JSON in leaves_of(given)

    def capture(self, value: Any, leaves: list[Any], batched: bool) -> Type:
        return self._capture(value, leaves, self._given, named=False)

    def _capture(self, value: Any, leaves: list[Any], given: Type | None, named: bool) -> Type:
        """`given` is the argument's type at the same place, which says little unless `named`."""
        if given is not None and named and self._passes_as(given, value):
            with contextlib.suppress(TypeError, ValueError):
                return capture_nested(given, value, leaves, exact=True)
        if isinstance(value, tuple):
            return tuple_type(tuple([self._capture(e, leaves, None, False) for e in value]))
        if isinstance(value, Mapping):
            known: dict[str, Type] = {}
            if isinstance(given, StructType):
                known.update(zip(given.names, given.fields, strict=False))
            fields = [self._capture(e, leaves, known.get(name), True) for name, e in value.items()]
            return dict_type(tuple(fields), value)
        for t in self._lists if holds_dicts(value) or _has_blank_column(value) else ():
            # Items that are all JSON fit any value, so those go by their own depth.
            if t != TensorType(JSON, (None,)):
                with contextlib.suppress(TypeError, ValueError):
                    return capture_nested(t, value, leaves, exact=True)
        try:
            return capture(value, leaves, self._batched)
        except (TypeError, ValueError):  # No array holds numbers and None, or items of mixed kinds.
            if given is not None and not isinstance(given, StructType):
                with contextlib.suppress(TypeError, ValueError):
                    return capture_nested(given, value, leaves, exact=True)
            raise

    def _passes_as(self, given: Type, value: Any) -> bool:
        if isinstance(given, StructType):
            return False
        if given == JSON:
            return isinstance(value, _JSON_KINDS)
        if given == TensorType(JSON, (None,)) and self._batched:
            return isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object)
        if value is None:
            return given != "string" and not self._batched
        return is_composite(given) and isinstance(value, list) and not (value and _is_flat(value))


def _has_blank_column(value: Any) -> bool:
    """Tell whether a Ragged of dicts has a column of objects with no value to take a type from."""
    if not isinstance(value, Ragged) or by_entry(value) is value:
        return False
    parts: list[Any] = []
    map_leaves(parts.append, value)
    objects = [part for part in parts if isinstance(part, np.ndarray) and part.dtype == object]
    return any(all(item is None for item in part.flat) for part in objects)


def _is_flat(items: list[Any]) -> bool:
    """Tell whether a list is of numbers or text, as a function's list of tokens is."""
    while items and isinstance(items[0], list):
        items = items[0]
    return bool(items) and isinstance(items[0], (int, float, str))
