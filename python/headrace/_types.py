"""Types of elements: as the engine writes them, and as users do."""

from __future__ import annotations

import functools
import json
import operator
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Union

import numpy as np

from ._errors import PlanError

Type = Union[str, "TensorType", "ListType", "StructType"]  # A string is the name of a dtype.


class TensorType(NamedTuple):
    item: Type
    shape: tuple[int | None, ...]
    mask: bool = False


class ListType(NamedTuple):
    item: Type


class StructType(NamedTuple):
    fields: tuple[Type, ...]
    names: tuple[str, ...]
    is_tuple: bool

    def build(self, values: Iterable[Any]) -> Any:
        """Return the tuple or dict of a value for each field."""
        return tuple(values) if self.is_tuple else dict(zip(self.names, values, strict=False))

    def path(self, parent: str, field: int) -> str:
        return f"{parent}[{field if self.is_tuple else json.dumps(self.names[field])}]"


def tuple_type(fields: tuple[Type, ...]) -> StructType:
    return StructType(fields, (), True)


def dict_type(fields: tuple[Type, ...], names: Iterable[object]) -> StructType:
    keys = []
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"a dict has the key {name!r}, but its keys must be strings")
        keys.append(name)
    return StructType(fields, tuple(keys), False)


def tensor_type(item: Type, shape: tuple[int | None, ...], mask: bool = False) -> Type:
    if isinstance(item, TensorType):
        return item._replace(shape=shape + item.shape)
    return TensorType(item, shape, mask) if shape else item


def batched_type(row: Type) -> Type:
    if isinstance(row, StructType):
        return row._replace(fields=tuple(map(batched_type, row.fields)))
    return tensor_type(row, (None,))


def from_notation(form: Any) -> Type:
    if isinstance(form, str):
        return form
    if "tensor" in form:
        item = form["tensor"]
        mask = isinstance(item, dict) and "mask" in item
        return TensorType(from_notation(item), tuple(form["shape"]), mask)
    if "mask" in form:
        return from_notation(form["mask"])
    if "audio" in form:
        return from_notation(form["audio"])
    if "frames" in form:
        return from_notation(form["frames"])
    if "list" in form:
        return ListType(from_notation(form["list"]))
    if "tuple" in form:
        return tuple_type(tuple(map(from_notation, form["tuple"])))
    entries = dict(form["dict"])
    return dict_type(tuple(map(from_notation, entries.values())), entries)


def to_notation(t: Type) -> Any:
    if isinstance(t, TensorType):
        return {"tensor": {"mask": t.item} if t.mask else to_notation(t.item), "shape": t.shape}
    if isinstance(t, ListType):
        return {"list": to_notation(t.item)}
    if isinstance(t, StructType):
        fields = [to_notation(field) for field in t.fields]
        return (
            {"tuple": fields} if t.is_tuple else {"dict": list(zip(t.names, fields, strict=True))}
        )
    return t


@functools.lru_cache(256)
def notation_text(t: Type) -> bytes:
    return json.dumps(to_notation(t), separators=(",", ":")).encode()


TEXT = ("string", "bytes")
JSON = "json"  # Any value that is made of dicts, lists, numbers and text.
_NAMED = (*TEXT, JSON, "bfloat16")  # NumPy has no dtype for these.
_TIME_UNITS = {"s": "s", "ms": "ms", "us": "us", "ns": "ns"} | dict.fromkeys("YMWDhm", "s")
_DECIMAL = re.compile(r"decimal\((\d+), ?(-?\d+)\)")
_ZONE = re.compile(r"(?<=s),.*(?=\]$)")
_ALIASES = {"str": "string", "half": "float16", "long": "int64"}


def is_composite(t: Type) -> bool:
    """Tell whether a type is a list or tensor of dicts, tuples or JSON values, at any depth."""
    if not isinstance(t, (ListType, TensorType)):
        return False
    return isinstance(t.item, StructType) or t.item == JSON or is_composite(t.item)


def is_decimal(name: str) -> bool:
    return name.startswith("decimal(")


def digits_of(name: str) -> tuple[int, int]:
    """Return the precision and scale of a decimal dtype."""
    match = _DECIMAL.fullmatch(name)
    if match is None or not 1 <= int(match[1]) <= 76:
        raise PlanError(f'{name!r} is not a dtype such as "decimal(9, 2)", of 1 to 76 digits')
    return int(match[1]), int(match[2])


