"""Ranks whose shares hold unequal numbers of batches, with a collective in every step."""

import itertools
import json
import os
import sys
import time
from pathlib import Path

import torch
import torch.distributed as dist

import headrace as hr
from headrace._ranks import last_step, progress

folder = Path(sys.argv[1])
dist.init_process_group("gloo")
rank = dist.get_rank()


def unequal(counts, **options):
    """Rank r has the numbers r, r + 2, ..., and keeps counts[r] of them."""
    numbers = hr.Dataset.range(2 * max(counts)).split_by_rank(**options)
    return numbers.filter(hr.col() < 2 * counts[rank])


def train(batches, sync_every=1):
    seen = []
    for batch in batches:
        seen.append(batch.tolist())
        if len(seen) % sync_every == 0:
            dist.all_reduce(torch.zeros(1))
    return seen


def epochs():
    loader = unequal((900, 300)).batch(2).to_torch()
    return [(train(loader), loader.stats()["left_over"]) for _ in range(3)]


def packed():
    documents = {"ids": hr.Ragged(list(range(600)), list(range(0, 601, 3)))}
    kept = hr.Dataset.from_tensor_slices(documents).shuffle(seed=1).split_by_rank()
    rows = kept.filter(hr.col("ids")[0] % 7 > 3 * rank).pack("ids", 8).map(hr.col("ids"))
    loader = rows.batch(2).to_torch()
    return [train(loader) for _ in range(2)]


def skipped_errors():
    def fragile(x):
        if x in (1, 5, 9):
            raise ValueError(x)
        return x

    return train(hr.Dataset.range(20).split_by_rank().map(fragile).ignore_errors().to_torch())


def stopped():
    share = hr.Dataset.range(20).split_by_rank()
    holds = (hr.col() != 7) & (hr.col() != 12)
    return [train(d.take_while(holds).to_torch()) for d in (share, share.repeat())]


def numpy_elements():
    return train(unequal((700, 1000)), sync_every=100)


def empty_share():
    return train(unequal((5, 0)).batch(1).to_torch())


def uneven():
    return [batch.tolist() for batch in unequal((6, 4), even=False).batch(1).to_torch()]


def resumed():
    loader, states = unequal((7, 4)).batch(1).to_torch(), []
    for _ in loader:
        states.append(loader.state_dict())
    states.append(loader.state_dict())
    rests = []
    for state in states:
        loader = unequal((7, 4)).batch(1).to_torch()
        loader.load_state_dict(state)
        rests.append(train(loader))
    return rests


def peeks():
    last_step.JOIN_SECONDS = 2
    loader, passes = unequal((12, 9)).batch(1).to_torch(), []
    if rank == 0:
        next(iter(loader))
    passes.append(train(loader))
    if rank == 1:
        kept = iter(loader)
        next(kept)
    passes.append(train(loader))
    if rank == 0:
        sum(1 for _ in loader)
    dist.barrier()
    return [*passes, train(loader)]


def broken_off():
    loader = unequal((200, 150)).batch(1).to_torch()
    return [
        train(itertools.islice(loader, 20)),
        train(itertools.islice(loader, 150)),
        train(loader),
    ]


def nested():
    loader, seen = unequal((6, 5)).batch(1), []
    for batch in loader:
        dist.all_reduce(torch.zeros(1))
        seen.append((batch.tolist(), len(train(loader))))
    return seen


def far_ahead():
    """One rank rests, while the other takes more steps than a gate holds unasked."""
    seen = []
    for batch in unequal((300, 120)).batch(1):
        seen.append(batch.tolist())
        if rank == 1 and len(seen) == 1:
            time.sleep(0.5)
    return seen


def peek_alone():
    last_step.JOIN_SECONDS = 0.2
    first = next(iter(unequal((30, 31)).batch(1))).tolist() if rank == 0 else None
    dist.barrier()
    return first


def leaves_early():
    batches = unequal((500, 400)).batch(1)
    seen = train(itertools.islice(batches, 3) if rank == 1 else batches, sync_every=1000)
    dist.barrier()
    return seen


def too_late():
    if rank == 0:
        batches = iter(unequal((400, 2)).batch(1))
        seen = [next(batches).tolist() for _ in range(5)]
    last_step.JOIN_SECONDS = 60
    dist.barrier()
    if rank == 1:
        try:
            seen = train(unequal((400, 2)).batch(1), sync_every=1000)
        except hr.Error as error:
            seen = str(error)
    dist.barrier()
    return seen


def dies():
    progress.SILENCE_SECONDS, last_step.JOIN_SECONDS = 1, 0.5
    seen = []
    for batch in unequal((600, 550)).batch(1):
        seen.append(batch.tolist())
        if len(seen) == 1:
            dist.barrier()
            if rank == 1:
                os._exit(0)
    return seen


last_step.JOIN_SECONDS = 60  # A busy machine must not look like a peek.
results = {}
for scenario in (
    *(epochs, packed, skipped_errors, numpy_elements, empty_share, uneven, resumed, broken_off),
    *(stopped, nested, far_ahead, peeks, peek_alone, leaves_early, too_late, dies),
):
    dist.barrier()
    results[scenario.__name__] = scenario()
    (folder / f"result-{rank}").write_text(json.dumps(results))
os._exit(0)
