"""Resampling, crops and speed, and the sample rate that audio carries."""

import json

import numpy as np
import pytest
import soxr
from support.recordings import encoded, files, reference
from support.resume import chunk_rows, restored
from support.voices import as_audio, features, voice

import headrace as hr
from headrace import Dataset, col

CLIP = voice(16000)
FLAC = encoded(CLIP)
SOUND = col().decode_audio(16000)


def noise_below(hz, rate, n):
    """Noise that fades in and out, since the filters differ at a sudden edge."""
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(0, 0.2, n))
    spectrum[np.fft.rfftfreq(n, 1 / rate) > hz] = 0
    return (np.fft.irfft(spectrum, n) * np.hanning(n)).astype(np.float32)


@pytest.mark.parametrize(
    ("rate", "target"),
    [(44100, 16000), (48000, 16000), (8000, 16000), (22050, 24000), (11127, 16000), (96000, 8001)],
)
def test_resampling_agrees_with_soxr_below_seven_eighths_of_nyquist(rate, target):
    x = noise_below(7 / 16 * min(rate, target), rate, 20_011)
    want = soxr.resample(x, rate, target)
    (got,) = files(encoded(x, rate, "WAV", "FLOAT")).map(col().decode_audio(target))
    np.testing.assert_allclose(got, want, atol=0.001 * np.abs(want).max(), strict=True)
    np.testing.assert_array_equal(features(col().resample(target), x, rate), got)


def test_speed_draws_a_factor_and_resamples():
    x = noise_below(6000, 16000, 4000)
    want = {len(y): y for y in (soxr.resample(x, rate, 1000) for rate in (900, 1000, 1100))}
    got = list(as_audio(x).repeat(30).map(col().speed(seed=0)))
    assert {len(y) for y in got} == set(want)
    for y in got:
        np.testing.assert_allclose(y, want[len(y)], atol=1e-3)


def test_a_crop_is_a_slice_and_is_padded_unless_told_not_to_be():
    x = voice((2, 16000))
    np.testing.assert_array_equal(features(col().crop_audio(0.5, 0.25), x), x[:, 4000:12000])
    np.testing.assert_array_equal(features(col().crop_audio(2, 0.5, pad=False), x), x[:, 8000:])
    padded = np.pad(x, ((0, 0), (0, 16000)))
    np.testing.assert_array_equal(features(col().crop_audio(2), x), padded)
    np.testing.assert_array_equal(features(col().random_crop_audio(2), x), padded)
    np.testing.assert_array_equal(features(col().random_crop_audio(2, pad=False), x), x)
    with pytest.raises(hr.DataError, match="lasts 1 seconds, so crop_audio cannot start at 1.5"):
        features(col().crop_audio(1, start=1.5), x)


def test_a_random_crop_begins_anywhere_and_a_seed_aligns_two():
    ramp = as_audio(np.arange(7, dtype=np.float32), rate=1).repeat(80)
    crop = col().random_crop_audio(3, seed=1)
    pairs = list(ramp.map((crop, (-col()).random_crop_audio(3, seed=1))))
    assert {tuple(a) for a, _ in pairs} == {(i, i + 1, i + 2) for i in range(5)}
    assert all((a == -b).all() for a, b in pairs)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3", "OGG"])
def test_fused_steps_give_the_bytes_of_steps_that_run_apart(format):
    clips = files(encoded(voice((2, 60_000)), 22050, format)).repeat(6)
    steps = [
        lambda x: x.decode_audio(16000, mono=False),
        lambda x: x.crop_audio(3, start=0.7),
        lambda x: x.speed(seed=1),
        lambda x: x.random_crop_audio(0.2, seed=2),
    ]
    fused, apart = col(), clips
    for step in steps:
        fused, apart = step(fused), apart.map(step(col()))
    np.testing.assert_array_equal(list(clips.map(fused)), list(apart))


def test_a_crop_does_not_decode_the_rest():
    damaged = bytearray(FLAC)
    damaged[200] ^= 1
    (got,) = files(bytes(damaged)).map(SOUND.crop_audio(0.25, start=0.5))
    np.testing.assert_array_equal(got, reference(FLAC)[0, 8000:12000])


def rate_of(dataset):
    """Return the sample rate that the dataset's last type shows, or None."""
    shown = repr(dataset).splitlines()[-2].rpartition("->")[2]
    return int(shown.split()[1]) if "audio<" in shown else None


def test_the_rate_stays_with_whatever_is_still_audio():
    clips = files(FLAC).map(col().decode_audio(8000, mono=False))
    x = col()
    for kept in x * 2, x[0], x[0][5:], x[0].pad_to(9000), x + x[0], x.cast("float16"):
        assert rate_of(clips.map(kept)) == 8000
    for lost in x[0][::2], x > 0, x[0][0], x.transpose(1, 0), x.transpose(-1, 0):
        assert rate_of(clips.map(lost)) is None
    assert rate_of(clips.padded_batch(2).unbatch()) == 8000


