"""Expressions on strings, against Python's str and Polars' regular expressions."""

import random

import polars as pl
import pyarrow as pa
import pytest
from support.formulas import computed

import headrace as hr
from headrace import col

x = col("x")
ASCII = "abzABZ@[`{ 19,,||-_]\t\n"
OTHERS = "ΣσςΐİıßŉéÉǅЖж猫٣😀\u0301\u00a0\u2003\u0085'"


def texts(alphabet):
    r = random.Random(0)
    return [None, *("".join(r.choices(alphabet, k=r.randrange(14))) for _ in range(1_500))]


@pytest.mark.parametrize("alphabet", [ASCII + "\x1c", ASCII + OTHERS], ids=["ascii", "unicode"])
def test_strings_change_as_in_python(alphabet):
    values = texts(alphabet)
    calls = [("lower",), ("upper",), ("strip",), ("strip", "aé,"), ("strip", ""), ("split",)]
    calls += [("split", ","), ("split", "||"), ("split", "猫"), ("starts_with", "a")]
    for name, *arguments in [*calls, ("ends_with", "é"), ("ends_with", "")]:
        method = getattr(str, name.replace("_", ""))
        want = [None if text is None else method(text, *arguments) for text in values]
        assert computed(getattr(x, name)(*arguments), x=values).to_pylist() == want, name


@pytest.mark.parametrize(
    "pattern",
    [
        *("é", "(?i)éa?|ς", r"^\w+$", r"\d\D", r"\s\S", r"\W{2}", r"[\W_]{3}", r"[^\w\s]"),
        *(r"[\d\-]+", r"[]\d]a", r"\\d|\[", r"[[:upper:]\d]{2}", r"^.$", r"\p{Greek}+", "a*"),
    ],
)
def test_patterns_match_as_in_polars(pattern):
    values = texts(ASCII + OTHERS)
    strings = pl.Series(values).str
    assert computed(x.contains(pattern), x=values).to_pylist() == list(strings.contains(pattern))
    want = strings.extract(f"({pattern})|z")
    assert computed(x.extract(f"({pattern})|z"), x=values).to_pylist() == list(want)


def test_a_literal_is_no_pattern_and_lists_are_changed_item_by_item():
    words = pa.array([["A.B", None], None, [], ["axb"]])
    got = computed(x.lower().contains("a.b", literal=True), x=words)
    assert got.to_pylist() == [[True, None], None, [], [False]]
    assert computed(x.contains(r"[\d-z]"), x=["-", "b"]).to_pylist() == [True, False]


def test_multi_hot_marks_each_index_that_is_in_range():
    indices = pa.array([[0, 2, 2], [], None, [None, 1, 3, -1]])
    got = computed(x.multi_hot(3, "int8"), x=indices)
    assert got.to_pylist() == [[1, 0, 1], [0, 0, 0], None, [0, 1, 0]]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (x.contains("a("), "missing closing .* literal=True"),
        (x.contains("a(?=b)"), "no lookaround"),
        (x.contains(r"\bcaf\b"), "such as é"),
        (x.extract("a"), "has no group 1"),
        (x.split(""), "separator is empty"),
        (x.split().split(), "takes one string"),
        (x.cast("bytes").lower(), r'cast\("string"\)'),
        (x.split().multi_hot(3), "lookup or hash_bucket"),
    ],
)
def test_mistakes_are_found_with_the_plan(formula, message):
    with pytest.raises(hr.PlanError, match=message):
        computed(formula, x=["a"])
