"""Hashes a large container or array whole once, and afterwards only if a sample of it differs."""

from __future__ import annotations

import collections
import itertools
import sys
from typing import Any

import numpy as np

from .fingerprint import Hasher

_MOST_ITEMS, _MOST_NUMBERS, _SAMPLED = 4096, 1 << 20, 256

Digests = dict[tuple[int, bytes], bytes]  # Of large values, by their address and sample.


def sample_of(value: Any) -> Any:
    """Return a few evenly spaced parts of a large value, or None for any other."""
    if type(value) in (list, tuple, dict) and len(value) > _MOST_ITEMS:
        items = value.items() if type(value) is dict else value
        return len(value), list(itertools.islice(items, 0, None, len(value) // _SAMPLED))
    if isinstance(value, np.ndarray):
        most = _MOST_ITEMS if value.dtype.hasobject else _MOST_NUMBERS
        if value.size > most:
            return value.shape, np.asarray(value).flat[:: value.size // _SAMPLED + 1]
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor) and value.numel() > _MOST_NUMBERS:
        return tuple(value.shape), value.detach().reshape(-1)[:: value.numel() // _SAMPLED + 1]
    return None


class SamplingHasher(Hasher):
    """Keeps the digests of large values. One that `trusts` them uses them while samples agree."""

    def __init__(self, large: Digests, trusts: bool) -> None:
        super().__init__()
        self._large, self._trusts, self._sampling = large, trusts, False

    def _of(self, value: Any) -> bytes:
        if (sample := sample_of(value)) is None:
            return super()._of(value)
        if self._sampling:
            return self.digest(sample)
        # What the sample meets must not count as seen, which would change the digests of cycles.
        seen = self._seen
        self._seen, self._sampling = collections.ChainMap({}, seen), True
        try:
            key = id(value), self.digest(sample)
        finally:
            self._seen, self._sampling = seen, False
        if not self._trusts or key not in self._large:
            self._large[key] = super()._of(value)
        return self._large[key]
