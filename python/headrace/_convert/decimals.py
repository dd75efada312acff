"""Converts between decimal.Decimal and the engine's scaled integers, exactly."""

from __future__ import annotations

import decimal
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from headrace._errors import PlanError
from headrace._types import (
    ListType,
    StructType,
    TensorType,
    Type,
    digits_of,
    is_decimal,
    storage_dtype,
)

_MOST_DIGITS = 76
_EXACT = decimal.Context(decimal.MAX_PREC, traps=[])  # The user's own context may round.


def decimals_of(array: NDArray[Any], dtype: str) -> list[Decimal | None]:
    exponent = -digits_of(dtype)[1]
    return [
        row and Decimal(int.from_bytes(row, "little", signed=True)).scaleb(exponent, _EXACT)
        for row in array.reshape(-1).tolist()
    ]


def dtype_of_decimals(values: Sequence[Decimal]) -> str:
    """Return a dtype that holds the values, with room for larger ones."""
    finite = [value for value in values if value.is_finite()]
    scale = max((-int(value.as_tuple().exponent) for value in finite), default=0)
    digits = max((value.adjusted() + 1 + scale for value in finite), default=1)
    return f"decimal({38 if max(digits, scale) <= 38 else _MOST_DIGITS}, {scale})"


def stored_decimals(values: Sequence[Decimal | int | None], dtype: str) -> NDArray[Any]:
    """Return an array in storage form or, with nulls, one of bytes and None, as for text."""
    (precision, scale), storage = digits_of(dtype), storage_dtype(dtype)
    rows: list[Any] = []
    for value in values:
        if value is None:
            rows.append(None)
            continue
        scaled = Decimal(value).scaleb(scale, _EXACT)
        fits = scaled.is_finite() and (not scaled or scaled.adjusted() < precision)
        if not fits or scaled != int(scaled):
            raise ValueError(f"it holds {value}, which {dtype} cannot")
        rows.append(int(scaled).to_bytes(storage.itemsize, "little", signed=True))
    if None in rows:
        return np.fromiter(rows, object, len(rows))
    return np.frombuffer(b"".join(rows), storage)


def refusal(dtype: str, path: str) -> PlanError:
    return PlanError(
        f"{f'field {path}' if path else 'the value'} is a {dtype}, and no tensor holds decimals. "
        'Convert it with the expression cast("float64"), or leave it out.'
    )


def refuse_decimals(t: Type, path: str = "") -> None:
    """Raise if an element of this type cannot become tensors."""
    if isinstance(t, StructType):
        for i, field in enumerate(t.fields):
            refuse_decimals(field, t.path(path, i))
    elif isinstance(t, (ListType, TensorType)):
        refuse_decimals(t.item, path)
    elif is_decimal(t):
        raise refusal(t, path)
