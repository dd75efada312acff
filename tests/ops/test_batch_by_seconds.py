"""Audio and its features are batched along their time, and by a budget of seconds."""

import numpy as np
import pytest
from support.sample_files import tone

import headrace as hr

SECONDS = [0.5, 2.0, 0.25, 1.0, 1.0, 0.75]
FILE = hr.col("wav")
AUDIO = FILE.decode_audio(8000)


def rows(expression):
    files = hr.Dataset.from_tensor_slices({"wav": [tone(seconds) for seconds in SECONDS]})
    return files.map({"x": expression, "seconds": FILE.audio_duration()})


def groups(batches):
    return [batch["seconds"].tolist() for batch in batches]


@pytest.mark.parametrize(
    "expression",
    [
        AUDIO,
        FILE.decode_audio(),
        FILE.decode_audio(8000, mono=False),
        AUDIO.log_mel(200, 80, 20),
        FILE.decode_audio().log_mel(n_mels=20),
        AUDIO.log_mel(200, 80, 20).transpose(1, 0),
        AUDIO.kaldi_fbank(),
    ],
)
def test_a_budget_of_seconds_is_alike_for_samples_and_features(expression):
    batches = rows(expression).batch_by_budget("x", 2.1, unit="seconds", sort_window=6)
    assert groups(batches) == [[2.0], [0.25], [1.0, 1.0], [0.75, 0.5]]


def test_a_budget_that_is_met_exactly_is_not_passed():
    tenths = hr.Dataset.from_tensor_slices(np.ones((6, 1600), np.float32)).map(
        hr.col().as_audio(16_000)
    )
    assert [len(batch) for batch in tenths.batch_by_budget(None, 0.3, unit="seconds")] == [3, 3]


def test_features_are_bucketed_and_masked_by_their_frames():
    for audio in AUDIO, FILE.decode_audio().resample(8000):
        mels = rows(audio.log_mel(200, 80, 20))
        batches = list(mels.bucket_by_sequence_length("x", [90], [3, 3], mask=True))
        assert groups(batches) == [[2.0, 1.0, 1.0], [0.5, 0.25, 0.75]]
        assert batches[0]["attention_mask"].sum(1).tolist() == [201, 101, 101]


def test_features_are_rounded_up_along_their_frames():
    batch = next(iter(rows(AUDIO.log_mel(200, 80, 20)).padded_batch(2, pad_to_multiple_of=64)))
    assert batch["x"].shape == (2, 20, 256)


def test_a_clip_that_is_over_the_budget_fails_alone():
    batches = rows(AUDIO).batch_by_budget("x", 1, unit="seconds")
    with pytest.raises(hr.DataError, match="lasts 2 s, which alone is over the budget of 1 s"):
        list(batches)
    assert sum(map(len, groups(batches.ignore_errors()))) == 5


def test_seconds_need_a_rate():
    with pytest.raises(hr.PlanError, match="has no sample rate"):
        rows(FILE).batch_by_budget("x", 2, unit="seconds")
    with pytest.raises(hr.PlanError, match="time runs along axis 1"):
        rows(AUDIO.log_mel(200, 80, 20)).batch_by_budget("x", 2, unit="seconds", axis=0)
    with pytest.raises(hr.PlanError, match='unit is "minutes"'):
        rows(AUDIO).batch_by_budget("x", 2, unit="minutes")
    assert len(groups(rows(AUDIO).batch_by_budget("seconds", 12, unit="seconds"))) == 1


def test_a_state_is_refused_with_another_unit():
    state = iter(rows(AUDIO).batch_by_budget("x", 20_000)).state_dict()
    with pytest.raises(hr.StateError):
        iter(rows(AUDIO).batch_by_budget("x", 20_000, unit="seconds")).load_state_dict(state)
