"""Audio files for the tests, as libsndfile writes and reads them."""

import io

import numpy as np
import soundfile

from headrace import Dataset


def encoded(samples, rate=16000, format="FLAC", subtype=None, **options):
    """Return the file for samples of the shape (samples,) or (channels, samples)."""
    file = io.BytesIO()
    soundfile.write(file, np.transpose(samples), rate, subtype, format=format, **options)
    return file.getvalue()


def reference(data):
    """Return a file's samples, with a row for each channel."""
    return soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0].T


def files(*contents):
    return Dataset.from_tensor_slices(list(contents))
