"""What a function is given under each format, and what becomes of the values that it returns."""

import datetime
import pickle

import numpy as np
import pyarrow as pa
import pytest
from PIL import Image

import headrace as hr
from headrace import Dataset, TensorSpec, col

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 20, 24, 3), np.uint8)
CLASSES = 20 * np.random.default_rng(1).integers(0, 2, (4, 20, 24), np.uint8)
CELLS = np.arange(64, dtype=np.uint8).reshape(8, 8).repeat(4, 0).repeat(4, 1)  # Many labels.
ROWS = [
    {"n": None, "x": 0.5, "ids": [1, 2], "meta": {"ok": True}, "chat": [{"to": None}]},
    {"n": 7, "x": None, "ids": [3, None], "meta": {"ok": False}, "chat": [{"to": "you"}]},
]


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_python_gives_plain_values_and_none(executor):
    ds = Dataset.from_arrow(pa.Table.from_pylist(ROWS))
    assert list(ds.map(repr, executor=executor, format="python")) == list(map(repr, ROWS))


def test_plain_values_come_in_batches_and_pass_back():
    ds = Dataset.from_arrow(pa.Table.from_pylist(ROWS))
    columns = {name: [row[name] for row in ROWS] for name in ROWS[0]}
    columns["meta"] = {"ok": [True, False]}
    assert list(ds.batch(2).map(repr, format="python")) == [repr(columns)]
    for each in (ds, ds.batch(2).map(lambda b: b, format="python").unbatch()):
        passed = each.map(lambda row: row, format="python")
        assert list(passed.map(repr, format="python")) == list(map(repr, ROWS))
    assert len(list(ds.filter(lambda row: row["n"] is None, format="python").select("x"))) == 1
    tensors = Dataset.from_tensor_slices(np.arange(4).reshape(1, 2, 2))
    assert list(tensors.map(repr, format="python")) == ["[[0, 1], [2, 3]]"]


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_pil_gives_images_and_takes_them_back(executor):
    ds = Dataset.from_tensor_slices((PIXELS, np.arange(4)))
    turned = ds.map(lambda x, y: (x.rotate(180), y + 1), executor=executor, format="pil")
    ((pixels, labels),) = turned.batch(4)
    np.testing.assert_array_equal(pixels, PIXELS[:, ::-1, ::-1], strict=True)
    assert labels.tolist() == [1, 2, 3, 4]


def test_pil_has_a_mode_for_each_kind_of_image_and_a_list_for_a_batch():
    ds = Dataset.from_tensor_slices((PIXELS[..., :1], PIXELS[..., [0, 1, 2, 0]], CLASSES))
    modes = ds.batch(4).map(lambda *xs: [x[3].mode for x in xs], format="pil")
    assert next(iter(modes)).tolist() == ["L", "RGBA", "L"]


def test_the_format_is_in_the_plan_and_in_a_caches_fingerprint(tmp_path):
    def kinds(**format):
        return Dataset.range(1).map(lambda i: type(i).__name__, **format)

    assert "format='python'" in repr(kinds(format="python"))
    assert repr(kinds(format="numpy")) == repr(kinds())
    for format, want in [("numpy", "int64"), ("python", "int")]:
        assert list(kinds(format=format).cache(tmp_path)) == [want]
    assert list(pickle.loads(pickle.dumps(Dataset.range(1).map(repr, format="python")))) == ["0"]


def test_a_format_that_cannot_be_is_a_plan_error():
    with pytest.raises(hr.PlanError, match='"numpy", "torch", "pil" or "python"'):
        Dataset.range(1).map(abs, format="pt")
    with pytest.raises(hr.PlanError, match="take no format"):
        Dataset.range(1).filter(col() > 0, format="python")


def samples():
    rows = {"image": PIXELS, "mask": CLASSES, "boxes": np.ones((4, 3, 4), np.int64)}
    return Dataset.from_tensor_slices(rows).with_columns(mask=col("mask").as_mask())


def masks_in(ds):
    spec = ds.element_spec
    entries = spec.items() if isinstance(spec, dict) else enumerate(spec)
    return [key for key, entry in entries if entry.mask]


@pytest.mark.parametrize(
    ("fn", "want"),
    [
        (lambda r: r, ["mask"]),
        (lambda r: {**r, "mask": np.where(r["mask"] == 0, 255, r["mask"])}, ["mask"]),
        (lambda r: {**r, "mask": (r["mask"] + 1.0)[:5, :5]}, ["mask"]),
        (lambda r: {**r, "mask": r["mask"][..., None]}, ["mask"]),
        (lambda r: {**r, "edges": r["mask"] > 0}, ["mask", "edges"]),
        (lambda r: {**r, "image": r["image"][..., 0]}, ["mask"]),
        (lambda r: {**r, "mask": np.zeros((21, 3), np.uint8)[r["mask"]]}, []),
        (lambda r: (r["image"], r["boxes"] * 2, r["mask"] + 1), [2]),
        (lambda r: {"x": r["image"][:8, :9], "y": r["mask"][:8, :9].astype(np.int64)}, ["y"]),
        (lambda r: (r["image"].mean(-1), Image.fromarray(r["image"]).convert("L")), []),
        (lambda r: {**r, "corner": r["image"][:2, :2], "red": r["image"][:2, :2, 0]}, ["mask"]),
        (lambda r: {**r, "grey": r["image"].mean(-1).astype(np.uint8)}, ["mask"]),
        (lambda r: (r["image"][::-1, :, 0].copy(), r["mask"][::-1].copy()), [1]),
        (lambda r: {"found": np.argwhere(r["mask"]), "boxes": r["boxes"] + 1}, []),
        (lambda r: (np.zeros((32, 32, 3), np.uint8), CELLS), [1]),
    ],
)
def test_a_mask_stays_a_mask_through_a_function_and_nothing_else_becomes_one(fn, want):
    assert masks_in(samples().map(fn)) == want


