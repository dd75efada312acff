"""The operators that group elements, or take groups apart."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from headrace._errors import PlanError
from headrace._plan import grouping, padding

from .base import Steps
from .tf_data import REQUIRED, either

if TYPE_CHECKING:
    from headrace._dataset import Dataset


class BatchSteps(Steps):
    """Operators that batch, pad and pack."""

    def batch(
        self,
        n: int = REQUIRED,
        drop_remainder: bool = False,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = None,
        *,
        batch_size: int = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Stack each `n` consecutive elements along a new first axis.

        Lists become a `Ragged`. Tensors must have the same shape; otherwise use `padded_batch`. The
        last batch may be short, and `drop_remainder` drops it if it is.

        `batch_size` is tf.data's name for `n`. The other arguments are tf.data's too, and change
        nothing.
        """
        n = either("batch", n=n, batch_size=batch_size)
        return self._then("batch", n=n, drop_remainder=bool(drop_remainder))

    def rebatch(
        self, batch_size: int | Iterable[int], drop_remainder: bool = False, name: str | None = None
    ) -> Dataset:
        """Cut batches to another size, as `unbatch().batch(batch_size)` does.

        `batch_size` may be a list of sizes, which are used in turn.
        """
        if not isinstance(batch_size, Iterable) or getattr(batch_size, "ndim", 1) == 0:
            return self.unbatch().batch(cast(int, batch_size), drop_remainder)
        sizes = list(batch_size)
        return self.unbatch()._then(
            "batch_by_sizes", sizes=sizes, drop_remainder=bool(drop_remainder)
        )

    def padded_batch(
        self,
        n: int = REQUIRED,
        padded_shapes: Any = None,
        padding_values: Any = 0,
        drop_remainder: bool = False,
        *,
        padding_side: str = "right",
        pad_to_multiple_of: int | None = None,
        mask: bool | str | Mapping[str, str] = False,
        axis: int | Mapping[str, int] | None = None,
        batch_size: int = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Batch `n` elements, and pad each value to the largest in its batch or to `padded_shapes`.

        `padded_shapes` and `padding_values` may both have the elements' structure, to treat each
        column differently. A value that is larger than its padded shape is a `DataError`.

        `mask=True` adds "attention_mask", which is 1 at a row's own items and 0 at its padding. A
        string gives the mask another name, and a dict maps each of several masks' names to a
        column.

        `padding_side` is "right" or "left". It and `pad_to_multiple_of` apply to each value's
        length axis. That is time for audio and its features, and otherwise the first axis or, for a
        masked column, the only axis that can vary. `axis` gives another to all the columns that
        have several axes or, as a dict, to the columns that it names.
        """
        n = either("padded_batch", n=n, batch_size=batch_size)
        padded = padding.arguments("padded_batch", padded_shapes, padding_values)
        padded |= padding.layout(padding_side, pad_to_multiple_of, mask, axis)
        return self._then("padded_batch", n=n, drop_remainder=bool(drop_remainder), **padded)

    def bucket_by_sequence_length(
        self,
        column: str | int | Callable[..., Any] | None = REQUIRED,
        bucket_boundaries: Iterable[int] = REQUIRED,
        bucket_batch_sizes: Iterable[int] = REQUIRED,
        padding_values: Any = 0,
        drop_remainder: bool = False,
        window: int = 100_000,
        *,
        padding_side: str = "right",
        pad_to_multiple_of: int | None = None,
        mask: bool | str | Mapping[str, str] = False,
        axis: int | Mapping[str, int] | None = None,
        element_length_func: Callable[..., Any] = REQUIRED,
        padded_shapes: Any = None,
        pad_to_bucket_boundary: bool = False,
        no_padding: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Make padded batches of elements whose `column` has a like length.

        There is one batch size more than there are boundaries. Every bucket is emptied after each
        `window` inputs. The length is taken along `axis`, which by default is time for audio and
        its features, or else the first, or the only one that can vary. The padding is as for
        `padded_batch`.

        As in tf.data, a function may give the lengths. That is slower and has no `window`, but
        takes `padded_shapes`, `pad_to_bucket_boundary` and `no_padding`.
        """
        op = "bucket_by_sequence_length"
        column = either(op, column=column, element_length_func=element_length_func)
        bucket_boundaries = either(op, bucket_boundaries=bucket_boundaries)
        bucket_batch_sizes = either(op, bucket_batch_sizes=bucket_batch_sizes)
        if callable(column):
            layout = {"padding_side": padding_side, "pad_to_multiple_of": pad_to_multiple_of}
            padded = {"padding_values": padding_values, "mask": mask, "axis": axis, **layout}
            buckets = grouping.Buckets(
                column,
                list(bucket_boundaries),
                list(bucket_batch_sizes),
                padded_shapes,
                pad_to_bucket_boundary,
                drop_remainder,
                None if no_padding else padded,
            )
            return self._of(self._step).group_by_window(
                buckets.bucket, buckets.batch, None, buckets.size
            )
        if padded_shapes is not None or pad_to_bucket_boundary or no_padding:
            raise PlanError(
                f"{op}: padded_shapes, pad_to_bucket_boundary and no_padding need a function in "
                "the place of the column, such as lambda row: len(row['ids'])"
            )
        return self._then(
            op,
            column=column,
            bucket_boundaries=bucket_boundaries,
            bucket_batch_sizes=bucket_batch_sizes,
            drop_remainder=bool(drop_remainder),
            window=window,
            **padding.arguments(op, None, padding_values),
            **padding.layout(padding_side, pad_to_multiple_of, mask, axis),
        )

    def batch_by_budget(
        self,
        column: str | int | None,
        budget: float,
        *,
        unit: Literal["seconds"] | None = None,
        sort_window: int | None = None,
        max_batch_size: int | None = None,
        padding_values: Any = 0,
        padding_side: str = "right",
        pad_to_multiple_of: int | None = None,
        mask: bool | str | Mapping[str, str] = False,
        axis: int | Mapping[str, int] | None = None,
    ) -> Dataset:
        """Make padded batches whose size, times the longest length of `column`, is within `budget`.

        A column of numbers is itself the length. With `unit="seconds"`, the budget is the time
        that a padded batch of audio, or of its features, may last in all. The order is kept, unless
        each `sort_window` elements are to be sorted by length, which pads far less. An element that
        is over the budget alone is a `DataError`. `axis` and the padding are as for buckets.
        """
        return self._then(
            "batch_by_budget",
            column=column,
            budget=budget,
            unit=unit,
            sort_window=sort_window,
            max_batch_size=max_batch_size,
            **padding.arguments("batch_by_budget", None, padding_values),
            **padding.layout(padding_side, pad_to_multiple_of, mask, axis),
        )

    def pack(
        self,
        column: str | int | Sequence[str] | None,
        length: int,
        strategy: str = "concat",
        eos: int | Mapping[str, float] | None = None,
        pad: int | Mapping[str, float] = 0,
        segments: bool = True,
        labels: bool = False,
        window: int = 10_000,
        *,
        style: str | None = None,
        truncate: bool = False,
        boundaries: bool = False,
    ) -> Dataset:
        """Pack the documents in `column` into rows of `length` tokens.

        `column` may be a list: the tokens, and then columns with a value for each, such as
        "labels". `eos` and `pad` may then be dicts, with a value for each column.

        "concat" joins documents end to end. "best_fit" splits only those that are longer than a
        row, and pads. "whole" splits none: a longer one is a `DataError`, unless `truncate` is set.

        Rows also have "segment_ids" and "positions", unless `segments` is false, and with `labels`
        the next token of each, or -100. With `style="hf"` they instead have what a Hugging Face
        model takes: "input_ids", "position_ids" and unshifted "labels". `boundaries` adds
        "segment_boundaries", which `to_torch` turns into FlashAttention's arguments for a batch.
        """
        # Not the engine's check, since stored plans may hold these very arguments.
        if labels and style is None and padding.first_column(column) == "input_ids":
            raise PlanError(
                "pack: labels=True gives each token the next as its label, and a Hugging Face "
                'model would shift them again. For such a model, pass style="hf". For a loss of '
                'your own that takes shifted labels, pass style="plain".'
            )
        return self._then(
            "pack",
            column=column,
            length=length,
            strategy=strategy,
            eos=padding.per_column(eos),
            pad=padding.per_column(pad),
            segments=bool(segments),
            labels=bool(labels),
            window=window,
            style=style,
            truncate=bool(truncate) or None,
            boundaries=bool(boundaries) or None,
        )

    def unbatch(self, name: str | None = None) -> Dataset:
        """Split each element along its leading dimension."""
        return self._then("unbatch")
