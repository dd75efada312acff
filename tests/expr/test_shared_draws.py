"""A random step that one formula uses twice draws once. Everything else draws for itself."""

import json
import pickle

import numpy as np
import pytest
from support.pictures import coordinates

import headrace as hr
from headrace import Dataset, col

# Every pixel differs from every other, so two crops are equal only if they fell in one place.
PIXELS = coordinates(16, 16)[..., 0] * 16 + coordinates(16, 16)[..., 1]


def images():
    return Dataset.range(12).map((col() * 0).cast("uint8") + PIXELS).with_options(seed=5)


def crop():
    return col().random_crop(4)


def values(formula):
    return np.array(list(images().map(formula)))


@pytest.mark.parametrize(
    "step",
    [crop(), col().random_resized_crop(9), col().random_flip(), col().color_jitter(0.5)],
    ids=lambda step: step._op,
)
def test_a_formula_that_uses_a_step_twice_sees_one_result(step):
    alone = values(step)
    np.testing.assert_array_equal(
        values(hr.where(step % 2 == 0, 255, step)), np.where(alone % 2 == 0, 255, alone)
    )


def test_one_class_of_a_cropped_mask_can_be_replaced():
    mask = np.random.default_rng(0).choice(np.array([0, 20], "u1"), (8, 40, 40))
    c = col().as_mask().random_resized_crop(30)
    got = list(Dataset.from_tensor_slices(mask).map(hr.where(c == 0, 255, c)))
    assert np.unique(got).tolist() == [20, 255]


def test_steps_after_a_shared_one_may_differ():
    c = crop()
    flipped_apart = values(c.random_flip(p=1) - c)
    alone = values(c)
    np.testing.assert_array_equal(flipped_apart, alone[..., ::-1] - alone)


def test_steps_that_only_look_alike_draw_apart():
    first, second = values((crop(), crop())).swapaxes(0, 1)
    assert (first != second).any()
    np.testing.assert_array_equal(values(crop() - crop()), first - second)


def test_entries_draw_for_themselves():
    c = crop()
    apart = values((crop(), crop()))
    np.testing.assert_array_equal(values((c, c)), apart)
    np.testing.assert_array_equal(values(hr.stack([c, c])), apart)
    named = [[row["a"], row["b"]] for row in images().map({"a": c, "b": c})]
    np.testing.assert_array_equal(named, apart)
    # A disk cache is found by the plan, so that must not depend on how the entries were written.
    assert "draw" not in images().map((c, c, hr.stack([c, c]))).to_json()


def test_formulas_in_entries_and_entries_in_formulas_each_keep_their_own_draw():
    c = crop()
    same = hr.where(c == c, c, 0)
    for views in values((same, same)), values(hr.stack([same, same])):
        assert (views[:, 0] != views[:, 1]).any()
        assert (np.diff(views, axis=-1) == 1).all()
    pair = hr.stack([c, c])
    np.testing.assert_array_equal(values(pair + (pair - pair)), values(pair))


def test_sharing_moves_no_other_draw():
    c = crop()
    np.testing.assert_array_equal(
        values((c - c, crop()))[:, 1], values((crop() - crop(), crop()))[:, 1]
    )


def test_plans_and_pickles_share_the_draw():
    c = crop()
    dataset = images().map(c - c)
    copies = [
        Dataset.from_json(dataset.to_json()),
        pickle.loads(pickle.dumps(dataset)),
        images().map(pickle.loads(pickle.dumps(c - c))),
    ]
    for copy in copies:
        assert not np.any(list(copy))


def test_a_state_does_not_depend_on_the_numbers_of_draws():
    c = crop()
    dataset = images().map(c - c)
    unnumbered = iter(Dataset.from_json(dataset.to_json().replace(', "draw": 0', "")))
    assert np.any([next(unnumbered) for _ in range(4)])
    resumed = iter(dataset)
    resumed.load_state_dict(unnumbered.state_dict())
    np.testing.assert_array_equal(list(resumed), np.zeros((8, 4, 4)))


def test_a_plan_gives_a_step_a_seed_or_a_draw():
    plan = json.loads(images().map(col().random_flip(seed=1)).to_json())
    plan["steps"][-1]["expressions"]["draw"] = 0
    with pytest.raises(hr.PlanError, match='"seed" or "draw", not both'):
        Dataset.from_json(json.dumps(plan))
