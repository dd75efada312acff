"""Labels follow the picture. tests/torch/test_detection.py compares them with torchvision's."""

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image, ImageOps
from pycocotools import mask as coco_mask
from support import coco_files
from support.pictures import apply, apply_all, encode, photo

import headrace as hr
from headrace import col

PICTURE = col("png").decode_image()
BOXES = np.array([[4, 6, 30, 28], [40, 10, 76, 30], [20, 36, 60, 58]], np.float32)
MASKS = np.zeros((3, 60, 80), np.uint8)
for number, (left, top, right, bottom) in enumerate(BOXES.astype(int)):
    MASKS[number, top:bottom, left:right] = 1
CLASSES = (MASKS * np.array([1, 2, 3], np.uint8)[:, None, None]).sum(0, dtype=np.uint8)
# Object i is painted into channel i.
SCENE = {
    "png": encode(MASKS.transpose(1, 2, 0) * 255),
    "boxes": BOXES,
    "labels": np.arange(3),
    "masks": MASKS,
    "classes": encode(CLASSES),
    "centres": ((BOXES[:, :2] + BOXES[:, 2:]) / 2)[:, None],
}


def everything(image, **options):
    masks = {"masks": col("masks"), "classes": col("classes")}
    return hr.annotated(image, col("boxes"), col("labels"), masks, col("centres"), **options)


def table(**columns):
    rows = len(next(iter(columns.values())))
    return hr.Dataset.from_arrow(pa.table({"png": [SCENE["png"]] * rows, **columns}))


UPRIGHT = {
    "nothing": PICTURE,
    "crop": PICTURE.random_crop(24).random_flip(),
    "padded crop": PICTURE.random_flip().random_crop(70, padding=9, pad_if_needed=True),
    "resized crop": PICTURE.random_resized_crop((50, 70)).random_vertical_flip().random_flip(),
    "two resizes": PICTURE.resize(90).random_flip().center_crop((70, 140)).resize((64, 100)),
    "padding": PICTURE.pad((3, 5, 7, 9)).random_flip().pad(2, padding_mode="edge"),
    "probability": PICTURE.random_crop(30).random_flip(1).with_probability(0.5, steps=2),
    "scales": PICTURE.random_shortest_size((40, 70), 90).random_crop(64, pad_if_needed=True),
    "bucket": PICTURE.resize_to_bucket([(48, 48), (64, 32)], crop="random"),
    "shift": PICTURE.random_affine(0, translate=(0.5, 0.5), scale=(0.8, 1.3)).random_flip(),
}
TURNED = {
    "rotation": PICTURE.random_flip().random_rotation(180, expand=True).resize(64),
    "warps": PICTURE.random_affine(30, shear=20).random_crop(44).random_rotation(20),
}


@pytest.mark.parametrize("name", [*UPRIGHT, *TURNED])
def test_labels_lie_where_their_objects_were_painted(name):
    for out in apply_all(everything({**UPRIGHT, **TURNED}[name]), [SCENE] * 20):
        painted = out["image"].transpose(2, 0, 1) > 127
        assert out["masks"].shape == (len(out["labels"]), *out["classes"].shape)
        for number in range(3):
            ys, xs = np.nonzero(painted[number])
            assert (painted[number] != (out["classes"] == number + 1)).mean() < 0.03
            if number not in out["labels"]:
                assert len(xs) == 0 or min(np.ptp(xs), np.ptp(ys)) == 0
                continue
            place = out["labels"].tolist().index(number)
            assert np.array_equal(out["masks"][place], out["classes"] == number + 1)
            x, y, visible = out["keypoints"][place, 0]
            assert painted[number, int(y), int(x)] if visible else x == y == 0
            if len(xs):
                around = np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1])
                slack = (around - out["boxes"][place]) * [1, 1, -1, -1]
                assert slack.min() > -1.5
                assert name in TURNED or slack.max() <= 1.5


