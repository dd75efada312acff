"""from_tensor_slices reads a view where it lies."""

import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from support.peak_memory import MIB, peak_above_idle

import headrace as hr

VIEWS = {
    "windows": lambda a: sliding_window_view(a.reshape(-1), 7),
    "windows of rows": lambda a: sliding_window_view(a, 3, axis=0),
    "one row repeated": lambda a: np.broadcast_to(a[0], (9, *a.shape[1:])),
    "one value a row": lambda a: np.broadcast_to(a[:, :1, :1], a.shape),
    "transposed": lambda a: a.T,
    "channels first": lambda a: a.transpose(0, 2, 1),
    "backwards": lambda a: a[::-1, ::-2, ::-1],
    "cropped": lambda a: a[1::2, 1:4],
    "one column": lambda a: a[:, 2, 1],
    "a field of packed records": lambda a: np.rec.fromarrays([a.astype("u1"), a]).f1,
    "the other byte order": lambda a: a.astype(a.dtype.newbyteorder()).T,
    "no rows": lambda a: a.T[:0],
}


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float16", "int32", "float64", "datetime64[s]"])
@pytest.mark.parametrize("name", VIEWS)
def test_a_view_gives_the_rows_that_numpy_does(name, dtype):
    view = VIEWS[name](
        np.random.default_rng(0)
        .integers(0, 3 if dtype == "bool" else 250, (12, 5, 3))
        .astype(dtype)
    )
    numbers = np.arange(len(view))
    texts = numbers.astype(str)
    ds = hr.Dataset.from_tensor_slices({"n": numbers, "pair": (texts, view)})
    seen = []
    for batch in ds.shuffle(seed=1).batch(5):
        assert list(batch["pair"][0]) == list(texts[batch["n"]])
        np.testing.assert_array_equal(batch["pair"][1], view[batch["n"]])
        seen.extend(batch["n"])
    assert sorted(seen) == list(numbers)
    assert [row.tolist() for row in hr.Dataset.from_tensor_slices(view)] == view.tolist()


def test_a_disk_cache_tells_two_views_of_one_array_apart(tmp_path):
    square = np.arange(16).reshape(4, 4)
    for view in (square, square.T):
        (batch,) = hr.Dataset.from_tensor_slices(view).cache(tmp_path).batch(4)
        np.testing.assert_array_equal(batch, view)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_views_and_mapped_files_are_not_copied(tmp_path):
    program = """
        series = np.arange(1_000_000, dtype=np.float32)
        mapped = np.lib.format.open_memmap(path, "w+", np.float64, (100_000, 500))
        mapped[:64, 3] = 7
        for view in (
            np.lib.stride_tricks.sliding_window_view(series, 128),
            np.broadcast_to(series[:1000], (10**6, 1000)).T[:, :2000].T,
            mapped,
            mapped[:, ::3],
        ):
            (batch,) = Dataset.from_tensor_slices(view).take(64).batch(64)
            assert np.array_equal(batch, view[:64])
    """
    assert peak_above_idle(program, path=str(tmp_path / "mapped.npy")) <= 32 * MIB
