"""The image benchmarks' files are like ImageNet's, or their figures would say little."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from bench import photographs

RESTART_INTERVAL, START_OF_SCAN = b"\xff\xdd", b"\xff\xda"


def test_the_photographs_have_imagenets_statistics(tmp_path: Path) -> None:
    photos = photographs.ensure(100, tmp_path)
    lengths, sides, full_chroma = [], [], []
    for path in map(photos.path, range(photos.count)):
        file = path.read_bytes()
        with Image.open(path) as image:
            assert "progressive" not in image.info
            assert RESTART_INTERVAL not in file[: file.index(START_OF_SCAN)]
            lengths.append(len(file))
            sides.append(sorted(image.size))
            full_chroma.append(JpegImagePlugin.get_sampling(image) == 0)
    assert np.mean(full_chroma) == 0.76
    assert np.median(lengths) == pytest.approx(107_000, rel=0.07)
    assert np.median(sides, axis=0).tolist() == [375, 500]
    assert np.mean(np.min(sides, axis=1) >= 400) == 0.18
