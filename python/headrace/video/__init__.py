"""Clips from video files, decoded by PyAV: `pip install "headrace[video]"`.

import headrace as hr
from headrace import video

clips = video.sample_clips(hr.read_webdataset("shards/*.tar"), "mp4", num_frames=16, stride=4)
train = clips.map((hr.col("mp4").random_resized_crop(224).random_flip(), hr.col("cls")))
"""

import importlib.util

if importlib.util.find_spec("av") is None:
    raise ModuleNotFoundError('headrace.video needs PyAV: pip install "headrace[video]"', name="av")

from ._clips import read_clip, sample_clips

__all__ = ["read_clip", "sample_clips"]
