"""Shards, TFRecord files and images that other projects wrote, against their usual readers."""

import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import headrace as hr

from . import CORPUS, needs_corpus

pytestmark = needs_corpus


def files(folder):
    paths = sorted(path for path in Path(CORPUS, folder).iterdir() if path.name != "LICENSE")
    assert paths
    return paths


def read_elsewhere(script, paths):
    """Return script's read(path) for each path. Frameworks must stay out of this process."""
    script += "\nimport pickle, sys; pickle.dump([*map(read, sys.argv[1:])], sys.stdout.buffer)"
    results = pickle.loads(subprocess.check_output([sys.executable, "-c", script, *paths]))
    return zip(paths, results, strict=True)


WEBDATASET = """
import webdataset

def read(path):
    return list(webdataset.WebDataset(path, shardshuffle=False))
"""


def test_shards_read_as_in_the_webdataset_package():
    for path, samples in read_elsewhere(WEBDATASET, files("webdataset")):
        expected = [
            {
                k: int(v) if k == "cls" else v
                for k, v in s.items()
                if k == "__key__" or k[:2] != "__"
            }
            for s in samples
        ]
        assert expected
        assert list(hr.read_webdataset(path)) == expected, path.name


TENSORFLOW = """
import tensorflow as tf

DTYPES = {"bytes_list": "bytes", "float_list": "float32", "int64_list": "int64"}

def read(path):
    records = list(tf.data.TFRecordDataset(path).as_numpy_iterator())
    dtypes = {
        name: DTYPES[feature.WhichOneof("kind")]
        for record in records
        for name, feature in tf.train.Example.FromString(record).features.feature.items()
    }
    features = {k: tf.io.RaggedFeature(v.replace("bytes", "string")) for k, v in dtypes.items()}
    lists = {k: v.to_list() for k, v in tf.io.parse_example(records, features).items()}
    return records, dtypes, lists
"""


def test_tfrecord_files_read_as_in_tensorflow():
    """To both readers, a SequenceExample is the Example of its context."""
    for path, (records, dtypes, lists) in read_elsewhere(TENSORFLOW, files("tfrecord")):
        assert [row["record"] for row in hr.read_tfrecord(path)] == records
        rows = list(hr.read_tfrecord(path, {k: hr.VarLenFeature(v) for k, v in dtypes.items()}))
        assert {name: [row[name].tolist() for row in rows] for name in dtypes} == lists


def decoded(paths, **options):
    images = hr.Dataset.from_generator(lambda: map(Path.read_bytes, paths))
    return zip(paths, images.map(hr.col().decode_image(**options)), strict=True)


@pytest.mark.parametrize("upright", [False, True])
def test_exif_examples_agree_with_pillow(upright):
    for path, got in decoded(files("exif"), exif_orientation=upright):
        with Image.open(path) as image:
            want = ImageOps.exif_transpose(image) if upright else image
            np.testing.assert_array_equal(got, want.convert("RGB"), path.name)


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA"])
def test_pngsuite_agrees_with_pillow(mode):
    for path, got in decoded(files("png"), mode=mode):
        with Image.open(path) as image:
            if image.mode == "I;16":  # Pillow's own conversion clips.
                levels = np.asarray(image)
                alpha = 255 * (levels != image.info.get("transparency"))
                want = Image.fromarray(np.dstack([levels >> 8, alpha]).astype("u1"))
            else:
                want = image.convert("RGBA")
        np.testing.assert_array_equal(got, np.atleast_3d(want.convert(mode)), path.name)


def test_pngsuites_palettes_give_pillows_indices():
    for path, got in decoded([p for p in files("png") if p.name[4:6] == "3p"], mode="index"):
        with Image.open(path) as image:
            np.testing.assert_array_equal(got, image, path.name)
