"""split_by_rank(lanes=) gives the same global batches in every world, and its states merge."""

import json
import logging
import os
import pickle
import runpy
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from support import numbered_files
from support.resume import freeze
from support.worlds import global_batches, run_world

import headrace as hr
from headrace import Dataset, col

pytestmark = pytest.mark.filterwarnings("ignore:.*equal numbers of steps:headrace.PipelineWarning")

JOB = Path(__file__).with_name("lanes_job.py")


def numbers(rank, world_size, count=96, lanes=4):
    return Dataset.range(count).split_by_rank(rank, world_size, lanes=lanes)


def shuffled(rank, world_size, size=8):
    return numbers(rank, world_size).shuffle().batch(size // world_size)


def listed(dataset):
    return [element.tolist() for element in dataset]


@pytest.mark.parametrize(("kind", "size"), [("parquet", 6), ("tar", 18)])
def test_each_lane_gives_what_a_rank_of_as_many_would(kind, size, tmp_path):
    read = numbered_files.write(tmp_path, kind, [70, 5, 46])

    def rows(*split, **lanes):
        share = read(shuffle_files=True, seed=1).split_by_rank(*split, **lanes)
        kept = share.map(col("cls" if kind == "tar" else "n")).filter(col() % 7 != 0)
        documents = kept.random_map(lambda n, rng: {"ids": np.full(rng.integers(1, 6), n)})
        return documents.pack("ids", 4).map(col("ids"))

    lanes = [list(map(freeze, rows(lane, 12))) for lane in range(12)]
    count = min(len(own) * 12 + lane for lane, own in enumerate(lanes))
    order = [lanes[place % 12][place // 12] for place in range(count)]
    expected = [order[first : first + size] for first in range(0, count - size + 1, size)]
    assert len(expected) > 2
    for world_size in (1, 3, 6):
        seen, _ = run_world(lambda r, w: rows(r, w, lanes=12).batch(size // w), world_size)
        assert seen == expected


def test_lanes_shuffle_and_mix_each_in_its_own_way():
    rounds = np.array(listed(numbers(0, 1).shuffle().batch(4)))
    assert sorted(rounds.flat) == list(range(96))
    assert len({tuple(lane // 4) for lane in rounds.T}) == 4

    parts = [numbers(0, 1, 12, 12).map(col() * 0 + source).repeat() for source in (0, 1)]
    mixed = listed(Dataset.sample_from_datasets(parts).batch(12).take(20))
    assert sum(len(set(batch)) == 2 for batch in mixed) > 15


@pytest.mark.parametrize("split_first", [False, True])
def test_files_that_are_shuffled_by_index_give_each_record_once(split_first, tmp_path):
    read = numbered_files.write(tmp_path, "tar", [20, 16])

    def build(rank, world_size):
        share = (read() if split_first else read().shuffle()).split_by_rank(
            rank, world_size, lanes=4
        )
        rows = share.shuffle() if split_first else share
        return rows.map(col("cls")).batch(6 // world_size).with_options(seed=0)

    expected, _ = run_world(build, 1)
    assert len({row for batch in expected for row in batch}) == 36 == 6 * len(build(1, 2))
    merged = hr.merge_states(run_world(build, 2, steps=3)[1])
    assert (run_world(build, 2)[0], run_world(build, 1, merged)[0]) == (expected, expected[3:])


def test_lengths_are_a_ranks(tmp_path):
    assert [len(numbers(0, world_size, 99)) for world_size in (1, 2, 4)] == [96, 48, 24]
    assert len(numbers(1, 2).take(5).batch(4)) == len(list(numbers(1, 2).take(5).batch(4))) == 3
    batches = numbered_files.write(tmp_path, "jsonl.gz", [20, 7])().split_by_rank(lanes=4).batch(5)
    assert len(batches) == len(list(batches)) == 5


def test_stats_origins_plans_and_pickles_show_one_pipeline():
    dataset = numbers(1, 2).shuffle().map(col() + 100).batch(6)
    iterator = iter(dataset)
    first = next(iterator).tolist()
    assert [origin["record"] + 100 for origin in iterator.origins()] == first
    expected = [first, *listed(iterator)]
    assert [stage["elements"] for stage in dataset.stats()["stages"]][1:] == [48, 48, 48, 8]
    assert "split_by_rank" in dataset.explain()
    for copy in (Dataset.from_json(dataset.to_json()), pickle.loads(pickle.dumps(dataset))):
        copy.set_epoch(0)
        assert listed(copy) == expected


def test_each_lane_has_a_cache_which_on_disk_serves_any_world(tmp_path, caplog):
    calls = []

    def noted(n):
        calls.append(n)
        return n

    kept = numbers(0, 1, 24).map(noted).filter(col() != 0).cache().batch(4)
    assert listed(kept) == listed(kept) != []
    assert len(calls) == 24

    def stored(rank, world_size):
        return (
            numbers(rank, world_size)
            .map(col() * 2)
            .cache(tmp_path)
            .shuffle()
            .batch(8 // world_size)
        )

    expected, _ = run_world(stored, 1)
    files = sorted(tmp_path.rglob("*.arrow"))
    assert run_world(stored, 2)[0] == expected
    assert sorted(tmp_path.rglob("*.arrow")) == files != []
    assert len({row for batch in expected for row in batch}) == 96
    assert "rebuilding" not in caplog.text


@pytest.mark.parametrize("calls", [None, 2])
def test_lanes_share_a_functions_parallel_calls(calls):
    running, most = set(), []

    def slow(n):
        running.add(threading.get_ident())
        time.sleep(0.001)
        most.append(len(running))
        running.remove(threading.get_ident())
        return n

    assert listed(numbers(0, 1, 48, 8).map(slow, calls)) == list(range(48))
    assert max(most) <= (calls or 1)


def test_lanes_share_a_functions_processes():
    pids = numbers(0, 1, 48, 8).map(lambda n: os.getpid(), 2, executor="process")
    assert len(set(listed(pids)) - {os.getpid()}) in (1, 2)


def test_lanes_share_the_memory_limit():
    rows = numbers(0, 1, 640, 16).map(col().one_hot(8192, "int64"))  # 64 KiB each.
    within = rows.batch(4).with_options(memory_limit="8MiB")
    assert sum(map(len, within)) == 640
    assert within.stats()["peak_bytes"] <= 10 << 20
    with pytest.raises(hr.MemoryLimitError):
        list(rows.shuffle(30).batch(4).with_options(memory_limit="8MiB"))


def test_a_lane_that_runs_out_early_is_reported(caplog):
    early = numbers(0, 1).filter((col() % 4 != 2) | (col() < 8))
    with caplog.at_level(logging.WARNING, "headrace"):
        assert listed(early.batch(4)) == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert "Lane 2 of 4 ran out of data" in caplog.text
    with pytest.raises(hr.DataError, match="lane 2 of 4 has nothing to repeat"):
        list(numbers(0, 1).filter(col() % 4 != 2).repeat().batch(4))


MISUSES = {
    "Run on 1, 2 or 4 ranks": lambda: numbers(0, 3),
    "lanes is 0": lambda: numbers(0, 1, lanes=0),
    "cannot have even=False": lambda: Dataset.range(8).split_by_rank(even=False, lanes=2),
    "only split": lambda: numbers(0, 1).split_by_rank(0, 2),
    "shuffle follows the batch": lambda: numbers(0, 1).batch(2).shuffle(),
    "repeat follows the batch": lambda: numbers(0, 1).filter(col() > 2).batch(2).repeat(),
    "zip joins datasets that are not": lambda: Dataset.zip(numbers(0, 1), numbers(0, 1, lanes=2)),
}


@pytest.mark.parametrize("cause", MISUSES)
def test_what_would_depend_on_the_world_is_refused(cause):
    with pytest.raises(hr.PlanError, match=cause):
        iter(MISUSES[cause]())


def test_steps_after_the_batch_resume_in_another_world():
    def build(rank, world_size):
        batches = [shuffled(rank, world_size), shuffled(rank, world_size).map(col() + 100)]
        mixed = Dataset.sample_from_datasets([own.repeat() for own in batches])
        return Dataset.zip(mixed, Dataset.range(40)).map(lambda rows, step: rows * 100 + step)

    expected, _ = run_world(build, 1)
    for step in (0, 1, 30):
        merged = hr.merge_states(run_world(build, 4, steps=step)[1][::-1] * 2)
        _, states = run_world(build, 2, merged, steps=1)
        assert run_world(build, 4, hr.merge_states(states))[0] == expected[step + 1 :]


def test_after_another_global_batch_size_ranks_end_together_and_nothing_is_repeated():
    before, (state,) = run_world(lambda r, w: shuffled(r, w, 5), 1, steps=2)
    after = []
    for rank in range(4):
        iterator = iter(shuffled(rank, 4, 4))
        iterator.load_state_dict(state)
        after.append([freeze(batch[0]) for batch in iterator])
    assert [len(own) for own in after] == [21] * 4
    assert len({row for rows in before + after for row in rows}) == 94


def test_states_that_do_not_belong_together_are_refused():
    def states(build=shuffled, world_size=2, steps=2):
        return run_world(build, world_size, steps=steps)[1]

    def plain(rank, world_size):
        return Dataset.range(9).split_by_rank(rank, world_size).filter(col() > 0).batch(1)

    first, second = states()
    for cause, given in {
        "no states": [],
        "this is one state": first,
        "not what state_dict": [first, 1],
        "state 1: the state is damaged": [first, second | {"epoch": 1}],
        "rank 1 is missing": [first, first],
        "states were not taken at the same step": [first, states(steps=3)[1]],
        "0 and 1 were not taken at the same step": [first, states(steps=0)[1]],
        "world of 2 ranks, and state 1 from one of 4": [
            states(lambda r, w: numbers(r, w).batch(1), world_size)[0] for world_size in (2, 4)
        ],
        "different pipelines": [first, states(lambda r, w: numbers(r, w).batch(4))[1]],
        "has no lanes": states(plain),
    }.items():
        with pytest.raises(hr.StateError, match=cause):
            hr.merge_states(given)
    for other in (shuffled(1, 2), shuffled(0, 4), shuffled(0, 1)):
        with pytest.raises(hr.StateError, match=r"only the lanes of rank 0 of 2.*merge_states"):
            iter(other).load_state_dict(first)


def test_a_job_of_four_is_killed_and_resumes_on_two_and_on_three(tmp_path):
    for name, first in (("web-0", 0), ("web-1", 100), ("code-0", 200)):
        lines = (json.dumps({"ids": [n] * (1 + n % 7)}) for n in range(first, first + 70))
        (tmp_path / f"{name}.jsonl").write_text("\n".join(lines))
    (tmp_path / "checkpoint").mkdir()

    def job(world_size, mode, status):
        command, ranks = [sys.executable, JOB, tmp_path, mode], range(world_size)
        settings = [{"RANK": str(rank), "WORLD_SIZE": str(world_size)} for rank in ranks]
        processes = [subprocess.Popen(command, env=os.environ | own) for own in settings]
        assert [process.wait(120) for process in processes] == [status] * world_size
        logs = [(tmp_path / f"log-{rank}-of-{world_size}").read_text() for rank in ranks]
        return global_batches([list(map(json.loads, log.splitlines())) for log in logs])

    unbroken = listed(runpy.run_path(str(JOB))["build"](tmp_path, 0, 1))
    assert len(unbroken) == 10
    assert job(4, "start", -signal.SIGKILL) == unbroken[:4]
    assert job(2, "resume", 0) == job(3, "resume", 0) == unbroken[3:]
