"""Dataset: the sources that need no files, the operators, and the ways to consume one."""

from __future__ import annotations

import operator
import re
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NoReturn

from ._convert.columns import Formatter
from ._display import plan_text
from ._errors import Error, PlanError
from ._frameworks import call_stack, checks
from ._iterator import Iterator
from ._paths import Path, Paths, anchored, anchored_paths
from ._plan import arrow, calls, combine, padding, serialize
from ._plan.description import INFINITE, UNKNOWN
from ._plan.step import Step
from ._run import counts, row_values
from ._run.run import ARROW, Run, begin, probe
from ._types import (
    Type,
    from_notation,
    spec_of,
)
from .expressions import Expr, with_columns_plan

if TYPE_CHECKING:
    import torch
    from numpy.typing import ArrayLike

    from ._frameworks.pytorch.loader import Loader

AUTOTUNE = -1
"""As a number of parallel calls or a buffer size, leaves the choice to Headrace."""


class Dataset:
    """An immutable description of a sequence of elements. Each `iter()` runs its next epoch.

    An element is a value, or tuples and dicts of values.
    """

    __module__ = "headrace"

    def __init__(self, step: Step) -> None:
        if not isinstance(step, Step):
            raise PlanError(
                f"Dataset() does not take a {type(step).__name__}. Start from a reader, or from "
                "Dataset.from_tensor_slices(arrays), from_sequence(obj) or from_generator(fn)."
            )
        self._step = step
        self._latest: Run | None = None
        self._probed: Type | None = None

    def _then(self, op: str, **arguments: Any) -> Dataset:
        return Dataset(Step(op, arguments, self._step))

    # Sources

    @staticmethod
    def range(start: int, stop: int | None = None, step: int = 1) -> Dataset:
        """Yield int64 values, as Python's `range` does."""
        if stop is None:
            start, stop = 0, start
        return Dataset(Step("range", {"start": start, "stop": stop, "step": step}))

    @staticmethod
    def from_tensor_slices(arrays: Any) -> Dataset:
        """Yield the rows of an array, or of tuples and dicts of arrays of one length.

        Numeric arrays and their views are borrowed, not copied, so do not change them meanwhile.
        """
        from ._plan.slices import Slices

        return Dataset(Step("from_tensor_slices", {}, data=Slices(arrays)))

    @staticmethod
    def from_generator(
        fn: Callable[..., Iterable[Any]],
        output_signature: Any = None,
        args: Iterable[Any] | None = (),
        *,
        output_types: Any = None,
        output_shapes: Any = None,
    ) -> Dataset:
        """Yield what `fn(*args)` does. Each pass calls it anew, and runs it on one thread.

        `output_types` with `output_shapes` is tf.data's older spelling of `output_signature`.
        """
        given = () if args is None else tuple(args)
        step = calls.generator_step(fn, given, output_signature, output_types, output_shapes)
        return Dataset(step)

    @staticmethod
    def from_sequence(
        obj: Any,
        num_parallel_calls: int | None = None,
        *,
        executor: str = "thread",
        output_signature: Any = None,
    ) -> Dataset:
        """Yield `obj[0]`, `obj[1]` and so on, such as the samples of a PyTorch map-style dataset.

        It is read by index, so `shuffle()`, `shard`, `skip` and `take` load only what they keep.
        """
        how = calls.Options(num_parallel_calls, executor, output_signature)
        return Dataset(calls.sequence_step(obj, how))

    @staticmethod
    def from_arrow(obj: Any) -> Dataset:
        """Yield the rows, as dicts, of anything that has `__arrow_c_stream__`."""
        return Dataset(arrow.arrow_step(obj))

    @staticmethod
    def list_files(paths: Paths, shuffle: bool | None = None, seed: int | None = None) -> Dataset:
        """Yield the path of each matching file, sorted or, with `shuffle`, permuted each epoch."""
        listed = anchored_paths("list_files", paths)
        return Dataset(Step("list_files", {"paths": listed, "shuffle": shuffle, "seed": seed}))

    @staticmethod
    def from_json(plan: str | bytes) -> Dataset:
        """Return the dataset of a plan that `to_json` wrote."""
        return Dataset(serialize.from_json(plan))

    # Several datasets

    @staticmethod
    def zip(*datasets: Any) -> Dataset:
        """Yield a tuple of an element of each dataset, until one of them ends.

        A single argument may be tuples and dicts of datasets, whose structure the elements get.
        """
        return Dataset(combine.zip_step(datasets[0] if len(datasets) == 1 else datasets))

    @staticmethod
    def sample_from_datasets(
        datasets: Iterable[Dataset],
        weights: combine.Weights | None = None,
        seed: int | None = None,
        stop_on_empty_dataset: bool = False,
    ) -> Dataset:
        """Take each element from one of the datasets, drawn with a chance in step with its weight.

        When one ends the rest go on, with a warning, unless `stop_on_empty_dataset` is set.
        Weights such as `{0: [9, 1], 10_000: [1, 1]}` change at those elements of the mixture.
        """
        return Dataset(combine.sample_step(datasets, weights, seed, stop_on_empty_dataset))

    def concatenate(self, other: Dataset) -> Dataset:
        """Yield this dataset's elements and then `other`'s, which must have the same structure."""
        return Dataset(Step("concatenate", {}, self._step, combine.step_of("concatenate", other)))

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

    # Operators

    def map(
        self,
        fn: Any,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = True,
        executor: str = "thread",
        *,
        output_signature: Any = None,
        format: str = "numpy",
    ) -> Dataset:
        """Change each element, by a function or by expressions (one, or a tuple or dict of them).

        A function gets NumPy values, with a tuple unpacked into arguments. It is called once at a
        time and in order, unless `num_parallel_calls` is a number or `AUTOTUNE`. For code that
        holds the GIL, add `executor="process"`. Expressions run natively and in parallel. The order
        is always kept, whatever `deterministic` says.

        In the place of NumPy's values, `format` gives "torch" tensors with images as channels by
        height by width, "pil" images, or "python" lists and numbers.
        """
        how = calls.Options(num_parallel_calls, executor, output_signature, format)
        return Dataset(calls.map_step(self._step, fn, how))

    def random_map(
        self,
        fn: Callable[..., Any],
        seed: int | None = None,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = True,
        executor: str = "thread",
        *,
        output_signature: Any = None,
        format: str = "numpy",
    ) -> Dataset:
        """As `map`, but `fn` also gets `rng=`, a NumPy Generator for this element and epoch."""
        how = calls.Options(num_parallel_calls, executor, output_signature, format)
        return Dataset(calls.random_map_step(self._step, fn, seed, how))

    def with_columns(self, **expressions: Expr) -> Dataset:
        """Add entries to each dict, or replace them. Every expression sees the dict as it was."""
        return self._then("map", expressions=with_columns_plan(expressions))

    def tokenize_chat(
        self,
        column: str,
        tokenizer: Any,
        *,
        tools: str | Iterable[Any] | None = None,
        max_length: int | None = None,
        chat_template: str | None = None,
        template_arguments: Mapping[str, Any] | None = None,
        num_parallel_calls: int | None = None,
        executor: str = "thread",
    ) -> Dataset:
        """Replace the chat in `column` by "input_ids", and "labels" for the assistant's turns.

        `tokenizer` is one of transformers', or its folder. `tools` is a list of them, or names
        the column that has each chat's; a column called "tools" is used unasked.
        """
        from ._chat.step import chat_step

        how = calls.Options(num_parallel_calls, executor)
        template = chat_template, template_arguments
        return Dataset(chat_step(self._step, column, tokenizer, tools, *template, max_length, how))

    def select(self, *names: str) -> Dataset:
        """Keep these entries of each dict, in this order. A reader then skips the others."""
        if any(isinstance(name, list | tuple) for name in names):
            raise PlanError('select: give each name as an argument, as in select("a", "b")')
        return self._then("select", names=names)

    def filter(self, fn: Callable[..., Any] | Expr, *, format: str = "numpy") -> Dataset:
        """Keep the elements for which a function or an expression is true.

        `format` is as for `map`, and does not change the elements that are kept.
        """
        return Dataset(calls.predicate_step("filter", self._step, fn, format))

    def take_while(self, fn: Callable[..., Any] | Expr, *, format: str = "numpy") -> Dataset:
        """Keep the elements before the first for which a function or an expression is false."""
        return Dataset(calls.predicate_step("take_while", self._step, fn, format))

    def interleave(
        self,
        fn: Callable[..., Dataset],
        cycle_length: int | None = 4,
        block_length: int | None = 1,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = True,
        *,
        output_signature: Any = None,
    ) -> Dataset:
        """Take `block_length` elements in turn from `cycle_length` of the datasets that `fn` gives.

        With `num_parallel_calls`, that many of them are read at once. The order is the same.
        """
        step = calls.nesting_step(
            "interleave",
            self._step,
            fn,
            output_signature,
            cycle_length=cycle_length,
            block_length=block_length,
            num_parallel_calls=num_parallel_calls,
        )
        return Dataset(step)

    def flat_map(self, fn: Callable[..., Dataset], *, output_signature: Any = None) -> Dataset:
        """Yield all the elements of each of the datasets that `fn` gives, one after another."""
        return Dataset(calls.nesting_step("flat_map", self._step, fn, output_signature))

    def enumerate(self, start: int = 0) -> Dataset:
        """Yield `(number, element)`, with int64 numbers that count from `start`."""
        return self._then("enumerate", start=start)

    def batch(self, n: int, drop_remainder: bool = False) -> Dataset:
        """Stack `n` consecutive elements. The last batch may be short, or is dropped."""
        return self._then("batch", n=n, drop_remainder=bool(drop_remainder))

    def padded_batch(
        self,
        n: int,
        padded_shapes: Any = None,
        padding_values: Any = 0,
        drop_remainder: bool = False,
        *,
        padding_side: str = "right",
        pad_to_multiple_of: int | None = None,
        mask: bool | str | Mapping[str, str] = False,
    ) -> Dataset:
        """As `batch`, but pad each value to the largest in its batch, or to `padded_shapes`.

        Both `padded_shapes` and `padding_values` may have the elements' structure. `padding_side`
        and `pad_to_multiple_of` apply to each value's first axis. `mask=True` adds
        "attention_mask", which is 0 at padding; a dict gives each mask's name and its column.
        """
        padded = padding.arguments("padded_batch", padded_shapes, padding_values)
        padded |= padding.layout(padding_side, pad_to_multiple_of, mask)
        return self._then("padded_batch", n=n, drop_remainder=bool(drop_remainder), **padded)

    def bucket_by_sequence_length(
        self,
        column: str | int | None,
        bucket_boundaries: Iterable[int],
        bucket_batch_sizes: Iterable[int],
        padding_values: Any = 0,
        drop_remainder: bool = False,
        window: int = 100_000,
        *,
        padding_side: str = "right",
        pad_to_multiple_of: int | None = None,
        mask: bool | str | Mapping[str, str] = False,
    ) -> Dataset:
        """Make padded batches of elements whose `column` has a like length.

        There is one batch size more than there are boundaries. Every bucket is emptied after each
        `window` inputs. The last three arguments are as for `padded_batch`.
        """
        return self._then(
            "bucket_by_sequence_length",
            column=column,
            bucket_boundaries=bucket_boundaries,
            bucket_batch_sizes=bucket_batch_sizes,
            drop_remainder=bool(drop_remainder),
            window=window,
            **padding.arguments("bucket_by_sequence_length", None, padding_values),
            **padding.layout(padding_side, pad_to_multiple_of, mask),
        )

    def batch_by_budget(
        self,
        column: str | int | None,
        budget: float,
        *,
        sort_window: int | None = None,
        max_batch_size: int | None = None,
        padding_values: Any = 0,
        padding_side: str = "right",
        pad_to_multiple_of: int | None = None,
        mask: bool | str | Mapping[str, str] = False,
    ) -> Dataset:
        """Make padded batches whose size, times the longest length of `column`, is within `budget`.

        A column of numbers is itself the length, such as seconds. The order is kept, unless each
        `sort_window` elements are to be sorted by length, which pads far less. An element that is
        over the budget alone is a `DataError`. The padding is as for `padded_batch`.
        """
        return self._then(
            "batch_by_budget",
            column=column,
            budget=budget,
            sort_window=sort_window,
            max_batch_size=max_batch_size,
            **padding.arguments("batch_by_budget", None, padding_values),
            **padding.layout(padding_side, pad_to_multiple_of, mask),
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

    def mixup(
        self,
        num_classes: int | None = None,
        *,
        alpha: float = 1.0,
        p: float = 1.0,
        label_smoothing: float = 0.0,
        image: str | int | None = None,
        label: str | int | None = None,
        seed: int | None = None,
    ) -> Dataset:
        """Blend each image of a batch with the one before it, and mix their labels alike.

        Labels become a float32 weight for each class. `p` is the share of batches that are mixed.
        The columns are "image" and "label", or a tuple's first two, unless others are named.
        """
        return self._then(
            "mixup",
            num_classes=num_classes,
            alpha=alpha,
            p=p,
            label_smoothing=label_smoothing,
            image=image,
            label=label,
            seed=seed,
        )

    def cutmix(
        self,
        num_classes: int | None = None,
        *,
        alpha: float = 1.0,
        p: float = 1.0,
        label_smoothing: float = 0.0,
        image: str | int | None = None,
        label: str | int | None = None,
        layout: str | None = None,
        seed: int | None = None,
    ) -> Dataset:
        """As `mixup`, but paste in a box of the other image, and weigh the labels by its area.

        `layout` is "HWC" or "CHW". It is needed only where the shape does not tell.
        """
        return self._then(
            "cutmix",
            num_classes=num_classes,
            alpha=alpha,
            p=p,
            label_smoothing=label_smoothing,
            image=image,
            label=label,
            layout=layout,
            seed=seed,
        )

    def mixup_or_cutmix(
        self,
        num_classes: int | None = None,
        *,
        mixup_alpha: float = 0.8,
        cutmix_alpha: float = 1.0,
        switch_prob: float = 0.5,
        p: float = 1.0,
        label_smoothing: float = 0.0,
        image: str | int | None = None,
        label: str | int | None = None,
        layout: str | None = None,
        seed: int | None = None,
    ) -> Dataset:
        """Apply `cutmix` to a batch with probability `switch_prob`, and otherwise `mixup`.

        As in timm, the first image is paired with the last, the second with the last but one, and
        so on. The default alphas are DeiT's.
        """
        return self._then(
            "mixup_or_cutmix",
            num_classes=num_classes,
            mixup_alpha=mixup_alpha,
            cutmix_alpha=cutmix_alpha,
            switch_prob=switch_prob,
            p=p,
            label_smoothing=label_smoothing,
            image=image,
            label=label,
            layout=layout,
            seed=seed,
        )

    def unbatch(self) -> Dataset:
        """Split each element along its leading dimension."""
        return self._then("unbatch")

    def shuffle(
        self,
        buffer_size: int | None = None,
        seed: int | None = None,
        reshuffle_each_iteration: bool | None = True,
        *,
        blocks: int | None = None,
    ) -> Dataset:
        """Permute the whole input or, given `buffer_size`, each consecutive window of that many.

        With `blocks`, each window is gathered from that many runs at random places in all the
        files. That mixes sorted Parquet or remote files well, and keeps the reads large.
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

    def repeat(self, count: int | None = None) -> Dataset:
        """Run the input `count` times, or for ever. Each pass shuffles and draws afresh."""
        return self._then("repeat", count=count)

    def repeat_each(self, n: int) -> Dataset:
        """Yield each element `n` times in a row. Later random steps draw afresh for each copy."""
        return self._then("repeat_each", n=n)

    def take(self, n: int) -> Dataset:
        """Keep the first `n` elements, or all for -1."""
        return self._then("take", n=n)

    def skip(self, n: int) -> Dataset:
        """Leave out the first `n` elements, or all for -1."""
        return self._then("skip", n=n)

    def shard(self, num_shards: int, index: int) -> Dataset:
        """Keep every `num_shards`-th element, starting at `index`."""
        return self._then("shard", num_shards=num_shards, index=index)

    def split_by_rank(
        self,
        rank: int | None = None,
        world_size: int | None = None,
        even: bool = True,
        *,
        lanes: int | None = None,
    ) -> Dataset:
        """Keep one rank's share of the elements.

        That is every n-th element or, straight after a reader that is not read by index, one run of
        its records. `even` gives all ranks the same count, and leaves out fewer than `world_size`;
        without it each element comes once. `rank` and `world_size` are found at `iter()` or
        `len()`: from `torch.distributed`, or else from the variables of torchrun, mpirun or srun.

        With `lanes`, the data is dealt into that many, and the steps up to `batch` run in each. One
        global batch size then gives the same global batches on every `world_size` that divides it.
        """
        arguments = {"rank": rank, "world_size": world_size, "even": bool(even), "lanes": lanes}
        return Dataset(Step("split_by_rank", arguments, self._step, takes_rank=True))

    def on_ray(
        self,
        workers: int,
        *,
        max_restarts: int = 3,
        keep_actors: bool = False,
        **actor_options: Any,
    ) -> Dataset:
        """Run the steps so far on Ray actors, a share on each, and take their elements in turn.

        An actor that dies is replaced, up to `max_restarts` times in a row. The actors end with the
        epoch or, given `keep_actors`, with the dataset. Other arguments are Ray's options for each
        actor, such as `num_cpus`, `memory` and `resources`.
        """
        from ._ray.step import on_ray_step

        return Dataset(on_ray_step(self._step, workers, max_restarts, keep_actors, actor_options))

    def cache(
        self, path: Path | None = None, key: str | None = None, compression: str | None = None
    ) -> Dataset:
        """Keep the elements in memory or, given a folder, on disk. The input runs as epoch 0.

        A cache on disk is rebuilt when the steps, files, arrays or functions before it change, or
        what those functions read, or `key`. `compression` may be "zstd".
        """
        if path is None or path == "":  # The latter is tf.data's way to ask for memory.
            return self._then("cache", key=key, compression=compression)
        from ._cache.step import cache_step

        return Dataset(cache_step(self._step, anchored("cache", path), key, compression))

    def prefetch(self, buffer_size: int = AUTOTUNE) -> Dataset:
        """Run the input this many elements ahead. Pipelines already prefetch a few by default."""
        return self._then("prefetch", buffer_size=buffer_size)

    def ignore_errors(self, max_errors: int | None = 100) -> Dataset:
        """Skip and log bad records, and elements for which an earlier function raised.

        More than `max_errors` in one pass is a `DataError`. None sets no limit.
        """
        return self._then("ignore_errors", max_errors=-1 if max_errors is None else max_errors)

    def with_options(
        self,
        seed: int | None = None,
        threads: int | None = None,
        memory_limit: int | str | None = None,
        optimize: bool | None = None,
        trace: bool | None = None,
        *,
        local_copy: Path | None = None,
        local_copy_limit: int | str | None = None,
    ) -> Dataset:
        """Set options for the whole pipeline. Those that are not given stay as they were.

        `memory_limit` is bytes, or a size such as "2GiB". `optimize=False` runs the plan as it is
        written, with no added prefetching or parallelism. `trace=True` records what each stage
        does and when, for `save_trace`. `local_copy` is a folder that keeps what is downloaded of
        remote files, up to `local_copy_limit`, for later epochs and the host's other ranks.
        """
        return self._then(
            "with_options",
            seed=seed,
            threads=threads,
            memory_limit=_parse_size("memory_limit", memory_limit),
            optimize=optimize,
            trace=trace,
            local_copy=None if local_copy is None else anchored("with_options", local_copy),
            local_copy_limit=_parse_size("local_copy_limit", local_copy_limit),
        )

    # Consuming

    def __iter__(self) -> Iterator:
        checks.check_not_lightning()
        formatter = Formatter()
        return Iterator(self, formatter, begin(self._step, formatter))

    def as_numpy_iterator(self) -> Iterator:
        """The same as `iter()`, under tf.data's name."""
        return iter(self)

    def to_torch(
        self,
        device: str | int | torch.device | None = None,
        *,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        allow_unsplit: bool = False,
    ) -> Loader:
        """Return a loader of tensors, to use in the place of a DataLoader.

        `collate_fn` gets the elements of each batch as a list, and the loader yields its results.
        Among several ranks, a dataset that is not split is an error, unless `allow_unsplit` is set.
        """
        from ._frameworks.pytorch.loader import Loader
        from ._frameworks.pytorch.passes import Passes

        return Loader.of(Passes(self, device, collate_fn, allow_unsplit))

    def __getitems__(self, indices: object) -> NoReturn:
        """A DataLoader calls this on whatever is not an IterableDataset."""
        raise PlanError(checks.IN_DATALOADER)

    def to_tensorflow(self, device: str | None = None) -> Any:
        """Return a `tf.data.Dataset` of the same elements, prefetched to any device named."""
        from ._frameworks.tensorflow import to_tensorflow

        return to_tensorflow(self, device)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Run the next epoch as an Arrow stream. After `batch`, each record batch is one batch."""
        self._latest = begin(self._step, ARROW)
        return self._latest.stream()

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that the next `iter()` runs."""
        if not 0 <= operator.index(epoch) < 2**62:
            raise PlanError(f"set_epoch: the epoch is {epoch}; it must be from 0 to 2^62 - 1")
        self._step.epochs.set(operator.index(epoch))

    def write_index(self) -> dict[str, int]:
        """Find the records in a reader's files, and store their counts and offsets beside them.

        `shuffle()` and `split_by_rank` then need no scan, on any host. It returns each file's
        count. A format that holds its own counts, such as Parquet, needs no index and gets none.
        """
        return counts.of_files(self._step, write_index=True)

    # Describing

    def __len__(self) -> int:
        checks.check_not_sampled()
        length = self._length()
        if length == UNKNOWN and call_stack.is_own_call_of_len(sys._getframe(1)):
            length = counts.length_of(self._step, asked=True)
        if length == INFINITE:
            raise TypeError("the dataset repeats for ever, so it has no len(). Use take(n).")
        if length == UNKNOWN:
            raise TypeError("the dataset's length is not known until it has been read")
        return length

    def _length(self) -> int:
        return counts.length_of(self._step)

    def __bool__(self) -> bool:
        return True

    @property
    def element_spec(self) -> Any:
        """The elements' structure, as `TensorSpec`s. It may have to run one element to learn it."""
        return spec_of(self._element_type())

    def _element_type(self) -> Type:
        if (known := self._step.description["element"]) is not None:
            return from_notation(known)
        if self._probed is None:
            self._probed = probe(self._step)
        if self._probed is None:
            raise PlanError(
                "the dataset is empty, so the type of its function's results is not known. "
                "Pass output_signature= to that step."
            )
        return self._probed

    @property
    def class_names(self) -> list[str]:
        """The name of each label, from an image folder or from Hugging Face's Parquet files."""
        sources = [step for step in self._step.steps() if not step.inputs]
        found = {tuple(step.description["class_names"] or ()) for step in sources} - {()}
        if not found:
            raise AttributeError(
                "class_names come from read_image_folder(), or from read_parquet() of Hugging "
                "Face's files with one ClassLabel column. Of several, choose one with columns=."
            )
        if len(found) > 1:
            raise AttributeError("the dataset's sources do not have the same class_names")
        return list(found.pop())

    def show(
        self,
        path: Path | None = None,
        *,
        n: int = 16,
        image: str | int | None = None,
        label: str | int | None = None,
        class_names: Iterable[str] | None = None,
        layout: str | None = None,
    ) -> None:
        """Draw up to `n` examples of the first batch, with their labels, boxes and masks.

        The picture is saved if `path` is given, and otherwise displayed. `image` and `label` name
        the columns, where they are not found. It needs `headrace[plot]`, and counts no epoch.
        """
        from ._show import show

        names = getattr(self, "class_names", ()) if class_names is None else class_names
        show(self._step, path, n, image, label, list(names), layout)

    def stats(self) -> dict[str, Any]:
        """Return the statistics of the latest iterator, even after it has ended."""
        return self._latest_run().stats()

    def explain(self) -> str:
        """Return a table of the latest iterator's stages, its bottleneck, and the cures."""
        return self._latest_run().explain()

    def save_trace(self, path: Path, seconds: tuple[float, float] | None = None) -> None:
        """Write the latest iterator's trace. See `Iterator.save_trace`."""
        self._latest_run().save_trace(path, seconds)

    def _latest_run(self) -> Run:
        if self._latest is None:
            raise Error("this dataset has not been iterated yet, so there is nothing to report")
        return self._latest

    def to_json(self) -> str:
        """Return the plan, which `from_json` and the C interface run."""
        return serialize.to_json(self._step)

    def __reduce__(self) -> tuple[Any, ...]:
        # Inputs first, so that pickle never recurses through a long plan.
        return _unpickle, (self._step.steps(),)

    def __repr__(self) -> str:
        return plan_text.describe(self._step)

    def _repr_html_(self) -> str:
        return plan_text.describe_in_html(self._step, self._latest)


def _unpickle(steps: list[Step]) -> Dataset:
    """Stored pickles and caches hold this function's module and name."""
    return Dataset(steps[-1])


def _parse_size(option: str, size: int | str | None) -> int | None:
    if not isinstance(size, str):
        return size
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", size.lower())
    if match is None:
        raise PlanError(f'with_options: {option} {size!r} is not a size such as "2GiB"')
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
