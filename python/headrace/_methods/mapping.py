"""The operators that change or test each element, by a function or by expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from headrace._errors import PlanError
from headrace._plan import calls
from headrace.expressions import Expr, with_columns_plan

from .base import Steps
from .tf_data import REQUIRED, either

if TYPE_CHECKING:
    from headrace._dataset import Dataset


class MapSteps(Steps):
    """Operators that act on one element at a time."""

    def map(
        self,
        fn: Any = REQUIRED,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = True,
        executor: str = "thread",
        *,
        output_signature: Any = None,
        format: str = "numpy",
        map_func: Any = REQUIRED,
        synchronous: bool | None = None,
        use_unbounded_threadpool: bool = False,
        name: str | None = None,
    ) -> Dataset:
        """Replace each element with the result of an expression or a Python function.

        `fn` may be an expression, or a tuple or dict of them. Expressions run natively and in
        parallel, and need none of the other arguments.

        A function gets NumPy values, and a tuple is unpacked into its arguments. `format` gives it
        "torch" tensors (with images as channels by height by width), "pil" images, or "python"
        lists and numbers instead. Its first result fixes the types, unless `output_signature` gives
        them as `TensorSpec`s.

        Calls come one at a time and in order, unless `num_parallel_calls` is a number or
        `AUTOTUNE`. For code that holds the GIL, add `executor="process"`. The output always keeps
        its order, whatever `deterministic` says.

        `map_func` is tf.data's name for `fn`. tf.data's other keywords change nothing.
        """
        fn = either("map", fn=fn, map_func=map_func)
        how = calls.Options(num_parallel_calls, executor, output_signature, format)
        return self._of(calls.map_step(self._step, fn, how))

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
        """Work as `map` does, and also pass `rng=`, a NumPy Generator, to `fn`.

        Its draws depend only on the seed, the epoch and the element's record, so threads and
        restores never change them. `seed` replaces the pipeline's seed for this step.
        """
        how = calls.Options(num_parallel_calls, executor, output_signature, format)
        return self._of(calls.random_map_step(self._step, fn, seed, how))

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

        The labels are -100 outside those turns. `tokenizer` is one of transformers', or its folder.
        `chat_template` replaces its template, and `template_arguments` gives the template more
        variables. `max_length` keeps only that many tokens from the start.

        `tools` is a list of tools for all chats, or names the column that has each chat's own. A
        column called "tools" is used by default. `num_parallel_calls` and `executor` are as for
        `map`.
        """
        from headrace._chat.step import chat_step

        how = calls.Options(num_parallel_calls, executor)
        template = chat_template, template_arguments
        return self._of(chat_step(self._step, column, tokenizer, tools, *template, max_length, how))

    def select(self, *names: str) -> Dataset:
        """Keep these entries of each dict, in this order. A reader then skips the others."""
        if any(isinstance(name, list | tuple) for name in names):
            raise PlanError('select: give each name as an argument, as in select("a", "b")')
        return self._then("select", names=names)

    def filter(
        self,
        fn: Callable[..., Any] | Expr = REQUIRED,
        *,
        format: str = "numpy",
        predicate: Callable[..., Any] | Expr = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Keep the elements for which a function or an expression is true.

        `format` is as for `map`, and does not change the elements that are kept.
        """
        fn = either("filter", fn=fn, predicate=predicate)
        return self._of(calls.predicate_step("filter", self._step, fn, format))

    def take_while(
        self,
        fn: Callable[..., Any] | Expr = REQUIRED,
        *,
        format: str = "numpy",
        predicate: Callable[..., Any] | Expr = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Keep the elements before the first for which a function or an expression is false."""
        fn = either("take_while", fn=fn, predicate=predicate)
        return self._of(calls.predicate_step("take_while", self._step, fn, format))

    def interleave(
        self,
        fn: Callable[..., Dataset] = REQUIRED,
        cycle_length: int | None = 4,
        block_length: int | None = 1,
        num_parallel_calls: int | None = None,
        deterministic: bool | None = True,
        *,
        output_signature: Any = None,
        map_func: Callable[..., Dataset] = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Turn each element into a dataset with `fn`, and take from several of those in turn.

        `cycle_length` datasets are open at once, and each gives `block_length` elements in its
        turn. With `num_parallel_calls`, that many of them are read at the same time, which does not
        change the order.
        """
        step = calls.nesting_step(
            "interleave",
            self._step,
            either("interleave", fn=fn, map_func=map_func),
            output_signature,
            cycle_length=cycle_length,
            block_length=block_length,
            num_parallel_calls=num_parallel_calls,
        )
        return self._of(step)

    def flat_map(
        self,
        fn: Callable[..., Dataset] = REQUIRED,
        *,
        output_signature: Any = None,
        map_func: Callable[..., Dataset] = REQUIRED,
        name: str | None = None,
    ) -> Dataset:
        """Turn each element into a dataset with `fn`, and yield all of each in turn."""
        fn = either("flat_map", fn=fn, map_func=map_func)
        return self._of(calls.nesting_step("flat_map", self._step, fn, output_signature))

    def enumerate(self, start: int = 0, name: str | None = None) -> Dataset:
        """Yield `(number, element)`, with int64 numbers that count from `start`."""
        return self._then("enumerate", start=start)
