"""The actors' lives: their start, their deaths and their end. Each test starts its own."""

import _thread
import gc
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import ray

import headrace as hr
from headrace._ray import client

Dataset = hr.Dataset


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def have_ended(processes):
    def ended(process):
        try:
            return Path(f"/proc/{process}/stat").read_text().rpartition(") ")[2][0] == "Z"
        except (FileNotFoundError, ProcessLookupError):
            return True

    return lambda: all(map(ended, processes))


def process_ids(count=4):
    return Dataset.range(count).map(lambda _: os.getpid())


def test_killing_an_actor_mid_epoch_leaves_the_output_unchanged(tmp_path, caplog):
    gate = tmp_path / "gate"

    def work(x, rng):
        while x >= 400 and not gate.exists():  # So that the actor still has work when it dies.
            time.sleep(0.01)
        return x, rng.random(), os.getpid()

    def epoch(iterator):
        return [(x.tolist(), draws.tolist()) for x, draws, _ in iterator]

    dataset = Dataset.range(1000).random_map(work).shuffle(50).batch(7).on_ray(2)
    with caplog.at_level(logging.WARNING, "headrace"), iter(dataset) as iterator:
        first = [next(iterator) for _ in range(20)]
        victim = int(first[1][2][0])
        os.kill(victim, signal.SIGKILL)
        wait_until(have_ended([victim]))
        gate.touch()
        dataset.set_epoch(0)
        with iter(dataset) as unharmed:  # It shares the actors, and begins with one of them dead.
            expected = epoch(unharmed)
        rest = list(iterator)
    assert epoch(first + rest) == expected
    assert sorted(x for batch, _ in expected for x in batch) == list(range(1000))
    assert len({int(ids[0]) for _, _, ids in first + rest}) == 3
    assert "actor 1 of 2 died, and another goes on" in caplog.text


def test_an_actor_that_keeps_dying_is_an_error_after_the_elements_that_came(tmp_path):
    def crash(x):
        if x == 2:
            with open(tmp_path / "deaths", "a") as deaths:
                deaths.write(".")
            os._exit(1)
        return x

    dataset, seen = Dataset.range(5).map(crash).on_ray(1, max_restarts=1), []
    with pytest.raises(hr.Error, match="actor 0 of 1 died, and max_restarts=1.*Ray says: .+"):
        seen.extend(dataset)
    assert seen == list(range(len(seen))) and len(seen) <= 2
    assert 2 <= len((tmp_path / "deaths").read_text()) <= 4  # Each new element earns a restart.


@pytest.mark.parametrize("how", ["finished", "closed", "dropped"])
def test_no_actor_outlives_its_iterator(how):
    dataset = (
        process_ids().on_ray(1, resources={"decoder": 1}).repeat(3 if how == "finished" else -1)
    )
    iterator = iter(dataset)
    processes = {next(iterator) for _ in range(9)}
    assert len(processes) == 1  # The passes of a repeat share it.
    if how == "finished":
        list(iterator)
    else:
        wait_until(lambda: ray.available_resources().get("decoder") == 1)
        iterator = iterator.close() if how == "closed" else None
    wait_until(have_ended(processes))
    wait_until(lambda: ray.available_resources().get("decoder") == 2)


def test_kept_actors_keep_their_cache_until_the_dataset_goes():
    stamped = Dataset.range(4).map(lambda _: (os.getpid(), time.monotonic_ns()))
    dataset = stamped.cache().on_ray(1, keep_actors=True)
    first = list(dataset)
    assert list(dataset) == first
    del dataset
    wait_until(lambda: gc.collect() >= 0 and have_ended([first[0][0]])())
    with pytest.warns(hr.PipelineWarning, match="cache.*keep_actors=True"):
        stamped.cache().on_ray(1)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_a_wait_for_room_is_explained_and_ctrl_c_ends_it(monkeypatch, caplog):
    monkeypatch.setattr(client, "SLOW_START_SECONDS", 0.1)

    def interrupt():
        wait_until(lambda: "has not started" in caplog.text)
        _thread.interrupt_main()

    iterator = iter(Dataset.range(4).on_ray(1, resources={"decoder": 3}))
    with pytest.raises(KeyboardInterrupt), iterator:
        threading.Thread(target=interrupt).start()
        next(iterator)
    assert "'decoder': 3" in caplog.text
    wait_until(lambda: not any(t.name == "headrace-actors" for t in threading.enumerate()))


@pytest.mark.usefixtures("warm_actors")
def test_actors_run_only_so_far_ahead_of_a_consumer_that_has_paused(tmp_path):
    def megabyte(x):
        with open(tmp_path / "made", "a") as made:
            made.write(".")
        return np.zeros(1 << 20, "u1")

    dataset = Dataset.range(10**6).map(megabyte).on_ray(2)
    with iter(dataset) as iterator:
        next(iterator), next(iterator)
        time.sleep(1)
        assert (tmp_path / "made").stat().st_size < 300
        for _ in range(400):
            next(iterator)
    assert dataset.stats()["peak_bytes"] < 200 << 20


PROGRAM = """
import os, sys, time, headrace as hr, ray

class Mine(Exception):
    pass

def work(x):
    if x == 1:
        raise Mine
    time.sleep(600 * (x == 2))
    return os.getpid()

def fails(words, elements):
    try:
        next(elements)
    except hr.Error as error:
        return words in str(error)

dataset = hr.Dataset.range(3).map(work).on_ray(1).with_options(optimize=False)
assert fails("Call ray.init() first", iter(dataset)) and not ray.is_initialized()

for last in (False, True):
    ray.init(sys.argv[1], log_to_driver=False)
    elements = iter(dataset)
    print(next(elements), flush=True)
    try:
        next(elements)
    except Mine:
        print("mine", flush=True)
    if not last:
        if not os.fork():
            os._exit(0 if fails("num_workers=0", iter(dataset)) else 1)
        assert os.wait()[1] == 0
        ray.shutdown()
        assert fails("was shut down", elements) and not ray.is_initialized()
        elements.close()
"""


def test_a_program_survives_ray_being_absent_forked_or_shut_down_and_exits_mid_epoch():
    command = [sys.executable, "-c", PROGRAM, ray.get_runtime_context().gcs_address]
    done = subprocess.run(command, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    lines = done.stdout.split()
    assert lines[1::2] == ["mine", "mine"]
    wait_until(have_ended(lines[::2]))
