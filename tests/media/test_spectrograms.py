"""The shapes, rates and errors of audio's features. tests/torch checks their values."""

import numpy as np
import pyarrow as pa
import pytest
from support.voices import as_audio, features, voice

import headrace as hr
from headrace import Dataset, col

MELS = col().log_mel(hop_length=160, n_mels=40)
FBANK = col().kaldi_fbank(40)
CLIP = voice(16000)


def clips(rows):
    table = pa.table({"x": pa.array(rows, pa.list_(pa.float32()))})
    return Dataset.from_arrow(table).map(col("x").as_audio(16000))


def test_a_spectrogram_is_numpys_and_needs_no_rate():
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(CLIP, 200, "reflect"), 400)[::200]
    want = np.abs(np.fft.rfft(frames * np.hanning(401)[:400])).T
    (got,) = Dataset.from_tensor_slices(CLIP[None]).map(col().spectrogram(power=1))
    np.testing.assert_allclose(got, want, atol=1e-5)


@pytest.mark.parametrize(
    ("step", "shapes"),
    [
        (MELS, [(40, 1), (40, 1), (40, 3), (40, 7)]),
        (col().spectrogram(center=False), [(201, 0), (201, 0), (201, 1), (201, 4)]),
        (FBANK.spec_augment(), [(0, 40), (0, 40), (1, 40), (4, 40)]),
        (col().whisper_features(), [(80, 3000)] * 4),
        (col().whisper_features(padding=False), [(80, 0), (80, 0), (80, 2), (80, 6)]),
    ],
)
def test_short_clips_have_features(step, shapes):
    got = list(clips([CLIP[:n] for n in (0, 3, 400, 1000)]).map(step))
    assert [x.shape for x in got] == shapes
    assert all(np.isfinite(x).all() for x in got)


@pytest.mark.parametrize("step", [MELS, FBANK, col().whisper_features()])
def test_a_batch_gives_what_its_clips_do(step):
    audio = Dataset.from_tensor_slices(voice((3, 2000))).map(col().as_audio(16000))
    want = np.stack(list(audio.map(step)))
    assert audio.map(step).element_spec.shape == want.shape[1:]
    np.testing.assert_array_equal(*audio.batch(3).map(step), want)
    np.testing.assert_array_equal(*audio.map(step).batch(3), want)


def test_a_null_clip_stays_null_and_a_null_sample_is_refused():
    nulls = clips([None, CLIP[:900]]).map(col().gain(3).log_mel().spec_augment().is_null())
    assert list(nulls) == [True, False]
    with pytest.raises(hr.DataError, match="has a null among its numbers"):
        list(clips([[0.0, None]]).map(MELS))


def test_a_nan_spoils_only_the_frames_that_hold_it():
    samples = CLIP.copy()
    samples[8000] = np.nan
    spoiled = np.isnan(features(MELS, samples))
    assert np.flatnonzero(spoiled.all(0)).tolist() == [49, 50, 51]
    assert spoiled.sum() == 3 * 40


def test_the_filters_follow_the_rate():
    tones = {
        rate: np.sin(np.arange(rate) * 2000 * np.pi / rate, dtype="f") for rate in (8000, 48000)
    }
    for rate, tone in tones.items():
        mels = features(col().log_mel(rate // 20, n_mels=40, f_max=4000), tone, rate)
        assert mels[:, 5].argmax() == 18


def test_log_mel_can_be_told_the_rate_of_plain_floats():
    plain = Dataset.from_tensor_slices(CLIP[None])
    got = plain.map(col().log_mel(hop_length=160, n_mels=40, sample_rate=16000))
    np.testing.assert_array_equal(*got, features(MELS, CLIP))
    for step in MELS, FBANK, col().whisper_features():
        with pytest.raises(hr.PlanError, match="sample rate is not known"):
            plain.map(step)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (col().whisper_features(), r"8000 Hz, and Whisper takes 16000.*sample_rate=16000"),
        (col().log_mel(sample_rate=16000), r"is at 8000 Hz, but sample_rate is 16000"),
        (col().log_mel(f_max=8000), "has frequencies from 0 to 4000"),
        (col().kaldi_fbank(low_freq=3900, high_freq=-400), "from 3900 to 3600 Hz"),
        (col().kaldi_fbank(frame_length=0.025), "in milliseconds"),
        (col().spectrogram(2**20), "n_fft is 1048576; it must be from 2 to 65536"),
        (col().spectrogram(win_length=401), "win_length is 401"),
        (col().spectrogram(hop_length=0), "hop_length is 0"),
        (col().spectrogram(power=3), "power is 3"),
        (col().spectrogram(window="kaiser"), 'window is "kaiser"; it must be one of'),
        (col().log_mel(floor=0), "floor is 0"),
        (col().log_mel(log="none", top_db=80), "are for a logarithm"),
        (MELS.log_mel(), "cannot be applied"),
        (MELS.spectrogram(), "cannot be applied"),
        (MELS.gain(3), "holds features"),
        (col().gain((6, -6)), r"a range \(least, most\)"),
        (col().spec_augment(), "is not a spectrogram"),
        (MELS.spec_augment(time_axis=2), "one of the last two axes"),
        (MELS.spec_augment(p=2), "p is 2"),
        (MELS.audio_duration(), "call it before the step that makes features"),
        (MELS.pad_to(200), "time runs along axis 1"),
        (MELS.length(), "time runs along axis 1. Pass axis=1"),
        (MELS.length(2), "axis is 2"),
    ],
)
def test_mistakes_are_named(step, message):
    with pytest.raises(hr.PlanError, match=message):
        as_audio(CLIP, 8000).map(step)


