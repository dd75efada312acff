"""Times of different units, against Python's integers, which cannot overflow."""

import datetime
import itertools
import operator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr
from headrace import Dataset, col

TICKS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}
MOST, NAT = 2**63 - 1, -(2**63)
DAYS = np.array(["9999-12-31", "2024-05-06", "0001-01-01"], "M8[D]")
NANOS = np.array(["2020-01-01T00:00:00.000000001"] * 3, "M8[ns]")
day, nano = col("d"), col("n")
MISFIT = r"\(9999-12-31\), which datetime64\[ns\] cannot hold"


def evaluate(expression, **columns):
    columns = columns or {"d": DAYS, "n": NANOS}
    return next(iter(Dataset.from_tensor_slices(columns).map(expression).batch(10**4)))


def times(counts, unit):
    return np.array(counts, "i8").view(f"M8[{unit}]")


@pytest.mark.parametrize(("coarse", "fine"), list(itertools.combinations(TICKS, 2)))
def test_comparisons_are_exact_at_the_ends_of_every_unit(coarse, fine):
    ratio = TICKS[coarse] // TICKS[fine]
    edge = MOST // ratio
    xs = [NAT, *(sign * n for sign in (1, -1) for n in (0, 1, edge, edge + 1, MOST))]
    ys = [NAT, *(sign * n for sign in (1, -1) for n in (0, ratio, edge * ratio, MOST))]
    pairs = list(itertools.product(xs, ys))
    x, y = times([p[0] for p in pairs], coarse), times([p[1] for p in pairs], fine)
    ops = operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt

    def want(op, pairs):
        return [op is operator.ne if NAT in (a, b) else op(a * ratio, b) for a, b in pairs]

    got = evaluate(tuple(op(day, nano) for op in ops), d=x, n=y)
    assert [g.tolist() for g in got] == [want(op, pairs) for op in ops]
    constants = list(itertools.product(ops, xs))
    formulas = tuple(
        op(hr.where(True, times(a, coarse), times(a, coarse)), nano) for op, a in constants
    )
    literals = tuple(op(times(a, coarse), nano) for op, a in constants)
    wanted = [want(op, [(a, b) for b in ys]) for op, a in constants]
    for expressions in formulas, literals:
        assert [g.tolist() for g in evaluate(expressions, n=times(ys, fine))] == wanted


@pytest.mark.parametrize(("coarse", "fine"), list(itertools.combinations(TICKS, 2)))
def test_a_cast_keeps_what_fits_and_fails_the_other_rows(coarse, fine):
    ratio = TICKS[coarse] // TICKS[fine]
    edge = MOST // ratio
    rows = Dataset.from_tensor_slices(times([edge, edge + 1, NAT, -edge - 1, -edge], coarse))
    cast = rows.map(col().cast(f"datetime64[{fine}]").cast("int64"))
    with pytest.raises(hr.DataError, match="cannot hold"):
        list(cast)
    assert list(cast.ignore_errors()) == [edge * ratio, NAT, -edge * ratio]


def test_the_last_date_is_later_than_any_nanosecond():
    assert evaluate(day > nano).tolist() == [True, True, False]
    assert evaluate(nano < datetime.date.max).all()
    assert evaluate(nano > datetime.datetime.min).all()
    west = datetime.timezone(datetime.timedelta(hours=-5))
    assert evaluate(nano < datetime.datetime.max.replace(tzinfo=west)).all()


@pytest.mark.parametrize(
    "formula",
    [
        day.cast("datetime64[ns]"),
        hr.where(True, day, nano),
        hr.where(False, nano, DAYS[0]),
        hr.stack([nano, day]),
        hr.stack([day, day]).cast("datetime64[ns]"),
        day.fill_null(nano),
        day.clip(min=nano),
    ],
    ids=repr,
)
def test_a_result_that_does_not_fit_is_an_error(formula):
    with pytest.raises(hr.DataError, match=MISFIT):
        evaluate(formula)


def test_a_constant_that_can_never_fit_is_refused_at_once():
    with pytest.raises(hr.PlanError, match=MISFIT):
        Dataset.from_tensor_slices(NANOS).map(hr.stack([col(), DAYS[0]]))


def test_a_time_that_is_not_chosen_need_not_fit():
    middle = [NANOS[0], DAYS[1], NANOS[0]]
    np.testing.assert_array_equal(evaluate(hr.where(day == DAYS[1], day, nano)), middle)
    np.testing.assert_array_equal(evaluate(hr.where(day != DAYS[1], nano, day)), middle)
    np.testing.assert_array_equal(evaluate(nano.fill_null(day)), NANOS)
    np.testing.assert_array_equal(evaluate(nano.clip(datetime.date.min, datetime.date.max)), NANOS)
    low, high = pd.Timestamp.min, pd.Timestamp.max
    assert evaluate(day.clip(low, high)).view("i8").tolist() == [
        high.value,
        pd.Timestamp(DAYS[1]).value,
        low.value,
    ]


def test_limits_on_times_are_numpys():
    a, b, c = np.array(list(itertools.product([NAT, -5, 0, 7], repeat=3))).T.copy()
    a, b, c = a.view("m8[s]"), b.view("m8[ms]"), c.view("m8[s]")
    x, y, z = col("a"), col("b"), col("c")
    got = evaluate((x.clip(y), x.clip(max=y), x.clip(y, z), y.clip(x, z)), a=a, b=b, c=c)
    wanted = np.maximum(a, b), np.minimum(a, b), a.clip(b, c), b.clip(a, c)
    for result, want in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(result, want, strict=True)


def test_a_bare_count_has_the_unit_of_the_first_time():
    seconds, millis = times([2], "s"), times([3], "ms")
    got = evaluate(hr.stack([1, day, nano]), d=seconds, n=millis)
    assert got.view("i8").tolist() == [[1000, 2000, 3]]


def test_a_count_of_units_never_wraps():
    rows = Dataset.from_tensor_slices(times([2**31 - 1, 2**31, NAT, -1], "s"))
    with pytest.raises(hr.DataError, match="2147483648, which int32 cannot hold"):
        list(rows.map(col().cast("int32")))
    assert list(rows.map(col().cast("int32")).ignore_errors()) == [2**31 - 1, -1]
    np.testing.assert_array_equal(
        list(rows.map(col().cast("float64"))), [2**31 - 1, 2**31, np.nan, -1]
    )


def test_constants_are_converted_exactly_or_refused():
    assert evaluate(nano == pd.Timestamp(NANOS[0])).all()
    assert evaluate(nano == pd.Timestamp(NANOS[0], tz="UTC").tz_convert("Asia/Tokyo")).all()
    assert evaluate(nano == pd.Timedelta(1001, "ns"), n=np.array([1001], "m8[ns]")).all()
    assert evaluate(nano == np.timedelta64(5000, "ps"), n=np.array([5], "m8[ns]")).all()
    for constant in datetime.timedelta.max, np.datetime64(2**62, "h"), np.timedelta64(1, "ps"):
        with pytest.raises(hr.PlanError, match="does not fit"):
            nano.clip(constant)


def test_inputs_and_files_of_different_units_never_wrap(tmp_path):
    joined = Dataset.from_tensor_slices(NANOS).concatenate(Dataset.from_tensor_slices(DAYS))
    for number, values in enumerate([NANOS, DAYS.astype("M8[us]")]):
        pq.write_table(pa.table({"t": values}), tmp_path / f"{number}.parquet")
    for dataset in joined, hr.read_parquet(tmp_path / "*.parquet"):
        with pytest.raises(hr.DataError, match=MISFIT):
            list(dataset)