@functools.lru_cache(256)
def name_of_numpy(dtype: np.dtype[Any]) -> str:
    """Return the engine's name for a NumPy dtype, or raise TypeError."""
    if dtype.kind in "UT":
        return "string"
    if dtype.kind == "S":
        return "bytes"
    if dtype.kind == "M" and np.datetime_data(dtype)[0] in ("Y", "M", "W", "D"):
        return "datetime64[D]"
    if dtype.kind in "Mm" and (unit := _TIME_UNITS.get(np.datetime_data(dtype)[0])):
        return f"{dtype.name.partition('[')[0]}[{unit}]"
    if (dtype.kind in "biuf" and dtype.itemsize <= 8 and "float8" not in dtype.name) or (
        dtype.name == "bfloat16"
    ):
        return dtype.name
    raise TypeError(
        f"the dtype {dtype} is not supported; use booleans, integers, floats of 16 to 64 bits, "
        "times, strings or bytes"
    )


def dtype_name(dtype: object) -> str:
    """Return the engine's name for a dtype: a string, or NumPy's, TensorFlow's or PyTorch's."""
    framework = type(dtype).__module__.partition(".")[0]
    if framework == "torch":
        dtype = str(dtype).removeprefix("torch.")
    elif framework == "tensorflow":
        # A TensorFlow string is any bytes, and is read back as bytes.
        dtype = {"string": "bytes"}.get(name := getattr(dtype, "name", ""), name)
    if isinstance(dtype, str) and (dtype := _ALIASES.get(dtype, dtype)) in _NAMED:
        return str(dtype)
    if isinstance(dtype, str) and is_decimal(dtype):
        return "decimal({}, {})".format(*digits_of(dtype))
    try:
        if dtype is None:
            raise TypeError("a dtype is needed")
        return name_of_numpy(np.dtype(dtype))  # type: ignore[call-overload]
    except TypeError as error:
        raise PlanError(f'{dtype!r} is not a dtype such as "float32": {error}') from None


@functools.lru_cache(256)
def storage_dtype(name: str) -> np.dtype[Any]:
    """Return the NumPy dtype that holds the bits of a fixed-width value. A zoned time is in UTC."""
    if is_decimal(name):
        return np.dtype("V16" if digits_of(name)[0] <= 38 else "V32")
    return np.dtype("uint16" if name == "bfloat16" else _ZONE.sub("", name))


def bfloat16() -> np.dtype[Any]:
    try:
        import ml_dtypes
    except ImportError:
        raise PlanError(
            "NumPy has no bfloat16 of its own. Install ml_dtypes, or read with to_torch()."
        ) from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


class TensorSpec:
    """The shape and dtype of one value of an element. A dimension of None may vary.

    `dtype` is a NumPy dtype, or a string: "string", "bytes", "json", "bfloat16" or one such as
    "decimal(9, 2)". With `ragged`, the last dimension is a list, which stays ragged in a batch.
    With `mask`, the values are class numbers, which image steps do not blend.
    """

    __slots__ = ("dtype", "mask", "ragged", "shape")
    __module__ = "headrace"

    shape: tuple[int | None, ...]
    """The size of each dimension, or None where it may vary."""
    dtype: np.dtype[Any] | str
    """A NumPy dtype, or the name of a type that NumPy lacks."""
    ragged: bool
    """Whether the last dimension is a list."""
    mask: bool
    """Whether the values are class numbers."""

    def __init__(
        self,
        shape: Iterable[int | None] | int,
        dtype: object = "float32",
        ragged: bool = False,
        mask: bool = False,
    ) -> None:
        try:
            dims = shape if isinstance(shape, Iterable) else (shape,)
            self.shape = tuple(None if d is None or d == -1 else operator.index(d) for d in dims)
            if shape is None or any(d is not None and d < 0 for d in self.shape):
                raise ValueError
        except (TypeError, ValueError):
            raise PlanError(
                f"the shape {shape!r} must list each dimension, as a size or None: (None, 3)"
            ) from None
        if ragged and self.shape[-1:] != (None,):
            raise PlanError(f"a ragged shape ends with None, and {self.shape} does not")
        name = dtype_name(dtype)
        named = name in _NAMED or is_decimal(name)
        self.dtype = name if named else np.dtype(name)
        numeric = name.startswith(("bool", "int", "uint", "float", "bfloat"))
        if mask and (ragged or not self.shape or not numeric):
            raise PlanError("a mask is a tensor of numbers or booleans, and is not ragged")
        self.ragged, self.mask = ragged, mask

    def _key(self) -> tuple[tuple[int | None, ...], str, bool, bool]:
        return self.shape, str(self.dtype), self.ragged, self.mask

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TensorSpec) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __reduce__(self) -> tuple[Any, ...]:
        # Caches' fingerprints include this form, and stored ones have no entry for `mask`.
        return TensorSpec, self._key() if self.mask else self._key()[:3]

    def __repr__(self) -> str:
        flag = ", ragged=True" if self.ragged else ", mask=True" if self.mask else ""
        return f"TensorSpec(shape={self.shape}, dtype={str(self.dtype)!r}{flag})"


