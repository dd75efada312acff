"""What rebuilds a cache on disk, and what does not."""

import contextlib
import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import headrace as hr
from headrace import Dataset, col

SCRIPT = """
import dataclasses, enum, functools, logging, math, pathlib, re, threading
from random import random
import numpy as np
import settings

SCALE, WORDS, TABLE = 2, {"a", "b", "c"}, np.array([0, 1, 2])
PATTERN, LOCK, LOG = re.compile("x+"), threading.Lock(), logging.getLogger("train")

class Mode(enum.Enum):
    FAST = 100

@dataclasses.dataclass
class Shift:
    by: int
    where: pathlib.Path = pathlib.Path("data")
    def __call__(self, x):
        return x + self.by

@functools.lru_cache
def helper(n):
    return 0 if n < 1 else helper(n - 1) + 10

def make(offset):
    def function(x, extra=5):
        with LOCK:
            LOG.debug("%s %s", PATTERN, random)
        terms = [len(WORDS) for _ in "z"] + [TABLE[x], helper(1), settings.BIAS, Mode.FAST.value]
        return shift(x * SCALE + offset + extra + math.floor(1.5) + sum(terms))
    return function

shift = Shift(7)
function = make(3)
"""

EDITS = {
    "its code": ("x * SCALE", "x ** SCALE"),
    "its code;": ("1.5", "2.5"),
    "its defaults": ("extra=5", "extra=6"),
    "the variable offset": ("make(3)", "make(4)"),
    "the global SCALE": ("= 2,", "= 3,"),
    "the global WORDS": (', "c"', ""),
    "the global TABLE": ("1, 2]", "1, 9]"),
    "the global helper": ("+ 10", "+ 11"),
    "the global shift": ("Shift(7)", "Shift(8)"),
    "the global shift;": ("x + self.by", "x - self.by"),
    "the global Mode": ("100", "200"),
    "the global settings": ("import settings", "import settings; settings.BIAS = 1"),
}


@pytest.fixture
def run(tmp_path, monkeypatch):
    (tmp_path / "settings.py").write_text("BIAS, UNUSED = 0, object()")
    monkeypatch.syspath_prepend(tmp_path)

    def run(script):
        names = {"__name__": "__main__"}
        exec(script, names)
        ds = Dataset.range(3).map(names["function"]).cache(tmp_path / "cache")
        assert list(ds) == [names["function"](x) for x in range(3)]
        return ds.stats()["stages"][0]["elements"] > 0

    yield run
    sys.modules.pop("settings", None)


@pytest.mark.parametrize("part", EDITS)
def test_an_edit_to_a_function_rebuilds_the_cache_and_says_why(run, part, caplog):
    assert run(SCRIPT) and not caplog.text
    assert run(SCRIPT.replace(*EDITS[part]))
    assert f"a change in: function 1, function: {part.strip(';')}. " in caplog.text


def test_comments_moved_lines_and_unused_names_rebuild_nothing(run):
    assert run(SCRIPT)
    assert not run("\nOTHER = 1\n" + SCRIPT.replace("with LOCK:", "# why\n\n        with LOCK:"))


def test_another_process_finds_the_cache_warm(run, tmp_path):
    ending = """
        import headrace as hr
        ds = hr.Dataset.range(3).map(function).cache("cache")
        print(sum(ds), ds.stats()["stages"][0]["elements"])
    """
    (tmp_path / "train.py").write_text(SCRIPT + textwrap.dedent(ending))
    environment = {**os.environ, "PYTHONPATH": str(Path(hr.__file__).parents[1])}
    printed = [
        subprocess.check_output(
            [sys.executable, "train.py"], cwd=tmp_path, env=environment | {"PYTHONHASHSEED": seed}
        ).split()
        for seed in "12"
    ]
    assert printed == [[b"396", b"3"], [b"396", b"0"]]


def test_an_edited_file_rebuilds_the_cache_though_its_size_is_the_same(tmp_path, caplog):
    def build():
        return hr.read_text(path).map(col("text")).cache(tmp_path / "cache")

    path = tmp_path / "lines.txt"
    path.write_text("a\n")
    first = build()
    assert list(first) == ["a"]
    for time, (text, dataset) in enumerate([("b", build), ("c", lambda: first)]):
        path.write_text(text + "\n")
        os.utime(path, ns=(time, time))
        assert list(dataset()) == [text]
    assert "step 1, read_text: the files' names, sizes or times" in caplog.text


@pytest.mark.parametrize(
    "source", [Dataset.from_tensor_slices, lambda columns: Dataset.from_arrow(pa.table(columns))]
)
def test_arrays_are_known_by_their_content(tmp_path, source):
    def run(last, words):
        numbers = np.append(np.zeros(299_999), last)
        ds = source({"n": numbers, "w": words * 150_000}).skip(299_999).cache(tmp_path)
        assert list(ds) == [{"n": last, "w": words[1]}]
        return ds.stats()["stages"][1]["elements"] > 0

    runs = [(1, ["a", "bc"]), (1, ["a", "bc"]), (2, ["a", "bc"]), (2, ["ab", "c"])]
    assert [run(*arguments) for arguments in runs] == [True, False, True, True]


def test_the_plan_counts_and_performance_options_do_not(tmp_path, caplog):
    def entries(ds):
        list(ds.cache(tmp_path))
        return len(list(tmp_path.iterdir()))

    ten = Dataset.range(10)
    assert entries(ten.map(np.negative).take(4)) == 1
    assert entries(ten.prefetch(2).map(np.negative, 3).with_options(threads=1).take(4)) == 1
    assert entries(ten.map(np.negative).take(5)) == 2
    assert "a change in: step 3, take. " in caplog.text


def test_sequences_generators_and_datasets_in_closures_count(tmp_path):
    for values in ([1, 2], [1, 3]):
        inner = Dataset.from_tensor_slices(np.array(values))
        for source in (
            Dataset.from_sequence(values),
            Dataset.from_generator(iter, args=(values,)),
            Dataset.range(1).flat_map(lambda _, inner=inner: inner),
        ):
            assert list(source.cache(tmp_path)) == values


def test_a_function_that_a_library_made_counts_by_what_it_was_given(tmp_path):
    for table in (np.array([4, 5]), np.array([4, 6])):
        look_up = contextlib.contextmanager(functools.partial(iter, table))
        ds = Dataset.range(1).map(lambda _, look_up=look_up: np.array(list(look_up().gen)))
        assert next(iter(ds.cache(tmp_path))).tolist() == table.tolist()


def test_what_cannot_be_fingerprinted_asks_for_a_key_which_then_counts(tmp_path):
    def build(factor):
        return Dataset.range(2).map(lambda x: x * factor + int(os.pread(file.fileno(), 1, 0)))

    with open(tmp_path / "number", "w+b", buffering=0) as file:
        with pytest.raises(hr.PlanError, match="the variable file.*Pass key="):
            build(1).cache(tmp_path)
        for digit, factor, key, expected in [
            (b"1", 1, "v1", [1, 2]),
            (b"5", 1, "v1", [1, 2]),
            (b"5", 1, "v2", [5, 6]),
            (b"5", 2, "v2", [5, 7]),
        ]:
            os.pwrite(file.fileno(), digit, 0)
            assert list(build(factor).cache(tmp_path, key)) == expected


def test_a_name_that_is_not_defined_yet_is_refused(tmp_path):
    with pytest.raises(hr.PlanError, match="the global later.*not defined yet"):
        Dataset.range(2).map(eval("lambda x: later(x)", {})).cache(tmp_path)
