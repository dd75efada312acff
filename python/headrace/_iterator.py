"""The iterator that users hold."""

from __future__ import annotations

import sys
from collections import abc
from typing import TYPE_CHECKING, Any

from ._convert.columns import Formatter
from ._paths import Path
from ._run.run import Run, as_state, begin

if TYPE_CHECKING:
    from ._dataset import Dataset


class Iterator(abc.Iterator[Any]):
    """One epoch of a dataset, as `iter(dataset)` returns it.

    It starts work when the first element is asked for. It stops when it is dropped, closed, or
    leaves a `with` block. After a failed element has raised, `next()` goes on with the one after
    it.
    """

    __module__ = "headrace"

    def __init__(self, dataset: Dataset, formatter: Formatter, run: Run) -> None:
        self._dataset, self._formatter = dataset, formatter
        self._run = dataset._latest = run

    def __next__(self) -> Any:
        run = self._run
        if run.refuse_reentry is not None:
            run.refuse_reentry()
        while True:
            for element in run.ready:
                return element
            if not run.fetch():
                raise StopIteration

    def state_dict(self) -> dict[str, Any]:
        """Return the place after the latest element, for `load_state_dict`.

        It is a dict of a few kilobytes that `json` can write, with the seed, the epoch and a
        position.
        """
        return self._run.state()

    def load_state_dict(
        self, state: abc.Mapping[str, Any], *, new_weights: bool = False, added_files: bool = False
    ) -> None:
        """Go on exactly from a place that `state_dict` returned. Later epochs follow from it too.

        The pipeline may now have a longer `take` or another batch size. With `new_weights`, a
        mixture may have other weights. With `added_files`, there may be more files, which join at
        the next pass over the data. Any other change to the steps or the files is a `StateError`,
        except that your own functions are not compared.
        """
        allowed = {"new_weights": new_weights, "added_files": added_files}
        restored = begin(self._dataset._step, self._formatter, as_state(state), **allowed)
        self.close()
        self._run = self._dataset._latest = restored

    def origins(self) -> list[dict[str, Any]]:
        """Return `{"file": path, "record": number}` for each example of the latest batch, in order.

        An element that is no batch has one. Records count from 0 in each file, and `file` is None
        for a source that has no files. A packed row lists its later documents under `"more"`.
        """
        return self._run.origins()

    def stats(self) -> dict[str, Any]:
        """Return what `explain` prints, as a dict.

        "input_wait_fraction" is the share of the time that your loop has waited for data.
        "bottleneck" names the slowest stage, or is None if your loop is slower than all of them.
        "stages" has each step's counts and times, "cures" has the advice, and "peak_bytes" is the
        most native memory that has been in use.
        """
        return self._run.stats()

    def explain(self) -> str:
        """Return a table of the stages, the bottleneck, and each cure with its predicted gain."""
        return self._run.explain()

    def save_trace(self, path: Path, seconds: tuple[float, float] | None = None) -> None:
        """Write what each stage has done and when. It needs `with_options(trace=True)`.

        A ".json" file opens in Perfetto. A ".png" or ".svg" file is a timeline, which needs
        `headrace[plot]`. `seconds=(start, stop)` keeps only that part of the run.
        """
        self._run.save_trace(path, seconds)

    def close(self) -> None:
        """Stop, from any thread, and wait up to 5 seconds for running calls of your functions."""
        self._run.close()
        self._run.join()

    def __enter__(self) -> Iterator:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __del__(self, is_finalizing: abc.Callable[[], bool] = sys.is_finalizing) -> None:
        # By then the exit hook has ended every run, and modules may have lost their contents.
        if not is_finalizing():
            self._abandon()

    def _abandon(self) -> None:
        # It does not wait: the collector may run this while a lock that a call needs is held.
        self._run.close()

    def __reduce__(self) -> tuple[Any, ...]:
        raise TypeError("an iterator cannot be pickled; save its state_dict() instead")
