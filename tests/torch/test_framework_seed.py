"""A pipeline without a seed follows PyTorch's."""

import pickle

import lightning
import pytest
import torch
from support import launch

import headrace as hr


def shuffled():
    return hr.Dataset.range(100).shuffle()


@pytest.mark.parametrize("seed", [torch.manual_seed, lightning.seed_everything])
def test_an_unseeded_shuffle_follows_the_frameworks_seed(seed, monkeypatch):
    for variable in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
        monkeypatch.setenv(variable, "0")  # So that it is put back.

    def orders(number):
        seed(number)
        first, second = shuffled(), shuffled()
        return [list(first), list(first), list(second)]

    once = orders(0)
    assert once == orders(0)
    assert len({tuple(order) for order in once + orders(1)}) == 6


def test_drawing_the_seed_does_not_advance_the_frameworks_generator():
    torch.manual_seed(0)
    before = torch.get_rng_state()
    list(shuffled())
    assert torch.equal(torch.get_rng_state(), before)


def test_datasets_that_functions_build_do_not_change_a_later_seed():
    def order(inner_datasets):
        torch.manual_seed(0)
        list(hr.Dataset.range(inner_datasets).flat_map(lambda x: hr.Dataset.range(2)))
        return list(shuffled())

    assert order(1) == order(5)


def test_a_pickle_keeps_the_seed():
    torch.manual_seed(0)
    dataset = shuffled()
    copy = pickle.loads(pickle.dumps(dataset))
    torch.manual_seed(1)
    assert list(copy) == list(dataset)


def test_ranks_that_are_seeded_alike_and_read_everything_get_different_orders(monkeypatch):
    def order(rank):
        monkeypatch.setenv("RANK", str(rank))
        monkeypatch.setenv("WORLD_SIZE", "2")
        torch.manual_seed(0)
        return list(shuffled())

    assert order(0) == order(0) != order(1)


PROGRAM = """
import torch, headrace as hr
unseeded, seeded_later = hr.Dataset.range(100).shuffle(), hr.Dataset.range(100).shuffle()
print(*unseeded)
torch.manual_seed(3)
print(*seeded_later)
"""


def test_a_seed_set_before_the_first_pass_counts_and_with_none_the_order_is_random():
    runs = [launch.start("-c", PROGRAM) for _ in range(2)]
    first, second = (launch.finish(run)[1].splitlines() for run in runs)
    assert first[0] != second[0]
    assert first[1] == second[1] and len(first[1].split()) == 100