def test_labels_follow_rand_augment():
    outs = apply_all(everything(PICTURE.rand_augment(1, 20)), [SCENE] * 60)
    moved = [out for out in outs if not np.array_equal(out["classes"], CLASSES)]
    assert 10 < len(moved) < 40
    for out in moved:
        painted = (out["image"] // 255 * [1, 2, 3]).sum(-1)
        assert (painted != np.where(out["classes"] == 255, 0, out["classes"])).mean() < 0.01


def test_the_picture_and_a_map_are_what_the_recipe_alone_makes_of_them():
    def recipe(image):
        return image.random_resized_crop(37, seed=1).random_crop(41, 6, 255, seed=2).resize(29)

    noise = np.random.default_rng(0).integers(0, 200, (60, 80), np.uint8)
    pair = hr.annotated(recipe(PICTURE), masks=col("map"))
    alone = {"image": recipe(PICTURE), "masks": recipe(col("map").as_mask())}
    for got, want in apply_all((pair, alone), [{"png": SCENE["png"], "map": noise}] * 10):
        np.testing.assert_equal(got, want)


def test_entries_share_their_draws_however_they_are_arranged_and_two_calls_do_not():
    crop = PICTURE.random_crop(30)
    a, b = everything(crop), everything(crop)
    rows = hr.Dataset.from_generator(lambda: [SCENE] * 10).with_options(seed=0)
    arranged = (a["image"][0] / 255, {"map": a["classes"], "other": b["classes"]}, b["image"])
    outs = list(rows.map(arranged))
    for first_row, maps, _ in outs:
        assert np.array_equal(first_row @ [1, 2, 3], maps["map"][0])
    assert any(not np.array_equal(maps["map"], maps["other"]) for _, maps, _ in outs)
    for out in rows.with_columns(**a):
        assert np.array_equal(out["image"] // 255 @ [1, 2, 3], out["classes"])


def test_labels_cannot_be_drawn_apart_from_their_picture():
    rows, crop = table(b=[[BOXES[0].tolist()]] * 10), PICTURE.random_crop(50)
    a, b = hr.annotated(crop, col("b")), hr.annotated(crop, col("b"))
    for mistake in (
        lambda: rows.with_columns(image=a["image"]).with_columns(boxes=a["boxes"]),
        lambda: rows.map({"image": crop, "boxes": a["boxes"]}),
        lambda: rows.map((a["image"], b["boxes"])),
        lambda: rows.filter(a["boxes"].length() > 0),
    ):
        with pytest.raises(hr.PlanError, match='takes its "boxes" without its "image"'):
            mistake()
    seeded = hr.annotated(PICTURE.random_crop(70, 20, seed=1), masks=col("map"))
    rows = table(map=[SCENE["classes"]] * 10).with_columns(image=seeded["image"])
    for out in rows.with_columns(map=seeded["masks"]):
        assert np.array_equal(out["image"] // 255 @ [1, 2, 3], out["map"] % 255)


def test_a_picture_cannot_be_moved_afterwards_without_its_labels():
    scene = hr.annotated(PICTURE, col("boxes"), masks=col("classes"))
    with pytest.raises(hr.PlanError, match='random_flip is applied to the "image" of its result'):
        apply({**scene, "image": scene["image"].color_jitter(0.4).random_flip()}, SCENE)
    out = apply({**scene, "small": scene["image"].resize(6)}, SCENE)
    assert out["small"].shape == (6, 8, 3)
    picture, classes = apply((scene["image"].pad(1), scene["masks"].pad(1)), SCENE)
    assert np.array_equal(picture // 255 @ [1, 2, 3], classes)


def test_the_shorter_side_is_drawn_from_a_list():
    scaled = apply_all(PICTURE.random_shortest_size((30, 45, 90), max_size=100), [SCENE] * 30)
    assert {image.shape[:2] for image in scaled} == {(30, 40), (45, 60), (75, 100)}


FORMATS = {
    "xyxy": [8, 6, 40, 30],
    "xywh": [8, 6, 32, 24],
    "cxcywh": [24, 18, 32, 24],
    "yxyx": [6, 8, 30, 40],
    "normalized_cxcywh": [0.3, 0.3, 0.4, 0.4],
    "normalized_yxyx": [0.1, 0.1, 0.5, 0.5],
}


@pytest.mark.parametrize("given", FORMATS)
def test_boxes_change_format(given):
    calls = {
        name: hr.annotated(PICTURE, col("b"), box_format=given, output_box_format=name)["boxes"]
        for name in FORMATS
    }
    calls["same"] = hr.annotated(PICTURE, col("b"), box_format=given)["boxes"]
    (out,) = table(b=[[FORMATS[given]]]).map(calls)
    for name, box in {**FORMATS, "same": FORMATS[given]}.items():
        np.testing.assert_allclose(out[name], [box], 1e-6)


def test_an_object_that_leaves_or_shrinks_takes_all_its_columns_with_it():
    boxes = [[0, 0, 9, 9], [0, 0, 32, 59], [25, 15, 90, 70], [30, 20, 40, 20]]
    rows = table(b=[boxes], name=[list("abcd")], more=[[{"n": n} for n in range(4)]])
    for min_size, kept in [(1, [1, 2]), (2, [1, 2]), (3, [2])]:
        crop = PICTURE.center_crop(20)
        (out,) = rows.map(
            hr.annotated(crop, col("b"), col("name"), more=col("more"), min_size=min_size)
        )
        assert list(out["labels"]) == ["abcd"[i] for i in kept]
        assert out["more"] == [{"n": i} for i in kept]
        assert out["boxes"].tolist()[-1] == [0, 0, 20, 20]


def test_pictures_without_objects_batch_with_the_others():
    box, polygon = [[1.0, 2, 30, 40]], [[[1.0, 2, 30, 2, 30, 40]]]
    rows = table(b=[[], box, None], n=[[], [7], None], m=[None, polygon, []])
    moved = rows.map(hr.annotated(PICTURE.resize((6, 8)), col("b"), col("n"), col("m")))
    assert [out["masks"].shape for out in moved] == [(0, 6, 8), (1, 6, 8), (0, 6, 8)]
    (batch,) = moved.batch(3)
    assert [boxes.shape for boxes in batch["boxes"]] == [(0, 4), (1, 4), (0, 4)]
    (padded,) = moved.padded_batch(3, padding_values={"labels": -1})
    assert padded["labels"].tolist() == [[-1], [7], [-1]]
    assert padded["masks"].shape == (3, 1, 6, 8)
    any_size = rows.map(hr.annotated(PICTURE, col("b"), masks=col("m")))
    assert [out["masks"].shape for out in any_size] == [(0, 60, 80), (1, 60, 80), (0, 60, 80)]


def test_it_gives_the_same_after_batch():
    rows = table(b=[[[1.0, 2, 70, 40]] * n for n in range(4)], n=[[5] * n for n in range(4)])
    call = hr.annotated(PICTURE.random_crop(40, seed=3), col("b"), col("n"))
    (before,) = rows.map(call).batch(4).with_options(seed=0)
    (after,) = rows.batch(4).map(call).with_options(seed=0)
    assert before["boxes"].tolist() == after["boxes"].tolist()
    assert np.array_equal(before["image"], after["image"])


def test_keypoints_that_leave_are_invisible_and_a_mirror_swaps_pairs():
    points = [[30, 25, 2], [45, 25, 1], [5, 5, 2], [40, 30, 0]]
    rows = table(one=[points], flat=[[np.ravel(points), None]], b=[[[0, 0, 80, 60]] * 2])
    crop, pairs = PICTURE.center_crop(20), [(0, 1)]
    plain, mirrored = [[0, 5, 2], [15, 5, 1]], [[4, 5, 1], [19, 5, 2]]
    for image, want in [
        (crop, plain),
        (crop.random_flip(1), mirrored),
        (crop.random_flip(1).random_flip(1), plain),
        (crop.random_vertical_flip(1), [[15, 14, 1], [0, 14, 2]]),
    ]:
        figure = hr.annotated(image, keypoints=col("one"), flip_pairs=pairs)
        objects = hr.annotated(image, col("b"), keypoints=col("flat"), flip_pairs=pairs)
        one, several = (out["keypoints"] for out in next(iter(rows.map((figure, objects)))))
        assert one.tolist() == want + [[0, 0, 0]] * 2
        assert several.tolist() == [one.tolist(), [[0, 0, 0]] * 4]


@pytest.mark.parametrize(("dtype", "ignore"), [("int64", -100), ("uint16", 0), ("float32", 9)])
def test_a_map_keeps_its_dtype_and_its_padding_is_ignored(dtype, ignore):
    depth = (np.arange(60 * 80 * 2).reshape(60, 80, 2) + 10).astype(dtype)
    channels = col("m").reshape(60, 80, 2)
    call = hr.annotated(PICTURE.pad(2).random_flip(1), masks=channels, ignore_index=ignore)
    got = apply(call, {"png": SCENE["png"], "m": depth})["masks"]
    want = np.pad(depth, ((2, 2), (2, 2), (0, 0)), constant_values=ignore)[:, ::-1]
    assert got.dtype == dtype
    assert np.array_equal(got, want)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' own.
def test_polygons_and_run_lengths_have_the_pixels_of_pycocotools():
    r = np.random.default_rng(0)
    polygons = [
        [r.uniform(-20, 100, 2 * r.integers(3, 9)).round(n % 3).tolist() for _ in range(n % 2 + 1)]
        for n in range(300)
    ]
    runs = [coco_mask.merge(coco_mask.frPyObjects(parts, 60, 80)) for parts in polygons]
    want = coco_mask.decode(runs).transpose(2, 0, 1)

    def lengths(mask):
        changes = np.flatnonzero(np.diff(mask.ravel("F"), prepend=0))
        return {"size": [60, 80], "counts": np.diff([0, *changes, mask.size]).tolist()}

    for written in (polygons, runs, [lengths(mask) for mask in want]):
        (got,) = table(m=[written]).map(hr.annotated(PICTURE, masks=col("m"))["masks"])
        assert np.array_equal(got, want)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_labels_of_the_upright_or_the_stored_picture_follow_its_exif_orientation(orientation):
    stored = Image.fromarray(MASKS.transpose(1, 2, 0) * 255)
    stored.getexif()[0x0112] = orientation
    upright = np.asarray(ImageOps.exif_transpose(stored)).transpose(2, 0, 1) // 255
    row = {**SCENE, "png": encode(stored, exif=stored.getexif()), "upright": upright}
    picture = col("png").decode_image(exif_orientation=True)
    out = apply(everything(picture, stored_coordinates=True), row)
    assert np.array_equal(out["masks"], upright)
    for box, mask in zip(out["boxes"], upright, strict=True):
        assert box.tolist() == list(Image.fromarray(mask).getbbox())
    assert np.array_equal(apply(hr.annotated(picture, masks=col("upright")), row)["masks"], upright)
    if orientation > 4:
        with pytest.raises(hr.DataError, match="pass exif_orientation=True"):
            apply(hr.annotated(PICTURE, col("boxes"), size=[80, 60]), row)


def test_a_picture_that_is_turned_against_cocos_size_fails_unasked(tmp_path):
    json, root = coco_files.write(tmp_path)
    on_its_side = Image.open(root / "1.jpg").transpose(Image.Transpose.ROTATE_90)
    on_its_side.getexif()[0x0112] = 6
    on_its_side.save(root / "1.jpg", exif=on_its_side.getexif())
    row = hr.read_coco(json, root).skip(1).take(1)
    stored, upright = col("image").decode_image(), col("image").decode_image(exif_orientation=True)
    with pytest.raises(hr.DataError, match=r"1\.jpg.*44 high and 64 wide.*exif_orientation=True"):
        list(row.map(hr.annotated(stored, col("boxes"))))
    for call, shape in [
        (hr.annotated(upright, col("boxes")), (44, 64, 3)),
        (hr.annotated(stored, col("boxes"), size=(0, 0)), (64, 44, 3)),
    ]:
        (out,) = row.map(call)
        assert (out["image"].shape, out["boxes"].tolist()) == (shape, [[2, 4, 18, 28]])


def test_hugging_faces_objects_and_sides_are_taken_as_they_are():
    objects = {"bbox": [[4.0, 6, 26, 22]], "category": [7]}
    rows = table(objects=[objects] * 2, height=[60, 61], width=[80, 80])
    call = hr.annotated(
        PICTURE.random_flip(1),
        col("objects")["bbox"],
        col("objects")["category"],
        box_format="xywh",
        size=(col("height"), col("width")),
    )
    (out,) = rows.map(call).ignore_errors()
    assert (out["boxes"].tolist(), out["labels"].tolist()) == ([[50, 6, 26, 22]], [7])


BOX = [1.0, 2, 30, 40]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"labels": [1, 2]}, {}, r'\["labels"\] has 2 entries, and \["boxes"\] has 1'),
        ({"boxes": [BOX[:3]]}, {}, r"\[1, 2, 30\] as box 0, which is not four"),
        ({"boxes": [[1.0, None, 3, 4]]}, {}, r"\[1, null, 3, 4\] as box 0"),
        ({"boxes": [[1.0, np.nan, 3, 4]]}, {}, "not four finite numbers"),
        ({"boxes": [[30.0, 20, 10, 10]]}, {}, "negative width or height.*box_format"),
        ({"boxes": [[0.1, 0.1, 0.5, 0.5]]}, {}, "normalized_xyxy"),
        ({}, {"box_format": "normalized_xywh"}, "is in pixels"),
        ({"masks": [[[1.0, 2, 3]]]}, {}, "a polygon of 3 numbers"),
        ({"masks": [[[0, 0, 1e12, 0, 5, 5]]]}, {}, "far outside"),
        ({"masks": [{"size": [60, 80], "counts": [5, 10**12]}]}, {}, "do not add up"),
        ({"masks": [{"size": [60, 80], "counts": "~~"}]}, {}, "not run lengths"),
        ({"masks": [{"size": [6, 8], "counts": [48]}]}, {}, "for a picture 6 high and 8 wide"),
        ({"masks": encode(CLASSES[:50])}, {}, "for a picture 50 high and 80 wide"),
        ({"masks": b"no picture"}, {}, r'field \["masks"\]'),
        ({"keypoints": [[[1.0, 2]]]}, {"flip_pairs": [(0, 1)]}, "too few for the pair"),
        ({"keypoints": [[1.0, 2, 3, 4]]}, {}, "not x, y and perhaps visibility"),
    ],
)
def test_bad_labels_fail_their_element(columns, options, message):
    columns = {"boxes": [BOX], **columns}
    rows = table(**{name: [value] for name, value in columns.items()})
    moved = rows.map(hr.annotated(PICTURE, **{name: col(name) for name in columns}, **options))
    with pytest.raises(hr.DataError, match=message):
        list(moved)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"boxes": col("n")}, r"reshape\(-1, 4\)"),
        ({"labels": col("n")}, "beside the result"),
        ({"masks": col("n")}, "a list of polygons"),
        ({"masks": col("png"), "ignore_index": -1}, "give one that uint8 can hold"),
        ({"box_format": "coco"}, "box_format must be one of"),
        ({"flip_pairs": [(0, 1)]}, "without keypoints"),
        ({"keypoints": col("n"), "flip_pairs": [(0, 1), (1, 2)]}, "none in two pairs"),
        ({"format": "xywh"}, "no option 'format'"),
    ],
)
def test_a_mistake_in_the_call_is_found_at_once(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        table(n=[1]).map(hr.annotated(PICTURE, **arguments))


@pytest.mark.parametrize("image", [PICTURE[::-1], (PICTURE.random_flip() // 2).resize(9)])
def test_a_recipe_that_another_expression_interrupts_is_refused(image):
    with pytest.raises(hr.PlanError, match="labels cannot follow a picture through"):
        table(b=[[BOX]]).map(hr.annotated(image, col("b")))


def test_masks_count_against_the_memory_limit():
    rows = table(m=[[[[1.0, 2, 30, 2, 30, 40]]] * 500])
    moved = rows.map(hr.annotated(PICTURE.resize(1000), masks=col("m")))
    with pytest.raises(hr.MemoryLimitError):
        list(moved.with_options(memory_limit="64MiB"))


def test_a_tensor_without_steps_is_a_picture_too():
    image = photo(60, 80)
    out = apply(hr.annotated(col("x"), col("b")), {"x": image, "b": BOXES + 30})
    assert np.array_equal(out["image"], image)
    assert out["boxes"].tolist() == [[34, 36, 60, 58], [70, 40, 80, 60]]
