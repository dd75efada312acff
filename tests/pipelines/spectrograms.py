"""The features of audio, and their random steps."""

import numpy as np

from headrace import Dataset, col


def masked_mels(r, folder):
    waves = np.random.default_rng(0).normal(size=(25, 200)).astype(np.float32)
    audio = col().as_audio(8000).gain((-20, 20))
    mels = r.choice([audio.log_mel(32, 8, 6), audio.kaldi_fbank(6, frame_length=4, frame_shift=1)])
    corner = mels.spec_augment(2, 9, 1, 3)[3][3]
    return Dataset.from_tensor_slices(waves).shuffle().map((corner.abs() * 9 + 3).cast("int64"))


SOURCES = {"gain, log_mel, spec_augment": masked_mels}
