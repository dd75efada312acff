"""What it costs two ranks to agree on their last step, when a training step takes 10 ms.

Both contenders run the same filtered shares, which happen to be equal, with one all-reduce in each
step. With `even=False` the ranks do not talk.
"""

import multiprocessing
import os
import time
from collections.abc import Iterator
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from bench.case import Case, Contender, Dataset, require
from bench.targets import OURS, Faster

RANKS, BATCH, STEP_SECONDS = 2, 32, 0.010
UNAGREED = "headrace, even=False"


def store_at(port: int) -> Any:
    """Connects to a store, or with port 0 starts one."""
    from torch._C._distributed_c10d import TCPStore

    return TCPStore("127.0.0.1", port, is_master=port == 0)


def serve(rank: int, port: int, steps: int, even: bool, line: Connection) -> None:
    """Trains for an epoch each time that it is asked, and answers with its steps and seconds."""
    import numpy as np
    import torch
    import torch.distributed as dist

    import headrace as hr

    torch.set_num_threads(1)
    dist.init_process_group("gloo", store=store_at(port), rank=rank, world_size=RANKS)
    rows = {"ids": np.ones((RANKS * steps * BATCH, 512), np.int32)}
    share = hr.Dataset.from_tensor_slices(rows).shuffle(seed=0).split_by_rank(even=even)
    loader = share.filter(hr.col("ids")[0] > 0).batch(BATCH).to_torch()
    gradient = torch.zeros(1)
    while line.recv():
        dist.barrier()
        start, count = time.perf_counter(), 0
        for _ in loader:
            time.sleep(STEP_SECONDS)
            dist.all_reduce(gradient)
            count += 1
        line.send((count, time.perf_counter() - start))


class Job:
    """Yields each rank's steps and seconds for one epoch."""

    def __init__(self, steps: int, even: bool) -> None:
        os.environ["GLOO_SOCKET_IFNAME"] = "lo"
        self.store = store_at(0)
        context, self.lines = multiprocessing.get_context("spawn"), []
        for rank in range(RANKS):
            near, far = context.Pipe()
            arguments = rank, self.store.port, steps, even, far
            context.Process(target=serve, args=arguments, daemon=True).start()
            self.lines.append(near)

    def __iter__(self) -> Iterator[tuple[int, float]]:
        for line in self.lines:
            line.send(True)
        return iter([line.recv() for line in self.lines])

    def __del__(self) -> None:
        for line in self.lines:
            line.send(False)


def check(job: Dataset, steps: int) -> None:
    require([count for count, _ in job] == [steps] * RANKS, "a rank took too few or too many steps")


def slowest(job: Dataset) -> float:
    return float(max(seconds for _, seconds in job))


def cases(quick: bool) -> list[Case]:
    steps = 30 if quick else 400
    return [
        Case(
            "Equal steps, 10 ms each",
            steps,
            [
                Contender(OURS, partial(Job, steps, True)),
                Contender(UNAGREED, partial(Job, steps, False)),
            ],
            [Faster(0.99, [UNAGREED])],
            check,
            lambda seconds, count: f"{1000 * seconds / count:.3f} ms a step",
            slowest,
        )
    ]
