"""Dataset: the sources that need no files, and the ways to consume and describe one."""

from __future__ import annotations

import functools
import operator
import sys
from collections.abc import Callable, Iterable
from types import FrameType
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from ._convert.columns import Formatter
from ._display import plan_text
from ._errors import Error, PlanError
from ._frameworks import call_stack, checks
from ._iterator import Iterator
from ._methods.batching import BatchSteps
from ._methods.mapping import MapSteps
from ._methods.mixup import MixupSteps
from ._methods.ordering import OrderSteps
from ._methods.running import RunSteps
from ._methods.stateful import StatefulSteps
from ._methods.tables import TableSteps
from ._methods.tf_data import REQUIRED, AbsentMethods, either
from ._methods.writing import WriteSteps
from ._paths import Path, Paths, anchored_paths
from ._plan import arrow, calls, combine, serialize
from ._plan.description import INFINITE, UNKNOWN
from ._plan.step import Step
from ._run import counts
from ._run.run import ARROW, Run, begin, probe
from ._types import (
    TensorSpec,
    Type,
    from_notation,
    spec_of,
)
from .expressions import col

if TYPE_CHECKING:
    import torch

    from ._frameworks.pytorch.loader import Loader

T = TypeVar("T")


class Dataset(
    MapSteps,
    BatchSteps,
    MixupSteps,
    OrderSteps,
    RunSteps,
    StatefulSteps,
    TableSteps,
    WriteSteps,
    AbsentMethods,
):
    """A description of an input pipeline: a source, and the operators that follow it.

    Start with a reader such as `read_parquet`, or a static method such as `from_tensor_slices`.
    Each operator returns a new dataset, and leaves the old one as it was. Nothing runs until you
    iterate, and each `iter()` runs the next epoch.

    An element is a value, or tuples and dicts of values. Values arrive as NumPy's, or as a
    framework's after `to_torch` or `to_tensorflow`.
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

    @staticmethod
    def _of(step: Step) -> Dataset:
        return Dataset(step)

    # Sources

    @staticmethod
    def range(
        start: int,
        stop: int | None = None,
        step: int = 1,
        *,
        output_type: Any = None,
        name: str | None = None,
    ) -> Dataset:
        """Yield int64 values, as Python's `range` does, or cast them to `output_type`."""
        if stop is None:
            start, stop = 0, start
        numbers = Dataset(Step("range", {"start": start, "stop": stop, "step": step}))
        dtype = "int64" if output_type is None else str(TensorSpec((), output_type).dtype)
        return numbers if dtype == "int64" else numbers.map(col().cast(dtype))

    @staticmethod
    def from_tensor_slices(
        arrays: Any = REQUIRED, *, tensors: Any = REQUIRED, name: str | None = None
    ) -> Dataset:
        """Yield the rows of an array, or of tuples and dicts of arrays of one length.

        Numeric arrays and their views are borrowed, not copied, so do not change them meanwhile.
        """
        from ._plan.slices import Slices

        arrays = either("from_tensor_slices", arrays=arrays, tensors=tensors)
        return Dataset(Step("from_tensor_slices", {}, data=Slices(arrays)))

    @staticmethod
    def from_tensors(tensors: Any, name: str | None = None) -> Dataset:
        """Yield one element: a value, or tuples and dicts of values. Arrays are borrowed."""
        from ._plan.slices import one_row

        return Dataset.from_tensor_slices(one_row(tensors))

    @staticmethod
    def from_generator(
        fn: Callable[..., Iterable[Any]] = REQUIRED,
        output_signature: Any = None,
        args: Iterable[Any] | None = (),
        *,
        output_types: Any = None,
        output_shapes: Any = None,
        generator: Callable[..., Iterable[Any]] = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Yield the elements of the iterator that `fn(*args)` returns.

        Each pass calls `fn` again, and runs it on one thread. A restore reads it from its start, so
        it must give the same elements each time.

        The first element fixes the types, unless `output_signature` gives them as `TensorSpec`s.
        `output_types` with `output_shapes` is tf.data's older spelling of that.
        """
        fn = either("from_generator", fn=fn, generator=generator)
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
        `num_parallel_calls`, `executor` and `output_signature` are as for `map`.
        """
        how = calls.Options(num_parallel_calls, executor, output_signature)
        return Dataset(calls.sequence_step(obj, how))

    @staticmethod
    def from_arrow(obj: Any) -> Dataset:
        """Yield each row of an Arrow table or stream as a dict.

        `obj` is anything that has `__arrow_c_stream__`, such as a pyarrow table or a Polars frame.
        """
        return Dataset(arrow.arrow_step(obj))

    @staticmethod
    def list_files(
        paths: Paths = REQUIRED,
        shuffle: bool | None = None,
        seed: int | None = None,
        *,
        file_pattern: Paths = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Yield the path of each matching file, in sorted order.

        `paths` is a path, a glob, a brace range, a folder, or a list of them. With `shuffle`, each
        epoch has a new order.
        """
        paths = either("list_files", paths=paths, file_pattern=file_pattern)
        listed = anchored_paths("list_files", paths)
        return Dataset(Step("list_files", {"paths": listed, "shuffle": shuffle, "seed": seed}))

    @staticmethod
    def from_json(plan: str | bytes) -> Dataset:
        """Return the dataset of a plan that `to_json` wrote."""
        return Dataset(serialize.from_json(plan))

    # Several datasets

    @staticmethod
    def zip(*members: Any, datasets: Any = REQUIRED, name: str | None = None) -> Dataset:
        """Yield a tuple of an element of each dataset, until one of them ends.

        A single argument may be tuples and dicts of datasets, whose structure the elements get.
        """
        given = members[0] if len(members) == 1 else members
        if datasets is not REQUIRED:
            given = either("zip", args=given if members else REQUIRED, datasets=datasets)
        return Dataset(combine.zip_step(given))

    @staticmethod
    def sample_from_datasets(
        datasets: Iterable[Dataset],
        weights: combine.Weights | None = None,
        seed: int | None = None,
        stop_on_empty_dataset: bool = False,
        rerandomize_each_iteration: bool | None = None,
    ) -> Dataset:
        """Mix datasets, by taking each element from one that is drawn at random by `weights`.

        The weights need not add up to 1. A schedule such as `{0: [9, 1], 10_000: [1, 1]}` changes
        them at those elements of the mixture. The datasets must have the same structure.

        When one dataset ends, the others go on, with a warning. With `stop_on_empty_dataset`, the
        mixture ends instead.
        """
        if rerandomize_each_iteration is not None and not rerandomize_each_iteration:
            raise PlanError(
                "sample_from_datasets: each epoch draws afresh, so rerandomize_each_iteration "
                "cannot be False. For the same draws, call set_epoch(0) before each pass."
            )
        return Dataset(combine.sample_step(datasets, weights, seed, stop_on_empty_dataset))

    @staticmethod
    def choose_from_datasets(
        datasets: Iterable[Dataset], choice_dataset: Dataset, stop_on_empty_dataset: bool = True
    ) -> Dataset:
        """Take each element from the dataset whose number, from 0, `choice_dataset` gives next.

        It ends with the choices, or at the first choice of a dataset that has ended. With
        `stop_on_empty_dataset=False`, such choices are passed over until all have ended.
        """
        return Dataset(combine.choose_step(datasets, choice_dataset, stop_on_empty_dataset))

    def apply(self, transformation_func: Callable[[Dataset], Dataset]) -> Dataset:
        """Return `transformation_func(self)`, so that steps of your own can stand in a chain."""
        result = transformation_func(self)
        if not isinstance(result, Dataset):
            raise PlanError(f"apply: the function returned {result!r:.80}, and not a Dataset")
        return result

    # Consuming

    def __iter__(self) -> Iterator:
        """Start the next epoch, and return its `Iterator`."""
        checks.check_not_lightning()
        formatter = Formatter()
        return Iterator(self, formatter, begin(self._step, formatter))

    def as_numpy_iterator(self) -> Iterator:
        """The same as `iter()`, under tf.data's name."""
        return iter(self)

    def reduce(
        self, initial_state: T, reduce_func: Callable[[T, Any], T], name: str | None = None
    ) -> T:
        """Run the next epoch, and fold its elements into one value.

        It computes `state = reduce_func(state, element)` for each element, starting from
        `initial_state`, and returns the last state.
        """
        with iter(self) as elements:
            return functools.reduce(reduce_func, elements, initial_state)

    def to_torch(
        self,
        device: str | int | torch.device | None = None,
        *,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        allow_unsplit: bool = False,
    ) -> Loader:
        """Return a loader that yields tensors, to use in the place of a PyTorch DataLoader.

        With a `device` such as "cuda", batches are copied there ahead of the training step.
        `collate_fn` gets the elements of each batch as a list, and the loader yields its results.

        Among several ranks, a dataset with neither `split_by_rank` nor `shard` is a `PlanError`,
        unless `allow_unsplit` is set.
        """
        from ._frameworks.pytorch.loader import Loader
        from ._frameworks.pytorch.passes import Passes

        return Loader.of(Passes(self, device, collate_fn, allow_unsplit))

    def __getitems__(self, indices: object) -> NoReturn:
        """A DataLoader calls this on whatever is not an IterableDataset."""
        raise PlanError(checks.IN_DATALOADER)

    def to_tensorflow(self, device: str | None = None) -> Any:
        """Return a `tf.data.Dataset` of the same elements, for `model.fit` or a loop of your own.

        With a `device`, the elements are prefetched to it.
        """
        from ._frameworks.tensorflow import to_tensorflow

        return to_tensorflow(self, device)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Run the next epoch as an Arrow stream. After `batch`, each record batch is one batch."""
        self._latest = begin(self._step, ARROW)
        return self._latest.stream()

    def set_epoch(self, epoch: int) -> None:
        """Set the epoch that the next `iter()` runs, counted from 0.

        The epoch and the seed decide every order and random draw. Each `iter()` advances the epoch
        by itself, so this is needed only to repeat or skip one.
        """
        if not 0 <= operator.index(epoch) < 2**62:
            raise PlanError(f"set_epoch: the epoch is {epoch}; it must be from 0 to 2^62 - 1")
        self._step.epochs.set(operator.index(epoch))

    def write_index(self) -> dict[str, int]:
        """Find the records in a reader's files, and store their counts and offsets beside them.

        `shuffle()` and `split_by_rank` then need no scan, on any host, and CSV and JSON readers
        that are created later have the types of every record. It returns each file's count. A
        format that holds its own counts, such as Parquet, needs no index and gets none.
        """
        return counts.of_files(self._step, write_index=True)

    # Describing

    def __len__(self) -> int:
        """Return the number of elements in an epoch. After `batch`, that is the number of batches.

        It raises `TypeError` if the dataset repeats for ever, or if only running it could tell, as
        after `filter`. Files that do not hold their own counts, such as tar shards, are scanned
        once.
        """
        return self._len_for(sys._getframe(1))

    def _len_for(self, caller: FrameType) -> int:
        checks.check_not_sampled()
        length = self._length()
        if length == UNKNOWN and call_stack.is_own_call_of_len(caller):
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
        """Return the statistics of the latest iterator as a dict, even after it has ended.

        `Iterator.stats` describes them.
        """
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
        """Return the pipeline as JSON text, which `from_json` and the C interface can run.

        A dataset that holds a Python function or arrays cannot be written so. Pickle it instead.
        """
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
