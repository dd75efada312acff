"""A cache on disk is rebuilt when anything that its functions read changes, and only then."""

import contextlib
import gc
import importlib
import itertools
import os
import sqlite3
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import headrace as hr
from headrace import Dataset, col

N = 120
ODD = 87  # An element that no check computes again.


@pytest.fixture
def here(tmp_path, monkeypatch):
    """A working folder from which modules are imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    sys.modules.pop("cfg", None)


def start(script):
    """Run a script as a new process would, and return its globals."""
    gc.collect()
    sys.modules.pop("cfg", None)
    importlib.invalidate_caches()
    names = {"__name__": "__main__", "Dataset": Dataset, "hr": hr, "N": N, "ODD": ODD}
    exec(textwrap.dedent(script), names)
    return names


def epoch(dataset):
    """Return the elements, and whether the input ran for them."""
    with iter(dataset) as iterator:
        elements = list(iterator)
    return elements, dataset.stats()["stages"][0]["elements"] > 0


def with_odd(k):
    return [k if x == ODD else 0 for x in range(N)]


def follows(script, change, caplog, reason):
    """Check a script whose `ds` gives `with_odd(k)` after `change(k)`."""
    for k, rebuilt in [(2, True), (2, False), (3, True), (3, False), (4, True)]:
        caplog.clear()
        if rebuilt:
            change(k)
        assert epoch(start(script)["ds"]) == (with_odd(k), rebuilt)
        assert (reason in caplog.text) == (rebuilt and k > 2), caplog.text
    assert len(os.listdir("cache")) == 1


MODULES = {
    "default": "import cfg\ndef f(x, c=cfg): return (x == ODD) * c.K",
    "attribute": """
import cfg
class F:
    def __init__(self): self.c = cfg
    def __call__(self, x): return (x == ODD) * self.c.K
f = F()""",
    "argument": "import cfg\ndef g(x, c): return (x == ODD) * c.K\nf = lambda x: g(x, cfg)",
    "partial": "import cfg, functools\nf = functools.partial(lambda x, c: (x == ODD) * c.K, c=cfg)",
    "getattr": "import cfg\ndef f(x): return (x == ODD) * getattr(cfg, 'K')",
    "getattr of a made name": "import cfg\ndef f(x): return (x == ODD) * getattr(cfg, chr(75))",
    "inside, too": "import cfg as c\ndef f(x):\n  from cfg import K\n  return (x == ODD) * K",
}


@pytest.mark.parametrize("name", MODULES)
def test_a_modules_attribute_counts_however_the_function_reaches_it(here, caplog, name):
    def change(k):
        (here / "cfg.py").write_text(f"K = {k}")

    script = MODULES[name] + "\nds = Dataset.range(N).map(f).cache('cache')"
    follows(script, change, caplog, "the attribute K of the module cfg")


def test_what_else_is_in_such_a_module_does_not_count(here):
    script = MODULES["default"] + "\nds = Dataset.range(N).map(f).cache('cache')"
    for text, rebuilt in [("K, OTHER = 2, 1", True), ("# Why.\nK, OTHER = 2, 9", False)]:
        (here / "cfg.py").write_text(text)
        assert epoch(start(script)["ds"]) == (with_odd(2), rebuilt)


@pytest.mark.parametrize("statement", ["import cfg", "cfg = importlib.import_module('cfg')"])
def test_a_module_that_is_first_imported_inside_counts(here, caplog, statement):
    script = f"""
        import importlib
        def f(x):
            {statement}
            return (x == ODD) * cfg.K
        ds = Dataset.range(N).map(f).cache("cache")
    """
    follows(script, lambda k: (here / "cfg.py").write_text(f"K = {k}"), caplog, "cfg.py")


READERS = {
    "map": "Dataset.range(N).map(read)",
    "threads": "Dataset.range(N).map(read, 4)",
    "processes": "Dataset.range(N).map(read, 1, executor='process')",
    "from_sequence": "Dataset.from_sequence(Files())",
    "from_generator": "Dataset.from_generator(lambda: map(read, range(N)))",
    "a function within flat_map": "Dataset.range(1).flat_map(lambda _: Dataset.range(N).map(read))",
    "a reader within interleave": (
        "Dataset.range(N).interleave(lambda x: hr.read_text(f'data/{x}.txt'), 1)"
        ".map(lambda line: int(line['text']))"
    ),
    "an earlier cache": "Dataset.range(N).map(read).cache('earlier').map(hr.col() + 0)",
}
READING = """
def read(x):
    with open(f"data/{x}.txt") as file:
        return int(file.read())
