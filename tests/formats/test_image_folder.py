"""read_image_folder, on folders as people really keep them."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import headrace as hr


def tree(root, *names):
    """Makes files that hold their own names."""
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(name.encode())
    return root


def listing(dataset):
    return [[sample["path"], sample["label"]] for sample in dataset]


LIST_WITH_TORCHVISION = """
import json, os, sys
from torchvision.datasets import ImageFolder
folder = ImageFolder(sys.argv[1], allow_empty=True)
samples = [[os.path.relpath(path, sys.argv[1]), label] for path, label in folder.samples]
print(json.dumps([folder.classes, samples]))
"""


def test_order_and_labels_are_torchvisions(tmp_path):
    kinds = ["jpg", "JPEG", "Png", "ppm", "bmp", "pgm", "tif", "tiff", "webp", "gif", "txt"]
    root = tree(
        tmp_path / "root",
        *(f"Zebra/1.{kind}" for kind in kinds),
        *["cat/z.jpg", "cat/b/c/1.png", "cat/b-2/1.png", "cat/b/10.jpg", "cat/b/9.jpg"],
        *["cat 2/_DSC1.JPG", "10/a.jpg", "9/a.jpg", "éland/[1].jpg", "_other/a.jpg", "cover.jpg"],
    )
    (root / "empty").mkdir()
    (root / "linked").symlink_to(tree(tmp_path / "elsewhere", "x/a.jpg"))
    (root / "9" / "b.jpg").symlink_to(root / "cover.jpg")
    # PyTorch must stay out of this process.
    output = subprocess.check_output([sys.executable, "-c", LIST_WITH_TORCHVISION, root])
    classes, samples = json.loads(output)

    dataset = hr.read_image_folder(root)
    assert list(dataset.class_names) == classes
    assert listing(dataset) == samples
    assert len(dataset) == len(samples) == 21
    assert all(s["image"] == (root / s["path"]).read_bytes() for s in dataset)


def test_hidden_and_other_entries_are_ignored(tmp_path):
    tree(tmp_path, "dog/IMG.JPG", "cat/x.jpg", "cat/._x.jpg", "cat/Thumbs.db", ".DS_Store")
    tree(tmp_path, ".ipynb_checkpoints/x.jpg", "cat/.ipynb_checkpoints/x.jpg", "__MACOSX/cat/x.jpg")
    (tmp_path / "dog" / "loop").symlink_to("..")
    dataset = hr.read_image_folder(tmp_path)
    assert list(dataset.class_names) == ["cat", "dog"]
    assert listing(dataset) == [["cat/x.jpg", 0], ["dog/IMG.JPG", 1]]


def test_a_name_that_is_not_utf8_is_read(tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / os.fsdecode(b"caf\xe9.jpg")).write_bytes(b"data")
    assert list(hr.read_image_folder(tmp_path)) == [
        {"image": b"data", "label": 0, "path": "a/caf\ufffd.jpg"}
    ]


@pytest.mark.parametrize(
    ("names", "root", "message"),
    [
        (["1.jpg"], ".", "none in a class folder.*ROOT/CLASS/IMAGE"),
        (["a/notes.txt"], ".", "has no images.*ROOT/CLASS/IMAGE"),
        (["1.jpg"], "1.jpg", "is not a folder"),
        ([], "missing", "does not exist"),
    ],
)
def test_a_root_that_is_no_image_folder_gets_the_cure(tmp_path, names, root, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.read_image_folder(tree(tmp_path, *names) / root)


def test_an_unreadable_file_is_named_or_skipped_and_counted(tmp_path):
    tree(tmp_path, "a/1.jpg", "b/3.jpg")
    (tmp_path / "a" / "2.jpg").symlink_to("nothing")
    with pytest.raises(hr.DataError, match=r"a/2\.jpg.*link to nothing"):
        list(hr.read_image_folder(tmp_path).shuffle(seed=0).batch(2))
    dataset = hr.read_image_folder(tmp_path).ignore_errors()
    assert listing(dataset) == [["a/1.jpg", 0], ["b/3.jpg", 1]]
    assert dataset.stats()["skipped"] == 1


def test_content_decides_the_decoder_and_an_empty_file_is_named(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (5, 7, 3), np.uint8)
    (tmp_path / "a").mkdir()
    Image.fromarray(pixels).save(tmp_path / "a" / "x.JPEG", "PNG")
    (tmp_path / "a" / "y.jpg").touch()
    with iter(hr.read_image_folder(tmp_path).map(hr.col("image").decode_image())) as images:
        np.testing.assert_array_equal(next(images), pixels)
        with pytest.raises(hr.DataError, match=r"a/y\.jpg"):
            next(images)


def test_a_full_shuffle_keeps_images_with_their_labels(tmp_path):
    names = [f"{label}/{i:02}.jpg" for label in range(5) for i in range(40)]
    samples = list(hr.read_image_folder(tree(tmp_path, *names)).shuffle(seed=0))
    paths = [s["path"] for s in samples]
    assert paths != sorted(paths) == names
    assert all(s["image"].decode() == s["path"] for s in samples)
    assert [s["label"] for s in samples] == [int(path[0]) for path in paths]
