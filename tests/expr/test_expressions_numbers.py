"""Arithmetic, comparisons and casts, against NumPy."""

import operator

import numpy as np
import pytest

import headrace as hr

pytestmark = [
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
    pytest.mark.skipif(np.__version__ < "2", reason="the reference is NumPy 2"),
]

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS]
ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod"]
BINARY = [*ARITHMETIC, "eq", "ne", "lt", "le", "gt", "ge", "and_", "or_", "xor"]
ROWS = 613  # A whole block, part of another, and a few values over.
x, y = hr.col("x"), hr.col("y")


def sample(rng, dtype, shape=ROWS):
    """Return a mixture of edge cases, small numbers and numbers of any size."""
    if dtype == "bool":
        return rng.random(shape) < 0.5
    if dtype in FLOATS:
        info = np.finfo(dtype)
        edges = [0, -0.0, -1, np.nan, np.inf, -np.inf, info.max, info.min, info.smallest_subnormal]
        wide = rng.normal(size=shape) * 10.0 ** rng.integers(-9, 21, shape)
    else:
        info = np.iinfo(dtype)
        edges = [0, -1 if info.min else 1, info.min, info.max, info.max // 2, info.max // 2 + 1]
        wide = rng.integers(info.min, info.max, shape, dtype=dtype)
    pools = [rng.choice(np.array(edges, dtype), shape), rng.integers(-9, 9, shape), wide]
    return np.choose(rng.integers(0, 3, shape), [pool.astype(dtype) for pool in pools])


def evaluate(expression, **columns):
    (batch,) = hr.Dataset.from_tensor_slices(columns).map(expression).batch(1 << 20)
    return batch


def assert_same(got, want, note="", signs=True):
    np.testing.assert_array_equal(got, want, err_msg=note, strict=True)
    if signs and want.dtype.kind == "f":
        zero = want == 0
        np.testing.assert_array_equal(np.signbit(got[zero]), np.signbit(want[zero]), err_msg=note)


def reference(name, a, b):
    want = getattr(operator, name)(a, b)
    floats = [v for v in (a, b) if hasattr(v, "dtype") and v.dtype.kind == "f"]
    return want.astype("float32") if name == "truediv" and not floats else want


@pytest.mark.parametrize("name", BINARY)
def test_operators_match_numpy_for_every_pair_of_dtypes(name):
    rng = np.random.default_rng(0)
    columns = {side + dtype: sample(rng, dtype) for side in "xy" for dtype in DTYPES}
    expressions, wanted = {}, {}
    for a, b in (("x" + a, "y" + b) for a in DTYPES for b in DTYPES):
        expression = getattr(operator, name)(hr.col(a), hr.col(b))
        try:
            wanted[a + b] = reference(name, columns[a], columns[b])
            expressions[a + b] = expression
        except TypeError:
            with pytest.raises(hr.PlanError):
                hr.Dataset.from_tensor_slices({a: columns[a], b: columns[b]}).map(expression)
    for pair, got in evaluate(expressions, **columns).items():
        assert_same(got, wanted[pair], pair)


@pytest.mark.parametrize("dtype", DTYPES)
def test_python_scalars_are_weak_and_numpy_scalars_are_not(dtype):
    values = sample(np.random.default_rng(1), dtype)
    expressions, wanted = {}, {}
    for name in [*ARITHMETIC, "lt", "eq"]:
        for scalar in [3, 0, 0.1, -np.inf, np.nan, np.int16(-7), np.float32(0.3), np.uint64(5)]:
            key = f"{name} {scalar!r}"
            expressions[key] = getattr(operator, name)(x, scalar)
            expressions[key + " reflected"] = getattr(operator, name)(scalar, x)
            wanted[key] = reference(name, values, scalar)
            wanted[key + " reflected"] = reference(name, scalar, values)
    for key, got in evaluate(expressions, x=values).items():
        assert_same(got, wanted[key], key)


@pytest.mark.parametrize(
    ("dtype", "literal"),
    [("uint8", 256), ("uint8", -1), ("int64", 2**63), ("float16", 70_000), ("float32", 1e39)],
)
def test_a_literal_that_does_not_fit_is_refused(dtype, literal):
    with pytest.raises(hr.PlanError, match=f"does not fit {dtype}"):
        hr.Dataset.from_tensor_slices({"x": np.zeros(1, dtype)}).map(x + literal)


def test_the_largest_integer_literals_are_exact():
    got = evaluate((x + (2**64 - 2), y - (2**63 - 1)), x=np.ones(1, "uint64"), y=-np.ones(1, int))
    assert [column.item() for column in got] == [2**64 - 1, -(2**63)]


@pytest.mark.parametrize("source", DTYPES)
def test_casts_match_numpy_wherever_it_defines_them(source):
    values = sample(np.random.default_rng(2), source, 5000)
    for target, got in evaluate({to: x.cast(to) for to in DTYPES}, x=values).items():
        defined = np.full(len(values), True)
        if source in FLOATS and target in INTEGERS:
            wide, info = values.astype("float64"), np.iinfo(target)
            defined = (wide >= info.min) & (wide < info.max)
            assert (got[wide >= info.max] == info.max).all()
            assert (got[wide < info.min] == info.min).all()
            assert (got[np.isnan(wide)] == 0).all()
        assert_same(got[defined], values.astype(target)[defined], target)


@pytest.mark.parametrize("wide", ["float32", "float64"])
def test_float16_rounds_as_numpy_does_around_every_tie(wide):
    halves = np.arange(1 << 16).astype("uint16").view("float16")
    assert_same(evaluate(x.cast(wide), x=halves), halves.astype(wide))
    ties = (halves[:-1].astype(wide) + halves[1:].astype(wide)) / 2
    near = np.concatenate([ties, np.nextafter(ties, np.inf), np.nextafter(ties, -np.inf)])
    assert_same(evaluate(x.cast("float16"), x=near), near.astype("float16"))


def test_bfloat16_matches_ml_dtypes():
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    rng = np.random.default_rng(3)
    a, b = sample(rng, "float32"), sample(rng, "float32")
    got = evaluate((x.cast("bfloat16") * y.cast("bfloat16")).cast("float32"), x=a, y=b)
    assert_same(got, (a.astype(bfloat16) * b.astype(bfloat16)).astype("float32"))


def test_scaling_bytes_gives_numpys_bits_for_any_divisor():
    pixels = np.arange(256, dtype="uint8").reshape(4, 8, 8)
    divisors = [*range(-3, 300), 127.5, 0.1, 1e-39, 1e38, float("inf"), float("nan")]
    results = evaluate(tuple(x.cast("float32") / d for d in divisors), x=pixels)
    for divisor, got in zip(divisors, results):
        assert_same(got, pixels.astype("float32") / divisor, str(divisor))


@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS])
def test_functions_match_numpy(dtype):
    rng = np.random.default_rng(4)
    a, b = sample(rng, dtype), sample(rng, dtype)
    exact = (-x, abs(x), x.clip(1, 100), x.clip(y), x.clip(max=y), hr.where(x > y, x, 7))
    wanted = (-a, abs(a), a.clip(1, 100), a.clip(b), a.clip(None, b), np.where(a > b, a, 7))
    for got, want in zip(evaluate(exact, x=a, y=b), wanted):
        assert_same(got, want, signs=False)
    got = evaluate(x.log1p(), x=a)
    assert got.dtype == (dtype if dtype in FLOATS else "float32")
    want = np.log1p(a.astype("float64")).astype(got.dtype)
    np.testing.assert_allclose(got, want, rtol=2 * np.finfo(got.dtype).eps)


