"""List columns keep their rows through every operator, and their nulls through padding."""

import pickle
import random
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.resume import chunk_rows

import headrace as hr

Dataset = hr.Dataset
r = random.Random(0)
ROWS = [r.choices(range(1000), k=r.choice([0, 1, 5, 40])) for _ in range(60)]
NESTED = [[row[:1], [], row[1:]][: len(row)] for row in ROWS]


@pytest.fixture
def parquet(tmp_path):
    def read(**columns):
        pq.write_table(pa.table(columns), tmp_path / "lists.parquet", row_group_size=25)
        return hr.read_parquet(tmp_path / "lists.parquet")

    return read


def sliced():
    def ragged(rows, values):
        return hr.Ragged(values, np.cumsum([0, *map(len, rows)]))

    values = np.array([token for row in ROWS for token in row])
    inner = ragged([part for row in NESTED for part in row], values)
    columns = {"ids": ragged(ROWS, values), "nested": ragged(NESTED, inner)}
    return Dataset.from_tensor_slices({"n": np.arange(len(ROWS)), **columns})


STEPS = {
    "batch of batches": lambda d: d.batch(2, True).batch(3).unbatch().unbatch(),
    "cache": lambda d: d.cache(),
    "concatenate": lambda d: d.take(7).concatenate(d.skip(20)),
    "enumerate": lambda d: d.enumerate().map(hr.col(1)),
    "filter": lambda d: d.filter(lambda e: len(e["ids"]) != 1),
    "filter, expression": lambda d: d.filter(hr.col("ids").length() > 1),
    "flat_map": lambda d: Dataset.range(2).flat_map(lambda i: d.shard(2, i)),
    "ignore_errors": lambda d: d.ignore_errors(),
    "interleave": lambda d: Dataset.range(3).interleave(lambda i: d.skip(i), 2, 3),
    "map on batches": lambda d: d.batch(7).map(lambda batch: batch, 2).unbatch(),
    "pickle": lambda d: pickle.loads(pickle.dumps(d)),
    "prefetch": lambda d: d.prefetch(3),
    "random_split": lambda d: d.random_split([0.5, 0.5], seed=1)[1],
    "repeat": lambda d: d.repeat(2),
    "sample_from_datasets": lambda d: Dataset.sample_from_datasets([d, d.skip(5)], seed=1),
    "select": lambda d: d.select("nested", "ids", "n"),
    "shard, skip, take": lambda d: d.shard(3, 1).skip(2).take(11),
    "shuffle": lambda d: d.shuffle(),
    "shuffle, windows": lambda d: d.shuffle(16),
    "shuffle of batches": lambda d: d.batch(4).shuffle(5).unbatch(),
    "with_columns": lambda d: d.with_columns(ids=hr.col("ids") * 1, nested=hr.col("nested") + 0),
    "zip": lambda d: Dataset.zip(d, d.skip(3)).map(hr.col(1)),
}


@pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")
@pytest.mark.parametrize("step", STEPS)
def test_each_row_keeps_its_lists(step, parquet):
    from_file = parquet(n=range(len(ROWS)), ids=ROWS, nested=NESTED)
    for source, rows_in_a_chunk in [(sliced(), 0), (from_file, 0), (from_file, 3)]:
        with chunk_rows(rows_in_a_chunk):
            batches = list(STEPS[step](source).batch(8))
        assert len(batches) > 1
        for batch in batches:
            assert batch["ids"].offsets[0] == 0
            assert [row.tolist() for row in batch["ids"]] == [ROWS[n] for n in batch["n"]]
            nested = [[part.tolist() for part in row] for row in batch["nested"]]
            assert nested == [NESTED[n] for n in batch["n"]]


@pytest.mark.parametrize(
    "step",
    [
        lambda d: d.pack("ids", 2),
        lambda d: d.pack("ids", 2, "best_fit"),
        lambda d: d.padded_batch(1),
        lambda d: d.bucket_by_sequence_length("ids", [1], [1, 1]),
    ],
)
def test_a_null_list_fails_alone_and_names_its_cure(step, parquet):
    def tokens(dataset):
        return [token for row in dataset for token in row["ids"].ravel().tolist()]

    source = parquet(ids=[[1, 2], None, [3, 4]])
    with pytest.raises(hr.DataError, match=r'lists.parquet.*\["ids"\] .*null.*fill_null'):
        tokens(step(source))
    assert tokens(step(source).ignore_errors()) == [1, 2, 3, 4]
    assert tokens(step(source.with_columns(ids=hr.col("ids").fill_null([])))) == [1, 2, 3, 4]


def test_a_null_token_is_never_packed(parquet):
    rows = parquet(ids=[[1], [2, None], [3]]).pack("ids", 2)
    with pytest.raises(hr.DataError, match="holds a null token"):
        list(rows)
    assert [row["ids"].tolist() for row in rows.ignore_errors()] == [[1, 3]]


def test_null_items_stay_null_beside_the_padding(parquet):
    source = parquet(x=[[0.5, None], [1.5]], words=[[None], ["a", "b"]], label=[None, 2.0])
    (batch,) = source.padded_batch(2, padding_values=-1)
    np.testing.assert_equal(batch["x"], [[0.5, np.nan], [1.5, -1]])
    np.testing.assert_equal(batch["label"], [np.nan, 2])
    assert batch["words"].tolist() == [[None, ""], ["a", "b"]]