def test_a_restore_at_a_blank_picture_does_not_make_the_rest_masks():
    grey = PIXELS[..., 0] * np.array([1, 0, 1, 1], np.uint8)[:, None, None]
    rows = Dataset.from_tensor_slices({"x": grey, "y": CLASSES})
    moved = rows.with_columns(y=col("y").as_mask()).map(lambda r: (r["x"] + 0, r["y"] + 0))
    ds = moved.map(col(0).resize(30))
    want = list(Dataset.from_tensor_slices(grey).map(col().resize(30)))
    first, again = iter(ds), iter(ds)
    got = [next(first)]
    again.load_state_dict(first.state_dict())
    np.testing.assert_array_equal(got + list(again), want)


PASSES = {
    "bare": lambda ds: ds.map(lambda r: r["mask"][::2] * 1),
    "process": lambda ds: ds.map(lambda r: {**r}, executor="process").map(col("mask")),
    "batch": lambda ds: (
        ds.batch(2).map(lambda b: (b["image"], b["mask"] * 1)).unbatch().map(col(1))
    ),
    "swapped": lambda ds: (
        ds.map((col("image"), col("mask"))).map(lambda x, m: (m * 1, x)).map(col(0))
    ),
    "declared": lambda ds: ds.map(col("mask")).map(abs, output_signature=PLAIN),
    "declared later": lambda ds: ds.map(lambda r: r["mask"]).map(abs, output_signature=PLAIN),
    "declared, padded": lambda ds: PASSES["declared later"](ds).padded_batch(2).unbatch(),
    "declared, joined": lambda ds: (one := PASSES["declared later"](ds)).concatenate(one).shuffle(),
    "pil": lambda ds: ds.map(lambda r: r["mask"].resize((31, 33), Image.BICUBIC), format="pil"),
    "pil, array": lambda ds: ds.map(lambda r: np.array(r["mask"]), format="pil"),
    "cut and renamed": lambda ds: ds.map(lambda r: {"y": np.pad(r["mask"], 2)}).map(col("y")),
    "cut from alone": lambda ds: ds.map(col("mask")).map(lambda m: (m[:9, :9], 1)).map(col(0)),
    "channel": lambda ds: ds.map(lambda r: r["mask"][..., None]),
    "stack": lambda ds: ds.map(col("mask")).map(lambda m: np.stack([m[:9], m[9:18]])).unbatch(),
    "tiles": lambda ds: ds.flat_map(
        lambda r: Dataset.from_tensor_slices({"mask": r["mask"].reshape(2, 10, 24)})
    ).map(col("mask")),
    "palette": lambda ds: Dataset.from_sequence([Image.fromarray(CLASSES[0]).convert("P")]),
}
PLAIN = TensorSpec((None, None), "uint8")


@pytest.mark.parametrize("way", PASSES)
def test_no_new_class_appears_after_a_function(way):
    assert np.unique(list(PASSES[way](samples()).map(col().resize(30)))).tolist() == [0, 20]


def test_a_list_of_arrays_is_stacked_only_if_no_label_turns_into_a_float():
    x, y = np.ones(3, np.float32), np.arange(3)
    assert next(iter(Dataset.range(1).map(lambda _: [x, x]))).shape == (2, 3)
    with pytest.raises(hr.DataError, match="return a tuple"):
        list(Dataset.range(1).map(lambda _: [x, y]))


def test_a_sequences_list_of_arrays_is_a_tuple():
    ((xs, ys),) = Dataset.from_sequence([[np.ones(3), np.zeros(3)]] * 2).batch(2)
    assert (xs.tolist(), ys.tolist()) == ([[1] * 3] * 2, [[0] * 3] * 2)
    assert next(iter(Dataset.from_sequence([[5, 6]]))).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("value", "dtype"),
    [
        (np.datetime64("9999-12-31"), "datetime64[ns]"),
        (np.datetime64("2024-01-01T00:00:00.5"), "datetime64[s]"),
        (datetime.timedelta.max, None),
        (np.timedelta64(2**60, "h"), None),
    ],
)
def test_a_time_that_does_not_fit_is_a_data_error(value, dtype):
    with pytest.raises(hr.DataError, match="cannot"):
        list(Dataset.from_sequence([value], output_signature=dtype and TensorSpec((), dtype)))


def test_a_pandas_time_keeps_its_nanoseconds():
    pandas = pytest.importorskip("pandas")
    text = "2024-01-01T00:00:00.000000001"
    assert list(Dataset.from_sequence([pandas.Timestamp(text)])) == [np.datetime64(text)]


def test_a_declared_result_with_a_scalar_is_no_batch_though_its_argument_was():
    spec = {"n": hr.TensorSpec((), "int64"), "v": hr.TensorSpec((None,), "int64")}
    batches = hr.Dataset.range(4).batch(2)
    summaries = batches.map(lambda b: {"n": b.sum(), "v": b}, output_signature=spec)
    raised = summaries.with_columns(v=hr.col("v") + 1)
    assert raised.element_spec == spec
    assert [row["v"].tolist() for row in raised] == [[1, 2], [3, 4]]
