"""Decodes chosen frames of a video file, and as few others as it can."""

from __future__ import annotations

import bisect
import contextlib
from collections.abc import Callable, Iterator
from typing import BinaryIO, TypeVar

import av
import numpy as np
from av.container import InputContainer
from av.video import VideoFrame, VideoStream
from numpy.typing import NDArray

from headrace._errors import DataError

from ._truncation import check_whole

_T = TypeVar("_T")

# Given frames' times, returns the numbers of those that are wanted.
Choose = Callable[[NDArray[np.float64]], list[int]]
Packet = av.Packet

# Playlists are left out, since FFmpeg would open the files and addresses that they name.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,ogg,asf,ivf,gif,h264,hevc,m4v"
# These give every frame its time. The others may leave FFmpeg to guess it.
_TIMED_CONTAINERS = {"mov", "matroska", "mpegts", "flv", "ivf"}
# In these codecs a file without B-frames shows its frames in the order in which it stores them.
_ORDERED_CODECS = {"mpeg4", "mjpeg", "msmpeg4v3"}

_MOST_FRAME_PIXELS = 2**27
_READ_BYTES = 2**16  # Each read takes the GIL.


class _Unindexable(Exception):
    """The packets do not tell which frames the decoder will give."""


class _Damaged(Exception):
    """The decoder has patched up a frame."""


def decode_frames(file: BinaryIO, choose: Choose, convert: Callable[[VideoFrame], _T]) -> list[_T]:
    """Return the chosen frames, each converted once. An error's text completes "the video ..."."""
    check_whole(file)
    try:
        return _decode_by_seeking(file, choose, convert)
    except (_Unindexable, _Damaged, av.FFmpegError):
        pass  # A sound file may fail after a seek, since not every keyframe stands alone.
    try:
        return _decode_from_start(file, choose, convert)
    except _Damaged:
        raise DataError("is damaged: one of its frames cannot be restored") from None
    except av.FFmpegError as error:  # That includes its MemoryError, for an absurd size.
        raise DataError(f"is damaged, and cannot be decoded ({error.strerror})") from None


@contextlib.contextmanager
def _opened(file: BinaryIO) -> Iterator[tuple[InputContainer, VideoStream]]:
    file.seek(0)
    try:
        container = av.open(
            file,
            "r",
            options={"max_pixels": str(_MOST_FRAME_PIXELS)},
            container_options={"format_whitelist": _CONTAINERS},
            metadata_errors="replace",
            buffer_size=_READ_BYTES,
        )
    except av.FFmpegError:
        raise DataError("is not a video file that can be read, or its header is damaged") from None
    with container:
        cover = av.stream.Disposition.attached_pic
        stream = next((s for s in container.streams.video if not s.disposition & cover), None)
        if stream is None or stream.codec_context is None:
            raise DataError("has no video stream in a codec that PyAV can decode")
        # Files are decoded side by side, which wastes less than threads within one.
        stream.codec_context.thread_count = 1
        stream.codec_context.options = {"max_pixels": str(_MOST_FRAME_PIXELS)}
        yield container, stream


def _packets(container: InputContainer, stream: VideoStream) -> Iterator[Packet[VideoStream]]:
    return (packet for packet in container.demux(stream) if packet.size)


def _decode(stream: VideoStream, packet: Packet[VideoStream] | None) -> list[VideoFrame]:
    """Return the frames that are ready, or with no packet all that are left."""
    frames = stream.decode(packet)
    if (packet is not None and packet.is_corrupt) or any(frame.is_corrupt for frame in frames):
        raise _Damaged
    return frames


def _seconds(stream: VideoStream, stamps: list[int], last_duration: int) -> NDArray[np.float64]:
    """Return the times that `Choose` takes."""
    if not stamps:
        raise DataError("has no frames")
    last_duration = last_duration or (stamps[-1] - stamps[-2] if len(stamps) > 1 else 1)
    ticks = np.array([*stamps, stamps[-1] + last_duration]) - stamps[0]
    return np.asarray(ticks * float(stream.time_base or 1), np.float64)


