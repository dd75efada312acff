"""read_coco, against pycocotools."""

import gzip
import json

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from support import coco_files

import headrace as hr
from headrace import col


@pytest.fixture
def files(tmp_path):
    return coco_files.write(tmp_path)


def read(files, document, *columns, **options):
    files[0].write_text(json.dumps(document))
    return hr.read_coco(*files, columns or None, **options)


def with_varied_masks():
    """Add polygons that are not hundredths, and crowds with both kinds of run lengths."""
    document, r = coco_files.document(), np.random.default_rng(0)
    for number, entry in enumerate(document["annotations"]):
        entry["segmentation"] = [r.uniform(-3, 60, 12).round(number % 4).tolist() for _ in "ab"]
    noise = np.asfortranarray(r.random((44, 64)) < 0.1, np.uint8)
    packed = coco_mask.encode(noise)["counts"].decode()
    for counts in (packed, [0, 5, 700, 40, 3, 1, 44 * 64 - 749]):
        crowd = {"id": len(counts), "image_id": 101, "category_id": 3, "iscrowd": 1, "area": 4.5}
        crowd |= {"bbox": [0.5, 1, 8.25, 9], "segmentation": {"counts": counts, "size": [44, 64]}}
        document["annotations"].append(crowd)
    return document


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' own.
@pytest.mark.parametrize("crowds", [False, True])
def test_each_picture_has_what_pycocotools_finds(files, crowds):
    rows = read(files, with_varied_masks(), crowds=crowds)
    drawn = hr.annotated(col("image").decode_image(), masks=col("masks"), size=col("size"))
    reference = COCO(files[0])
    assert len(rows) == coco_files.PICTURES
    assert rows.class_names == ["N/A", "person", "N/A", "car"]
    for row, (number, image) in zip(
        rows.with_columns(masks=drawn["masks"]), reference.imgs.items(), strict=True
    ):
        entries = [a for a in reference.imgToAnns[number] if crowds or not a["iscrowd"]]
        assert (row["image_id"], row["path"]) == (number, image["file_name"])
        assert row["image"] == (files[1] / row["path"]).read_bytes()
        assert row["size"].tolist() == [image["height"], image["width"]]
        corners = [[x, y, x + w, y + h] for x, y, w, h in (a["bbox"] for a in entries)]
        assert row["boxes"].tolist() == corners
        for name, key in [("labels", "category_id"), ("area", "area"), ("iscrowd", "iscrowd")]:
            assert row[name].tolist() == [a[key] for a in entries]
        points = [a.get("keypoints", [0] * 51) for a in entries]
        assert row["keypoints"].reshape(-1, 51).tolist() == points
        assert row["masks"].tolist() == [reference.annToMask(a).tolist() for a in entries]


def test_labels_can_count_from_zero(files):
    rows = hr.read_coco(*files, ["labels"], contiguous_labels=True)
    assert rows.class_names == ["person", "car"]
    assert list(rows)[-1]["labels"].tolist() == [0, 1, 0]


def test_captions_and_ids_that_are_text(files):
    images = [{"id": "a7", "file_name": "1.jpg"}, {"id": 8, "file_name": "2.jpg"}]
    captions = [{"image_id": "a7", "caption": text} for text in ('caf\u00e9 "\\"', "\U0001f30a")]
    rows = list(read(files, {"images": images, "annotations": captions}))
    assert list(rows[0]) == ["image", "image_id", "path", "size", "captions"]
    assert [(row["image_id"], list(row["captions"])) for row in rows] == [
        ("a7", [entry["caption"] for entry in captions]),
        ("8", []),
    ]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.encode("utf-16"),
        lambda text: json.dumps(json.loads(text), indent=2, sort_keys=True).encode("utf-8-sig"),
        lambda text: text.replace('"image_id": 105', '"image_id": 105.0').encode(),
        lambda text: text.replace('"iscrowd": 0', '"iscrowd": false').encode(),
        lambda text: text.replace('"area": 384', '"area": 3.84e2').encode(),
        lambda text: text.replace("{", '{"note": "%s", ' % ('\\"x' * 30_000)).encode(),
    ],
)
def test_other_spellings_of_a_file_give_the_same(files, save):
    want = list(hr.read_coco(*files))
    files[0].write_bytes(save(files[0].read_text()))
    np.testing.assert_equal(list(hr.read_coco(*files)), want)


@pytest.mark.parametrize("name", ["../instances.json", "a/../../instances.json", "..\\x", None])
def test_a_name_that_leaves_the_root_is_refused(files, name):
    document = coco_files.document()
    document["images"][0]["file_name"] = name or str(files[0])
    document["images"][1]["file_name"] = ".\\1.jpg"
    with pytest.warns(hr.PipelineWarning, match="1 images, such as"):
        rows = read(files, document)
    with pytest.raises(hr.DataError, match="leaves root"):
        list(rows)
    assert len(list(rows.skip(1))) == coco_files.PICTURES - 1


@pytest.mark.parametrize("box", [[1, 2], [1, 2, None, 4]])
def test_a_missing_picture_or_a_bad_annotation_fails_alone(files, box):
    document = coco_files.document()
    document["annotations"][0]["bbox"] = box
    document["annotations"][-1]["image_id"] = 7
    (files[1] / "2.jpg").unlink()
    with pytest.warns(hr.PipelineWarning) as caught:
        rows = read(files, document)
    assert "1 annotations are left out" in str(caught[0].message)
    with pytest.raises(hr.DataError, match=r'"2\.jpg".*no such file'):
        list(rows)
    with pytest.raises(hr.DataError, match=r'5\.jpg.*annotation 0 .*no "bbox"'):
        list(rows.skip(3))
    assert [row["image_id"] for row in rows.ignore_errors()] == [100, 101, 103, 104]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:900], "cut short"),
        (lambda text: text + text, "the file's end"),
        (lambda text: "[]", "a model's results"),
        (lambda text: "{}", 'no "images"'),
        (lambda text: '{"info": ' + "[" * 10**5, "nested more than"),
        (lambda text: text.replace('"id": 101', '"id": 100'), "both have the id 100"),
        (lambda text: text.replace('"category_id": 3', '"category_id": 2'), "category_id 2"),
        (lambda text: text.replace('"id": 3,', '"id": 3000000000,'), "contiguous_labels=True"),
        (lambda text: text.replace('"bbox"', '"segments_info"'), "panoptic"),
        (lambda text: text.replace(".jpg", ".png"), "none of the images"),
    ],
)
def test_a_bad_file_is_refused_at_once(files, change, message):
    files[0].write_text(change(files[0].read_text()))
    with pytest.raises(hr.PlanError, match=message):
        hr.read_coco(*files)


def test_a_state_and_a_cache_notice_one_changed_label(files, tmp_path):
    def labels():
        return hr.read_coco(*files).map(col("labels")).cache(tmp_path / "cache")

    assert list(labels())[-1].tolist() == [1, 3, 1]
    state = iter(hr.read_coco(*files)).state_dict()
    files[0].write_text(files[0].read_text().replace('"category_id": 1', '"category_id": 3', 1))
    assert list(labels())[-1].tolist() == [3, 3, 1]
    with pytest.raises(hr.StateError):
        iter(hr.read_coco(*files)).load_state_dict(state)


def test_ranks_share_out_a_shuffle(files):
    shares = [hr.read_coco(*files).shuffle().split_by_rank(rank, 2) for rank in (0, 1)]
    ids = [n for share in shares for n in share.map(col("image_id")).with_options(seed=1)]
    assert sorted(ids) == list(range(100, 106)) != ids
