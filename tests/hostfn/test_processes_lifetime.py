"""executor="process": how worker processes start and end."""

import contextlib
import ctypes
import gc
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest
from support.alone import eventually, run_alone

import headrace as hr
from headrace import Dataset

PACKAGE = Path(hr.__file__).parent
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(PACKAGE.parent)}


def held():
    """Return this process's children, zombies included, and how many descriptors it has open."""
    gc.collect()
    children = set()
    for stat in Path("/proc").glob("[0-9]*/stat"):
        if (fields := fields_of(stat.parent.name)) and int(fields[1]) == os.getpid():
            children.add(int(stat.parent.name))
    return children, len(os.listdir("/proc/self/fd"))


def fields_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except OSError:
        return None


def runs(pid):
    return (fields_of(pid) or "Z")[0] != "Z"


@pytest.fixture(autouse=True)
def nothing_is_left():
    list(Dataset.range(1))
    children, descriptors = held()
    yield children
    assert eventually(lambda: (now := held())[0] <= children and now[1] <= descriptors)


@contextlib.contextmanager
def start(folder, program):
    script = folder / "script.py"
    script.write_text("import os, sys, time\nimport headrace as hr\n" + textwrap.dedent(program))
    with subprocess.Popen(
        [sys.executable, "-W", "ignore::DeprecationWarning", script],
        env=ENVIRONMENT,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


DEATHS = {
    "was killed by SIGKILL": lambda: os.kill(os.getpid(), signal.SIGKILL),
    "was killed by SIGSEGV": lambda: ctypes.string_at(0),
    "exited with status 3": lambda: os._exit(3),
}


@pytest.mark.parametrize("how", DEATHS)
def test_a_death_is_an_error_after_every_earlier_element(how, nothing_is_left):
    die = DEATHS[how]

    def fragile(x):
        return die() if x == 700 else x

    iterator = iter(Dataset.range(10**9).map(fragile, 2, executor="process").ignore_errors())
    assert [next(iterator) for _ in range(700)] == [*range(700)]
    message = rf"element 700 of range: in map\(fragile\): its worker process {how} at this element"
    with pytest.raises(hr.Error, match=message):
        next(iterator)
    # The iterator is still open. A thread that it kept could start another process.
    assert eventually(lambda: all(t.name != "headrace-fragile" for t in threading.enumerate()))
    assert held()[0] <= nothing_is_left
    with pytest.raises(hr.Error, match=message):
        next(iterator)


def test_a_death_is_seen_though_a_child_of_the_worker_lives_on(tmp_path):
    def fork_and_die(x):
        if (pid := os.fork()) == 0:
            time.sleep(60)
        else:
            (tmp_path / "pid").write_text(str(pid))
        os._exit(0)

    with pytest.raises(hr.Error, match="exited with status 0"):
        list(Dataset.range(1).map(fork_and_die, executor="process"))
    assert eventually(lambda: not runs((tmp_path / "pid").read_text()))


def test_a_function_that_cannot_be_loaded_says_why():
    class Loads:
        def __init__(self, *how):
            self.how = how

        def __call__(self, x):
            return x

        def __reduce__(self):
            return self.how

    with pytest.raises(ModuleNotFoundError, match="not_installed"):
        list(Dataset.range(9).map(Loads(__import__, ("not_installed",)), executor="process"))
    with pytest.raises(hr.Error, match="exited with status 5 as it started"):
        list(Dataset.range(9).map(Loads(os._exit, (5,)), executor="process"))


def test_a_process_that_died_between_epochs_is_replaced():
    ds = Dataset.range(5).map(lambda x: os.getpid(), executor="process")
    (first,) = set(ds)
    os.kill(first, signal.SIGKILL)
    assert eventually(lambda: not runs(first))
    assert len(pids := list(ds)) == 5 and first not in pids


def test_closing_keeps_a_process_that_stops_and_kills_one_that_does_not(tmp_path):
    def pid_unless_stuck(x):
        if (tmp_path / "stick").exists():
            (tmp_path / "stuck").touch()
            time.sleep(60)
        return os.getpid()

    ds = Dataset.range(10**9).map(pid_unless_stuck, executor="process")
    pids = []
    for _ in range(6):
        with iter(ds.with_options(optimize=False)) as iterator:
            pids.append(next(iterator))
    assert len(set(pids)) == 1
    with iter(ds) as iterator:
        pid = next(iterator)
        (tmp_path / "stick").touch()
        while not (tmp_path / "stuck").exists():
            iterator._run.poll()
    assert not runs(pid)
    (tmp_path / "stick").unlink()
    assert next(iter(ds)) != pid


def test_a_script_without_a_guard_runs_once_and_its_own_types_work(tmp_path):
    program = """
        print("started")
        class Odd(Exception): pass
        class Items:
            def __len__(self): return 4
            def __getitem__(self, i):
                if i == 3: raise Odd(i)
                print(f"read {i} for {os.path.basename(sys.argv[0])}")
                return scale(i)
        ds = hr.Dataset.from_sequence(Items(), executor="process")
        scale = lambda i: i * 2
        seen = []
        try:
            seen.extend(ds)
        except Odd:
            print(*seen)
    """
    with start(tmp_path, program) as script:
        out, err = script.communicate(timeout=60)
    reads = [f"read {i} for script.py" for i in range(3)]
    assert (sorted(out.splitlines()), err) == (["0 2 4", *reads, "started"], "")


def test_a_module_that_runs_its_own_pipeline_as_it_is_imported_is_refused(tmp_path):
    (tmp_path / "eager.py").write_text(
        "import headrace as hr\ndef same(x): return x\n"
        "list(hr.Dataset.range(3).map(same, executor='process'))"
    )
    with start(tmp_path, "import eager") as script:
        assert 'under if __name__ == "__main__"' in script.communicate(timeout=60)[1]


STUCK = """
    def stuck(x):
        os.write(1, b"%d\\n" % os.getpid())
        return sum(range(10**15))  # This never lets go of the GIL.
    ds = hr.Dataset.range(9).map(stuck, 2, executor="process")
"""


def test_nothing_outlives_a_killed_parent_even_if_it_has_forked(tmp_path):
    program = """
    import threading
    threading.Thread(target=list, args=(ds,)).start()
    input()
    if os.fork() == 0:
        print("forked", flush=True)
        sys.stdin.read()
        os._exit(0)
    """
    with start(tmp_path, STUCK + program) as script:
        pids = [int(script.stdout.readline()) for _ in range(2)]
        print(file=script.stdin, flush=True)
        assert script.stdout.readline() == "forked\n"
        script.kill()
        assert eventually(lambda: not any(map(runs, pids)))


def test_ctrl_c_ends_everything_with_one_traceback(tmp_path):
    with start(tmp_path, STUCK + "    list(ds)") as script:
        pids = [int(script.stdout.readline()) for _ in range(2)]
        os.killpg(script.pid, signal.SIGINT)
        err = script.communicate(timeout=30)[1]
    assert err.count("Traceback") == 1 and err.endswith("KeyboardInterrupt\n")
    assert not any(map(runs, pids))


def test_a_forked_child_starts_its_own_processes_and_spares_its_parent_s():
    run_alone("""
        ds = Dataset.range(5).map(lambda x: os.getpid(), executor="process")
        first = set(ds)
        def child():
            global ds
            assert set(ds).isdisjoint(first)
            del ds
            gc.collect()
        forked(child)
        assert set(ds) == first
        live = iter(ds.repeat())
        next(live)
    """)
