"""Dataset.show, judged by what it hands to matplotlib and by the files that it saves."""

import tempfile
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image
from support.pictures import encode, photo

import headrace as hr
from headrace import Dataset, col

PHOTOS = np.stack([photo(20, 30) // 2 + 10 * n for n in range(3)])
ROWS = Dataset.from_tensor_slices({"image": PHOTOS, "label": np.arange(3)})
NAMES = ["cat", "<b>$\\x$ & co</b>\0", "owl"]


@pytest.fixture
def drawn(monkeypatch):
    """Return the function that gives each cell of a dataset's picture."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, path: figures.append(figure))
    return lambda dataset, **options: dataset.show("a.png", **options) or figures.pop().axes


@pytest.mark.parametrize(
    "recipe",
    [
        col("image"),
        col("image") / 255,
        col("image").normalize((0.5, 0.4, 0.3), (0.2, 0.3, 0.4), layout="CHW"),
        col("image").normalize(0.5, 0.5, dtype="float16"),
    ],
)
def test_pictures_look_as_they_did_before_normalising(drawn, recipe):
    cells = drawn(ROWS.with_columns(image=recipe).batch(2), class_names=["cat", "dog"])
    assert [cell.get_title() for cell in cells] == ["cat", "dog"]
    for cell, want in zip(cells, PHOTOS, strict=False):
        assert np.abs(cell.images[0].get_array() * 255 - want).max() < 1


def test_a_functions_normalisation_is_stretched_back(drawn):
    (cell,) = drawn(ROWS.map(lambda row: ((row["image"] - 99.0) / 50, row["label"])), n=1)
    shown = cell.images[0].get_array()
    assert np.corrcoef(shown[..., 0].ravel(), PHOTOS[0, ..., 0].ravel())[0, 1] > 0.99


def test_batches_that_a_generator_makes_are_taken_apart(drawn):
    batches = Dataset.from_generator(lambda: iter([(PHOTOS, np.arange(3))]))
    assert [cell.get_title() for cell in drawn(batches)] == ["0", "1", "2"]


def test_soft_labels_show_their_heaviest_classes(drawn):
    soft = np.array([[0.3, 0.02, 0.68], [0.9, 0.05, 0.05]], np.float32)
    cells = drawn(Dataset.from_tensor_slices((PHOTOS[:2], soft)), class_names="abc")
    assert [cell.get_title() for cell in cells] == ["c 0.68, a 0.30", "a 0.90"]


def test_boxes_and_masks_are_drawn_on_undecoded_files(drawn):
    table = {
        "file": [encode(PHOTOS[0]), encode(PHOTOS[1])],
        "boxes": pa.array([[[1, 2, 11, 8], [0, 0, 3, 3]], []], pa.list_(pa.list_(pa.float32(), 4))),
        "labels": [[2, 0], []],
        "png": [encode(np.tri(20, 30, dtype=np.uint8))] * 2,
    }
    rows = Dataset.from_arrow(pa.table(table)).with_columns(png=col("png").decode_image("index"))
    first, second = drawn(rows.batch(2), class_names=NAMES)
    assert [box.get_bbox().extents.tolist() for box in first.patches] == [
        [1, 2, 11, 8],
        [0, 0, 3, 3],
    ]
    assert ([text.get_text() for text in first.texts], len(second.patches)) == (["owl", "cat"], 0)
    tinted = np.abs(first.images[0].get_array() * 255 - PHOTOS[0]).max(axis=2) > 0.1
    assert np.array_equal(tinted, np.tri(20, 30))


@pytest.mark.parametrize("box_format", ["xywh", "yxyx", "normalized_cxcywh"])
def test_boxes_are_drawn_from_the_format_that_annotated_gives(drawn, box_format):
    scene = hr.annotated(col("image"), [[1, 2, 11, 8]], output_box_format=box_format)
    (cell,) = drawn(ROWS.map(scene), n=1)
    np.testing.assert_allclose(cell.patches[0].get_bbox().extents, [1, 2, 11, 8], atol=1e-4)


def test_a_label_stays_text_in_a_saved_picture(tmp_path):
    with matplotlib.rc_context({"text.usetex": True}):
        ROWS.show(tmp_path / "a.svg", class_names=NAMES)
    texts = ElementTree.parse(tmp_path / "a.svg").iterfind(".//{*}text")
    assert [text.text for text in texts] == [name.strip("\0") for name in NAMES]


def test_it_shows_the_next_epoch_and_does_not_count_it(drawn):
    shuffled = ROWS.repeat(4).shuffle().batch(8)
    shuffled.set_epoch(3)
    titles = [int(cell.get_title()) for cell in drawn(shuffled)]
    iterator = iter(shuffled)
    assert next(iterator)["label"].tolist() == titles
    assert iterator.state_dict()["epoch"] == 3


def test_without_a_path_it_is_displayed_or_else_saved(monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "agg")
    ROWS.show(n=1)
    assert Image.open(capsys.readouterr().out.split()[-1]).format == "PNG"
    cells = []
    monkeypatch.setattr(matplotlib, "get_backend", lambda: "inline")
    monkeypatch.setattr(pyplot, "show", lambda: cells.extend(pyplot.gcf().axes) or pyplot.close())
    ROWS.show(n=2)
    assert len(cells) == 2


@pytest.mark.parametrize(
    ("dataset", "options", "cause"),
    [
        (Dataset.range(3), {}, "no picture was found"),
        (ROWS.take(0), {}, "is empty"),
        (ROWS, {"label": "y"}, "no column 'y'"),
    ],
)
def test_what_cannot_be_drawn_is_explained(dataset, options, cause):
    with pytest.raises(hr.PlanError, match=cause):
        dataset.show("unused.png", **options)
