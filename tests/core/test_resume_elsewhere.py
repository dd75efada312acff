"""A state goes on in another process, on a copy of the files in another folder, and in C."""

import inspect
import json
import multiprocessing
import os
import random
import re
import shlex
import subprocess
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pytest
from pipelines import OPERATORS, SOURCES
from pipelines.calls import add_noise
from pipelines.parquet import files, summed
from support.resume import outcomes, restored

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")

TESTS = Path(__file__).parents[1]
NAMES = [*SOURCES, *OPERATORS]


def test_every_source_and_operator_is_among_the_shared_pipelines():
    steps = [
        name
        for owner in (hr, hr.Dataset)
        for name, function in inspect.getmembers(owner, inspect.isroutine)
        if not name.startswith("_") and "Dataset" in str(function.__annotations__.get("return"))
    ]
    text = "".join(path.read_text() for path in (TESTS / "pipelines").glob("*.py"))
    missing = {name for name in steps if not re.search(rf"\.{name}\(", text)}
    assert len(steps) > 35
    # No step; one that the testers add; one that needs a cluster, so tests/ray runs them on it; and
    # a map by a function that needs transformers, which tests/torch resumes.
    assert missing <= {"from_json", "with_options", "on_ray", "tokenize_chat"}


def build(name, folder):
    """Return a part, followed by draws from a seed that only a state can pass on, and by skips."""
    choices = random.Random(name)
    dataset = SOURCES[name if name in SOURCES else "range"](choices, folder)
    if name in OPERATORS:
        dataset = OPERATORS[name](choices, dataset)
    return dataset.shuffle(3).random_map(add_noise).ignore_errors().batch(2)


def go_on(states, folder):
    """Return the rest of each state's epoch, and the two epochs after it."""
    warnings.simplefilter("ignore")
    runs = {}
    for name, state in states.items():
        dataset = build(name, folder).with_options(threads=5, memory_limit="64MiB")
        rest = list(outcomes(restored(dataset, state)))
        runs[name] = [rest, *(list(outcomes(iter(dataset))) for _ in range(2))]
    return runs


def test_every_part_goes_on_in_a_new_process_from_files_that_have_moved(tmp_path):
    here, there = tmp_path / "here", tmp_path / "far" / "away"
    here.mkdir()
    there.mkdir(parents=True)
    states, expected = {}, {}
    for name in NAMES:
        dataset = build(name, here).with_options(threads=1)
        dataset.set_epoch(1)
        iterator = iter(dataset)
        list(zip(range(2), iterator))
        states[name] = json.dumps(iterator.state_dict())
        expected[name] = [list(outcomes(iterator))]
        expected[name] += [list(outcomes(iter(dataset))) for _ in range(2)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        resumed = process.submit(go_on, states, there).result(120)
    for name in NAMES:
        assert resumed[name] == expected[name], name


def test_a_state_passes_from_python_to_c_and_back(tmp_path):
    library, program = Path(hr.__file__).parent, tmp_path / "handover"
    compiler = [*shlex.split(os.environ.get("CC", "cc")), f"-I{TESTS.parent / 'include'}"]
    linking = [f"-L{library}", "-lheadrace", f"-Wl,-rpath,{library}"]
    source = Path(__file__).with_name("handover.c")
    subprocess.run([*compiler, "-o", program, source, *linking], check=True)

    def dataset():
        rows = hr.read_parquet(files(tmp_path), shuffle_files=True)
        return summed(rows).shuffle(6).repeat(2).batch(4)

    iterator = iter(dataset())
    next(iterator)
    options = json.dumps({"state": iterator.state_dict()})
    printed = subprocess.check_output([program, dataset().to_json(), options, "7"], text=True)
    *lines, state = printed.splitlines()
    seen = [list(map(int, line.split())) for line in lines]
    seen += [batch.tolist() for batch in restored(dataset(), state)]
    assert seen == [batch.tolist() for batch in iterator]
