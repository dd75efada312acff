"""A fast path for results that are like the first: small arrays and numbers, in a tuple or a dict.

It gives what `capture` would, with each array copied, in a third of the time.
"""

from __future__ import annotations

import sys
from typing import Any

from numpy import ndarray

from headrace._types import StructType, TensorType, Type

from .arrays import SCALARS

# A larger array is better copied straight to where it is sent from.
_SMALL_BYTES = 8 << 10


class Alike:
    """The form of one result, which `capture` has found to be of `type`."""

    def __init__(self, value: Any, t: Type, forms: list[tuple[type, Any, int]]) -> None:
        """`forms` has each entry's class, and for an array its dtype and number of dimensions."""
        self.type, self._kind, self._forms = t, type(value), forms
        self._names = list(value) if self._kind is dict else None

    @staticmethod
    def of(value: Any, t: Type, leaves: list[Any]) -> Alike | None:
        """Return the form of a result with those leaves, or None if it is not so simple."""
        kind = type(value)
        entries = value.values() if kind is dict else value if kind is tuple else (value,)
        fields = t.fields if isinstance(t, StructType) else (t,)
        if not len(entries) == len(fields) == len(leaves):
            return None
        arrays = (ndarray, getattr(sys.modules.get("torch"), "Tensor", None))
        forms: list[tuple[type, Any, int]] = []
        for entry, field, leaf in zip(entries, fields, leaves, strict=True):
            if leaf is entry and (type(entry) is int or type(entry) in SCALARS.keys() - {bytes}):
                forms.append((type(entry), None, 0))
            elif (
                type(entry) in arrays
                and isinstance(field, TensorType)
                and leaf.dtype.kind in "biuf"
                and leaf.dtype.name == field.item
            ):
                forms.append((type(entry), leaf.dtype, leaf.ndim))
            else:
                return None
        return Alike(value, t, forms)

    def leaves(self, value: Any) -> list[Any] | None:
        """Return a result's leaves, which it does not share, or None if it is not alike."""
        kind, forms = type(value), self._forms
        if kind is not self._kind or (kind is dict and list(value) != self._names):
            return None
        leaves = [*value.values()] if kind is dict else [*value] if kind is tuple else [value]
        if len(leaves) != len(forms):
            return None
        for place, (kind, dtype, ndim) in enumerate(forms):
            leaf = leaves[place]
            if type(leaf) is not kind:
                return None
            if dtype is None:
                if kind is int and not -(2**63) <= leaf < 2**63:
                    return None
                continue
            if kind is not ndarray:
                try:
                    leaf = leaf.numpy()
                except Exception:  # `capture` knows other ways, and how to word a failure.
                    return None
            if leaf.dtype is not dtype or leaf.ndim != ndim or leaf.nbytes >= _SMALL_BYTES:
                return None
            leaves[place] = leaf.copy()
        return leaves
