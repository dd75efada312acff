"""describe, against exact arithmetic, pandas and pyarrow; and drop and rename."""

import collections
import decimal
import math
import pickle
import statistics

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import pages

import headrace as hr
from headrace import Dataset, col

N = 1_500
rng = np.random.default_rng(0)


def gaps(values, dtype=None):
    return pa.array(values, dtype, mask=rng.random(N) < 0.1)


NUMBERS = {
    "offset": gaps(1e15 + rng.normal(size=N)),
    "wide": gaps(rng.normal(size=N) * 10.0 ** rng.integers(-320, 300, N)),
    "tiny": gaps(rng.normal(size=N) * 1e-315),
    "single": gaps(np.where(rng.random(N) < 0.1, np.nan, rng.normal(size=N)).astype("f4")),
    "half": gaps((rng.normal(size=N) * 10.0 ** rng.integers(-7, 4, N)).astype("f2")),
    "constant": pa.array(np.full(N, 0.1)),
    "int8": gaps(rng.integers(-128, 128, N, "i1")),
    "int64": gaps(rng.choice([-(2**63), 2**63 - 1, 5, -7], N)),
    "uint64": gaps(rng.integers(2**64 - 9, 2**64, N, "u8")),
    "bool": gaps(rng.random(N) < 0.3),
}
WORDS = ["", "a", 'q"\\\n', "é猫\u2028", "long" * 50, *map(str, range(300))]
TEXTS = {
    "word": gaps(rng.choice(WORDS, N)),
    "bytes": gaps([rng.bytes(rng.integers(2)) for _ in range(N)]),
}
TABLE = pa.table(NUMBERS | TEXTS)


def described(**columns):
    return Dataset.from_arrow(pa.table(columns)).describe()


@pytest.fixture(scope="module")
def stats():
    return Dataset.from_arrow(TABLE).describe()


@pytest.mark.parametrize("name", NUMBERS)
def test_figures_are_exact_and_rounded_once(stats, name):
    values = [x for x in TABLE[name].to_pylist() if x is not None and not math.isnan(x)]
    got = stats[name]
    assert (stats.rows, got.count, got.nulls) == (N, len(values), N - len(values))
    assert (got.min, got.max, got.mean) == (
        min(values),
        max(values),
        float(statistics.mean(values)),
    )
    assert got.std == pytest.approx(statistics.stdev(values), rel=3e-16, abs=5e-324)


@pytest.mark.parametrize("name", ["word", "bytes", "int8", "int64", "uint64"])
def test_a_vocabulary_is_whole_and_lookup_takes_it(stats, name):
    counts = collections.Counter(TABLE[name].drop_null().to_pylist())
    want = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    got = stats[name]
    assert list(zip(got.vocabulary, got.counts, strict=True)) == want
    indices = Dataset.from_arrow(TABLE).map(col(name).lookup(got.vocabulary, strict=True))
    again = indices.describe()["value"]
    assert (again.vocabulary, again.counts) == (list(range(got.distinct)), got.counts)


@pytest.mark.parametrize(("threads", "chunk_rows"), [(1, 0), (2, 7), (5, 100)])
def test_it_is_the_same_however_the_rows_come(stats, threads, chunk_rows, monkeypatch):
    monkeypatch.setenv("HEADRACE_CHUNK_ROWS", str(chunk_rows))
    rows = Dataset.from_arrow(TABLE).with_options(threads=threads)
    for arranged in (rows, rows.shuffle(), rows.batch(50).batch(3)):
        assert arranged.describe().to_json() == stats.to_json()
    assert pickle.loads(pickle.dumps(stats)) == hr.Summary(stats.to_json()) == stats


def test_times_and_decimals_agree_with_pandas():
    times = pd.Series(rng.integers(10**9, size=99).view("M8[s]")).mask(np.arange(99) < 5)
    spans = times - times.min()
    got = described(
        time=times.dt.tz_localize("UTC"), span=spans, price=[decimal.Decimal("1.25")] * 99
    )
    for ours, theirs in ((got["time"], times), (got["span"], spans)):
        assert (ours.nulls, ours.min, ours.max) == (5, theirs.min(), theirs.max())
        assert (
            abs(ours.mean - theirs.mean()) <= pd.Timedelta(1, "s") >= abs(ours.std - theirs.std())
        )
    assert (got["price"].mean, got["price"].std) == (1.25, 0)