class _Index:
    """A stream's packets, which are found without decoding. A stamp is a frame's time in ticks."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        codec = stream.codec_context
        is_timed = container.format.name.partition(",")[0] in _TIMED_CONTAINERS
        if not is_timed and (codec.has_b_frames or codec.name not in _ORDERED_CODECS):
            raise _Unindexable
        self.places: dict[int, int] = {}  # Of each stamp, in the order of decoding.
        self.keyframes: list[int] = []
        durations = {}
        for packet in _packets(container, stream):
            if (stamp := packet.pts) is None or stamp in self.places:
                raise _Unindexable
            self.places[stamp] = len(self.places)
            if packet.is_keyframe:
                self.keyframes.append(stamp)
            if not packet.is_discard:  # An MP4's edit list may hide some frames.
                durations[stamp] = packet.duration or 0
        self.keyframes.sort()
        self.shown = sorted(durations)
        if not self.shown or not self.keyframes or self.shown[0] < self.keyframes[0]:
            raise _Unindexable
        self.times = _seconds(stream, self.shown, durations[self.shown[-1]])

    def runs(self, stamps: set[int]) -> list[tuple[int, set[int]]]:
        """Group frames into runs of packets, and give each run with the keyframe that begins it."""
        runs: list[tuple[int, set[int]]] = []
        reached = -2
        for stamp in sorted(stamps):
            keyframe = self.keyframes[bisect.bisect_right(self.keyframes, stamp) - 1]
            if self.places[keyframe] > reached + 1:
                runs.append((keyframe, set()))
            runs[-1][1].add(stamp)
            reached = max(reached, self.places[stamp])
        return runs


def _decode_by_seeking(
    file: BinaryIO, choose: Choose, convert: Callable[[VideoFrame], _T]
) -> list[_T]:
    with _opened(file) as (container, stream):
        index = _Index(container, stream)
        chosen = [index.shown[number] for number in choose(index.times)]
        found = {}
        for keyframe, wanted in index.runs(set(chosen)):
            packets = _packets_from(container, stream, index, keyframe)
            for frame in _decode_run(stream, packets, wanted):
                if frame.pts in wanted:
                    found[frame.pts] = convert(frame)
    if len(found) < len(set(chosen)):
        raise _Unindexable
    return [found[stamp] for stamp in chosen]


def _packets_from(
    container: InputContainer, stream: VideoStream, index: _Index, keyframe: int
) -> Iterator[Packet[VideoStream]]:
    """Yield the packets from a keyframe on. A seek may land anywhere, so each is checked."""
    place = index.places[keyframe]
    earlier = index.keyframes[max(bisect.bisect_left(index.keyframes, keyframe) - 1, 0)]
    second = int(1 / (stream.time_base or 1))
    for target in keyframe, earlier, index.keyframes[0] - second:
        try:
            container.seek(target, stream=stream)
        except av.FFmpegError:
            continue
        packets = _packets(container, stream)
        for packet in packets:
            if packet.pts == keyframe:
                yield packet
                yield from packets
                return
            if packet.pts is None or index.places.get(packet.pts, place) >= place:
                break
    raise _Unindexable


def _decode_run(
    stream: VideoStream, packets: Iterator[Packet[VideoStream]], wanted: set[int]
) -> Iterator[VideoFrame]:
    """Decode until the last wanted packet, without the frames that nothing wanted depends on."""
    codec, left = stream.codec_context, set(wanted)
    may_skip = codec.name == "h264"
    for packet in packets:
        if may_skip:
            codec.skip_frame = "DEFAULT" if packet.pts in wanted else "NONREF"
        yield from _decode(stream, packet)
        if not (left := left - {packet.pts}):
            break
    yield from _decode(stream, None)


def _all_frames(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
    for packet in _packets(container, stream):
        yield from _decode(stream, packet)
    yield from _decode(stream, None)


def _decode_from_start(
    file: BinaryIO, choose: Choose, convert: Callable[[VideoFrame], _T]
) -> list[_T]:
    """Decode the file once to count its frames, and again as far as the last that is chosen."""
    with _opened(file) as (container, stream):
        given = [frame.pts for frame in _all_frames(container, stream)]
        stamps = sorted({stamp for stamp in given if stamp is not None})
        if len(stamps) == len(given):
            times = _seconds(stream, stamps, 0)
        else:
            times = np.arange(len(given) + 1) / float(stream.guessed_rate or 25)
    chosen, found = choose(times), {}
    with _opened(file) as (container, stream):
        for number, frame in zip(
            range(max(chosen) + 1), _all_frames(container, stream), strict=False
        ):
            if number in chosen:
                found[number] = convert(frame)
    return [found[number] for number in chosen]