class Files:
    def __len__(self): return N
    def __getitem__(self, x): return read(x)
"""


def write_data(folder):
    (folder / "data").mkdir()
    for x in range(N):
        (folder / f"data/{x}.txt").write_text("0")
    return lambda k: (folder / f"data/{ODD}.txt").write_text(str(k))


@pytest.mark.parametrize("name", READERS)
def test_one_of_many_files_that_a_function_reads_counts(here, caplog, name):
    script = f"{READING}\nds = {READERS[name]}.cache('cache')"
    follows(script, write_data(here), caplog, f"data/{ODD}.txt, which a function read")


def test_a_cache_that_is_filled_from_a_warm_one_takes_over_its_files(here):
    change = write_data(here)
    earlier = f"{READING}\nds = Dataset.range(N).map(read).cache('earlier')"
    list(start(earlier)["ds"])
    for k in (0, 2):
        change(k)
        assert list(start(earlier + ".cache('cache')")["ds"]) == with_odd(k)


NATIVE = {
    "an argument": "Dataset.from_tensor_slices(paths).map(native)",
    "a name in a folder": (
        "Dataset.from_tensor_slices([f'{x}.txt' for x in range(N)])"
        ".map(lambda name: native(os.path.join(ROOT, name)))"
    ),
    "a list of its own": "Dataset.range(N).map(lambda x: native(paths[x]))",
}


@pytest.mark.parametrize("name", NATIVE)
def test_a_file_that_native_code_opens_counts_if_some_text_names_it(here, caplog, name):
    script = f"""
        import os, pyarrow
        ROOT, paths = "data", [f"data/{{x}}.txt" for x in range(N)]
        def native(path): return int(pyarrow.OSFile(path).read())
        ds = {NATIVE[name]}.cache("cache")
    """
    follows(script, write_data(here), caplog, f"data/{ODD}.txt, which a function read")


def test_a_part_filled_entry_and_a_living_dataset_see_a_change_too(here):
    change = write_data(here)
    ds = start(f"{READING}\nds = Dataset.range(N).map(read).cache('cache')")["ds"]
    with iter(ds) as iterator:
        assert list(itertools.islice(iterator, ODD + 1)) == [0] * (ODD + 1)
    for k in (2, 3):
        change(k)
        assert list(ds) == with_odd(k)
    assert epoch(ds) == (with_odd(3), False)


def test_a_file_that_appears_and_a_folder_that_grows_count(here):
    def lines():
        yield from sorted(os.listdir("data"))
        with contextlib.suppress(FileNotFoundError), open("more.txt") as file:
            yield file.read()

    (here / "data").mkdir()
    for path, expected in [(None, []), ("data/a", ["a"]), ("more.txt", ["a", "text"])]:
        if path:
            (here / path).write_text("text")
        assert list(Dataset.from_generator(lines).cache("cache")) == expected


def test_a_database_that_a_generator_reads_counts(here):
    def rows():
        with contextlib.closing(sqlite3.connect("rows.db")) as database:
            yield from (n for (n,) in database.execute("select n from t"))

    for count in (50, 51):
        with contextlib.closing(sqlite3.connect("rows.db")) as database, database:
            database.execute("create table if not exists t (n primary key)")
            database.executemany("replace into t values (?)", [[n] for n in range(count)])
        assert list(Dataset.from_generator(rows).cache("cache")) == list(range(count))


def test_a_functions_own_files_and_a_file_that_is_only_touched_rebuild_nothing(here):
    script = """
        import tempfile
        def f(x):
            with tempfile.NamedTemporaryFile("w") as own, open("log", "a") as log:
                print(x, file=own, flush=True), print(x, file=log)
                with open(own.name) as again, open("k.txt") as k:
                    return int(again.read()) * int(k.read())
        ds = Dataset.range(3).map(f).cache("cache")
    """
    for time in (1, 2):
        (here / "k.txt").write_text("2")
        os.utime("k.txt", (time, time))
        assert epoch(start(script)["ds"]) == ([0, 2, 4], time == 1)


def test_an_entry_is_kept_while_a_file_that_it_was_made_from_is_away(here):
    script = f"{READING}\nds = Dataset.range(N).map(read).cache('cache')"
    write_data(here)
    list(start(script)["ds"])
    os.rename("data", "away")
    with pytest.raises(FileNotFoundError):
        list(start(script)["ds"])
    os.rename("away", "data")
    assert epoch(start(script)["ds"]) == (with_odd(0), False)


def test_a_damaged_list_of_reads_rebuilds_the_entry(here, caplog):
    script = f"{READING}\nds = Dataset.range(N).map(read).cache('cache')"
    write_data(here)
    list(start(script)["ds"])
    next(here.glob("cache/*/reads-*")).write_text("")
    assert epoch(start(script)["ds"]) == (with_odd(0), True)
    assert "which is damaged" in caplog.text


@pytest.mark.parametrize("reading", ["os.environ['HR_K']", "os.getenv('HR_K')", "environ[NAME]"])
def test_an_environment_variable_counts(here, caplog, monkeypatch, reading):
    script = f"""
        import os
        from os import environ
        NAME = "HR_K"
        ds = Dataset.range(N).map(lambda x: (x == ODD) * int({reading})).cache("cache")
    """
    follows(script, lambda k: monkeypatch.setenv("HR_K", str(k)), caplog, "variable HR_K")


def test_datasets_that_differ_only_in_a_variable_share_a_path(here, monkeypatch):
    script = """
        import os
        ds = Dataset.range(N).map(lambda x: (x == ODD) * int(os.environ["HR_K"])).cache("cache")
    """
    datasets = {k: start(script)["ds"] for k in (2, 3)}
    for cold in (True, False):
        for k, dataset in datasets.items():
            monkeypatch.setenv("HR_K", str(k))
            assert epoch(dataset) == (with_odd(k), cold)


def test_an_entry_that_another_dataset_was_filling_is_not_taken_for_ones_own(here):
    script = """
        K = {}
        ds = Dataset.range(N).map(lambda x: (x == ODD) * K["k"]).cache("cache")
    """
    writer, other = start(script), start(script)
    writer["K"]["k"], other["K"]["k"] = 2, 3
    with iter(writer["ds"].with_options(optimize=False)) as filling:
        next(filling)
        assert list(other["ds"]) == with_odd(3)
        list(itertools.islice(filling, ODD))
    assert list(other["ds"]) == with_odd(3)
    assert list(writer["ds"]) == with_odd(2)


LATE = {
    "rebound": ("K = 1", "K", "K = {}"),
    "in a dict": ("K = {'k': 1}", "K['k']", "K['k'] = {}"),
    "in a large array": ("import numpy; K = numpy.ones(1 << 21, 'i1')", "int(K[-1])", "K[:] = {}"),
}


@pytest.mark.parametrize("name, executor", [*((n, "thread") for n in LATE), ("rebound", "process")])
def test_a_global_that_is_set_after_the_cache_is_made_counts(here, name, executor):
    first, reading, setting = LATE[name]
    script = f"""
        {first}
        def f(x): return (x == ODD) * {reading}
        ds = Dataset.range(N).map(f, executor={executor!r}).cache("cache")
    """
    for k, rebuilt in [(2, True), (2, False), (3, True)]:
        names = None
        names = start(script)
        exec(setting.format(k), names)
        assert epoch(names["ds"]) == (with_odd(k), rebuilt)
    exec(setting.format(4), names)
    assert [epoch(names["ds"]) for _ in "ab"] == [(with_odd(4), True), (with_odd(4), False)]


def test_what_a_function_changes_itself_rebuilds_nothing(here):
    script = """
        calls, model = [], None
        def f(x):
            global model
            calls.append(x)
            model = model or 2
            return x * model
        ds = Dataset.range(N).map(f).cache("cache")
    """
    for cold in (True, False):
        names = start(script)
        next(iter(names["ds"]))
        assert list(names["ds"]) == list(range(0, 2 * N, 2))
        calls = len(names["calls"])
        assert not epoch(names["ds"])[1]
        assert len(names["calls"]) == calls
        assert calls >= N if cold else calls == 0


@pytest.fixture
def service(monkeypatch):
    """A library whose answers nothing can record."""
    module = importlib.util.module_from_spec(importlib.machinery.ModuleSpec("service", None))
    module.answer, module.calls = 1, []
    monkeypatch.setitem(sys.modules, "service", module)
    return module


ASKING = """
    import random, time, service
    def f(x):
        service.calls.append(x)
        return {{"n": service.answer * (x >= {first}), "noise": {noise}}}
    ds = {source}.cache("cache", {key})