def test_lists_and_dicts_are_described_by_their_items():
    events = [[{"id": 1}, None, {"id": None}], None, [], [{"id": 3}]]
    got = described(events=events, user=[{"age": 4.0}, None, {"age": math.inf}, {"age": None}])
    ids, age = got["events.id"], got["user.age"]
    assert (ids.count, ids.nulls, ids.mean, ids.min_length, ids.max_length) == (2, 3, 2, 0, 3)
    assert (age.count, age.nulls, age.min, age.mean) == (2, 2, 4, math.inf) and math.isnan(age.std)
    pairs = Dataset.range(1).map(lambda x: (np.ones((2, 3)), x)).describe()
    assert (pairs["0"].count, pairs["0"].max_length, pairs["1"].std) == (6, 2, None)


def test_a_vocabulary_is_bounded_and_never_cut_short():
    assert Dataset.range(1_000).describe(max_vocabulary=1_000)["value"].distinct == 1_000
    many = Dataset.range(2_000_000).with_options(memory_limit="16MiB")
    bounded = many.describe()["value"]
    assert (bounded.distinct, bounded.mean) == (None, 999_999.5)
    with pytest.raises(hr.PlanError, match="more than 100,000 distinct values"):
        _ = bounded.vocabulary
    with pytest.raises(hr.MemoryLimitError, match="Lower max_vocabulary"):
        many.describe(max_vocabulary=10**7)
    documents = Dataset.from_arrow(pa.table({"text": [letter * 10**6 for letter in "ab"]}))
    with pytest.raises(hr.PlanError, match="very long"):
        _ = documents.describe(max_vocabulary=9)["text"].vocabulary


def test_bad_rows_and_endless_datasets_are_errors():
    rows = Dataset.from_tensor_slices(np.array(["1", "x", "3"])).map(col().cast("int8"))
    with pytest.raises(hr.DataError, match="element 1"):
        rows.describe()
    assert rows.ignore_errors().describe()["value"].mean == 2
    with pytest.raises(hr.PlanError, match="repeats for ever"):
        rows.repeat().describe()


@pytest.mark.filterwarnings("ignore:filter.* follows split_by_rank")
@pytest.mark.parametrize("lanes", [None, 4])
def test_after_a_split_it_describes_that_ranks_share(lanes):
    share = Dataset.range(8).split_by_rank(1, 2, lanes=lanes).filter(col() > 1)
    assert share.describe()["value"].vocabulary == sorted(share) != []


def test_a_reader_skips_what_is_dropped(tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"a": [1, 2], "b": [3, 4], "c": [5, 6]}), path, use_dictionary=False)
    with path.open("r+b") as file:
        file.seek(pq.read_metadata(path).row_group(0).column(0).data_page_offset)
        file.write(b"\xff" * 9)
    rows = hr.read_parquet(path).take(1)
    with pytest.raises(hr.DataError):
        list(rows)
    assert list(rows.drop("a").rename({"b": "label"})) == [{"label": 3, "c": 5}]
    assert list(Dataset.from_json(rows.drop("b").select("c").to_json())) == [{"c": 5}]
    for mistake, message in (
        (lambda: rows.drop("z"), 'no column "z"'),
        (lambda: rows.drop("a", "b", "c"), "no column would be left"),
        (lambda: rows.rename({"z": "a"}), 'no column "z"'),
        (lambda: rows.rename({"a": "b"}), 'two columns would be named "b"'),
        (lambda: Dataset.range(1).drop("a"), "only a dict"),
    ):
        with pytest.raises(hr.PlanError, match=message):
            mistake()


def test_the_table_prints_as_the_manual_shows_it(capsys):
    (shown,) = pages.run_by(__file__, "docs/guides/tables.md")
    pages.run_page("docs/guides/tables.md")
    assert shown in capsys.readouterr().out
