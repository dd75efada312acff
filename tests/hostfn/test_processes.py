"""executor="process": what the functions see and give."""

import linecache
import os
import random
import sys
import threading
import time
import traceback

import numpy as np
import pytest
from pipelines.calls import SquaresTogether, add_noise
from support.resume import chunk_rows, freeze, outcomes, restored, run_with_states

import headrace as hr
from headrace import Dataset


def in_processes(ds, fn, parallel=None):
    return ds.map(fn, parallel, executor="process")


def test_every_kind_of_value_goes_there_and_back():
    def build(x):
        return {
            "numbers": (x, x / 2, x > 1, np.float16(x)),
            "text": ("é" * int(x), b"\0" * 9000 * int(x), None if x == 2 else "a"),
            "small": np.arange(x * 3).reshape(x, 3),
            "large": np.full((300, 100 + x), x, np.float32).T,
            "time": np.datetime64("2020-01-01") + x,
        }

    ds = Dataset.range(40).map(build)
    assert freeze(list(in_processes(ds, lambda row: row, 2))) == freeze(list(ds))
    ragged = Dataset.range(9).batch(4).map(lambda rows: [[1] * int(n) for n in rows])
    assert freeze(list(in_processes(ragged, lambda rows: rows))) == freeze(list(ragged))


def test_arguments_may_be_kept_and_written_and_results_reused():
    kept, result = [], np.zeros(1 << 18)

    def keep(x):
        x += 1
        kept.append(x)
        result[:] = sum(each[-1] for each in kept)
        return result

    ds = in_processes(Dataset.range(12).map(lambda x: np.full(1 << 18, x)), keep)
    assert [(x.min(), x.max()) for x in list(ds)] == [(n, n) for n in np.cumsum(range(1, 13))]


def test_large_results_of_changing_sizes_and_dtypes_stay_apart():
    def build(x):
        sizes = 30_000, [9000, 10, 70_001, 3_000_000][x % 4 if x % 50 < 4 else 0]
        return tuple(np.full(size, x, np.uint8 if x % 23 else np.int32) for size in sizes)

    ds = Dataset.range(200)
    assert freeze(list(in_processes(ds, build, 2))) == freeze(list(ds.map(build)))


def test_large_arrays_pass_through_no_pipe_and_no_named_memory():
    def doubled_with_maps(x):
        with open("/proc/self/maps") as maps:
            shared = {line.split()[5] for line in maps if line.split()[1].endswith("s")}
        return np.tile(x, 2), [name for name in shared if not name.startswith("/usr/")]

    ds = Dataset.range(1).map(lambda x: np.arange(5_000_000))
    ((doubled, shared),) = in_processes(ds, doubled_with_maps)
    assert np.array_equal(doubled, np.tile(np.arange(5_000_000), 2))
    assert shared.tolist() == ["/memfd:headrace-worker"]


def test_the_same_processes_serve_every_epoch_and_concurrent_runs():
    def slow_pid(x):
        time.sleep(0.002)
        return os.getpid()

    ds = in_processes(Dataset.range(60), slow_pid, 2)
    first = set(ds)
    assert len(first) == 2 and os.getpid() not in first
    assert {pid for pids in zip(ds, ds.batch(1).unbatch(), ds) for pid in pids} == first


def test_calls_are_in_order_by_default_and_see_a_copy_of_the_function():
    seen = []
    ds = in_processes(Dataset.range(3000), lambda x: seen.append(x) or len(seen) - 1)
    assert (list(ds), seen) == ([*range(3000)], [])


def test_a_quick_result_does_not_wait_for_a_slow_call_after_it():
    ds = in_processes(Dataset.range(600), lambda x: time.sleep(60) if x == 500 else x)
    start = time.monotonic()
    with iter(ds) as iterator:
        assert [next(iterator) for _ in range(500)] == [*range(500)]
    assert time.monotonic() - start < 30


def test_a_run_restores_at_every_step_as_it_does_with_threads():
    def build(executor):
        items = Dataset.from_sequence(SquaresTogether(), 2, executor=executor).shuffle()
        ds = items.random_map(add_noise, None, 2, executor=executor).batch(2)
        return ds.with_options(seed=3)

    expected, states = run_with_states(build("thread"))
    ds = build("process")
    assert list(outcomes(iter(ds))) == expected
    for step, state in enumerate(states):
        with chunk_rows(step % 3), restored(ds.with_options(optimize=step % 4 > 0), state) as rest:
            assert list(outcomes(rest)) == expected[step:]


