"""Reading times, their parts, zones and differences, against pandas and Python's datetime."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.formulas import computed

import headrace as hr
from headrace import col

x, y = col("x"), col("y")
PARTS = [
    "year",
    "quarter",
    "month",
    "day",
    "day_of_year",
    "day_of_week",
    "hour",
    "minute",
    "second",
]
ZONES = ["America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "+05:45"]
rng = np.random.default_rng(0)
# Any time in 130 years, and then each quarter of an hour about some changes of the clocks.
CHANGES = np.array(["2011-12-29", "2024-03-09", "2024-04-06", "2024-10-05", "2024-11-02"], "M8[us]")
TIMES = np.concatenate(
    [
        rng.integers(-(10**15), 31 * 10**14, 1_000).view("M8[us]"),
        (CHANGES[:, None] + np.arange(300) * np.timedelta64(15, "m")).ravel(),
        np.array(["NaT"], "M8[us]"),
    ]
)


def values(series):
    return pa.array(series, from_pandas=True).to_pylist()


@pytest.mark.parametrize(
    ("unit", "zone"),
    [("ns", None), ("s", None), *zip(("ms", "us", "ns", "us"), ZONES, strict=True)],
)
def test_parts_are_read_on_the_clocks_of_the_zone(unit, zone):
    times = pd.Series(TIMES.astype(f"M8[{unit}]"))
    if zone:
        times = times.dt.tz_localize("UTC").dt.tz_convert(zone)
    for name in PARTS:
        got = computed(getattr(x, name)(), x=times)
        assert got.to_pylist() == values(getattr(times.dt, name)), name
    assert computed(x.week(), x=times).to_pylist() == values(times.dt.isocalendar().week)


@pytest.mark.parametrize("zone", ZONES)
@pytest.mark.parametrize("ambiguous", ["earliest", "latest", "null"])
def test_localizing_agrees_with_pandas(zone, ambiguous):
    times = pd.Series(TIMES[np.datetime64("1972") < TIMES])
    rule = "NaT" if ambiguous == "null" else np.full(len(times), ambiguous == "earliest")
    want = times.dt.tz_localize(zone, ambiguous=rule, nonexistent="NaT")
    got = computed(x.tz_localize(zone, ambiguous, "null"), x=times)
    assert got.equals(pa.array(want))


@pytest.mark.parametrize(
    "format", ["%d/%m/%Y %H:%M", "%y%m%d%H", "%a, %d %b %Y %T", "%B %d, %Y %I:%M:%S.%f %p", "%Y %j"]
)
def test_formats_are_read_as_by_strptime(format):
    texts = [time.strftime(format) for time in TIMES[:300].tolist()]
    spelled = format.replace("%T", "%H:%M:%S")
    want = [datetime.datetime.strptime(text, spelled) for text in texts]
    got = computed(x.to_datetime(format), x=[*texts, None, " "])
    assert got.to_pylist() == [*want, None, None]


def test_csv_parquet_and_counts_give_the_same_local_hour(tmp_path):
    (tmp_path / "a.csv").write_text(
        "iso,log,local,unix,fraction\n"
        "2024-07-01T01:30:00+02:00,30/Jun/2024:19:30:00 -0400,"
        "1/7/2024 8:30,1719790200,1719790200.25\n"
    )
    rows = hr.read_csv(tmp_path / "a.csv", dtypes={"local": "string"})
    instants = (
        col("iso"),
        col("log").to_datetime("%d/%b/%Y:%H:%M:%S %z"),
        col("local").to_datetime("%d/%m/%Y %H:%M").tz_localize("Asia/Tokyo"),
        col("unix").to_datetime(unit="s"),
        col("fraction").to_datetime(unit="s") - datetime.timedelta(milliseconds=250),
    )
    assert set(*rows.map(instants)) == {np.datetime64("2024-06-30T23:30")}
    assert set(*rows.map(tuple(t.tz_convert("Europe/Paris").hour() for t in instants))) == {1}
    as_text = hr.read_csv(tmp_path / "a.csv", dtypes="string")
    assert list(as_text.map(col("iso").to_datetime(utc=True).hour())) == [23]
    paris = pa.array([1719790200_000], pa.timestamp("ms", "Europe/Paris"))
    pq.write_table(pa.table({"x": paris}), tmp_path / "a.parquet")
    assert list(hr.read_parquet(tmp_path / "a.parquet").map(x.hour())) == [1]


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_differences_agree_with_numpy(unit):
    a, b, hour = TIMES, rng.permutation(TIMES).astype(f"M8[{unit}]"), np.timedelta64(1, "h")
    rows = hr.Dataset.from_tensor_slices({"x": a, "y": b})

    def run(formula):
        return next(iter(rows.map(formula).batch(len(a))))

    for formula in (lambda p, q: p - q, lambda p, q: hour + q - abs(p - q), lambda p, q: -(q - p)):
        np.testing.assert_array_equal(run(formula(x, y)), formula(a, b), strict=True)
    seconds = (a - b) / np.timedelta64(1, "s")
    np.testing.assert_allclose(run((x - y).total_seconds()), seconds, rtol=1e-15)
    np.testing.assert_allclose(run((x - y) / hour), (a - b) / hour, rtol=1e-7)
    known = ~np.isnat(a - b)
    whole = run(((x - y) // hour).fill_null(2**40))
    assert list(whole[known]) == list((a - b)[known] // hour) and set(whole[~known]) == {2**40}


NEW_YORK = x.to_datetime().tz_localize("America/New_York")


@pytest.mark.parametrize(
    ("formula", "text", "message"),
    [
        (NEW_YORK, "2024-11-03 01:30", "showed twice"),
        (NEW_YORK, "2024-03-10 02:30", "skipped"),
        (x.to_datetime(), "2024-03-10 02:30Z", "utc=True"),
        (x.to_datetime(), "10/03/2024", "Give its format"),
        (x.to_datetime("%d/%m/%Y"), "30/02/2024", "not a time in the format"),
        (x.to_datetime("%d/%m/%Y"), "03/02/2024 12:00", "not a time in the format"),
        (x.to_datetime() - np.datetime64(-(2**63) + 1, "ns"), "2024-01-01", "cannot hold"),
        (x.cast("int64").to_datetime(unit="s").year(), "1719790200000000", "check its unit"),
    ],
)
def test_a_time_that_cannot_be_known_is_an_error(formula, text, message):
    with pytest.raises(hr.DataError, match=message):
        list(hr.Dataset.from_tensor_slices({"x": np.array([text])}).map(formula))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (x.hour(), r"to_datetime\(\) first"),
        (x.to_datetime("%Y-%m-%d %H:%m"), "%m twice"),
        (x.to_datetime("%I:%M"), "%I and %p together"),
        (x.to_datetime("%Q"), "not one of"),
        (x.to_datetime().tz_convert("UTC"), "no time zone to convert from"),
        (NEW_YORK.tz_convert("Mars/Olympus"), "there is no time zone"),
        (NEW_YORK.tz_convert("Local"), "there is no time zone"),
        (NEW_YORK - x.to_datetime(), "only one of"),
        (NEW_YORK + NEW_YORK, "a point in time"),
    ],
)
def test_mistakes_are_found_with_the_plan(formula, message):
    with pytest.raises(hr.PlanError, match=message):
        computed(formula, x=["a"])
