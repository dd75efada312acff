"""The state that scan's function carries from one element to the next."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

from . import scan_state


class Scanner:
    """Keeps the state of one pass. It is scan's function in docs/internals/plans.md."""

    def __init__(self, step: Callable[[Any, Any], Any], initial_state: Any) -> None:
        self._step, self._state, self._started = step, initial_state, False

    def __call__(self, saved: bytes, element: Any, save: bool) -> tuple[bytes, Any]:
        if not self._started:
            self._state = scan_state.load(saved) if saved else copy.deepcopy(self._state)
            self._started = True
        result = self._step(self._state, element)
        if not isinstance(result, tuple) or len(result) != 2 or result[1] is None:
            raise TypeError(f"scan_func returned {result!r:.80}, and not (new_state, output)")
        self._state, output = result
        return scan_state.dump(self._state) if save else b"", output
