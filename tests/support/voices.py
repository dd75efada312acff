"""Sounds for the tests of audio's features."""

import numpy as np

from headrace import Dataset, col


def voice(shape):
    """A gliding tone with overtones, which swells and fades over noise that is 50 dB softer."""
    noise = np.random.default_rng(np.prod(shape)).normal(size=shape)
    t = np.arange(noise.size).reshape(noise.shape) / 16000
    phase = 2 * np.pi * 140 * t + 30 * np.sin(5 * t)
    tone = sum(np.sin(k * phase) / k for k in (1, 2, 5, 17))
    return (0.3 * tone * np.cos(4 * t) ** 2 + 0.001 * noise).astype(np.float32)


def as_audio(samples, rate=16000):
    return Dataset.from_tensor_slices(samples[None]).map(col().as_audio(rate))


def features(expression, samples, rate=16000):
    (result,) = as_audio(samples, rate).map(expression)
    return result
