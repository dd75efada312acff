"""What every family of operators needs of a dataset."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from headrace._plan.step import Step

if TYPE_CHECKING:
    from headrace._dataset import Dataset

AUTOTUNE = -1
"""Pass it as `num_parallel_calls` or as the size of `prefetch`, and Headrace tunes the number."""


class Steps:
    """The last step of a plan, to which each operator adds one."""

    _step: Step

    @staticmethod
    def _of(step: Step) -> Dataset:
        raise NotImplementedError

    def _then(self, op: str, **arguments: Any) -> Dataset:
        return self._of(Step(op, arguments, self._step))
