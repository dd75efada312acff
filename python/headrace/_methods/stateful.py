"""The operators whose output depends on the elements that came before."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from headrace._plan import calls, grouping
from headrace._plan.step import Step
from headrace._run import run_lengths
from headrace.expressions import Expr

from .base import Steps

if TYPE_CHECKING:
    from headrace._dataset import Dataset

Columns = str | int | Sequence[str | int]


class StatefulSteps(Steps):
    """Operators that scan, group and slide over the elements, or leave out repeats."""

    def scan(
        self,
        initial_state: Any,
        scan_func: Callable[[Any, Any], tuple[Any, Any]],
        name: str | None = None,
        *,
        output_signature: Any = None,
    ) -> Dataset:
        """Map each element by `scan_func(state, element)`, which returns `(new_state, output)`.

        Each pass begins with a copy of `initial_state`. A tuple is not unpacked. A checkpoint holds
        the state if it is up to 64 KiB of numbers, text, NumPy arrays and Python's containers. For
        any other, a restore scans the input again.
        """
        return self._of(calls.scan_step(self._step, initial_state, scan_func, output_signature))

    def unique(self, name: str | None = None, *, by: Columns | None = None) -> Dataset:
        """Keep the first element with each value or, given `by`, each value of those columns.

        The values that have been seen count against the memory limit. A restore reads the input
        again from its start.
        """
        return self._then("unique", by=by)

    def group_by_window(
        self,
        key_func: Callable[..., Any] | Expr | str,
        reduce_func: Callable[[Any, Dataset], Dataset],
        window_size: int | None = None,
        window_size_func: Callable[[Any], int] | None = None,
        name: str | None = None,
        *,
        output_signature: Any = None,
    ) -> Dataset:
        """Collect the elements of each key, and yield what `reduce_func(key, window)` gives.

        `key_func` is a function, an expression or a column's name, and gives an integer or a
        string. `window` is a dataset of `window_size` elements, or of `window_size_func(key)`. At
        the end come the windows that are not full, in the order of their keys.
        """
        reducer, sizes = grouping.Reducer(reduce_func, self._of), (window_size, window_size_func)
        return self._of(
            grouping.group_step(self._step, key_func, reducer, *sizes, output_signature)
        )

    def sliding_window(
        self, size: int, shift: int = 1, stride: int = 1, by: Columns | None = None
    ) -> Dataset:
        """Yield windows of `size` elements, in which each value has a leading axis of `size`.

        A window begins at every `shift`-th element, and takes every `stride`-th from there. Only
        whole windows are given. `by` names one or more columns, and keeps each window within one
        run of equal values, such as one sensor's readings.

        If the input is read by index then so are the windows, which have a `len()` and shuffle
        without memory. The columns of `by` are then read now.
        """
        arguments = {"size": size, "shift": shift, "stride": stride, "by": by}
        streamed = Step("sliding_window", arguments, self._step)
        if by is None or (runs := run_lengths.of(self._step, streamed.arguments["by"])) is None:
            return self._of(streamed)
        return self._then("sliding_window", **arguments, runs=runs)