def test_invert_is_logical_for_booleans_and_bitwise_for_integers():
    a, b = np.array([True, False]), np.array([5, -128], "int8")
    for got, want in zip(evaluate((~x, ~y), x=a, y=b), (~a, ~b)):
        assert_same(got, want)


def random_tree(rng, columns, depth):
    """Return an expression, and NumPy's result for it with the rows' axis last."""
    if depth == 0:
        name = str(rng.choice(list(columns)))
        return hr.col(name), np.moveaxis(columns[name], 0, -1)
    left, a = random_tree(rng, columns, depth - 1)
    right, b = random_tree(rng, columns, rng.integers(depth))
    name = rng.choice([*ARITHMETIC, "where"])
    if name == "where":
        return hr.where(left < right, left, right), np.where(a < b, a, b)
    return getattr(operator, name)(left, right), reference(name, a, b)


@pytest.mark.parametrize("seed", range(40))
def test_generated_trees_broadcast_alike_before_and_after_batch(seed):
    rng = np.random.default_rng(seed)
    shapes = [(), (), (5,), (3, 1), (3, 5), (2, 1, 1)]
    columns = {
        name: sample(rng, rng.choice(DTYPES[1:]), (50, *shapes[rng.integers(len(shapes))]))
        for name in "abcd"
    }
    expression, want = random_tree(rng, columns, 4)
    ds = hr.Dataset.from_tensor_slices(columns)
    for pipeline in (ds.map(expression).batch(16), ds.batch(16).map(expression)):
        assert_same(np.concatenate(list(pipeline)), np.moveaxis(want, -1, 0), repr(expression))


def test_an_array_is_a_constant_of_the_examples_shape():
    images = sample(np.random.default_rng(5), "uint8", (9, 4, 4, 3))
    mean = np.array([120, 115, 100], "float32")
    assert_same(evaluate(mean - x, x=images), mean - images)


def test_times_compare_across_units():
    times = np.array(["2024-01-01T00:00:00.001", "2024-01-01", "1969-07-20"], "datetime64[ms]")
    day = np.datetime64("2024-01-01")
    got = evaluate((x > day, x == day, x.cast("int64"), x.cast("datetime64[s]")), x=times)
    wanted = (times > day, times == day, times.astype("int64"), times.astype("datetime64[s]"))
    for column, want in zip(got, wanted):
        assert_same(column, want)
