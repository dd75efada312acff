"""Column expressions: transforms that run in the native core, free of the GIL."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

from ._errors import PlanError
from ._expr.audio import AudioSteps
from ._expr.augmentation import AugmentationSteps
from ._expr.files import FileSteps
from ._expr.images import ImageSteps
from ._expr.literals import literal_options, plain
from ._expr.masking import MaskingSteps
from ._expr.node import Calls
from ._expr.spectrograms import SpectrogramSteps
from ._expr.strings import StringSteps
from ._expr.text import TextSteps
from ._expr.times import TimeSteps
from ._types import dtype_name

__all__ = ["Expr", "col", "concat", "cross_hashed", "stack", "where"]


def _operator(op: str, reflected: bool = False) -> Callable[[Expr, object], Expr]:
    def method(self: Expr, other: object) -> Expr:
        return _lift(other)._then(op, self) if reflected else self._then(op, _lift(other))

    return method


class Expr(
    ImageSteps,
    AugmentationSteps,
    AudioSteps,
    SpectrogramSteps,
    TextSteps,
    MaskingSteps,
    FileSteps,
    StringSteps,
    TimeSteps,
):
    """A computation on one example, for `map`, `with_columns` and `filter`. Start with `col`.

    Each method returns a new expression, which the engine runs natively. Axes are the example's, so
    an expression gives the same values before and after `batch`.

    Python's arithmetic and comparison operators work as in NumPy. Join conditions with `&`, `|` and
    `~`, and bracket each one: `(x > 0) & (x < 1)`.

    Random methods draw afresh for each example and epoch. Their `seed` replaces the pipeline's, and
    steps with the same `seed` make the same draw for an example.
    """

    __slots__ = ()
    # Makes `array + expr` call __radd__ once, rather than once for each item.
    __array_ufunc__ = None

    __add__, __radd__ = _operator("add"), _operator("add", reflected=True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", reflected=True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", reflected=True)
    __truediv__, __rtruediv__ = _operator("div"), _operator("div", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("floor_div"), _operator("floor_div", reflected=True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", reflected=True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", reflected=True)
    __and__, __rand__ = _operator("and"), _operator("and", reflected=True)
    __or__, __ror__ = _operator("or"), _operator("or", reflected=True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", reflected=True)
    __lt__, __le__ = _operator("lt"), _operator("le")
    __gt__, __ge__ = _operator("gt"), _operator("ge")

    def __eq__(self, other: object) -> Expr:  # type: ignore[override]
        return self._then("eq", _lift(other))

    def __ne__(self, other: object) -> Expr:  # type: ignore[override]
        return self._then("ne", _lift(other))

    def __neg__(self) -> Expr:
        return self._then("neg")

    def __invert__(self) -> Expr:
        return self._then("not")

    def __abs__(self) -> Expr:
        return self.abs()

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"{self!r} has no truth value until the pipeline runs. Write (a > 0) & (b < 1), with "
            "the brackets, for `and` or a chained comparison; | for `or` and `in`; ~ for `not`; "
            "and hr.where for `if`."
        )

    def __iter__(self) -> NoReturn:
        # Python would otherwise call __getitem__ with 0, 1, 2... for ever.
        raise TypeError(f"{self!r} cannot be iterated over; index it, or put it in a list.")

    def __getitem__(self, key: str | int | slice) -> Expr:
        """Take an entry of a dict or tuple, or index or slice the first axis."""
        if isinstance(key, slice):
            return self._then("slice", start=key.start, stop=key.stop, step=key.step)
        if self._op == "col":
            return _reference([*json.loads(self._options)["path"], _key(key)])
        return self._then("get", key=_key(key))

    def cast(self, dtype: object) -> Expr:
        """Convert to `dtype`. Integers wrap; floats become the nearest integer towards zero."""
        return self._then("cast", dtype=dtype_name(dtype))

    def clip(self, min: object = None, max: object = None) -> Expr:
        """Limit to the range from `min` to `max`, either of which may be left out."""
        if min is None:
            return self if max is None else self._then("minimum", _lift(max))
        if max is None:
            return self._then("maximum", _lift(min))
        return self._then("clip", _lift(min), _lift(max))

    def abs(self) -> Expr:
        """Return the absolute value."""
        return self._then("abs")

    def log1p(self) -> Expr:
        """Return `log(1 + x)`. Integers give float32."""
        return self._then("log1p")

    def log(self) -> Expr:
        """Return the natural logarithm: -inf for 0, and NaN below it. Integers give float32."""
        return self._then("log")

    def exp(self) -> Expr:
        """Return e to the power of the value. Integers give float32."""
        return self._then("exp")

    def sqrt(self) -> Expr:
        """Return the square root, which is NaN below 0. Integers give float32."""
        return self._then("sqrt")

    def pow(self, exponent: object) -> Expr:
        """Return `self ** exponent`. Two integers give an integer, which wraps."""
        return self**exponent

    def fill_null(self, value: object) -> Expr:
        """Replace nulls and NaN. A null list becomes empty, or `value` if that is a list."""
        return self._then("fill_null", _lift(value))

    def is_null(self) -> Expr:
        """Return whether the whole value is null. NaN is not."""
        return self._then("is_null")

    def reshape(self, *shape: int | Sequence[int]) -> Expr:
        """Give the values a new shape, in which one dimension may be -1."""
        return self._then("reshape", shape=_spread(shape))

    def transpose(self, *axes: int | Sequence[int]) -> Expr:
        """Reorder a tensor's axes as NumPy does: `(1, 2, 0)` turns C x H x W into H x W x C."""
        return self._then("transpose", axes=_spread(axes))

    def length(self, axis: int | None = None) -> Expr:
        """Return `len()` of a list, tensor, string or bytes, as int64, or a tensor's `axis`.

        Audio and spectrograms must name their `axis`, unless time is their first.
        """
        return self._then("length", axis=axis)

    def pad_to(self, n: int, fill: object = 0) -> Expr:
        """Lengthen the first axis to `n`. A longer value is an error: cut it with `[:n]` first."""
        return self._then("pad_to", n=n, fill=fill)

    def one_hot(self, depth: int, dtype: object = "float32") -> Expr:
        """Add a last axis that is 1 at the value's index. Values out of range give all zeros."""
        return self._then("one_hot", depth=depth, dtype=dtype_name(dtype))

    def multi_hot(self, depth: int, dtype: object = "float32") -> Expr:
        """Turn a list of indices into `depth` values, which are 1 at each index and 0 elsewhere.

        Nulls among the indices, and those out of range, mark nothing.
        """
        return self._then("multi_hot", depth=depth, dtype=dtype_name(dtype))

    def bucketize(self, boundaries: Iterable[float]) -> Expr:
        """Return how many of the ascending `boundaries` are at most the value, as int64."""
        return self._then("bucketize", boundaries=_listed(boundaries, "boundaries"))

    def hash_bucket(self, n: int) -> Expr:
        """Hash a string or an integer to a bucket from 0 to `n - 1`.

        The buckets are those of TensorFlow's `to_hash_bucket_fast`. An integer is hashed as its
        text.
        """
        return self._then("hash_bucket", n=n)

    def lookup(
        self,
        vocabulary: Iterable[str | bytes | int],
        default: int | None = None,
        strict: bool = False,
    ) -> Expr:
        """Return the value's index in the list `vocabulary`.

        A value that is not there gives `default` or, without that, `len(vocabulary)`. With
        `strict`, it is a `DataError` instead.
        """
        words = _listed(vocabulary, "vocabulary")
        return self._then("lookup", vocabulary=words, default=default, strict=bool(strict) or None)


