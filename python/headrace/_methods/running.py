"""The operators that say how and where a pipeline runs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from headrace._errors import PlanError
from headrace._paths import Path, anchored

from .base import AUTOTUNE, Steps
from .tf_data import REQUIRED, either, refuse_options

if TYPE_CHECKING:
    from headrace._dataset import Dataset


class RunSteps(Steps):
    """Operators for caching, prefetching, errors, options and Ray."""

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
        from headrace._ray.step import on_ray_step

        return self._of(on_ray_step(self._step, workers, max_restarts, keep_actors, actor_options))

    def cache(
        self,
        path: Path | None = None,
        key: str | None = None,
        compression: str | None = None,
        *,
        filename: Path | None = None,
        name: str | None = None,
    ) -> Dataset:
        """Keep the elements in memory or, if `path` names a folder, on disk for later runs too.

        The steps before it always run as epoch 0, so put random steps after it.

        A cache on disk is rebuilt when the steps, files, arrays or functions before it change, or
        the files that those functions read. Changing the text `key` rebuilds it too. `compression`
        may be "zstd". `filename` is tf.data's name for `path`.
        """
        if filename is not None:
            path = either("cache", path=REQUIRED if path is None else path, filename=filename)
        if path is None or path == "":  # The latter is tf.data's way to ask for memory.
            return self._then("cache", key=key, compression=compression)
        from headrace._cache.step import cache_step

        return self._of(cache_step(self._step, anchored("cache", path), key, compression))

    def prefetch(self, buffer_size: int = AUTOTUNE, name: str | None = None) -> Dataset:
        """Run the input this many elements ahead. Pipelines already prefetch a few by default."""
        return self._then("prefetch", buffer_size=buffer_size)

    def ignore_errors(
        self, max_errors: int | None = 100, *, log_warning: bool = True, name: str | None = None
    ) -> Dataset:
        """Skip and log bad records, and elements for which an earlier function raised.

        More than `max_errors` in one pass is a `DataError`. None sets no limit. Each is logged,
        whatever `log_warning` says.
        """
        return self._then("ignore_errors", max_errors=-1 if max_errors is None else max_errors)

    def with_options(
        self,
        seed: int | None = None,
        threads: int | None = None,
        memory_limit: float | str | None = None,
        optimize: bool | None = None,
        trace: bool | None = None,
        *,
        local_copy: Path | None = None,
        local_copy_limit: float | str | None = None,
        options: None = None,
        name: str | None = None,
    ) -> Dataset:
        """Set options for the whole pipeline. Options that are not given stay as they were.

        `seed` seeds every random step that has no seed of its own. `threads` is the number of cores
        for one iterator. `memory_limit` is its memory, in bytes or as a size such as "2GiB". By
        default, the machine's ranks share all its cores and half of its memory.

        `optimize=False` runs the plan as it is written, with no added prefetching or parallelism.
        `trace=True` records what each stage does and when, for `save_trace`.

        `local_copy` is a folder that keeps what is downloaded of remote files, up to
        `local_copy_limit`, for later epochs and the host's other ranks.
        """
        refuse_options(seed, options)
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


def _parse_size(option: str, size: float | str | None) -> float | None:
    if not isinstance(size, str):
        return size
    match = re.fullmatch(r"\s*(\d+\.?\d*|\.\d+)\s*(?:([kmgt])(i?))?b?\s*", size.lower())
    if match is None:
        raise PlanError(f'with_options: {option} {size!r} is not a size such as "2GiB"')
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
