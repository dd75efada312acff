"""dtypes= of read_parquet and read_arrow, and sizes that are written as floats."""

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest

import headrace as hr


@pytest.fixture(params=["parquet", "uncompressed", "zstd"])
def read(request, tmp_path):
    def save_and_read(table, **arguments):
        if request.param == "parquet":
            pyarrow.parquet.write_table(pa.table(table), tmp_path / "a")
            return hr.read_parquet(tmp_path / "a", **arguments)
        pyarrow.feather.write_feather(pa.table(table), tmp_path / "a", compression=request.param)
        return hr.read_arrow(tmp_path / "a", **arguments)

    return save_and_read


def test_lists_of_floats_are_embeddings(read):
    values = np.random.default_rng(0).normal(size=(20, 768))
    table = {"e": values.tolist(), "id": range(20)}
    dataset = read(table, dtypes={"e": hr.TensorSpec((768,), "float32"), "id": "int32"})
    assert dataset.element_spec["e"] == hr.TensorSpec((768,), "float32")
    [batch] = dataset.shuffle().batch(20)
    np.testing.assert_array_equal(batch["e"], values.astype("float32")[batch["id"]], strict=True)
    assert next(iter(dataset.select("id").batch(2)))["id"].dtype == np.int32


def test_lists_that_are_used_as_an_array_name_the_cure(read):
    [batch] = read({"e": [[0.5, 1.5], [2.5, 3.5]]}).batch(2)
    with pytest.raises(AttributeError, match="'shape'.*dtypes=.*TensorSpec"):
        _ = batch["e"].shape


def test_nested_lists_nulls_and_entries(read):
    table = {"boxes": [[[1, 2], [3, 4]], None, []], "meta": [{"e": [1, 2], "name": "a"}] * 3}
    dtypes = {
        "boxes": hr.TensorSpec((None, 2), "int16"),
        "meta": {"e": hr.TensorSpec((2,), "uint8")},
    }
    first, third = read(table, dtypes=dtypes).filter(~hr.col("boxes").is_null())
    np.testing.assert_array_equal(first["boxes"], np.int16([[1, 2], [3, 4]]), strict=True)
    assert third["boxes"].shape == (0, 2)
    assert (third["meta"]["e"].dtype, third["meta"]["name"]) == (np.uint8, "a")


@pytest.mark.parametrize(("bad", "message"), [([1.0], "1 items"), ([1.0, 1e300], "too large")])
def test_a_row_that_does_not_fit_fails_alone(read, bad, message):
    table = {"e": [[1.0, 2.0], bad, [3.0, 4.0]]}
    dataset = read(table, dtypes={"e": hr.TensorSpec((2,), "float32")})
    with pytest.raises(hr.DataError, match=rf'record 1.*"e".*{message}'):
        list(dataset)
    assert [row["e"].tolist() for row in dataset.ignore_errors()] == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    "dtypes", [{"f": "int32"}, {"e": "float32"}, {"e": hr.TensorSpec((1, 1), "float32")}, "int8"]
)
def test_types_that_no_row_could_have(read, dtypes):
    with pytest.raises(hr.PlanError, match="dtypes="):
        read({"e": [[1.0]]}, dtypes=dtypes)


def test_a_size_may_be_a_float(read):
    dataset = read({"x": [1]}, max_record_bytes=1e6).with_options(memory_limit=2e9)
    assert list(dataset) == [{"x": 1}]
    assert dataset.stats()["memory_limit"] == 2_000_000_000
    with pytest.raises(hr.PlanError, match=r"memory_limit is 0\.5"):
        dataset.with_options(memory_limit=0.5)
