"""Weights that change, rows that are drawn by weight, and splits that divide each class."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from support import numbered_files
from support.numbered_files import numbers

import headrace as hr
from headrace import Dataset, col


def whole(dataset):
    return next(iter(dataset.batch(1 << 20)))


def test_a_mixture_follows_each_of_its_weights_in_turn_while_the_sources_go_on():
    def mixture(weights):
        sources = [Dataset.range(0, 10**6), Dataset.range(10**6, 2 * 10**6)]
        return whole(Dataset.sample_from_datasets(sources, weights, seed=1).take(30_000))

    values = mixture({0: [9, 1], np.int64(20_000): np.array([0, 1]), 10_000: (1, 1)})
    second = values >= 10**6
    assert second.reshape(3, -1).mean(axis=1) == pytest.approx([0.1, 0.5, 1], abs=0.015)
    assert (values[~second] == np.arange((~second).sum())).all()
    assert (values[second] == 10**6 + np.arange(second.sum())).all()
    assert (values[:10_000] == mixture([9, 1])[:10_000]).all()


@pytest.mark.parametrize(
    ("message", "weights"),
    [
        ("the key 0", {5: [1, 1]}),
        ("the key 0", {}),
        ('the key "-1"', {0: [1, 1], -1: [1, 1]}),
        ('the key "0.5"', {0: [1, 1], 0.5: [1, 1]}),
        ("1 weights for 2 datasets from element 7 on", {0: [1, 1], 7: [1]}),
        ("from element 7 on.*above 0", {0: [1, 1], 7: [0, 0]}),
        (r"weights\[0\] must be a list", {0: 1}),
    ],
)
def test_a_bad_schedule_is_refused(message, weights):
    with pytest.raises(hr.PlanError, match=message):
        Dataset.sample_from_datasets([Dataset.range(3)] * 2, weights)


@pytest.mark.parametrize("rows", [5, 2000])
def test_rows_are_drawn_by_weight_and_anew_in_each_epoch(rows):
    weights = np.arange(rows) % 5 * 1e-30
    dataset = Dataset.range(rows).sample(weights, 100_000, seed=1)
    first, second = whole(dataset), whole(dataset)
    assert np.bincount(first % 5) / 100_000 == pytest.approx([0, 0.1, 0.2, 0.3, 0.4], abs=0.006)
    assert len(np.unique(first)) == rows * 4 // 5
    assert (first != second).any()
    assert len(Dataset.range(rows).sample(weights)) == rows


def test_weights_may_be_a_column_or_an_expression():
    table = Dataset.from_tensor_slices({"n": np.arange(6), "w": [0, 1, 0, 2, 0, 5]})
    expected = numbers(table.sample([0, 1, 0, 2, 0, 5], 50, seed=1))
    assert numbers(table.sample("w", 50, seed=1)) == expected
    assert numbers(table.sample(col("w") * 0.5, 50, seed=1)) == expected


@pytest.mark.parametrize("source", [Dataset.range(2), Dataset.from_sequence([0, 1])])
def test_each_draw_of_a_row_is_augmented_differently(source):
    drawn = list(source.sample([0, 1], 20).random_map(lambda x, rng: x + rng.random()))
    assert len(set(drawn)) == 20
    assert all(1 <= x < 2 for x in drawn)


def test_ranks_share_the_draws_and_resume_in_another_world():
    def share(rank, world_size):
        return iter(Dataset.range(9).sample(range(9), 24, seed=2).split_by_rank(rank, world_size))

    expected, saving = list(share(0, 1)), share(1, 2)
    assert list(itertools.islice(saving, 3)) == expected[1:6:2]
    restored = share(2, 3)
    restored.load_state_dict(saving.state_dict())
    assert list(restored) == expected[8::3]


def test_a_state_notices_other_weights():
    state = iter(Dataset.range(2).sample([1, 2])).state_dict()
    with pytest.raises(hr.StateError, match="sample"):
        iter(Dataset.range(2).sample([2, 1])).load_state_dict(state)


def test_the_labels_of_an_image_folder_are_read_without_its_images(tmp_path):
    paths = [
        tmp_path / name / f"{n}.jpg" for name, size in (("a", 8), ("b", 4)) for n in range(size)
    ]
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"picture")
    images = hr.read_image_folder(tmp_path)
    paths[0].unlink()
    _, held_out = images.random_split([0.75, 0.25], 0, stratify="label")
    assert whole(held_out.select("label"))["label"].tolist() == [0, 0, 1]
    assert [row["image"] for row in images.sample(col("label"), 2)] == [b"picture"] * 2


@pytest.mark.parametrize("seed", range(20))
def test_each_class_is_divided_as_exactly_as_integers_allow(seed):
    r = np.random.default_rng(seed)
    shares = r.integers(0, 10, r.integers(1, 6))
    shares[0] += 1
    fractions = [Fraction(int(share), int(shares.sum())) for share in shares]
    labels = r.zipf(1.3, r.integers(1, 3000)) % 300
    parts = Dataset.range(len(labels)).random_split(map(float, fractions), seed, stratify=labels)
    rows = [whole(part) if len(part) else np.empty(0, int) for part in parts]
    assert sorted(np.concatenate(rows)) == list(range(len(labels)))
    for fraction, part, own in zip(fractions, parts, rows, strict=True):
        assert len(part) == len(own) and (np.diff(own) > 0).all()
        assert abs(len(own) - fraction * len(labels)) < 2
        counts = np.bincount(labels[own], minlength=300).tolist()
        for count, size in zip(counts, np.bincount(labels, minlength=300).tolist(), strict=True):
            assert count in (math.floor(fraction * size), math.ceil(fraction * size))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_the_parts_depend_only_on_which_rows_share_a_label_and_on_the_seed(tmp_path, kind):
    def held_out(dataset, labels, seed=1):
        return dataset.random_split([0.7, 0.3], seed, stratify=labels)[1]

    rows, labels = numbered_files.write(tmp_path, kind, [70, 90])(), np.arange(160) % 3
    expected = list(held_out(Dataset.range(160), labels))
    assert list(held_out(Dataset.range(160), labels, seed=2)) != expected
    for alike in (col("n") % 3, np.array(["z", "y", None])[labels], -0.5 * labels):
        assert numbers(held_out(rows, alike)) == expected
    named = rows.with_columns(name=(col("n") % 3).cast("float32"))
    assert numbers(held_out(named, "name")) == expected
    assert sorted(numbers(held_out(rows, labels).shuffle())) == expected


@pytest.mark.parametrize("labels", [63, 64, 66, 128])
@pytest.mark.parametrize("order", [lambda part: part, Dataset.shuffle])
def test_labels_for_another_number_of_records_fail_once_that_is_known(tmp_path, labels, order):
    rows = numbered_files.write(tmp_path, "csv", [65])()
    with pytest.raises(hr.PlanError, match=f"{labels} labels for (65|more) rows"):
        list(order(rows.random_split([0.5, 0.5], 0, stratify=[0] * labels)[0]))


@pytest.mark.parametrize(
    ("message", "build"),
    [
        ("2 weights for 3 rows", lambda d: d.sample([1, 2])),
        ("row 1 is -1", lambda d: d.sample([1, -1, 2])),
        ("row 2 is NaN", lambda d: d.sample([1, 1, math.nan])),
        ("row 0 is .Inf", lambda d: d.sample([math.inf, 1, 1])),
        ("above 0", lambda d: d.sample([0, 0, 0])),
        ("n is -1", lambda d: d.sample([1, 1, 1], -1)),
        ("must be numbers", lambda d: d.sample(["a", "b", "c"])),
        ("one value for each row", lambda d: d.sample([[1], [2, 3], [4]])),
        ("one value for each row", lambda d: d.sample(3)),
        ("random order", lambda d: d.shuffle().sample([1, 1, 1])),
        ("not read by index", lambda d: d.map(col() + 1).sample([1, 1, 1])),
        ("Move split_by_rank", lambda d: d.split_by_rank(0, 1).sample([1, 1, 1])),
        ("never ends", lambda d: d.repeat().sample(col())),
        ("2 labels for 3 rows", lambda d: d.random_split([1], 0, stratify=[1, 2])),
        ("label", lambda d: d.random_split([1], 0, stratify="label")),
        ("random order", lambda d: d.shuffle().random_split([1], 0, stratify=col())),
    ],
)
def test_bad_weights_and_labels_are_refused(message, build):
    with pytest.raises(hr.PlanError, match=message):
        build(Dataset.range(3))
