"""The operators that choose which elements come, and in what order."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from headrace._plan import combine
from headrace._plan.step import Step
from headrace._run import row_values
from headrace.expressions import Expr

from .base import Steps
from .tf_data import REQUIRED, either

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from headrace._dataset import Dataset


class OrderSteps(Steps):
    """Operators that shuffle, repeat, cut and split."""

    def concatenate(
        self, other: Dataset = REQUIRED, *, dataset: Dataset = REQUIRED, name: str | None = None
    ) -> Dataset:
        """Yield this dataset's elements and then `other`'s, which must have the same structure."""
        other = either("concatenate", other=other, dataset=dataset)
        return self._of(Step("concatenate", {}, self._step, combine.step_of("concatenate", other)))

    def random_split(
        self, fractions: Iterable[float], seed: int, *, stratify: ArrayLike | Expr | None = None
    ) -> list[Dataset]:
        """Return a dataset for each fraction. They are disjoint, and the same in every epoch.

        The fractions add up to 1. Each part keeps the input's order, so shuffle it afterwards.
        `stratify` divides each class by the fractions. It is an array with a label for each row, or
        a column's name or an expression, which is read now.
        """
        shares = combine.listed("random_split", "fractions", fractions)
        labels = None if stratify is None else row_values.classes(self._step, stratify)
        return [
            self._then("random_split", fractions=shares, seed=seed, index=index, stratify=labels)
            for index in range(len(shares))
        ]

    def shuffle(
        self,
        buffer_size: int | None = None,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        *,
        blocks: int | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Put the elements in a random order, which is new in each epoch.

        With no `buffer_size`, the whole input is permuted. That takes no memory if the source is
        read by index, as arrays, image folders and uncompressed files are. With `buffer_size`, each
        consecutive window of that many elements is permuted.

        With `blocks`, each window is gathered from that many runs at random places in all the
        files. That mixes sorted Parquet or remote files well, and keeps the reads large.

        `seed` replaces the pipeline's seed for this step. With `reshuffle_each_iteration=False`,
        every epoch has the same order.
        """
        return self._then(
            "shuffle",
            buffer_size=buffer_size,
            seed=seed,
            reshuffle_each_iteration=reshuffle_each_iteration,
            blocks=blocks,
        )

    def sample(
        self, weights: ArrayLike | Expr, n: int | None = None, seed: int | None = None
    ) -> Dataset:
        """Draw `n` rows by weight, with replacement: `len(self)` by default, and anew each epoch.

        `weights` is an array with one for each row, or a column's name or an expression, which is
        read now. Later random steps draw afresh for each draw of a row.
        """
        return self._then("sample", weights=row_values.weights(self._step, weights), n=n, seed=seed)

    def repeat(self, count: int | None = None, name: str | None = None) -> Dataset:
        """Run the input `count` times, or for ever. Each pass shuffles and draws afresh."""
        return self._then("repeat", count=count)

    def repeat_each(self, n: int) -> Dataset:
        """Yield each element `n` times in a row. Later random steps draw afresh for each copy."""
        return self._then("repeat_each", n=n)

    def take(self, n: int = REQUIRED, *, count: int = REQUIRED, name: str | None = None) -> Dataset:
        """Keep the first `n` elements, or all for -1."""
        return self._then("take", n=either("take", n=n, count=count))

    def skip(self, n: int = REQUIRED, *, count: int = REQUIRED, name: str | None = None) -> Dataset:
        """Leave out the first `n` elements, or all for -1."""
        return self._then("skip", n=either("skip", n=n, count=count))

    def shard(self, num_shards: int, index: int, name: str | None = None) -> Dataset:
        """Keep every `num_shards`-th element, starting at `index`.

        A random order before it needs a seed. To divide data among ranks, prefer `split_by_rank`.
        """
        return self._then("shard", num_shards=num_shards, index=index)

    def split_by_rank(
        self,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        *,
        lanes: int | None = None,
    ) -> Dataset:
        """Keep one rank's share of the elements, for data-parallel training.

        The share is every n-th element or, straight after a reader that is not read by index, one
        run of its records. A random order before the split needs a seed.

        With `even`, all ranks get the same count, and fewer than `world_size` elements are left
        out. For validation, pass `even=False`, and each element comes exactly once.

        `rank` and `world_size` are found at `iter()` or `len()`: from `torch.distributed`, or else
        from the variables of torchrun, mpirun or srun.

        With `lanes`, the data is dealt into that many lanes, and the steps up to `batch` run in
        each. One global batch size then gives the same global batches on every `world_size` that
        divides `lanes`, so a run can resume on another number of ranks.
        """
        arguments = {"rank": rank, "world_size": world_size, "even": bool(even), "lanes": lanes}
        return self._of(Step("split_by_rank", arguments, self._step, takes_rank=True))
