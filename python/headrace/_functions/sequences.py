"""The objects that from_sequence reads."""

from __future__ import annotations

import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from headrace._errors import PlanError


class Items:
    """A sequence, as a function of the index."""

    def __init__(self, sequence: Any) -> None:
        kind = type(sequence)
        if lacking := [name for name in ("__len__", "__getitem__") if not hasattr(kind, name)]:
            raise PlanError(
                f"from_sequence: {kind.__name__} has no {' and no '.join(lacking)}, so it cannot "
                "be read by index. For anything that can only be iterated, use from_generator()."
            )
        self._sequence, self.__name__ = sequence, kind.__name__
        self.reads_many = _reads_many(sequence)

    def stored(self) -> dict[str, Any]:
        return {"sequence": self._sequence}

    def __call__(self, index: int) -> Any:
        item = self._sequence[index]
        return _as_structure(item) if type(item) is list else item

    def read_many(self, indices: Sequence[int]) -> list[Any] | None:
        """Return the items from one call, or None if they must be read one at a time."""
        if not self.reads_many or len(indices) == 1:
            return None
        try:
            items = self._sequence.__getitems__(list(indices))
        except Exception:
            return None  # Read singly, only the items at fault will fail.
        # Some datasets give a whole batch here, for a collate function of their own.
        self.reads_many = isinstance(items, list) and len(items) == len(indices)
        if not self.reads_many:
            return None
        return [_as_structure(item) if type(item) is list else item for item in items]


def _as_structure(item: list[Any]) -> Any:
    """Return a list that holds arrays or images as a tuple, since DataLoader keeps those apart."""
    if set(map(type, item)) <= {int, float, str}:  # The quick answer for a list of tokens.
        return item
    apart = any(getattr(x, "ndim", 0) or hasattr(x, "getbands") for x in item)
    return tuple(item) if apart else item


def _reads_many(sequence: Any) -> bool:
    """Tell whether `__getitems__` can be trusted to give what `__getitem__` would."""
    for kind in inspect.getmro(type(sequence)):
        if vars(kind).get("__getitems__") is not None:
            break
        if "__getitem__" in vars(kind):  # An inherited __getitems__ may know nothing of this one.
            return False
    # PyTorch's Subset passes the call on.
    if kind.__name__ == "Subset" and hasattr(sequence, "dataset"):
        return _reads_many(sequence.dataset)
    # A Hugging Face transform sees the rows together, and may pad each to the longest of them.
    shown = getattr(sequence, "format", None)
    return not (isinstance(shown, Mapping) and shown.get("type") == "custom")
