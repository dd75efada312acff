"""decode_audio gives libsndfile's samples, and refuses what is damaged or too long."""

import struct

import numpy as np
import pytest
from support.recordings import encoded, files, reference
from support.voices import voice

import headrace as hr
from headrace import col

STEREO = voice((2, 9001))
PCM = ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ALAW", "ULAW"]
EXACT = [("WAV", subtype) for subtype in (*PCM, "IMA_ADPCM", "MS_ADPCM")]
EXACT += [("WAVEX", "PCM_24"), ("WAVEX", "FLOAT"), ("RF64", "PCM_16")]
EXACT += [("FLAC", subtype) for subtype in ("PCM_S8", "PCM_16", "PCM_24")]
LOSSY = [("MP3", None), ("OGG", "VORBIS"), ("OGG", "OPUS")]
ID3V2, ID3V1 = b"ID3\3\0\0\0\0\1\2" + b"\xff\xfb\x90\0" * 32 + b"\0\0", b"TAG" + b"\xff" * 125
APE = b"item" + b"APETAGEX" + struct.pack("<4I8x", 2000, 36, 1, 0)


def decoded(data, **options):
    (samples,) = files(data).map(col().decode_audio(**{"mono": False} | options))
    return samples


@pytest.mark.parametrize(("format", "subtype"), EXACT + LOSSY)
def test_samples_are_libsndfiles(format, subtype):
    within = 0 if (format, subtype) in EXACT else 1e-4  # Its libraries are other releases.
    for samples, rate in (STEREO, 48000), (STEREO[0], 16000):
        data = encoded(samples, rate, format, subtype)
        want = reference(data)
        np.testing.assert_allclose(decoded(data), want, 0, within, strict=True)
        np.testing.assert_allclose(decoded(data, mono=True), want.mean(0), 0, within, strict=True)
        assert list(files(data).map(col().audio_duration())) == [want.shape[1] / rate]


@pytest.mark.parametrize("options", [{"format": "FLAC"}, {"format": "WAV", "endian": "BIG"}])
def test_five_channels(options):
    data = encoded(voice((5, 5000)), subtype="PCM_24", **options)
    np.testing.assert_array_equal(decoded(data), reference(data))
    np.testing.assert_allclose(decoded(data, mono=True), reference(data).mean(0), atol=1e-7)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF])
def test_a_wav_that_was_written_to_a_pipe_runs_to_its_end(size):
    data = encoded(STEREO, format="WAV")
    size = struct.pack("<I", size)
    streamed = data[:4] + size + data[8:40] + size + data[44:]
    np.testing.assert_array_equal(decoded(streamed), reference(data))


def test_a_wav_whose_samples_were_never_counted_is_not_empty():
    data = encoded(STEREO, format="WAV")
    np.testing.assert_array_equal(decoded(data[:40] + bytes(4) + data[44:]), reference(data))
    body = data[8:40] + bytes(4) + b"note\4\0\0\0abcd"
    assert decoded(b"RIFF" + struct.pack("<I", len(body)) + body).shape == (2, 0)


def test_a_flac_that_was_written_to_a_pipe_runs_to_its_last_frame():
    data = encoded(STEREO)
    streamed = data[:22] + bytes(20) + data[42:]
    np.testing.assert_array_equal(decoded(streamed + ID3V1), reference(data))
    with pytest.raises(hr.DataError, match="truncated FLAC"):
        decoded(streamed[:-9])


def test_other_chunks_of_a_wav_are_passed_over():
    data = encoded(STEREO, format="WAV")
    for odd in b"note\3\0\0\0abc\0", b"note\3\0\0\0abc":
        np.testing.assert_array_equal(decoded(data[:36] + odd + data[36:] + odd), reference(data))


@pytest.mark.parametrize("format", ["MP3", "FLAC", "OGG", "WAV"])
def test_tags_change_nothing(format):
    data = encoded(STEREO, format=format)
    np.testing.assert_array_equal(decoded(ID3V2 + data + APE + ID3V1), decoded(data))


@pytest.mark.parametrize(("format", "subtype"), LOSSY)
def test_joined_files_are_read_to_the_end_if_they_are_alike(format, subtype):
    first, second, other = (
        encoded(STEREO[:, :n], rate, format, subtype)
        for n, rate in ((9000, 16000), (5000, 16000), (5000, 24000))
    )
    want = np.hstack([decoded(first), decoded(second)])
    np.testing.assert_array_equal(decoded(first + second), want)
    with pytest.raises(hr.DataError, match="changes from 2-channel audio at 16000 Hz"):
        decoded(first + other)


def test_a_file_with_no_samples_is_empty():
    assert decoded(encoded(STEREO[:, :0], format="WAV"), sample_rate=8000).shape == (2, 0)


WAV, FLAC, OGG, MP3 = (encoded(STEREO, format=name) for name in ("WAV", "FLAC", "OGG", "MP3"))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"<html>Not found</html>", "is not a WAV, FLAC, MP3, Ogg Vorbis or Opus file"),
        (b"\0\0\0\x20ftypM4A " + MP3, "is an MP4 or M4A file"),
        (encoded(STEREO[0], 8000, "WAV", "GSM610"), "encoding 0x31"),
        (WAV[:-1], "truncated WAV"),
        (WAV[:24] + bytes(4) + WAV[28:], "its sample rate is 0"),
        (WAV + WAV, "several WAV files joined"),
        (FLAC + FLAC, "several FLAC files joined"),
        (FLAC[:-1], "truncated FLAC"),
        (FLAC[:-1] + bytes([FLAC[-1] ^ 1]), "fails its checksum"),
        (OGG[: OGG.rindex(b"OggS")], "truncated Ogg"),
        (OGG[:-1] + bytes([OGG[-1] ^ 1]), "fails its checksum"),
        (MP3[:-1], "truncated MP3"),
        (MP3[:1000] + MP3[1100:], "corrupt MP3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_fails_alone(data, cause):
    clips = files(data, WAV, data, FLAC).map(col().decode_audio())
    with pytest.raises(hr.DataError, match=cause):
        next(iter(clips))
    assert len(list(clips.ignore_errors())) == 2


def test_the_limit_counts_what_must_be_decoded():
    with pytest.raises(hr.DataError, match="needs 18002 samples at once, and max_samples is 9001"):
        decoded(FLAC, max_samples=9001)
    with pytest.raises(hr.DataError, match="needs 9001 samples"):  # Before they are resampled.
        decoded(FLAC, sample_rate=4000, mono=True, max_samples=9000)
    (crop,) = files(FLAC).map(col().decode_audio(max_samples=1600).crop_audio(0.1))
    assert len(crop) == 1600


def test_a_small_file_that_would_be_hours_long_takes_no_memory():
    slow = encoded(np.zeros(1_200_000), 64)
    assert len(slow) < 10_000
    clips = files(slow).map(col().decode_audio(16000)).with_options(memory_limit=32 << 20)
    with pytest.raises(hr.DataError, match="needs 300000000 samples"):
        list(clips)
