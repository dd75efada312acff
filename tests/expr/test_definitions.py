"""The Python and C++ builders agree with the engine, which alone defines the expressions."""

import inspect
import json
import re
from pathlib import Path

import pytest
from support.small_tokenizers import build

import headrace as hr
from headrace import Dataset, Expr, col

HEADER = (Path(__file__).parents[2] / "include/headrace/expr.hpp").read_text()
SAMPLES = {"vocabulary": ["a"], "boundaries": [1], "dtype": "int8"}  # Any other takes a 4.
SAMPLES |= {"root": ".", "dtypes": {"a": "int8"}}
SAMPLES |= {"p": 0.5, "kernel_size": 3}
SAMPLES |= {"tokenizer": build("words")}
SAMPLES |= {"tz": "UTC", "pattern": "(a)", "prefix": "a", "suffix": "a"}
SAMPLES["sizes"] = [[4, 4]]


def refusal(expression):
    steps = [{"op": "range", "stop": 1}, {"op": "map", "expressions": expression}]
    with pytest.raises(hr.PlanError) as caught:
        Dataset.from_json(json.dumps({"version": 1, "steps": steps}))
    return str(caught.value)


def named_arguments(name):
    """Return what the engine says that an expression takes."""
    for operands in range(4):
        text = refusal({"op": name, "args": [{"op": "col"}] * operands, "?": 0})
        if listed := re.search(r"it takes \[(.*)\]", text):
            return re.findall(r"\w+", listed[1])
    raise AssertionError(text)


NAMES = re.findall(r"\w+", refusal({"op": "?"}).partition("there are")[2])
ARGUMENTS = {name: named_arguments(name) for name in NAMES}
METHODS = [name for name in NAMES if ARGUMENTS[name] and hasattr(Expr, name)]


def parameters(name):
    given = list(inspect.signature(getattr(Expr, name)).parameters.values())[1:]
    return [p for p in given if p.name != "pair"]  # That is an operand.


def required(name):
    return {p.name: SAMPLES.get(p.name, 4) for p in parameters(name) if p.default is p.empty}


def not_at_their_defaults(expression):
    """Return the arguments that a state names, which leaves out those at the engine's defaults."""
    untyped = Dataset.range(1).map(lambda x: x)
    step = iter(untyped.map(expression)).state_dict()["steps"][-1]["step"]
    return set(re.findall(r"(\w+)=", step))


def test_only_the_forms_with_a_notation_of_their_own_lack_a_method():
    lacking = {name for name in NAMES if ARGUMENTS[name]} - set(METHODS)
    functions = {"col", "annotated", "cross_hashed"}
    assert lacking == functions | {"literal", "get", "slice", "dict", "with_columns"}


def test_mask_tokens_has_the_engines_arguments_after_the_tokenizer_that_may_supply_three():
    ids = {"mask_token_id": 1, "vocab_size": 2, "special_ids": [0]}
    assert [p.name for p in parameters("mask_tokens")][-7:] == ARGUMENTS["mask_tokens"][:-1]
    assert not_at_their_defaults(col().mask_tokens(**ids)) == set(ids)


@pytest.mark.parametrize("name", [name for name in METHODS if name != "mask_tokens"])
def test_a_method_has_the_engines_arguments_and_defaults(name):
    assert [p.name for p in parameters(name)] == [a for a in ARGUMENTS[name] if a != "draw"]
    given = required(name)
    operand = col().random_flip() if name == "with_probability" else col()
    assert not_at_their_defaults(getattr(operand, name)(*given.values())) == set(given)


def test_the_header_has_the_engines_defaults():
    pattern = r'  Expr (\w+)\([^)]*?(\w+) = ("\w*"|[\d.]+|true|false)\)'
    found = re.findall(pattern, HEADER)
    assert found
    for name, argument, default in found:
        expression = getattr(col(), name)(**required(name), **{argument: json.loads(default)})
        assert not_at_their_defaults(expression) == set(required(name)), name


def test_the_header_knows_which_expressions_draw():
    listed = re.search(r"if \(!is\(\{(.*?)\}\)\) return;", HEADER, re.DOTALL)[1]
    assert set(re.findall(r"\w+", listed)) == {name for name in NAMES if "draw" in ARGUMENTS[name]}
