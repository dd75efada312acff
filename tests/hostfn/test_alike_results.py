"""Results that are like the first take a shorter way into the engine, which must change nothing."""

import numpy as np
import pytest

import headrace as hr
from headrace._convert.alike import Alike
from headrace._convert.capture import capture

ROW = np.arange(6, dtype=np.float32)


def form_of(value):
    leaves = []
    return Alike.of(value, capture(value, leaves, False), leaves)


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (ROW, ROW[::2]),
        (ROW.reshape(2, 3), ROW.reshape(2, 3).T),
        ((ROW, 1, 0.5, True), (ROW[:0], -(2**63), 2.5, False)),
        ({"x": ROW, "y": np.int8(1)}, {"x": ROW + 1, "y": np.int8(2)}),
    ],
)
def test_an_alike_result_has_the_plain_leaves_in_memory_of_their_own(first, later):
    form, plain = form_of(first), []
    assert form.type == capture(later, plain, False)
    for quick, leaf in zip(form.leaves(later), plain, strict=True):
        np.testing.assert_array_equal(quick, leaf, strict=True)
        assert not np.shares_memory(quick, leaf) and np.asarray(quick).flags.c_contiguous


@pytest.mark.parametrize(
    "later",
    [
        {"y": 1, "x": ROW},
        {"x": ROW},
        {"x": ROW, "y": 2**63},
        {"x": ROW, "y": True},
        {"x": ROW.astype(">f4"), "y": 1},
        {"x": ROW.reshape(2, 3), "y": 1},
        {"x": np.ma.array(ROW, mask=True), "y": 1},
        (ROW, 1),
    ],
)
def test_any_difference_of_form_is_left_to_the_plain_way(later):
    assert form_of({"x": ROW, "y": 1}).leaves(later) is None


@pytest.mark.parametrize(
    "value", [((ROW,),), (ROW, "a"), np.array(["a"]), ROW.astype("M8[s]"), [1]]
)
def test_other_results_have_no_form(value):
    assert form_of(value) is None


def test_a_function_may_reuse_its_array_and_change_its_form():
    reused = np.zeros(2, np.int64)

    def fill(i):
        reused[:] = i
        return (reused if i < 150 else [i, i]), int(i)

    rows = [(x.tolist(), y) for x, y in hr.Dataset.range(200).map(fill)]
    assert rows == [([i, i], i) for i in range(200)]