def col(name: str | int | None = None) -> Expr:
    """Return an expression for one entry of the element, or for the whole element.

    `name` is a dict's key or a tuple's position. Without it, the whole element is meant.
    """
    return _reference([] if name is None else [_key(name)])


def where(condition: object, x: object, y: object) -> Expr:
    """Choose `x` where `condition` holds, and `y` elsewhere."""
    return _lift(condition)._then("where", _lift(x), _lift(y))


def stack(exprs: Iterable[object]) -> Expr:
    """Join values of one shape along a new first axis, in their common dtype."""
    args = tuple(_lift(expr) for expr in exprs)
    if not args:
        raise PlanError("stack needs at least one expression.")
    return Expr("stack", args)


def concat(exprs: Iterable[object]) -> Expr:
    """Join texts into one text, or lists end to end. Among lists, a single value is one item."""
    if isinstance(exprs, Expr | str | bytes):
        raise PlanError('concat takes its parts in a list, as in concat([col("a"), col("b")]).')
    return Expr("concat", tuple(_lift(expr) for expr in exprs))


def cross_hashed(exprs: Iterable[object], num_buckets: int, hash_key: int | None = None) -> Expr:
    """Hash a combination of strings or integers to one int64, from 0 to `num_buckets - 1`.

    The buckets are those of Keras's `HashedCrossing` and of `tf.sparse.cross_hashed`. With lists
    among the parts, the result is a list: a bucket for each way to take one item from every part.
    """
    if isinstance(exprs, Expr | str | bytes):
        raise PlanError('cross_hashed takes a list, as in cross_hashed([col("a"), col("b")], 100).')
    parts = tuple(exprs)
    if not parts or any(isinstance(part, str) for part in parts):
        raise PlanError('cross_hashed takes expressions, such as col("a"), and not names.')
    first, *others = map(_lift, parts)
    return first._then("cross_hashed", *others, num_buckets=num_buckets, hash_key=hash_key)


