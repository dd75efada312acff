"""Audio files, and the steps that fuse with their decoding."""

import functools

from support.recordings import encoded, files
from support.voices import voice

from headrace import col


@functools.cache
def recordings():
    """The second is cut short."""
    clips = [encoded(voice(900 + 50 * i), 8000, ("WAV", "FLAC")[i % 2]) for i in range(9)]
    return [clips[0], clips[1][:-5], *clips[2:]]


def clips(r, _):
    crop = col().decode_audio(r.choice([None, 6000])).speed().random_crop_audio(0.05)
    return files(*recordings()).map((crop[7].abs() * 30000).cast("int64"))


SOURCES = {"decode_audio": clips}
