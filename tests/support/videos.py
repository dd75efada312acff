"""Encodes small videos, and decodes them in the plainest way."""

import functools
import io
from fractions import Fraction

import av
import numpy as np

H264 = (("x264-params", "keyint=12:scenecut=0:bframes=3:b-adapt=0"),)


def picture(number, height, width):
    """A gradient that drifts, with a bar that shows the frame's number."""
    y, x = np.mgrid[:height, :width]
    pixels = np.stack([(x * 3 + number * 5) % 256, (y * 4 + number) % 256, (x + y) % 256], -1)
    pixels[:8, : number % width + 1] = 255
    return pixels.astype(np.uint8)


@functools.cache
def encode(
    codec="libx264",
    container="mp4",
    options=H264,
    *,
    frames=40,
    rate=25,
    milliseconds=None,
    size=(48, 64),
    muxing=(),
    rotation=0,
    mirrored=False,
):
    """`milliseconds` gives each frame's time, for a variable frame rate."""
    out = io.BytesIO()
    with av.open(out, "w", format=container, options=dict(muxing)) as file:
        stream = file.add_stream(codec, rate, dict(options))
        stream.height, stream.width = size
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.thread_count = 1
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        if milliseconds:
            stream.codec_context.time_base = Fraction(1, 1000)
        for number, stamp in enumerate(milliseconds or range(frames)):
            frame = av.VideoFrame.from_ndarray(picture(number, *size), "rgb24")
            frame.pts, frame.time_base = stamp, 1 / Fraction(1000 if milliseconds else rate)
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return out.getvalue()


@functools.cache
def decode(video):
    """Every frame, as T x H x W x 3."""
    with av.open(io.BytesIO(video)) as file:
        return np.stack([frame.to_ndarray(format="rgb24") for frame in file.decode(video=0)])