def test_the_rate_comes_back_from_a_disk_cache(tmp_path):
    for _ in range(2):
        clips = files(FLAC).map(col().decode_audio()).cache(tmp_path)
        assert list(clips.map(col().audio_duration())) == [1]


def test_a_function_takes_audio_and_as_audio_marks_its_result():
    louder = files(FLAC).map(SOUND).map(lambda x: 2.0 * x.astype(np.float64))
    with pytest.raises(hr.PlanError, match=r"State it with as_audio\(sample_rate\)"):
        list(louder.map(col().crop_audio(0.5)))
    (got,) = louder.map(col().as_audio(16000).crop_audio(0.5))
    np.testing.assert_array_equal(got, 2 * reference(FLAC)[0, :8000], strict=True)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        (col().decode_audio(0), "sample_rate is 0"),
        (col().crop_audio(1), r"call decode_audio\(\) first"),
        (SOUND.decode_audio(16000), "it takes the bytes of an audio file"),
        (SOUND.crop_audio(-1), "seconds is -1"),
        (SOUND.crop_audio(1e-6), "less than one sample"),
        (SOUND.crop_audio(1e6), "too large"),
        (SOUND.speed([1, 110]), "factors has 110"),
        (SOUND.speed([]), "factors is empty"),
        (SOUND.resample(16), "at most 256 times"),
        (SOUND.as_audio(8000), r"resample\(8000\) converts it"),
        (SOUND + SOUND.resample(8000), "different sample rates"),
    ],
)
def test_mistakes_are_refused_with_the_plan(expression, cause):
    with pytest.raises(hr.PlanError, match=cause):
        files(FLAC).map(expression)


def test_datasets_of_two_rates_do_not_join():
    with pytest.raises(hr.PlanError, match="8000 Hz"):
        files(FLAC).map(SOUND).concatenate(files(FLAC).map(col().decode_audio(8000)))
    slow = files(encoded(CLIP, 8000)).map(col().decode_audio())
    with pytest.raises(hr.PlanError, match="8000 Hz"):
        list(files(FLAC).map(col().decode_audio()).concatenate(slow))


@pytest.mark.parametrize("step", [col(), col().log_mel(n_mels=8)])
def test_files_of_two_rates_do_not_pass_as_inner_datasets_or_as_features(step):
    def at(rate):
        return files(encoded(CLIP[:800], rate)).map(col().decode_audio()).map({"x": step})

    rates = Dataset.from_tensor_slices([16000, 8000])
    for mixed in rates.interleave(at, 2), rates.flat_map(at), at(16000).concatenate(at(8000)):
        with pytest.raises(hr.PlanError, match=r"8000 Hz.*16000 Hz"):
            list(mixed.ignore_errors())


def at_rates(*rates):
    clips = {rate: encoded(CLIP[:100], rate) for rate in set(rates)}
    return Dataset.from_tensor_slices({"file": [clips[rate] for rate in rates]})


OWN_RATE = col("file").decode_audio()


@pytest.mark.parametrize(("threads", "rows"), [(1, 0), (4, 0), (4, 3)])
def test_a_file_at_another_rate_ends_the_run_in_its_place(threads, rows):
    clips = at_rates(*[16000] * 50, 8000, 16000).map(OWN_RATE).ignore_errors()
    seen = []
    with chunk_rows(rows), pytest.raises(hr.PlanError, match=r"50.*at 8000 Hz.*Pass sample_rate="):
        seen.extend(clips.with_options(threads=threads))
    assert len(seen) == 50


def test_a_state_remembers_the_rate():
    def build():
        return at_rates(16000, 16000, 8000, 8000).map(OWN_RATE.audio_duration())

    clips, states = iter(build()), []
    for _ in range(2):
        next(clips)
        states.append(json.dumps(clips.state_dict()))
    assert next(restored(build(), states[0])) == 100 / 16000
    with pytest.raises(hr.PlanError, match=r"16000 Hz.*8000 Hz"):
        next(restored(build(), states[1]))


@pytest.mark.parametrize(
    "between",
    [
        lambda d: d,
        lambda d: d.shuffle().repeat(2).prefetch(),
        lambda d: d.select("file").with_columns(n=col("file").audio_duration()).cache(),
        lambda d: d.filter(col("file").audio_duration() > 0).take(2),
    ],
)
def test_ranks_agree_on_the_rate(between):
    def share(rank, rates):
        return between(at_rates(*rates).split_by_rank(rank, 2, even=False)).map(OWN_RATE)

    assert len(list(share(1, [8000] * 4))) >= 2
    assert len(list(share(0, [16000, 8000] * 2))) >= 2
    with pytest.raises(hr.PlanError, match="at 8000 Hz, and an earlier one at 16000 Hz"):
        list(share(1, [16000, 8000] * 2))
