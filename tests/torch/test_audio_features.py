"""Features of audio agree with torchaudio's, transformers' and Kaldi's."""

import kaldi_native_fbank
import numpy as np
import pytest
import torch
import torchaudio
from support.voices import features, voice
from transformers import WhisperFeatureExtractor

from headrace import col

T = torchaudio.transforms
WINDOWS = {
    "hann": torch.hann_window,
    "hamming": torch.hamming_window,
    "blackman": torch.blackman_window,
    "bartlett": torch.bartlett_window,
    "rectangular": torch.ones,
}
FRAMINGS = [
    {},
    {"n_fft": 512, "win_length": 400, "hop_length": 160, "window": "hamming"},
    {"n_fft": 1024, "hop_length": 256, "power": 1, "center": False, "window": "blackman"},
    {"n_fft": 551, "win_length": 300, "normalized": True, "pad_mode": "constant"},
    {"n_fft": 401, "hop_length": 100, "pad_mode": "replicate", "window": "bartlett"},
    {"n_fft": 802, "hop_length": 1000, "pad_mode": "circular", "window": "rectangular"},
]

pytestmark = pytest.mark.filterwarnings("ignore:At least one mel filterbank")


def theirs(transform, samples, window="hann", **options):
    return transform(window_fn=WINDOWS[window], **options)(torch.from_numpy(samples))


def assert_close(got, want, within):
    assert got.dtype == np.float32
    np.testing.assert_allclose(got, np.asarray(want), rtol=0, atol=within)


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("shape", [(8000,), (2, 3001)])
def test_spectrogram_is_torchaudios(framing, shape):
    samples = voice(shape)
    want = theirs(T.Spectrogram, samples, **framing)
    assert_close(features(col().spectrogram(**framing), samples), want, 2e-6 * float(want.max()))


@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize(
    ("rate", "mels"),
    [
        (16000, {}),
        (22050, {"n_mels": 80, "f_max": 8000, "norm": "slaney", "mel_scale": "slaney"}),
        (11025, {"n_mels": 40, "f_min": 60}),
    ],
)
def test_log_mel_is_the_logarithm_of_torchaudios(framing, rate, mels):
    samples = voice(6000)
    want = theirs(T.MelSpectrogram, samples, sample_rate=rate, **framing, **mels)
    got = features(col().log_mel(**framing, **mels), samples, rate)
    assert_close(got, want.clamp(min=1e-10).log(), 0.002)


@pytest.mark.parametrize(
    ("power", "options", "logarithm"),
    [
        (2, {"log": "db", "top_db": 40}, T.AmplitudeToDB("power", 40)),
        (1, {"log": "db", "top_db": 40}, T.AmplitudeToDB("magnitude", 40)),
        (2, {"top_db": 30}, lambda x: x.clamp(min=x.max() / 1000).log()),
        (2, {"offset": 0.01}, lambda x: (x + 0.01).log()),
        (1, {"log": "log10", "floor": 0.1}, lambda x: x.clamp(min=0.1).log10()),
        (1, {"log": "none"}, lambda x: x),
    ],
)
def test_each_logarithm_of_two_channels(power, options, logarithm):
    samples = voice((2, 4000)) * np.float32([[1], [0.1]])
    want = logarithm(theirs(T.MelSpectrogram, samples, n_mels=64, power=power))
    assert_close(features(col().log_mel(n_mels=64, power=power, **options), samples), want, 0.002)


@pytest.mark.parametrize("n_mels", [80, 128])
def test_whisper_features_are_those_of_transformers(n_mels):
    clips = [voice(n) for n in (1, 52_345, 479_900, 500_000)] + [np.zeros(999, np.float32)]
    extractor = WhisperFeatureExtractor(feature_size=n_mels)
    for clip in clips:
        want = extractor(clip, sampling_rate=16000).input_features[0]
        assert_close(features(col().whisper_features(n_mels, truncation=True), clip), want, 0.002)


@pytest.mark.parametrize("length", [16_100, 490_000])
def test_whisper_features_of_a_clip_as_it_is(length):
    clip, extractor = voice(length), WhisperFeatureExtractor()
    want = extractor(clip, sampling_rate=16000, padding="longest", truncation=False)
    got = features(col().whisper_features(padding=False, truncation=False), clip)
    assert_close(got, want.input_features[0], 0.002)


@pytest.mark.parametrize(
    ("rate", "options"),
    [
        (16000, {}),
        (16000, {"num_mel_bins": 80, "snip_edges": False, "high_freq": -400}),
        (16000, {"num_mel_bins": 128, "window_type": "hanning", "subtract_mean": True}),
        (8000, {"window_type": "hamming", "round_to_power_of_two": False, "low_freq": 0}),
        (44100, {"window_type": "blackman", "remove_dc_offset": False, "high_freq": 9000}),
        (22050, {"window_type": "rectangular", "preemphasis_coefficient": 0, "frame_shift": 40}),
        (22050, {"frame_length": 15, "frame_shift": 40, "snip_edges": False}),
    ],
)
def test_kaldi_fbank_is_torchaudios(rate, options):
    samples = voice(9000) + np.float32(0.05)
    waveform = torch.from_numpy(samples)[None]
    want = torchaudio.compliance.kaldi.fbank(waveform, sample_frequency=rate, **options)
    assert_close(features(col().kaldi_fbank(**options), samples, rate), want, 0.003)


@pytest.mark.parametrize(("length", "snip_edges"), [(9000, True), (9000, False), (90, False)])
def test_kaldi_fbank_of_integers_is_kaldis(length, snip_edges):
    samples, options = voice(length), kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    options.mel_opts.num_bins = 80
    kaldi = kaldi_native_fbank.OnlineFbank(options)
    kaldi.accept_waveform(16000, (samples * 32768).tolist())
    kaldi.input_finished()
    want = [kaldi.get_frame(i) for i in range(kaldi.num_frames_ready)]
    got = features(col().kaldi_fbank(80, snip_edges=snip_edges, scale=32768), samples)
    assert_close(got, want, 0.003)
