"""What is known of the columns that `tokenize_chat` is given."""

from __future__ import annotations

from typing import Any

from headrace._functions.sequences import Items
from headrace._plan.step import Step
from headrace._types import ListType, StructType, Type, from_notation


def column_types(step: Step) -> dict[str, Type] | None:
    """Return each column's type, or None if only a function's first result will tell."""
    if (known := step.description["element"]) is None:
        return None
    row = from_notation(known)
    return dict(zip(row.names, row.fields, strict=False)) if isinstance(row, StructType) else {}


def last_known_rows(step: Step) -> list[Type]:
    """Return the type of the rows or, if functions hide it, of the rows that those were given.

    A table's nulls pass through a function, so these types still tell which were never written.
    """
    if (known := step.description["element"]) is not None:
        return [from_notation(known)]
    if step.function and isinstance(items := step.function.call, Items):
        return [_type_of(getattr(items.stored()["sequence"], "features", None))]
    return [row for earlier in step.inputs for row in last_known_rows(earlier)]


def _type_of(feature: Any) -> Type:
    """Return the dicts and lists of a feature of Hugging Face's `datasets`."""
    if isinstance(feature, dict):
        return StructType(tuple(map(_type_of, feature.values())), tuple(feature), False)
    if isinstance(feature, list) and len(feature) == 1:
        return ListType(_type_of(feature[0]))
    return ListType(_type_of(feature.feature)) if hasattr(feature, "feature") else "json"
