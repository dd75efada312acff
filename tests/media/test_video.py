"""headrace.video gives the frames of a plain decoding of the whole file."""

import io
import itertools
import pickle
from fractions import Fraction

import av
import numpy as np
import pytest
from support.sample_files import tone
from support.videos import H264, decode, encode

import headrace as hr
from headrace import video
from headrace.video import _decoding

B_FRAMES = (("bf", "2"), ("g", "12"))
VP9 = (("g", "12"), ("cpu-used", "8"), ("auto-alt-ref", "1"), ("lag-in-frames", "8"))
OPEN_GOP = (("x264-params", H264[0][1] + ":open-gop=1"),)
UNEVEN = tuple(itertools.accumulate([0] + [20, 20, 100, 40, 250] * 7))

# These are read by seeking.
INDEXED = {
    "h264 mp4": lambda: encode(),
    "h264 mp4, open groups": lambda: encode(options=OPEN_GOP),
    "h264 mp4, fragments": lambda: encode(muxing=(("movflags", "frag_keyframe+empty_moov"),)),
    "h264 mp4, variable rate": lambda: encode(milliseconds=UNEVEN),
    "h264 mp4, edit list": lambda: encode(milliseconds=tuple(range(-200, 1400, 40))),
    "h264 mkv, 29.97": lambda: encode(container="matroska", rate=Fraction(30000, 1001)),
    "h264 ts": lambda: encode(container="mpegts"),
    "mpeg4 mp4": lambda: encode("mpeg4", "mp4", B_FRAMES),
    "mpeg4 avi": lambda: encode("mpeg4", "avi", (("g", "12"),)),
    "vp9 webm": lambda: encode("libvpx-vp9", "webm", VP9),
    "vp9 webm, live": lambda: encode("libvpx-vp9", "webm", VP9, muxing=(("live", "1"),)),
    "vp9 webm, variable rate": lambda: encode("libvpx-vp9", "webm", VP9, milliseconds=UNEVEN),
}
FILES = INDEXED | {
    "mpeg4 avi, b-frames": lambda: encode("mpeg4", "avi", B_FRAMES),
    "h264 avi": lambda: encode(container="avi"),
    "h264 raw": lambda: encode(container="h264"),
}


def numbers(clip, file):
    """The place of each of a clip's frames in the whole video."""
    places = {frame.tobytes(): number for number, frame in enumerate(decode(file))}
    return [places[frame.tobytes()] for frame in clip]


def read(file, *arguments, **options):
    return numbers(video.read_clip(file, *arguments, **options), file)


@pytest.mark.parametrize("name", FILES)
def test_clips_have_the_frames_of_a_whole_decoding(name, monkeypatch):
    if name in INDEXED:
        monkeypatch.delattr(_decoding, "_decode_from_start")
    file = FILES[name]()
    count = len(decode(file))
    assert read(file, count, if_short="error") == list(range(count))
    for seed, stride in enumerate([1, 2, 5, 13, 1, 3]):
        first = int(np.random.default_rng(seed).random() * (count - 2 * stride))
        clip = read(file, 3, stride=stride, start="random", rng=np.random.default_rng(seed))
        assert clip == [first, first + stride, first + 2 * stride]


def test_only_the_packets_since_a_keyframe_are_decoded(monkeypatch):
    file, decoded, plain = encode(frames=120), [], _decoding._decode
    monkeypatch.setattr(_decoding, "_decode", lambda *given: decoded.append(1) or plain(*given))
    assert read(file, 2, start=4.0) == [100, 101]
    assert len(decoded) <= 12
    decoded.clear()
    assert read(file, 2, spread=True, start="center") == [30, 90]
    assert len(decoded) <= 24


@pytest.mark.parametrize("name", ["h264 mp4, variable rate", "vp9 webm, variable rate"])
def test_fps_takes_the_frame_that_is_on_the_screen(name):
    shown = [sum(time <= 140 + 100 * i for time in UNEVEN) - 1 for i in range(20)]
    assert read(FILES[name](), 20, fps=10, start=0.15) == shown


def test_fps_neither_repeats_nor_drops_a_frame_whose_time_is_rounded():
    file = FILES["h264 mkv, 29.97"]()
    assert read(file, 30, fps=30000 / 1001, start=0.07) == list(range(2, 32))


def test_a_start_is_drawn_among_all_that_leave_room():
    file, rng = encode(frames=8), np.random.default_rng(0)
    for spacing in {"stride": 2}, {"fps": 12.5}:
        assert {read(file, 3, start="random", rng=rng, **spacing)[0] for _ in range(24)} == {
            *range(4)
        }
    assert read(file, 4, start="center") == [2, 3, 4, 5]
    assert read(file, 4, spread=True) == [0, 2, 4, 6]