def test_global_generators_do_not_repeat_each_other(tmp_path, monkeypatch):
    (tmp_path / "seeds_itself.py").write_text(
        "import random, numpy; random.seed(0); numpy.random.seed(0); draw = random.random"
    )
    monkeypatch.syspath_prepend(tmp_path)
    import seeds_itself

    randint, getrandbits, uniform = random.randint, random.getrandbits, np.random.uniform

    def draws(x):
        time.sleep(0.002)
        own = random.random(), np.random.random(), getrandbits(50), randint(0, 2**50), uniform()
        return np.array([*own, seeds_itself.draw()])

    ds = in_processes(Dataset.range(40), draws, 2)
    assert len(np.unique([*ds, *ds])) == 480


def test_libraries_are_told_to_use_one_thread(monkeypatch):
    def threads(x):
        np.ones((300, 300)) @ np.ones((300, 300))
        native = len(os.listdir("/proc/self/task")) - threading.active_count()
        return os.environ["OMP_NUM_THREADS"], native

    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    assert list(in_processes(Dataset.range(1), threads)) == [("1", 0)]


def test_a_traceback_shows_the_lines_of_a_notebook_s_cell(monkeypatch):
    source, cell = "def f(x):\n    return {}[x]  # Here.\n", {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, source.splitlines(True), "<cell>"))
    exec(compile(source, "<cell>", "exec"), cell)
    with pytest.raises(KeyError) as raised:
        list(in_processes(Dataset.range(1), cell["f"]))
    assert "# Here." in str(raised.value.__cause__)


def test_exceptions_come_back_as_themselves_in_their_turn():
    class Local(LookupError):
        def __init__(self, index, why="bad"):
            super().__init__(f"{index} is {why}")
            self.index, self.lock = index, threading.Lock()

    def misbehave(x):
        if x == 1:
            open("/no/such/file").close()
        if x == 2:
            raise Local(2)
        if x == 3:
            b"\xff".decode()
        if x == 4:
            raise ValueError(threading.Lock())
        return {5: None, 6: object()}.get(x, x) if x != 7 else next(iter(()))

    iterator = iter(in_processes(Dataset.range(9), misbehave, 2))

    def failure(kind, text):
        with pytest.raises(kind, match=text) as raised:
            next(iterator)
        return raised.value

    assert next(iterator) == 0
    missing = failure(FileNotFoundError, "No such file")
    assert (missing.errno, missing.filename) == (2, "/no/such/file")
    shown = "".join(traceback.format_exception(missing))
    assert 'in misbehave\n    open("/no/such/file")' in shown
    assert "element 1 of range" in shown or sys.version_info < (3, 11)
    local = failure(Local, "bad")
    assert (str(local), local.index) == ("2 is bad", 2)
    assert failure(UnicodeDecodeError, "0xff").object == b"\xff"
    failure(ValueError, "lock")
    failure(hr.DataError, "element 5 of range.*it is None")
    failure(hr.DataError, "element 6 of range.*it holds object")
    failure(RuntimeError, "misbehave raised StopIteration")
    assert list(iterator) == [8]


@pytest.mark.parametrize("executor", ["processes", "", None, 2])
def test_an_unknown_executor_is_a_plan_error(executor):
    for build in (
        lambda: Dataset.range(3).map(abs, executor=executor),
        lambda: Dataset.range(3).map(hr.col() + 1, executor=executor),
        lambda: Dataset.range(3).random_map(add_noise, executor=executor),
        lambda: Dataset.from_sequence([1], executor=executor),
    ):
        with pytest.raises(hr.PlanError, match='executor is .*"thread" or "process"'):
            build()


def test_what_cannot_go_to_a_process_is_a_plan_error():
    lock = threading.Lock()
    with pytest.raises(hr.PlanError, match="map: <lambda> cannot be sent.*lock"):
        in_processes(Dataset.range(3), lambda x: lock.locked())
    with pytest.raises(hr.PlanError, match="expressions run natively"):
        in_processes(Dataset.range(3), hr.col() + 1)


def test_without_cloudpickle_only_importable_functions_are_sent(monkeypatch):
    monkeypatch.setitem(sys.modules, "cloudpickle", None)
    assert list(in_processes(Dataset.range(-2, 0), abs)) == [2, 1]

    def in_main(x):
        return x

    in_main.__module__, in_main.__qualname__ = "__main__", "in_main"
    monkeypatch.setattr(sys.modules["__main__"], "in_main", in_main, raising=False)
    for function in (lambda x: x, in_main):
        with pytest.raises(hr.PlanError, match=r'pip install "headrace\[process\]"'):
            in_processes(Dataset.range(3), function)
