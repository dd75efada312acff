"""Runs all the ranks of a world in this process."""

import itertools

import headrace as hr
from support.resume import Planted, freeze


def batches_of(iterator, steps=None):
    """Return the rows of each batch, frozen, and pass over failed elements."""
    batches = []
    while len(batches) != steps:
        try:
            batches.append([freeze(row) for row in next(iterator)])
        except StopIteration:
            break
        except (hr.DataError, Planted):
            continue
    return batches


def global_batches(ranks):
    """Return each step's rows in the global order, for as long as every rank has a batch."""
    return [list(itertools.chain(*zip(*step, strict=False))) for step in zip(*ranks, strict=False)]


def run_world(build, world_size, state=None, steps=None):
    """Return the global batches of `build(rank, world_size)`, and each rank's state after them."""
    ranks, states = [], []
    for rank in range(world_size):
        with iter(build(rank, world_size)) as iterator:
            if state is not None:
                iterator.load_state_dict(state)
            ranks.append(batches_of(iterator, steps))
            states.append(iterator.state_dict())
    return global_batches(ranks), states