"""


def asking(first=0, noise="0", source="Dataset.range(N).map(f)", key=None):
    return start(ASKING.format(first=first, noise=noise, source=source, key=key))["ds"]


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"first": N // 2},
        {"noise": "random.random()"},
        {"source": "Dataset.from_generator(lambda: map(f, range(N)))"},
        {"source": "Dataset.range(N).map(f).batch(4).unbatch()"},
    ],
)
def test_what_cannot_be_recorded_is_found_by_computing_a_few_elements(here, service, arguments):
    for answer, rebuilt in [(1, True), (1, False), (2, True), (3, True), (3, False)]:
        service.answer, service.calls[:] = answer, []
        elements, ran = epoch(asking(**arguments))
        assert (elements[-1]["n"], ran) == (answer, rebuilt)
        assert rebuilt or 0 < len(service.calls) < N


def test_later_epochs_and_a_key_compute_nothing(here, service):
    for key in (None, "'v1'"):
        list(asking(key=key))
        list(warm := asking(key=key))
        service.calls.clear()
        list(asking(key=key) if key else warm)
        assert not service.calls


@pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")
def test_a_check_gives_up_on_a_large_window(here, service, caplog):
    source = "Dataset.range(3000).map(f).shuffle(seed=0)"
    list(asking(source=source).batch(9999))
    service.calls.clear()
    assert not epoch(asking(source=source).batch(9999))[1]
    assert len(service.calls) <= 1024
    assert "without computing any element again" in caplog.text


@pytest.mark.parametrize("noise", ["random.random()", "time.time_ns()", "len(service.calls)"])
def test_a_function_that_never_repeats_itself_is_cached_once(here, service, noise):
    first, _ = epoch(asking(noise=noise))
    assert [epoch(asking(noise=noise)) for _ in range(3)] == [(first, False)] * 3


def test_a_clock_that_moves_only_between_runs_rebuilds_once(here, service, caplog):
    rebuilt = []
    for service.today in range(4):
        rebuilt.append(epoch(asking(noise="service.today"))[1])
    assert rebuilt == [True, True, False, False]
    assert "other elements in every run" in caplog.text


def test_a_source_that_is_rewritten_with_its_size_and_time_counts(here):
    for text in "ab":
        (here / "a.txt").write_text(text)
        os.utime("a.txt", ns=(1, 1))
        assert list(hr.read_text("a.txt").map(col("text")).cache("cache")) == [text]


def test_an_array_that_changes_after_the_first_pass_counts(here):
    numbers = np.zeros(N, np.int64)
    ds = Dataset.from_tensor_slices(numbers).cache("cache")
    for k in (2, 3):
        numbers[ODD] = k
        assert list(ds) == with_odd(k)


def test_the_order_of_a_set_rebuilds_once(here):
    script = """if True:
        import shlex, headrace as hr
        def f(x): return " ".join(list(set(shlex.split("a b c d e f g h"))))
        print(list(hr.Dataset.range(4).map(f).cache("cache")))
    """
    package = os.path.dirname(os.path.dirname(hr.__file__))
    _, second, third = (
        subprocess.check_output(
            [sys.executable, "-c", script],
            env={**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": package},
        )
        for seed in "123"
    )
    assert second == third
