"""Powers, log, exp and sqrt, against NumPy in a wider type."""

import itertools

import numpy as np
import pytest
from support.formulas import computed

import headrace as hr
from headrace import col

x, y = col("x"), col("y")
SPECIAL = [0.0, -0.0, 1, -1, 0.5, -0.5, 2, -2, 3, -3, 2**24 + 2, 1e-42, np.inf, -np.inf, np.nan]


@pytest.fixture(autouse=True)
def quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def assert_within_an_ulp(got, exact):
    nearest = exact.astype(got.dtype)
    ordinary = np.isfinite(nearest)
    np.testing.assert_array_equal(got[~ordinary], nearest[~ordinary])
    assert np.all((abs(got - exact) <= np.spacing(abs(nearest)))[ordinary])
    assert np.all((np.signbit(got) == np.signbit(nearest))[~np.isnan(nearest)])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", ["log", "exp", "sqrt"])
def test_functions_are_within_an_ulp_everywhere(name, dtype):
    rng = np.random.default_rng(0)
    any_bits = np.frombuffer(rng.bytes(40_000), dtype)
    usual = [rng.uniform(-760, 720, 5_000), rng.normal(1, 0.3, 5_000), rng.normal(0, 30, 5_000)]
    values = np.concatenate([any_bits, *usual, SPECIAL], dtype=dtype, casting="unsafe")
    got = computed(getattr(x, name)(), x=values).to_numpy()
    assert got.dtype == dtype
    assert_within_an_ulp(got, getattr(np, name)(values.astype(np.longdouble)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_powers_have_the_special_cases_of_c(dtype):
    rng = np.random.default_rng(1)
    drawn = np.stack([rng.lognormal(0, 3, 9_000), rng.normal(0, 8, 9_000)], 1)
    base, exponent = np.concatenate([list(itertools.product(SPECIAL, SPECIAL)), drawn]).T
    base, exponent = base.astype(dtype), exponent.astype(dtype)
    got = computed(x**y, x=base, y=exponent).to_numpy()
    assert_within_an_ulp(got, base.astype(np.longdouble) ** exponent.astype(np.longdouble))
    for constant in (2, 0.5):
        np.testing.assert_array_equal(computed(x**constant, x=base), base**constant)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64"])
def test_integer_powers_wrap_as_in_numpy(dtype):
    base, exponent = np.arange(-20, 20).astype(dtype), np.arange(40).astype(dtype)
    for formula in (lambda a, b: a**b, lambda a, b: a**2, lambda a, b: 3**b):
        got = computed(formula(x, y), x=base, y=exponent).to_numpy()
        np.testing.assert_array_equal(got, formula(base, exponent), strict=True)


def test_integers_give_float32_and_have_no_negative_power():
    for formula in (x.log(), x.exp(), x.sqrt(), x**0.5, x.pow(-1.0)):
        assert computed(formula, x=[4, None]).type == "float"
    assert computed(x**y, x=[2, None], y=[3, -1]).to_pylist() == [8, None]
    rows = hr.Dataset.range(-1, 2)
    with pytest.raises(hr.PlanError, match="Write the exponent as a float"):
        rows.map(col() ** -1)
    assert list(rows.map(2 ** col()).ignore_errors()) == [1, 2]
