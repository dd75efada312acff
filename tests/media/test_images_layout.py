"""Channel-first tensors are refused by image steps, and `transpose` cures them."""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from support.pictures import apply, apply_all, photo

import headrace as hr
from headrace import Dataset, col

PHOTO = photo(37, 50)
PLANAR = np.ascontiguousarray(PHOTO.transpose(2, 0, 1))
ADVICE = r"channels first \(C x H x W\).*transpose\(1, 2, 0\)"
STEPS = [
    col().resize(2),
    col().center_crop(2),
    col().random_crop(2),
    col().random_resized_crop(2),
    col().random_flip(),
    col().color_jitter(0.1),
    col().normalize(0.5, 0.5),
    col().normalize((0.5, 0.5, 0.5), 0.5),
]


@pytest.mark.parametrize("step", STEPS, ids=repr)
def test_channels_first_is_a_mistake_in_the_plan_whenever_it_is_found(step):
    with pytest.raises(hr.PlanError, match=ADVICE):
        Dataset.from_tensor_slices(PLANAR[None]).map(step)
    found_late = Dataset.from_generator(lambda: [PLANAR]).map(step).ignore_errors()
    with pytest.raises(hr.PlanError, match=f"3 x 37 x 50.*{ADVICE}"):
        list(found_late)


@pytest.mark.parametrize("shape", [(1, 28, 28), (2, 30, 40), (4, 30, 40), (13, 64, 64), (3, 4, 6)])
def test_any_few_channels_are_recognised_in_front(shape):
    with pytest.raises(hr.PlanError, match=ADVICE):
        apply(col().random_flip(), np.zeros(shape, "u1"))


@pytest.mark.parametrize(
    "shape",
    [(3, 500, 3), (1, 1, 4), (3, 500), (1, 40, 5), (64, 64, 13), (3, 3, 200), (11, 11, 200)],
)
def test_thin_images_and_images_of_many_bands_are_taken(shape):
    image = np.random.default_rng(0).integers(0, 256, shape, "u1")
    np.testing.assert_array_equal(apply(col().random_flip(p=1), image), image[:, ::-1])


def test_the_advice_works():
    cured = col().transpose(1, 2, 0).random_flip(p=1)
    for source in (
        Dataset.from_tensor_slices(PLANAR[None]),
        Dataset.from_generator(lambda: [PLANAR]),
    ):
        np.testing.assert_array_equal(next(iter(source.map(cured))), PHOTO[:, ::-1])
        np.testing.assert_array_equal(next(iter(source.batch(1).map(cured)))[0], PHOTO[:, ::-1])


@pytest.mark.parametrize("dtype", ["u1", "f2", "i4", "f8", "U3"])
def test_transpose_is_numpys(dtype):
    shapes = [(2, 3, 4, 5), (1, 0, 2, 2), (3, 1, 2, 4)]
    arrays = [np.arange(np.prod(shape)).reshape(shape).astype(dtype) for shape in shapes]
    orders = [*itertools.permutations(range(4)), (-1, 0, 1, -2)]
    results = apply_all(tuple(col().transpose(axes) for axes in orders), arrays)
    for array, result in zip(arrays, results, strict=True):
        for axes, got in zip(orders, result, strict=True):
            assert got.shape == array.transpose(axes).shape
            assert got.tolist() == array.transpose(axes).tolist()


def test_transpose_moves_nulls_with_their_places():
    table = pa.table({"x": pa.array([[1, None, 3, 4]], pa.list_(pa.int8(), 4))})
    (got,) = Dataset.from_arrow(table).map(col("x").reshape(2, 2).transpose(1, 0).fill_null(9))
    assert got.tolist() == [[1, 3], [9, 4]]


@pytest.mark.parametrize("axes", [(0, 1), (0, 0, 1), (1, 2, 3), ()])
def test_transpose_needs_each_axis_once(axes):
    with pytest.raises(hr.PlanError, match="name each of 0 to 2 once"):
        Dataset.from_tensor_slices(PLANAR[None]).map(col().transpose(axes))
