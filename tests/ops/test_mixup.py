"""mixup, cutmix and repeat_each. tests/torch compares the first two with torchvision and timm."""

import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest

import headrace as hr
from headrace import Dataset, col


def pictures(n=6, shape=(9, 11, 3), dtype=np.float32):
    return np.random.default_rng(0).integers(0, 256, (n, *shape)).astype(dtype)


def batches(images, size=None):
    rows = {"image": images, "label": np.arange(len(images))}
    return Dataset.from_tensor_slices(rows).batch(size or len(images))


@pytest.mark.parametrize(
    ("dtype", "error"),
    [("uint8", 0.51), ("f2", 0.07), (ml_dtypes.bfloat16, 0.51), ("f4", 1e-4), ("f8", 1e-4)],
)
def test_mixup_blends_images_by_the_weight_of_their_labels(dtype, error):
    images = pictures(shape=(80, 71, 3), dtype=dtype)
    untouched, exact = images.copy(), images.astype("f8")
    (batch,) = batches(images).mixup(6, seed=1)
    weight = batch["label"][0, 0]
    assert 0.01 < weight < 0.99
    assert batch["image"].dtype == dtype
    for name, plain, most in ("image", exact, error), ("label", np.eye(6), 1e-6):
        want = plain * weight + np.roll(plain, 1, 0) * (1 - weight)
        assert np.abs(batch[name].astype("f8") - want).max() < most
    assert np.array_equal(images, untouched)


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)])
@pytest.mark.parametrize("step", ["cutmix", "mixup_or_cutmix"])
def test_cutmix_pastes_one_box_whose_area_is_the_labels_weight(step, axes):
    plain = np.arange(5 * 90 * 70 * 3, dtype=np.float32).reshape(5, 90, 70, 3)
    partners = np.roll(range(5), 1) if step == "cutmix" else np.arange(5)[::-1]
    only_cut = {} if step == "cutmix" else {"mixup_alpha": 0}
    mixed, areas = getattr(batches(plain.transpose(axes)).repeat(9), step)(5, **only_cut), set()
    for batch in mixed.with_options(seed=0):
        images, box = batch["image"].transpose(np.argsort(axes)), np.zeros((90, 70, 1), bool)
        ys, xs, _ = np.nonzero(images[0] != plain[0])
        box[ys.min() : ys.max() + 1, xs.min() : xs.max() + 1] = True
        assert np.array_equal(images, np.where(box, plain[partners], plain))
        soft = np.eye(5) * (1 - box.mean()) + np.eye(5)[partners] * box.mean()
        np.testing.assert_allclose(batch["label"], soft, atol=1e-6)
        areas.add(box.sum())
    assert len(areas) == 9


def test_each_batch_is_left_alone_blended_or_cut_with_the_given_chances():
    images = np.stack([np.zeros((32, 32), np.float32), np.ones((32, 32), np.float32)])
    mixed = batches(images).repeat(1000).mixup_or_cutmix(2, p=0.8, switch_prob=0.25, seed=0)
    firsts = [batch["image"][0] for batch in mixed]
    assert 170 < sum(not image.any() for image in firsts) < 240
    assert 160 < sum(image.min() != image.max() for image in firsts) < 240


def test_smoothing_spreads_a_share_of_numbers_and_of_soft_labels():
    want = np.eye(6) * 0.9 + 0.1 / 6
    (batch,) = batches(pictures()).mixup(6, p=0, label_smoothing=0.1)
    np.testing.assert_allclose(batch["label"], want, atol=1e-7)
    soft = Dataset.from_tensor_slices((pictures(), want)).batch(6)
    ((_, labels),) = soft.cutmix(p=0, label_smoothing=0.5)
    np.testing.assert_allclose(labels, want * 0.5 + 0.5 / 6, atol=1e-7)


def test_draws_follow_the_seed_and_the_epoch_and_leave_a_cache_unmixed():
    cached = batches(pictures(), 3).cache()
    mixed = cached.mixup(6).with_options(seed=3)
    first, second = ([batch["label"].max() for batch in mixed] for _ in range(2))
    assert len({*first, *second}) == 4
    mixed.set_epoch(1)
    assert [batch["label"].max() for batch in mixed] == second
    assert np.array_equal(next(iter(cached))["image"], pictures()[:3])


def test_columns_are_named_and_a_function_may_give_them():
    rows = Dataset.range(4).map(lambda i: {"id": i, "x": np.full((8, 8, 3), i, "f4"), "y": i})
    mixed = rows.batch(4).mixup(4, image="x", label="y")
    assert mixed.element_spec["y"].shape == (None, 4)
    (batch,) = mixed
    assert batch["id"].tolist() == [0, 1, 2, 3]
    np.testing.assert_allclose(batch["x"][:, 0, 0, 0], batch["y"] @ np.arange(4), atol=1e-5)


def test_a_bad_label_fails_its_batch_and_names_its_record():
    mixed = batches(pictures(), 3).mixup(5)
    with pytest.raises(hr.DataError, match=r'element 5 .*\["label"\] is 5.*from 0 to 4'):
        list(mixed)
    assert len(list(mixed.ignore_errors())) == 1
    rows = Dataset.from_arrow(pa.table({"image": [[1.0], [2.0]], "label": [0, None]}))
    with pytest.raises(hr.DataError, match="has a null"):
        list(rows.with_columns(image=col("image").reshape(1)).batch(2).mixup(2))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda d: d.unbatch().mixup(6), "exactly one batch"),
        (lambda d: d.mixup(), "Pass num_classes="),
        (lambda d: d.mixup(6, alpha=0), "alpha is 0"),
        (lambda d: d.cutmix(6, p=2), "p is 2"),
        (lambda d: d.mixup(6, image="jpg"), "Name one with image="),
        (lambda d: d.mixup(6).mixup(7), "weights for 6 classes"),
        (lambda d: d.with_columns(image=col("image").as_mask()).mixup(6), "is a mask"),
        (lambda d: d.with_columns(image=col("image")[:3]).cutmix(6), 'Pass layout="HWC"'),
        (lambda d: d.repeat_each(0), "n is 0"),
    ],
)
def test_a_mistake_is_refused_with_its_cure(build, message):
    with pytest.raises(hr.PlanError, match=message):
        build(batches(pictures()))


def test_copies_draw_apart_and_alike_by_index_and_as_a_stream():
    rows = Dataset.from_tensor_slices(pictures(20, (40, 40, 3), "uint8"))
    crop = col().random_crop(4, seed=1)
    by_index = np.stack(list(rows.repeat_each(3).map(crop)))
    assert len({view.tobytes() for view in by_index}) == 60
    assert np.array_equal(by_index, list(rows.prefetch().repeat_each(3).map(crop)))


@pytest.mark.parametrize("source", ["npy", "sequence"])
def test_ranks_share_out_the_copies_by_index(source, tmp_path):
    np.save(tmp_path / "rows.npy", np.arange(30))
    rows = Dataset.from_sequence([{"value": n} for n in range(30)])
    rows = hr.read_npy(tmp_path) if source == "npy" else rows
    copies = rows.shuffle(seed=0, reshuffle_each_iteration=False).repeat_each(3)
    assert len(copies) == 90
    shares = [[row["value"] for row in copies.split_by_rank(rank, 3)] for rank in range(3)]
    assert shares[0] == shares[1] == shares[2] != sorted(shares[0]) == list(range(30))
    assert sorted(row["value"] for row in copies.shuffle()) == sorted(3 * list(range(30)))
