"""Large results, which are copied straight to their places in a batch."""

import numpy as np
import pytest

import headrace as hr

COUNT, BATCH = 70, 8


def sample(number):
    """The tensors' sizes change between batches, and some elements fail."""
    if number in (19, 20, 45):
        raise ValueError("bad sample")
    rng = np.random.default_rng(number)
    return {
        "image": rng.integers(0, 255, (128, 100, 3), np.uint8),
        "inner": {"wave": rng.random(9000 if number < 34 else 10_000, np.float32)},
        "number": number,
    }


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_batches_hold_their_own_results_around_failures(executor):
    made = hr.Dataset.range(COUNT).map(sample, num_parallel_calls=2, executor=executor)
    batches = list(made.ignore_errors().batch(BATCH))
    numbers = [n for n in range(COUNT) if n not in (19, 20, 45)]
    assert np.concatenate([batch["number"] for batch in batches]).tolist() == numbers
    for batch in batches:
        wanted = [sample(int(number)) for number in batch["number"]]
        assert np.array_equal(batch["image"], [one["image"] for one in wanted])
        assert np.array_equal(batch["inner"]["wave"], [one["inner"]["wave"] for one in wanted])
        batch["image"][:] = 0  # No later batch may see this.


def test_a_batch_takes_its_memory_once():
    image = np.ones((512, 512, 4), np.uint8)
    batches = iter(hr.Dataset.from_sequence([image] * 32).shuffle().batch(32))
    assert [batch.all() for batch in batches] == [True]
    assert batches.stats()["peak_bytes"] < 1.25 * 32 * image.nbytes


def one_in(period):
    def make(number):
        if number % period:
            raise ValueError("bad sample")
        return np.ones(400_000, np.uint8)

    return make


@pytest.mark.parametrize(
    "made",
    [
        hr.Dataset.range(2).map(one_in(1)).repeat(96),
        hr.Dataset.range(2560).map(one_in(20), num_parallel_calls=2).ignore_errors(max_errors=9999),
    ],
    ids=["short passes", "mostly failures"],
)
def test_batches_that_are_never_filled_do_not_pile_up(made):
    batches = iter(made.batch(64).with_options(memory_limit="256MiB"))
    assert all(batch.shape == (64, 400_000) and batch.all() for batch in batches)
    assert batches.stats()["peak_bytes"] < 200 << 20