def test_whisper_takes_one_channel():
    with pytest.raises(hr.PlanError, match=r"decode_audio\(mono=True\)"):
        as_audio(voice((2, 99))).map(col().whisper_features())


def test_features_beyond_the_memory_limit_are_refused():
    huge = clips([voice(200_000)]).map(col().spectrogram(4096, 1))
    with pytest.raises(hr.DataError, match=r"too long for these features.*memory_limit"):
        list(huge.with_options(memory_limit=256 << 20))


def test_gain_is_in_decibels():
    np.testing.assert_allclose(features(col().gain(-20), CLIP), CLIP / 10, rtol=1e-6)
    louder = as_audio(np.ones((2, 5), np.float32)).repeat(400).map(col().gain((-6, 12), seed=1))
    decibels = 20 * np.log10(np.stack(list(louder)))
    assert (decibels == decibels[:, :1, :1]).all()
    assert np.histogram(decibels[:, 0, 0], 3, (-6, 12))[0] == pytest.approx(400 / 3, rel=0.2)


def masked(source, step, n=300):
    """Return the features of a clip, and many draws of a step on them."""
    (plain,) = source
    return plain, np.stack(list(source.cache().repeat(n).map(step)))


@pytest.mark.parametrize(
    ("step", "time_axis"),
    [
        (MELS, 1),
        (FBANK, 0),
        (MELS.transpose(1, 0), 0),
        ((FBANK[:60] - 4) / 2, 0),
        (FBANK.cast("float64").transpose(1, 0).cast("float32"), 1),
    ],
)
def test_spec_augment_finds_the_axis_of_time(step, time_axis):
    plain, drawn = masked(as_audio(CLIP).map(step), col().spec_augment(1, 20, 0, seed=0))
    changed = np.moveaxis(drawn != plain, 1 + time_axis, 1)
    hidden = changed.all(2)
    assert (changed.any(2) == hidden).all()
    assert set(hidden.sum(1)) == set(range(20))
    assert (np.abs(np.diff(hidden.astype(int))).sum(1) <= 2).all()
    assert hidden[:, :5].any() and hidden[:, -5:].any()
    np.testing.assert_allclose(drawn[drawn != plain], plain.mean(dtype=float), rtol=1e-6)


def test_spec_augment_masks_channels_alike_and_within_their_share():
    step = col().spec_augment(0, 0, 1, 1000, p=0.25, zero_masking=True, seed=0)
    plain, drawn = masked(as_audio(voice((2, 800))).map(MELS), step)
    assert ((drawn == plain) | (drawn == 0)).all()
    hidden = (drawn == 0).all((1, 3))
    assert ((drawn == 0).any((1, 3)) == hidden).all()
    assert set(hidden.sum(1)) == set(range(10))


def test_spec_augment_asks_for_an_axis_that_it_cannot_know():
    unmarked = Dataset.from_tensor_slices(np.ones((1, 30, 50), np.float32))
    for source in unmarked, as_audio(CLIP[: 39 * 160]).map(MELS):
        with pytest.raises(hr.PlanError, match="Give time_axis=-1"):
            source.map(col().spec_augment())
    _, drawn = masked(unmarked, col().spec_augment(1, 9, 0, zero_masking=True, time_axis=-2), 20)
    assert (drawn == drawn[:, :, :1]).all() and not drawn.all()


def test_a_disk_cache_keeps_the_axis_of_time(tmp_path):
    def augmented():
        cached = as_audio(CLIP).map(FBANK).cache(tmp_path / "fbank")
        assert "frames<float32, 16000 Hz, hop 160>" in repr(cached)
        return list(cached.map(col().spec_augment(seed=3)).with_options(seed=0))

    np.testing.assert_array_equal(augmented(), augmented())


def test_length_counts_frames_along_the_axis_that_is_named():
    lengths = MELS.length(-1), MELS.length(0), FBANK.length(), col().length()
    rows = clips([CLIP, CLIP[:8000]]).map(lengths)
    assert list(rows) == [(101, 40, 98, 16000), (51, 40, 48, 8000)]


@pytest.mark.parametrize("step", [MELS, FBANK, col().spectrogram(), col().resample(8000)])
def test_samples_by_channels_end_the_run(step):
    swapped = Dataset.range(2).map(lambda _: voice((2, 4000)).T).map(col().as_audio(16000))
    with pytest.raises(hr.PlanError, match=r"\[4000, 2\], but audio is \(channels, samples\)"):
        list(swapped.map(step).ignore_errors())


@pytest.mark.parametrize(
    ("length", "truncation", "warnings"),
    [(480_001, None, 1), (480_001, True, 0), (480_000, None, 0)],
)
def test_whisper_says_once_that_it_cuts_clips_unless_it_was_asked_to(
    recwarn, length, truncation, warnings
):
    rows = Dataset.from_tensor_slices(np.zeros((3, length), np.float32))
    cut = rows.map(col().as_audio(16000).whisper_features(truncation=truncation))
    assert [x.shape for x in cut] == [(80, 3000)] * 3
    assert sum("a clip lasts over 30 seconds" in str(w.message) for w in recwarn) == warnings
