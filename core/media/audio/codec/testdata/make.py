"""Writes the files beside it. It needs the programs flac, lame, oggenc and opusenc."""

import subprocess
from pathlib import Path

import numpy as np

FLAC = "flac --lax --no-padding --no-seektable --force-raw-format --endian=little --sign=signed"
FLAC += " --sample-rate=8000 --channels={channels} --bps={bits} -f -o {out} {raw} "
LAME = "lame -r -s 16 -m m"


def write(name: str, command: str, channels: int = 1, bits: int = 16, length: int = 3000) -> None:
    """Encode chords over noise, with stretches that need each kind of FLAC's subframes."""
    random, t = np.random.default_rng(0), np.arange(length)[:, None]
    x = np.sin(t * random.uniform(0.02, 1, 14)).sum(1, keepdims=True) / 16
    x = x * (1 - np.arange(channels) / 9) + random.normal(0, 1e-4, (length, channels))
    x[256:512], x[512:768] = 0.25, random.uniform(-0.99, 0.99, (256, channels))
    x[768:1024] = np.round(x[768:1024] * 32) / 32
    x[1100] = 0.99
    samples = (x * 2 ** (bits - 1)).astype("<i4").view("u1").reshape(-1, 4)[:, : bits // 8]
    raw, path = Path(__file__).with_name("raw"), Path(__file__).with_name(name)
    raw.write_bytes(samples.tobytes())
    words = command.format(channels=channels, bits=bits, raw=raw, out=path).split()
    subprocess.run(words, check=True, capture_output=True)
    raw.unlink()


write("fixed.flac", FLAC + "-l 0 -b 256")
write("stereo.flac", FLAC + "-8 -b 256", channels=2)
write("order_32.flac", FLAC + "-l 32 -q 15 -b 500")
write("24_bits.flac", FLAC + "-5 -b 256", channels=2, bits=24, length=1500)
write("32_bits.flac", FLAC + "-5 -b 256", bits=32, length=1200)
write("3_channels.flac", FLAC + "-5 -b 17", channels=3, bits=8, length=1200)
write("checked.mp3", LAME + " -p -V 9 {raw} {out}", length=20000)
write("vorbis.ogg", "oggenc -r -C 1 -R 8000 -q -1 -s 1 -o {out} {raw}", length=9000)
write("opus.ogg", "opusenc --raw --raw-chan 1 --raw-rate 8000 --bitrate 8 {raw} {out}", length=9000)
