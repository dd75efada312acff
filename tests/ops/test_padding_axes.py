"""Buckets, budgets and masks take lengths along the right axis, or say that they cannot."""

import numpy as np
import pyarrow as pa
import pytest

import headrace as hr

FRAMES = [2, 9, 3, 8, 1, 7]
MELS = [np.arange(1, 4 * n + 1, dtype=np.float32).reshape(4, n) for n in FRAMES]


def rows(arrays=MELS, shape=None):
    signature = shape and {"mel": hr.TensorSpec(shape, "float32")}
    return hr.Dataset.from_sequence([{"mel": x} for x in arrays], output_signature=signature)


def nested():
    return hr.Dataset.from_arrow(pa.table({"mel": [mel.tolist() for mel in MELS]}))


def buckets(dataset, **options):
    return dataset.bucket_by_sequence_length("mel", [5], [3, 3], **options)


def shapes(batches):
    return [batch["mel"].shape for batch in batches]


@pytest.mark.parametrize(
    ("dataset", "axis"),
    [(rows(shape=(4, None)), None), (rows(), 1), (rows(), -1), (rows(), {"mel": 1}), (nested(), 1)],
)
def test_mels_are_measured_by_their_frames(dataset, axis):
    assert shapes(buckets(dataset, axis=axis)) == [(3, 4, 3), (3, 4, 9)]
    by_budget = dataset.batch_by_budget("mel", 18, sort_window=6, axis=axis)
    assert shapes(by_budget) == [(2, 4, 2), (2, 4, 9), (2, 4, 7)]


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("dataset", "axis"), [(rows(shape=(4, None)), None), (rows(), 1), (nested(), -1)]
)
def test_the_mask_the_side_and_the_multiple_follow_the_axis(dataset, axis, side):
    (batch,) = dataset.padded_batch(
        6, padding_side=side, pad_to_multiple_of=5, mask=True, axis=axis
    )
    for mel, padded, mask in zip(MELS, batch["mel"], batch["attention_mask"], strict=True):
        room = (10 - mel.shape[1], 0)[:: 1 if side == "left" else -1]
        np.testing.assert_array_equal(padded, np.pad(mel, ((0, 0), room)))
        np.testing.assert_array_equal(mask, padded[0] > 0)


def test_other_columns_keep_their_first_axis():
    pairs = hr.Dataset.from_sequence([(np.ones((1, 3)), mel) for mel in MELS])
    other, mels = next(iter(pairs.batch_by_budget(-1, 20, pad_to_multiple_of=2, axis=1)))
    assert (other.shape, mels.shape) == ((2, 2, 3), (2, 4, 10))


@pytest.mark.parametrize("dataset", [rows(), nested(), rows().repeat()])
@pytest.mark.parametrize(
    "step",
    [buckets, lambda d: d.batch_by_budget("mel", 99), lambda d: d.padded_batch(2, mask=True)],
)
def test_a_first_axis_that_never_varies_is_an_error_where_the_type_cannot_tell(dataset, step):
    with pytest.raises(hr.PlanError, match=r"has always been 4\. Pass axis=1 "):
        list(step(dataset).ignore_errors().take(100))


def test_a_first_axis_that_is_right_or_meant_needs_no_change_and_keeps_its_states():
    assert shapes(buckets(rows(), axis=0)) == [(3, 4, 9), (3, 4, 8)]
    assert shapes(buckets(rows([np.ones((n, n + 1)) for n in FRAMES]))) == [(3, 3, 4), (3, 9, 10)]
    for shape in None, (None, 4):
        by_mels = rows([mel.T for mel in MELS], shape)
        stopped, resumed = iter(buckets(by_mels)), iter(buckets(by_mels, axis=0))
        assert next(stopped)["mel"].shape == (3, 3, 4)
        resumed.load_state_dict(stopped.state_dict())
        assert shapes(resumed) == [(3, 9, 4)]


@pytest.mark.parametrize(("shape", "axis"), [((4, None), None), (None, 1)])
def test_a_state_is_refused_along_another_axis(shape, axis):
    state = iter(buckets(rows(shape=shape), axis=0)).state_dict()
    with pytest.raises(hr.StateError):
        iter(buckets(rows(shape=shape), axis=axis)).load_state_dict(state)


def test_a_type_that_only_the_run_shows_needs_the_axis():
    late = rows().with_columns(mel=hr.col("mel").reshape((4, -1)))
    with pytest.raises(hr.PlanError, match="not along its first axis. Pass axis=1"):
        list(buckets(late))


@pytest.mark.parametrize(
    ("shape", "axis", "message"),
    [
        ((3, None, None), None, "first axis never varies"),
        ((4, None), 2, "Give an axis from -2 to 1"),
        ((4, None), {"wave": 1}, 'no list or tensor named "wave"'),
        ((4, None), "time", "must be a whole number"),
    ],
)
def test_an_axis_that_cannot_be_found_is_refused(shape, axis, message):
    with pytest.raises(hr.PlanError, match=message):
        buckets(rows(shape=shape), axis=axis)
