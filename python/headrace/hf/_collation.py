"""Hands a batch's rows to a data collator of transformers."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch

from headrace._errors import PlanError
from headrace._frameworks.pytorch.boundaries import BOUNDARIES, attention_arguments
from headrace._ragged import Ragged

NO_LABEL = -100
PACKED_COLUMNS = ("input_ids", "position_ids", "labels")

Collate = Callable[[list[Any]], Any]


class Batch(NamedTuple):
    inputs: Any  # The model's arguments.
    rows: int
    packed: bool  # Some row holds more than one document.


class Collator:
    """Calls `collate`, or `collate_packed` for the rows of `pack(style="hf")`.

    Those are known by their contents, since a function or a file may have given them.
    """

    def __init__(self, collate: Collate, collate_packed: Collate, scattered: bool) -> None:
        """A `scattered` batch is shared among devices by rows, so it can have no boundaries."""
        self._collate, self._collate_packed, self._scattered = collate, collate_packed, scattered
        self.__name__ = "data_collator"  # For explain().

    def __call__(self, rows: list[Any]) -> Batch:
        if not all(_is_packed(row, rows[0]) for row in rows):
            return Batch(self._collate([_as_usual(row) for row in rows]), len(rows), False)
        positions = torch.stack([row["position_ids"] for row in rows]).long()
        unlabelled = torch.stack([row["labels"] for row in rows]) == NO_LABEL
        inputs = dict(self._collate_packed([_as_packed(row) for row in rows]))
        _restore_documents(inputs, positions, unlabelled)
        if BOUNDARIES in rows[0] and not self._scattered:
            inputs |= attention_arguments(torch.cat([row[BOUNDARIES] for row in rows]))
        return Batch(inputs, len(rows), bool((positions[:, 1:] == 0).any()))


def _is_packed(row: Any, first: Any) -> bool:
    if not isinstance(row, dict) or "attention_mask" in row:
        return False
    columns: list[Any] = [row.get(name) for name in PACKED_COLUMNS]
    ids, positions, labels = columns
    if not all(isinstance(column, torch.Tensor) and column.ndim == 1 for column in columns):
        return False
    same_length = len(ids) == len(positions) == len(labels) == len(first["input_ids"])
    return same_length and len(ids) > 0 and bool(positions[0] == 0 and labels[0] == NO_LABEL)


def _restore_documents(
    inputs: dict[str, Any], positions: torch.Tensor, unlabelled: torch.Tensor
) -> None:
    """Undo what collators do to rows that they take for one document each."""
    if getattr(inputs.get("input_ids"), "shape", None) != positions.shape:
        raise PlanError(
            'Trainer: the data_collator changes the shape of the rows from pack(style="hf"), which '
            "loses their documents. Leave it out: these rows need no collator."
        )
    if getattr(inputs.get("attention_mask"), "ndim", None) == 2:
        del inputs["attention_mask"]
    inputs["position_ids"] = positions
    if "labels" in inputs:
        inputs["labels"] = inputs["labels"].masked_fill(unlabelled, NO_LABEL)


def _as_packed(row: Mapping[str, Any]) -> dict[str, Any]:
    """The tokens stay tensors, which spares turning them into lists and back."""
    return {
        name: value.long() if name in PACKED_COLUMNS else _as_usual(value)
        for name, value in row.items()
        if name != BOUNDARIES
    }


def _as_usual(value: Any) -> Any:
    """Return a value as collators know it from `datasets`, from which they make int64 and float32.

    Sound and pictures stay tensors, since lists of their numbers would be slow.
    """
    if isinstance(value, dict):
        return {name: _as_usual(entry) for name, entry in value.items()}
    if isinstance(value, Ragged):
        return [_as_usual(entry) for entry in value]
    if not isinstance(value, torch.Tensor):
        return value
    if value.ndim == 0 or (value.ndim == 1 and not value.is_floating_point()):
        return value.tolist()
    if value.is_floating_point():
        return value.float() if value.dtype == torch.float64 else value
    return value if value.dtype in (torch.uint8, torch.bool) else value.long()