def _reference(path: list[str | int]) -> Expr:
    return Expr("col", (), json.dumps({"path": path}))


def _key(key: object) -> str | int:
    if isinstance(key, str):
        return key
    if hasattr(key, "__index__"):
        return int(key.__index__())
    raise PlanError(f"An index must be a name, a position or one slice, not {key!r}.")


def _lift(value: object) -> Expr:
    if isinstance(value, Expr):
        return value
    if isinstance(value, list | tuple) and any(isinstance(item, Expr) for item in value):
        raise PlanError("A list of expressions is not a value; join them with hr.stack.")
    return Expr("literal", (), json.dumps(literal_options(value)))


def _spread(arguments: Sequence[int | Sequence[int]]) -> object:
    """Return numbers that were passed one by one, or as one sequence."""
    numbers = plain(arguments)
    return numbers[0] if len(numbers) == 1 and isinstance(numbers[0], list) else numbers


def _listed(values: object, name: str) -> object:
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise PlanError(f"{name} must be a list of values, not {values!r:.60}.")
    return values if isinstance(values, set | frozenset) else list(values)


def to_plan(structure: object, calls: Calls | None = None) -> dict[str, Any] | None:
    """Return the plan of an expression, or of tuples and dicts of them; else None."""
    calls = {} if calls is None else calls
    if isinstance(structure, Expr):
        return structure._plan(calls)
    if not isinstance(structure, tuple | Mapping):
        return None
    entries = structure if isinstance(structure, tuple) else structure.values()
    args = [to_plan(entry, calls) for entry in entries]
    if not args or None in args:
        return None
    if isinstance(structure, tuple):
        return {"op": "tuple", "args": args}
    return {"op": "dict", "names": _names(structure), "args": args}


def with_columns_plan(mapping: Mapping[str, object]) -> dict[str, Any]:
    """Return the plan that adds or replaces entries of a dict. A constant fills its column."""
    calls: Calls = {}
    args = [to_plan(value, calls) or _lift(value)._plan(calls) for value in mapping.values()]
    return {"op": "with_columns", "names": _names(mapping), "args": args}


def _names(mapping: Mapping[Any, object]) -> list[str]:
    for name in mapping:
        if not isinstance(name, str):
            raise PlanError(f"The keys of a dict of expressions must be strings, not {name!r}.")
    return list(mapping)