def spec_of(t: Type, outer: tuple[int | None, ...] = (), ragged: bool = False) -> Any:
    """Return a type as users see it: TensorSpecs, in the element's structure."""
    if isinstance(t, StructType):
        return t.build(spec_of(field, outer, ragged) for field in t.fields)
    if isinstance(t, TensorType):
        spec = spec_of(t.item, outer + t.shape, ragged and t.shape[-1] is None)
        if t.mask and not spec.ragged:
            spec.mask = True
        return spec
    if isinstance(t, ListType) and not outer and is_composite(t):
        return [spec_of(t.item)]
    if isinstance(t, ListType):
        return spec_of(t.item, (*outer, None), True)
    return TensorSpec(outer, _ZONE.sub("", t), ragged)


def type_of_signature(signature: Any) -> Type:
    """Return the type of an output_signature, whose leaves may also be TensorFlow's specs."""
    if isinstance(signature, Mapping):
        return dict_type(tuple(map(type_of_signature, signature.values())), map(str, signature))
    if isinstance(signature, tuple):
        return tuple_type(tuple(map(type_of_signature, signature)))
    alone = isinstance(signature, list) and len(signature) == 1
    if alone and is_composite(lists := ListType(type_of_signature(signature[0]))):
        return lists
    if not (hasattr(signature, "shape") and hasattr(signature, "dtype")):
        raise PlanError(
            f"output_signature holds {signature!r}; it must be a TensorSpec(shape, dtype), "
            "or tuples and dicts of them. A list of dicts is declared as [{...}]"
        )
    ragged = getattr(signature, "ragged", False) or hasattr(signature, "ragged_rank")
    spec = TensorSpec(signature.shape, signature.dtype, ragged)
    if spec.ragged:
        return tensor_type(ListType(str(spec.dtype)), spec.shape[:-1])
    mask = isinstance(signature, TensorSpec) and signature.mask
    return tensor_type(str(spec.dtype), spec.shape, mask)


def signature_of_parts(types: Any, shapes: Any) -> Any:
    """Return the output_signature that tf.data's older pair of arguments stands for."""
    if isinstance(types, Mapping):
        return {name: signature_of_parts(t, shapes[name]) for name, t in types.items()}
    if isinstance(types, tuple):
        return tuple(signature_of_parts(t, s) for t, s in zip(types, shapes, strict=True))
    return TensorSpec(shapes, types)


def _type_of_dtypes(dtypes: object) -> Type:
    if isinstance(dtypes, Mapping):
        return dict_type(tuple(map(_type_of_dtypes, dtypes.values())), map(str, dtypes))
    if isinstance(dtypes, list) and len(dtypes) == 1:
        return ListType(_type_of_dtypes(dtypes[0]))
    if isinstance(dtypes, (list, tuple)):
        raise PlanError(
            f'dtypes= holds {dtypes!r:.100}. Give types by name, as in {{"score": "float32"}}; '
            'a list is written with the type of its items, as in ["int32"]'
        )
    return type_of_signature(dtypes) if isinstance(dtypes, TensorSpec) else dtype_name(dtypes)


def dtypes_notation(dtypes: object) -> Any:
    """Return the notation of a `dtypes` argument, which may be None."""
    return None if dtypes is None else to_notation(_type_of_dtypes(dtypes))
