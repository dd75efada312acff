"""Being a mask is part of a value's type, so no image step blends its classes."""

import io
import json
import shutil

import numpy as np
import pytest
from PIL import Image
from stored import FOLDER, cached_masks
from support.pictures import DECODE, encode, photo

import headrace as hr
from headrace import Dataset, col

MASK = np.random.default_rng(0).choice(np.array([0, 20], "u1"), (47, 47))
PICTURE = photo(47, 47)[..., 0]
SHRINK = col().resize(30)
STORED = FOLDER / "cache_1_masks"


def shrunk(array, interpolation=Image.NEAREST):
    return np.asarray(Image.fromarray(array).resize((30, 30), interpolation))


def masks():
    return Dataset.from_tensor_slices(np.array([encode(MASK)] * 4, object)).map(DECODE("index"))


def unmarked():
    return Dataset.from_tensor_slices(np.stack([MASK] * 4))


def from_python():
    return Dataset.from_generator(lambda: [MASK] * 4)


def check(dataset, want=MASK):
    for _ in range(2):
        results = list(dataset.map(SHRINK))
        assert results
        for got in results:
            np.testing.assert_array_equal(got, shrunk(want))


ROUTES = {
    "map": lambda m: m.map(col()),
    "cache": lambda m: m.cache(),
    "batch": lambda m: m.batch(3).unbatch(),
    "batches_of_batches": lambda m: m.batch(2).batch(2).map(col()).unbatch().unbatch(),
    "padded_batch": lambda m: m.padded_batch(3).unbatch(),
    "shuffle": lambda m: m.shuffle(3).repeat(2).prefetch(),
    "filter": lambda m: m.filter(col().length() > 0),
    "dict": lambda m: m.map({"a": {"m": col()}}).with_columns(n=1).select("a").map(col("a")["m"]),
    "zip": lambda m: Dataset.zip(from_python(), m).map(col(1)),
    "enumerate": lambda m: m.enumerate().map(col(1)),
    "concatenate": lambda m: unmarked().concatenate(m),
    "concatenate_untyped": lambda m: from_python().concatenate(m),
    "mixture": lambda m: Dataset.sample_from_datasets([m.repeat(), unmarked().repeat()]).take(8),
    "interleave": lambda m: Dataset.range(2).interleave(lambda _: m, cycle_length=2),
    "as_mask": lambda _: unmarked().map(col().as_mask()),
    "as_mask_untyped": lambda _: from_python().map(col().as_mask()),
    "output_signature": lambda _: Dataset.from_generator(
        lambda: [MASK], output_signature=hr.TensorSpec((None, None), "uint8", mask=True)
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_a_mask_stays_one_through_a_step(route):
    check(ROUTES[route](masks()))


def test_masks_that_only_a_run_can_tell_stay_masks_after_unmarked_elements():
    joined = from_python().concatenate(from_python().map(col().as_mask()))
    check(joined.skip(4))
    check(joined.batch(8).unbatch())


@pytest.mark.parametrize("batched", [False, True])
def test_a_disk_cache_serves_masks(tmp_path, batched):
    for _ in range(2):
        rows = masks().batch(2).cache(tmp_path).unbatch() if batched else masks().cache(tmp_path)
        check(rows)


M, P = col("m"), col("p")
FORMULAS = {
    "sum": (M + 1, MASK + 1),
    "two_masks": (M + M, MASK + MASK),
    "scalar_column": (M + col("n"), MASK + 3),
    "where": (hr.where(M == 0, 255, M), np.where(MASK == 0, 255, MASK)),
    "where_of_constants": (hr.where(M == 0, 7, 90).cast("uint8"), np.where(MASK == 0, 7, 90)),
    "chosen_by_a_picture": (hr.where(P > 150, 255, M), np.where(PICTURE > 150, 255, MASK)),
    "comparison": ((M > 0).cast("uint8") * 99, (MASK > 0) * 99),
    "casts": ((M / 2).cast("int64").cast("uint8"), MASK // 2),
    "clip": (M.clip(2, 9).fill_null(0), MASK.clip(2, 9)),
    "lookup": (M.lookup([0, *range(30, 90), 20]).cast("uint8"), (MASK > 0) * 61),
    "reshape": (M.reshape(-1).reshape(47, 47)[::-1], MASK[::-1]),
    "stack": (hr.stack([M, M + 1])[1].pad_to(47), MASK + 1),
    "jitter": (M.color_jitter(brightness=(1.5, 2)).center_crop(47), MASK),
}


def pairs():
    columns = {"m": MASK[None], "p": PICTURE[None], "n": np.array([3], "u1")}
    return Dataset.from_tensor_slices(columns).with_columns(m=M.as_mask())


@pytest.mark.parametrize("name", FORMULAS)
def test_what_is_computed_from_a_mask_is_a_mask(name):
    formula, want = FORMULAS[name]
    check(pairs().map(formula), want.astype("u1"))
    (got,) = pairs().map(formula.resize(30))
    np.testing.assert_array_equal(got, shrunk(want.astype("u1")))


@pytest.mark.parametrize("formula", [P * (M > 0), hr.where(M == 0, 0, P), P * (M // 20)])
def test_a_masked_picture_is_a_picture(formula):
    (got,) = pairs().map(formula.resize(30))
    assert np.abs(got.astype(int) - shrunk(PICTURE * (MASK > 0), Image.BILINEAR)).max() <= 1


def test_an_interpolation_that_is_asked_for_is_used():
    (got,) = pairs().map(M.resize(30, "bilinear"))
    assert np.abs(got.astype(int) - shrunk(MASK, Image.BILINEAR)).max() <= 1


def test_the_type_shows_a_mask():
    assert masks().element_spec == hr.TensorSpec((None, None), "uint8", mask=True)
    assert masks().element_spec != hr.TensorSpec((None, None), "uint8")
    assert "mask<uint8>[?, ?]" in repr(masks())
    assert masks().map(col().length()).batch(2).element_spec == hr.TensorSpec((None,), "int64")


def test_a_plan_keeps_its_masks():
    stripes = (col().one_hot(47 * 47, "uint8") * 0 + MASK.ravel()).reshape(47, 47)
    check(Dataset.from_json(Dataset.range(2).map(stripes.as_mask()).cache().to_json()))


def test_only_tensors_of_numbers_can_be_masks():
    with pytest.raises(hr.PlanError, match="as_mask: it takes a tensor of class numbers"):
        Dataset.range(2).map(col().as_mask())
    with pytest.raises(hr.PlanError, match="a mask is a tensor of numbers"):
        hr.TensorSpec((2, 2), "string", mask=True)


@pytest.mark.parametrize("name", ["decoded", "batches", "blended", "untyped"])
def test_a_stored_cache_that_marks_no_masks_serves_masks(tmp_path, name):
    """It is read as it is, unless its classes were blended."""
    dataset = cached_masks.sample(shutil.copytree(STORED, tmp_path / "caches"))[name].map(
        M.resize(4)
    )
    want = Image.open(io.BytesIO(cached_masks.PNG))
    if name == "blended":
        want = want.resize((5, 5), Image.NEAREST)
    for computed in 3 * (name == "blended"), 0:
        np.testing.assert_array_equal(list(dataset), [want.resize((4, 4), Image.NEAREST)] * 3)
        assert dataset.stats()["stages"][0]["elements"] == computed


def test_a_stored_state_that_marks_no_masks_goes_on_with_masks():
    decoded = Dataset.range(3).map(lambda _: cached_masks.PNG).map(DECODE("index"))
    iterator = iter(decoded.concatenate(decoded).map(col().resize(4)))
    iterator.load_state_dict(json.loads((STORED / "state.json").read_text()))
    want = Image.open(io.BytesIO(cached_masks.PNG)).resize((4, 4), Image.NEAREST)
    np.testing.assert_array_equal(list(iterator), [want] * 5)