def test_a_list_of_dicts_is_padded_to_a_dict_of_arrays(parquet):
    objects = [[{"box": [1, 2], "label": 7}], [{"box": [3], "label": 8}, {"box": [], "label": 9}]]
    (batch,) = parquet(objects=objects).padded_batch(2, None, {"objects": {"label": -1}})
    assert batch["objects"]["box"].tolist() == [[[1, 2], [0, 0]], [[3, 0], [0, 0]]]
    assert batch["objects"]["label"].tolist() == [[7, -1], [8, 9]]


EVENTS = [[{"id": 3 * i + j, "at": {"tags": ["a"] * j}} for j in range(i % 4)] for i in range(60)]


def arrow_rows(dataset):
    return pa.table(dataset).column(0).to_pylist()


@pytest.mark.parametrize("step", ["shard, skip, take", "prefetch"])
@pytest.mark.parametrize("batch", [lambda d: d, lambda d: d.batch(7)])
def test_a_name_takes_that_entry_from_each_dict_of_a_list(parquet, step, batch):
    source = batch(STEPS[step](parquet(events=[*EVENTS, None, [None, {"id": None, "at": None}]])))
    rows, events = arrow_rows(source), hr.col("events")
    ids = [row and [e and e["id"] for e in row] for row in rows]
    tags = [row and [e and e["at"] and e["at"]["tags"] for e in row] for row in rows]
    assert arrow_rows(source.map(events["id"])) == ids
    assert arrow_rows(source.map(events[1:]["id"] * 1)) == [row and row[1:] for row in ids]
    assert arrow_rows(source.map(events["at"]["tags"])) == tags
    with pytest.raises(hr.PlanError, match='no column "ID".*the columns are "id", "at"'):
        source.map(events["ID"])


def test_a_map_has_keys_and_values_and_a_first_item_may_have_a_default(parquet):
    source = parquet(m=pa.array([[("a", 1), ("b", 2)], []], pa.map_(pa.string(), pa.int64())))
    assert arrow_rows(source.map(hr.col("m")["key"])) == [["a", "b"], []]
    assert list(source.map(hr.col("m")["value"][:1].pad_to(1, -1)[0])) == [1, -1]


def test_a_name_reaches_through_a_tensor_of_dicts():
    point = pa.struct([("id", pa.int64()), ("xy", pa.list_(pa.float32(), 2))])
    rows = pa.array([[{"id": 1, "xy": [2, 3]}, None, {"id": 4, "xy": [5, 6]}]], pa.list_(point, 3))
    source, points = Dataset.from_arrow(pa.table({"points": rows})), hr.col("points")
    ((ids, xy),) = source.map((points["id"].fill_null(0), points["xy"].fill_null(9)))
    assert (ids.tolist(), xy.tolist()) == ([1, 0, 4], [[2, 3], [9, 9], [5, 6]])


@pytest.mark.parametrize("executor", ["thread", "process"])
def test_a_batchs_function_may_return_lists_of_dicts(parquet, executor):
    batches = parquet(events=EVENTS).batch(7).map(lambda batch: batch, executor=executor)
    assert arrow_rows(batches) == EVENTS


def test_lists_of_dicts_are_dense_by_entry_and_fit_their_own_spec(parquet):
    batches = parquet(events=EVENTS[:3]).batch(3)
    (batch,) = batches
    assert batch["events"].to_dense(-1)["id"].tolist() == [[-1, -1], [3, -1], [6, 7]]
    assert arrow_rows(Dataset.from_tensor_slices(batch)) == EVENTS[:3]
    ids = parquet(events=[[{"id": 1}, {"id": 2}], []]).batch(2)
    (batch,) = ids.map(lambda batch: batch, output_signature=ids.element_spec)
    assert [row.tolist() for row in batch["events"]["id"]] == [[1, 2], []]


def test_a_batchs_function_may_return_decimals_with_nulls(parquet):
    prices = [None if i % 9 == 1 else Decimal(i - 20) / 4 for i in range(200)]
    batches = parquet(price=prices).batch(4)
    for signature in (None, batches.element_spec):
        assert arrow_rows(batches.map(lambda batch: batch, output_signature=signature)) == prices


def test_padded_and_packed_batches_reach_arrow(parquet):
    source = parquet(ids=[[1, 2, 3], [4]])
    for batches in (source.padded_batch(2, {"ids": 3}), source.pack("ids", 3).batch(2)):
        (batch,) = pa.RecordBatchReader.from_stream(batches)
        assert batch["ids"].to_numpy_ndarray().tolist() == [[1, 2, 3], [4, 0, 0]]


def test_pack_spares_the_reader_the_other_columns(parquet):
    source = parquet(ids=[[1, 2]] * 50, text=[f"{i:100000}" for i in range(50)])
    rows = source.shuffle().pack("ids", 4)
    assert sum(1 for _ in rows) == 25
    assert rows.stats()["peak_bytes"] < 500_000
