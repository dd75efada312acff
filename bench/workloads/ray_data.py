"""Against Ray Data, on a local cluster: the Parquet workload, and a pure Python function.

Each contender has its own cluster, and the check has started its workers. The CPU time and RSS
leave those workers out, since they are Ray's children and not the contender's.
"""

import contextlib
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.targets import OURS, Faster
from bench.workloads import parquet
from bench.workloads.parquet import BATCH, WINDOW
from bench.workloads.tfrecord import DTYPES, values

ON_RAY, PEER = f"{OURS}, on_ray", "Ray Data"
SMALL_BATCH = 64


class OnCluster:
    """A dataset with a cluster that lasts as long as it does."""

    def __init__(self, build: Callable[[], Callable[[], Dataset]]) -> None:
        from bench import ray_cluster

        stack = contextlib.ExitStack()
        stack.enter_context(ray_cluster.running(CORES, 2 << 30))
        weakref.finalize(self, stack.close)
        self._epoch = build()

    def __iter__(self) -> Iterator[Any]:
        return iter(self._epoch())


def sent(dataset: Any) -> Callable[[], Dataset]:
    on_ray = dataset.on_ray(CORES, keep_actors=True)
    return lambda: on_ray


def ray_data() -> Any:
    import logging

    import ray.data

    logging.getLogger("ray.data").setLevel(logging.ERROR)
    ray.data.DataContext.get_current().enable_progress_bars = False
    return ray.data


def peer_parquet(paths: list[str], in_tasks: bool) -> Callable[[], Dataset]:
    """Shuffles in the consumer or, since each file is one window, in the tasks that read."""
    rows = ray_data().read_parquet(paths, override_num_blocks=len(paths))
    if in_tasks:
        rows = rows.map_batches(permuted, batch_size=WINDOW, batch_format="pyarrow")
    window = None if in_tasks else WINDOW
    return partial(rows.iter_batches, batch_size=BATCH, local_shuffle_buffer_size=window)


def permuted(table: Any) -> Any:
    return table.take(np.random.default_rng().permutation(len(table)))


def check_parquet(dataset: Dataset, count: int) -> None:
    seen = np.zeros(count, np.int64)
    for number, batch in enumerate(dataset):
        rows = batch["row"]
        right = number % 16 or all(np.array_equal(batch[n], values(n, rows)) for n in DTYPES)
        require(right and len(rows) <= BATCH, "a batch is wrong")
        require(number or np.ptp(rows) > 0.9 * WINDOW, "the first batch is not from a whole window")
        np.add.at(seen, rows, 1)
    require(np.all(seen == 1), "the epoch is not each row once")


def sample(index: int, shape: tuple[int, ...], rounds: int) -> dict[str, Any]:
    state = int(index)
    for _ in range(rounds):
        state = (state * 75 + 74) % 65537
    return {"x": np.full(shape, state % 256, np.uint8), "index": index}


def our_function(count: int, make: Callable[[int], Any]) -> Callable[[], Dataset]:
    import headrace as hr

    return sent(hr.Dataset.range(count).map(make).batch(SMALL_BATCH))


def peer_function(count: int, make: Callable[[int], Any]) -> Callable[[], Dataset]:
    def batch(indices: dict[str, Any]) -> dict[str, Any]:
        return {"x": np.stack([make(i)["x"] for i in indices["id"]]), "index": indices["id"]}

    rows = ray_data().range(count, override_num_blocks=4 * CORES)
    made = rows.map_batches(batch, batch_size=SMALL_BATCH)
    return partial(made.iter_batches, batch_size=SMALL_BATCH)


def check_function(make: Callable[[int], Any], dataset: Dataset, count: int) -> None:
    seen: list[int] = []
    for batch in dataset:
        require(np.array_equal(batch["x"][-1], make(batch["index"][-1])["x"]), "a sample is wrong")
        seen += batch["index"].tolist()
    require(sorted(seen) == [*range(count)], "the epoch is not each sample once")


def function_case(name: str, count: int, shape: tuple[int, ...], rounds: int) -> Case:
    make = partial(sample, shape=shape, rounds=rounds)
    contenders = [
        Contender(ON_RAY, partial(OnCluster, partial(our_function, count, make))),
        Contender(PEER, partial(OnCluster, partial(peer_function, count, make))),
    ]
    targets, check = [Faster(1.1, [PEER], ON_RAY)], partial(check_function, make)
    return Case(f"Ray, Python, {name}", count, contenders, targets, check, per_second("samples"))


def cases(quick: bool) -> list[Case]:
    windows = 2 if quick else 8
    paths = parquet.shards(windows * WINDOW, windows)
    peers = [
        Contender(name, partial(OnCluster, partial(peer_parquet, paths, in_tasks)))
        for name, in_tasks in ((PEER, False), (f"{PEER}, shuffled in tasks", True))
    ]
    ours = [
        Contender(OURS, partial(parquet.ours, paths)),
        Contender(ON_RAY, partial(OnCluster, lambda: sent(parquet.ours(paths)))),
    ]
    names = [peer.name for peer in peers]
    targets = [Faster(1.3, names), Faster(1, names, ON_RAY)]
    show, batches = per_second("rows"), SMALL_BATCH * CORES * windows
    return [
        Case("Ray, Parquet", windows * WINDOW, [*ours, *peers], targets, check_parquet, show),
        function_case("small results", 16 * batches, (32,), 2_000),
        function_case("uint8 images", 2 * batches, (224, 224, 3), 10_000),
    ]
