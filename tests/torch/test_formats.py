"""format= gives a function tensors or PIL images, and torchvision's transforms do their work."""

import functools

import numpy as np
import pytest
import timm.data
import torch
from PIL import Image
from torchvision import transforms as v1
from torchvision import tv_tensors
from torchvision.transforms import v2

import headrace as hr
from headrace import Dataset, col

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 20, 24, 3), np.uint8)
CLASSES = 20 * np.random.default_rng(1).integers(0, 2, (4, 20, 24), np.uint8)
PLANES = torch.from_numpy(PIXELS).permute(0, 3, 1, 2)
RECIPE = v2.Compose(
    [v2.Resize((8, 10)), v2.ToDtype(torch.float32, scale=True), v2.Normalize([0.5] * 3, [0.2] * 3)]
)
FLIP = v2.RandomHorizontalFlip(1)


def images():
    return Dataset.from_tensor_slices(PIXELS)


def pairs():
    return Dataset.from_tensor_slices((PIXELS, CLASSES)).map((col(0), col(1).as_mask()))


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_a_recipe_gives_what_it_does_by_itself_and_leaves_the_label_alone(executor):
    rows = Dataset.from_tensor_slices({"label": np.arange(4, dtype=np.int32), "image": PIXELS})
    (batch,) = rows.map(RECIPE, executor=executor, format="torch").batch(4).to_torch()
    torch.testing.assert_close(batch["image"], torch.stack([RECIPE(x) for x in PLANES]))
    torch.testing.assert_close(batch["label"], torch.arange(4, dtype=torch.int32))


def test_batches_and_later_functions_get_channels_first():
    flipped = images().map(FLIP, format="torch")
    for ds in (images().batch(4).map(FLIP, format="torch"), flipped.batch(4)):
        np.testing.assert_array_equal(next(iter(ds)), PLANES.flip(-1))
    np.testing.assert_array_equal(list(flipped.map(FLIP, format="torch")), PLANES)
    np.testing.assert_array_equal(list(flipped.map(FLIP, format="pil")), PIXELS)
    for layout in ("HWC", "CHW"):
        floats = images().map(col().normalize([0] * 3, [1] * 3, layout=layout))
        got = list(floats.map(lambda x: x.flip(-1), format="torch"))
        np.testing.assert_allclose(got, PLANES.flip(-1) / 255, rtol=1e-6)


def test_a_native_step_after_channels_first_is_an_error_whose_cure_works():
    flipped = images().map(FLIP, format="torch")
    with pytest.raises(hr.Error, match=r"transpose\(1, 2, 0\)"):
        list(flipped.map(col().random_flip(p=1)))
    cured = flipped.map(col().transpose(1, 2, 0).random_flip(p=1))
    np.testing.assert_array_equal(list(cured), PIXELS)


def test_other_values_are_tensors_with_their_own_axes():
    lists = hr.Ragged([1, 2, 3], [0, 1, 3])
    rows = {"pose": np.zeros((2, 5, 17, 3), np.float32), "ids": lists, "name": ["a", "b"]}
    seen = []
    ds = Dataset.from_tensor_slices(rows).batch(2)
    (batch,) = ds.map(lambda b: seen.append(b) or b, format="torch")
    assert (type(seen[0]["pose"]), seen[0]["pose"].shape) == (torch.Tensor, (2, 5, 17, 3))
    assert (type(seen[0]["ids"].values), seen[0]["name"]) == (torch.Tensor, ["a", "b"])
    assert batch["ids"].tolist() == [[1], [2, 3]]


def test_random_map_and_filter_take_a_format():
    drawn = images().random_map(lambda x, rng: x.size(0) + rng.random(), seed=1, format="torch")
    assert [int(x) for x in drawn] == [3] * 4
    kept = images().filter(lambda x: x[1, 0, 2].eq(int(PIXELS[2, 0, 2, 1])), format="torch")
    np.testing.assert_array_equal(list(kept), PIXELS[2:3])


def test_timms_transform_gives_what_it_does_by_itself():
    transform = timm.data.create_transform(16)
    for wrong in ("numpy", "torch"):
        with pytest.raises(hr.PlanError, match='format="pil"'):
            images().map(transform, format=wrong)
    want = [transform(Image.fromarray(x)) for x in PIXELS]
    np.testing.assert_array_equal(list(images().map(transform, format="pil")), want)


class Augment:
    def __init__(self):
        self.flip = FLIP

    def __call__(self, row):
        row["image"] = self.flip(row["image"])
        return row


def closure(transform):
    return lambda image, label: (transform(image), label)


