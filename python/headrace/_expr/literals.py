"""Python and NumPy constants in the notation of a plan."""

from __future__ import annotations

import base64
import datetime
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._errors import PlanError
from headrace._types import dtype_name

_TIME_UNITS = ("s", "ms", "us", "ns")


def plain(value: object) -> Any:
    """Return a constant, or nested sequences of them, as JSON values."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist()) if value.dtype != np.longdouble else _refuse(value)
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, Sequence):
        return [plain(item) for item in value]
    if hasattr(value, "__array__"):
        return plain(np.asarray(value))
    return _refuse(value)


def _refuse(value: object) -> Any:
    cure = "Use a number, a string, bytes, an array or an expression."
    if value is None:
        cure = "Use is_null() or fill_null() for missing values."
    elif isinstance(value, set | frozenset):
        cure = "A set has no order; pass sorted(...) of it."
    raise PlanError(f"{value!r:.60} cannot be a constant in an expression. {cure}")


def literal_options(value: object) -> dict[str, Any]:
    """Return a literal's arguments. As in NumPy 2, only NumPy values bring a dtype."""
    if isinstance(value, datetime.date | datetime.timedelta):
        value = _numpy_time(value)
    if not hasattr(value, "__array__"):
        return {"value": plain(value)}
    array = np.asarray(value)
    if array.dtype.kind in "mM":
        unit, count = np.datetime_data(array.dtype)
        if (unit not in _TIME_UNITS or count != 1) and array.dtype != "datetime64[D]":
            array = _in_unit(array, "ns" if unit in ("ps", "fs", "as") else unit)
        return {"value": array.astype(np.int64).tolist(), "dtype": array.dtype.name}
    if array.dtype.kind in "OSU":
        return {"value": plain(array)}
    return {"value": plain(array), "dtype": dtype_name(array.dtype)}


def _numpy_time(value: datetime.date | datetime.timedelta) -> Any:
    """Convert exactly: NumPy wraps a long span, and drops the nanoseconds of pandas."""
    if getattr(value, "nanosecond", 0) or getattr(value, "nanoseconds", 0):
        return value.to_numpy()  # type: ignore[union-attr]
    if isinstance(value, datetime.timedelta):
        microseconds = (value.days * 86_400 + value.seconds) * 10**6 + value.microseconds
        if abs(microseconds) >= 2**63:
            raise PlanError(f"{value!r} does not fit timedelta64[us]; use a numpy.timedelta64.")
        return np.timedelta64(microseconds, "us")
    if isinstance(value, datetime.datetime) and (offset := value.utcoffset()) is not None:
        return np.datetime64(value.replace(tzinfo=None)) - np.timedelta64(offset)
    return np.datetime64(value)


def _in_unit(times: NDArray[Any], unit: str) -> NDArray[Any]:
    """Convert to a unit that the engine has, or else to seconds."""
    converted = times.astype(f"{times.dtype.kind}8[{unit if unit in _TIME_UNITS else 's'}]")
    if not np.array_equal(converted.astype(times.dtype).view(np.int64), times.view(np.int64)):
        raise PlanError(f"{times!r:.60} does not fit {converted.dtype}; convert it first.")
    return converted


def show(value: Any) -> str:
    """Return a JSON value of `plain` as Python would write it, shortened if it is long."""
    if isinstance(value, list):
        items = [show(item) for item in value[:6]] + ["..."] * (len(value) > 6)
        return f"[{', '.join(items)}]"
    if isinstance(value, dict) and "zlib" in value:
        return "<tokenizer>"
    if isinstance(value, dict) and list(value) == ["float"]:
        return str(value["float"])
    if isinstance(value, dict) and list(value) == ["bytes"]:
        return repr(base64.b64decode(value["bytes"]))
    return repr(value)