@pytest.mark.parametrize("spacing", [{"stride": 2}, {"fps": 12.5}])
def test_a_short_video_fills_its_clip_as_asked(spacing):
    file = encode(frames=5)
    assert read(file, 5, **spacing) == [0, 2, 4, 4, 4]
    assert read(file, 6, if_short="loop", **spacing) == [0, 2, 4, 1, 3, 0]
    assert read(encode(frames=1), 2, start="center", **spacing) == [0, 0]
    with pytest.raises(hr.DataError, match="has 5 frames in 0.200 s, too few"):
        read(file, 4, if_short="error", **spacing)
    with pytest.raises(hr.DataError, match="no clip can start at 0.2 s"):
        read(file, 1, start=0.2)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_frames_are_turned_and_mirrored_as_a_player_shows_them(rotation, mirrored):
    clip = video.read_clip(encode(frames=2, rotation=rotation, mirrored=mirrored), 2)
    turned = np.rot90(decode(encode(frames=2)), rotation // 90, axes=(1, 2))
    assert np.array_equal(clip, turned[:, :, ::-1] if mirrored else turned)


def test_frames_are_scaled():
    small = video.read_clip(encode(), 2, size=24)
    halved = decode(encode())[:2].reshape(2, 24, 2, 32, 2, 3).mean((2, 4))
    assert np.abs(small - halved).mean() < 4
    with pytest.raises(hr.DataError, match="2 frames of 48 x 64, over the limit of 6,000 pixels"):
        video.read_clip(encode(), 2, max_pixels=6000)


@pytest.mark.parametrize("name", ["h264 mp4", "h264 mp4, fragments", "vp9 webm", "mpeg4 avi"])
def test_a_file_that_is_cut_short_is_an_error(name, tmp_path):
    file = FILES[name]()
    (tmp_path / "cut").write_bytes(file[: len(file) * 2 // 3])
    with pytest.raises(hr.DataError, match="cut is cut short: it ends at byte"):
        video.read_clip(tmp_path / "cut", 2)


@pytest.mark.parametrize("name", ["h264 mp4", "mpeg4 mp4", "vp9 webm"])
def test_a_damaged_frame_fails_the_clips_that_need_it(name):
    whole = FILES[name]()
    with av.open(io.BytesIO(whole)) as file:
        last = [packet for packet in file.demux() if packet.is_keyframe][-1]
        packet, second = bytes(last), float(last.pts * last.time_base)
    damaged = whole.replace(packet, packet[:5] + bytes(len(packet) - 5))
    assert numbers(video.read_clip(damaged, 2), whole) == [0, 1]
    with pytest.raises(hr.DataError, match="is damaged"):
        video.read_clip(damaged, 2, start=second)


def test_other_files_are_refused(tmp_path):
    (tmp_path / "a.mp4").write_bytes(encode())
    (tmp_path / "list").write_text("ffconcat version 1.0\nfile a.mp4\n")
    for other in tmp_path / "list", b"<html>Not found</html>", tone(0.1):
        with pytest.raises(hr.DataError, match="is not a video file"):
            video.read_clip(other, 1)
    with pytest.raises(hr.DataError, match="is empty"):
        video.read_clip(b"", 1)


def videos(count=6):
    return hr.Dataset.from_tensor_slices({"mp4": [encode()] * count, "n": np.arange(count)})


def starts(clips):
    return [numbers(row["mp4"], encode())[0] for row in clips]


def test_clips_follow_the_seed_and_the_epoch_and_resume():
    clips = video.sample_clips(videos(), "mp4", 2, seed=1, num_parallel_calls=3)
    first, second = starts(clips), starts(clips)
    assert first != second and len(set(first)) > 3
    alone = video.sample_clips(videos(), "mp4", 2, seed=1, num_parallel_calls=None)
    assert starts(pickle.loads(pickle.dumps(alone))) == first

    stopped, resumed = iter(clips), iter(alone)
    next(stopped), next(stopped)
    resumed.load_state_dict(stopped.state_dict())
    assert starts(resumed) == starts(stopped)


def test_a_column_may_be_a_position_a_bare_value_or_hugging_faces():
    def first(rows, column):
        return next(iter(video.sample_clips(videos(1).map(rows), column, 2, start=0)))

    file, want = hr.col("mp4"), decode(encode())[:2]
    assert np.array_equal(first((hr.col("n"), file), 1)[1], want)
    assert np.array_equal(first(file, None), want)
    assert np.array_equal(first({"video": {"bytes": file}}, "video")["video"], want)


def test_ignore_errors_skips_a_bad_file_but_not_a_wrong_column():
    files = hr.Dataset.from_tensor_slices({"mp4": [encode()[:999], encode()]})
    with pytest.raises(hr.DataError, match="the video in column 'mp4' is cut short"):
        list(video.sample_clips(files, "mp4", 2))
    assert len(list(video.sample_clips(files, "mp4", 2).ignore_errors())) == 1
    for column, message in ("mkv", "no column 'mkv'"), ("n", "not a file's bytes"):
        with pytest.raises(hr.PlanError, match=message):
            list(video.sample_clips(videos(), column, 2).ignore_errors())


@pytest.mark.parametrize(
    "wrong",
    [
        {"num_frames": 0},
        {"stride": 1.5},
        {"fps": float("nan")},
        {"fps": 5, "stride": 2},
        {"start": "middle"},
        {"start": -1},
        {"if_short": "pad"},
        {"size": (8, 8)},
        {"max_pixels": 1},
    ],
)
def test_a_wrong_argument_is_named(wrong):
    with pytest.raises(hr.PlanError, match=f"sample_clips: .*{next(iter(wrong))}"):
        video.sample_clips(videos(), "mp4", **{"num_frames": 2, **wrong})