@pytest.mark.parametrize(
    "fn",
    [
        RECIPE,
        FLIP,
        FLIP.forward,
        v1.Resize(4),
        v2.Compose([FLIP, v2.ToImage()]),
        torch.nn.Sequential(FLIP),
        functools.partial(v2.functional.resize, size=4),
        lambda x: RECIPE(x),
        lambda x, t=FLIP: t(x),
        lambda image, mask: FLIP(image, mask),
        lambda row: {**row, "image": RECIPE(row["image"])},
        lambda x: v2.functional.resize(x, [4, 4]),
        closure(FLIP),
        Augment(),
    ],
)
def test_a_transform_with_no_format_is_a_plan_error(fn):
    with pytest.raises(hr.PlanError, match='format="torch"'):
        images().map(fn)


def converts_in_place(x):
    row = {"image": x}
    row["image"] = Image.fromarray(row["image"])
    return FLIP(row["image"])


def rebinds(x):
    x = Image.fromarray(x)
    return FLIP(x)


@pytest.mark.parametrize(
    "fn",
    [
        v1.Compose([v1.ToPILImage(), FLIP]),
        v1.Compose([Image.fromarray, FLIP]),
        v2.Compose([v2.Lambda(Image.fromarray), FLIP]),
        v2.Compose([v2.ToImage(), FLIP, v2.ToPILImage()]),
        v1.Compose([v1.ToTensor(), FLIP, v1.ToPILImage()]),
        lambda x: FLIP(Image.fromarray(x)),
        lambda x: FLIP(torch.from_numpy(x).permute(2, 0, 1)).permute(1, 2, 0),
        lambda x: FLIP(v2.functional.to_pil_image(x)),
        converts_in_place,
        rebinds,
    ],
)
def test_a_function_that_converts_its_argument_itself_needs_no_format(fn):
    np.testing.assert_array_equal(list(images().map(fn)), PIXELS[:, :, ::-1])


def test_a_transform_that_would_find_no_image_is_an_error():
    with pytest.raises(hr.PlanError, match="decode_image"):
        list(Dataset.from_tensor_slices({"jpg": [b"not decoded"]}).map(FLIP, format="torch"))


GEOMETRY = v2.Compose([v2.Resize((33, 35)), v2.ColorJitter(0.5), v2.GaussianBlur(3)])


@pytest.mark.parametrize("format", ["torch", "pil"])
@pytest.mark.parametrize("fn", [GEOMETRY, lambda image, mask: GEOMETRY(image, mask)])
def test_torchvision_treats_a_mask_as_one_and_it_stays_one(format, fn):
    moved = pairs().map(fn, format=format)
    want = [GEOMETRY(PLANES[0], tv_tensors.Mask(classes))[1] for classes in CLASSES]
    np.testing.assert_array_equal([mask for _, mask in moved], want)
    assert [spec.mask for spec in moved.element_spec] == [False, True]
    assert np.unique(list(moved.map(col(1).resize(50)))).tolist() == [0, 20]


def test_a_datasets_own_masks_and_pairs_come_as_dataloader_has_them():
    items = [[x, tv_tensors.Mask(m)] for x, m in zip(PLANES, CLASSES, strict=True)]
    ds = Dataset.from_sequence(items)
    assert [spec.mask for spec in ds.element_spec] == [False, True]
    (want,) = torch.utils.data.DataLoader(items, 4)
    torch.testing.assert_close(list(next(iter(ds.batch(4).to_torch()))), want)


def helper(x):
    return FLIP(x)


@pytest.mark.parametrize(
    "step",
    [
        lambda ds: ds.map(lambda x: helper(x)),
        lambda ds: ds.map(lambda x, t=[FLIP]: t[0]({"image": x}), executor="process"),
        lambda ds: ds.random_map(lambda x, rng: helper(x), 0, 2),
        lambda ds: ds.filter(lambda x: helper(x).any()),
        lambda ds: ds.map(lambda x: helper(np.asarray(x)), format="pil"),
    ],
)
def test_a_transform_that_a_helper_gives_arrays_is_an_error_that_is_not_skipped(step):
    with pytest.raises(hr.PlanError, match=r'RandomHorizontalFlip.*format="torch"'):
        list(step(images()).ignore_errors())
    assert FLIP(PIXELS) is PIXELS  # Elsewhere torchvision is as it was.


def test_a_helper_may_pass_arrays_where_no_image_is_missed():
    recipe = v2.Compose([v2.Identity(), v2.ToImage(), FLIP])
    sound = [
        images().map(lambda x: helper(x), format="torch"),
        images().map(lambda x: [recipe][0](x)),
        images().map(lambda x: v2.PILToTensor()(helper(torch.tensor(x).permute(2, 0, 1)), x)[0]),
    ]
    for ds in sound:
        np.testing.assert_array_equal(list(ds), PLANES.flip(-1))


@pytest.mark.parametrize(
    "fn",
    [v2.Compose([v2.ToImage(), GEOMETRY]), lambda x, mask: FLIP(Image.fromarray(x), mask)],
)
def test_a_mask_that_would_be_blended_or_left_behind_is_an_error(fn):
    with pytest.raises(hr.PlanError, match=r'a mask.*format="torch"'):
        list(pairs().map(fn))
