"""The steps of group_by_window, and the buckets that tf.data builds from it."""

from __future__ import annotations

import bisect
import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from headrace._errors import PlanError
from headrace._functions.function import Function
from headrace.expressions import Expr, col

from . import calls
from .step import Step

_OP = "group_by_window"


@dataclasses.dataclass
class Reducer:
    """Gives `reduce_func` its window as a dataset. The elements stay in the engine."""

    func: Callable[[Any, Any], Any]
    dataset: Callable[[Step], Any]

    def __call__(self, key: Any, handle: Any) -> Any:
        return self.func(key, self.dataset(Step("group", {"handle": handle})))


@dataclasses.dataclass
class SizeOfKey:
    """Calls `window_size_func` on the key of a pair."""

    func: Callable[[Any], Any]

    def __call__(self, key: Any, element: Any) -> Any:
        return self.func(key)


def group_step(
    before: Step, key: Any, reducer: Reducer, size: int | None, size_of: Any, signature: Any
) -> Step:
    if (size is None) == (size_of is None):
        raise PlanError(f"{_OP}: give either window_size or window_size_func")
    calls.check_callable(_OP, reducer.func)
    if isinstance(key, str | Expr):
        pair = col(key) if isinstance(key, str) else key, col()
        keyed = calls.map_step(before, pair, calls.Options())
    else:
        calls.check_callable(_OP, key, ", an expression or a column's name")
        keyed = _key_by(before, key)
    if size_of is not None:
        calls.check_callable(_OP, size_of)
        keyed = _key_by(keyed, SizeOfKey(size_of))
    return calls.nesting_step(_OP, keyed, reducer, signature, window_size=size)


def _key_by(before: Step, fn: Callable[..., Any]) -> Step:
    return Step("key_by", {}, before, function=Function(_OP, fn, sequential=True))


@dataclasses.dataclass
class Buckets:
    """The three functions of `group_by_window` that bucket by a function's lengths."""

    length_of: Callable[..., Any]
    boundaries: list[int]
    sizes: list[int]
    shapes: Any
    to_boundary: bool
    drop_remainder: bool
    padding: dict[str, Any] | None  # The other arguments of padded_batch, or None for batch.

    def __post_init__(self) -> None:
        op, count = "bucket_by_sequence_length", len(self.boundaries)
        if len(self.sizes) != count + 1:
            raise PlanError(
                f"{op}: {count} bucket_boundaries make {count + 1} buckets, but there are "
                f"{len(self.sizes)} bucket_batch_sizes"
            )
        if self.boundaries != sorted(set(self.boundaries)) or min(self.sizes) < 1:
            raise PlanError(f"{op}: the boundaries must rise, and each size must be 1 or more")

    def bucket(self, *element: Any) -> int:
        bucket = bisect.bisect_right(self.boundaries, length := self.length_of(*element))
        if self.to_boundary and self.padding is not None and bucket == len(self.boundaries):
            raise ValueError(
                f"the length {length} is not below the last of bucket_boundaries, so "
                "pad_to_bucket_boundary has nothing to pad it to"
            )
        return bucket

    def size(self, bucket: int) -> int:
        return self.sizes[bucket]

    def batch(self, bucket: int, window: Any) -> Any:
        if self.padding is None:
            return window.batch(self.sizes[bucket], self.drop_remainder)
        shapes = self.shapes
        if self.to_boundary:
            shapes = _filled(window.element_spec, shapes, self.boundaries[bucket] - 1)
        return window.padded_batch(
            self.sizes[bucket], shapes, drop_remainder=self.drop_remainder, **self.padding
        )


def _filled(spec: Any, shapes: Any, length: int) -> Any:
    """Return the shapes, or else those of the spec, with a length for each unknown dimension."""
    if isinstance(spec, Mapping):
        return {name: _filled(spec[name], shapes and shapes[name], length) for name in spec}
    if isinstance(spec, tuple):
        return tuple(_filled(own, shapes and shapes[i], length) for i, own in enumerate(spec))
    shape = spec.shape if shapes is None else shapes
    return [length if size in (None, -1) else size for size in shape]
