"""Processes that share a cache on disk, and are killed while they fill it.

HEADRACE_KILLS sets how many are killed.
"""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filler
import pytest

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")

KILLS = int(os.environ.get("HEADRACE_KILLS", 6))
WAYS = ["plain", "shuffled"]


@pytest.fixture
def expected(tmp_path):
    filler.write_files(tmp_path)
    return {how: list(filler.digests(filler.source(tmp_path), how)) for how in WAYS}


def start(folder, how, compression=""):
    settings = {"PYTHONPATH": str(Path(hr.__file__).parents[1]), "HEADRACE_SEGMENT_BYTES": "20000"}
    command = [sys.executable, "-Wignore", filler.__file__, folder, how, compression]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | settings)


def stored(folder):
    """Return how many elements are published, whether that is all, and their files."""
    for path in folder.glob("cache/*/manifest.json"):
        manifest = json.loads(path.read_text())["manifest"]
        count = sum(segment["elements"] for segment in manifest.get("segments", ()))
        return count, manifest["finished"], {s["file"] for s in manifest.get("segments", ())}
    return 0, False, set()


def check_finishes(folder, how, expected):
    kept = stored(folder)[2]
    with start(folder, how) as child:
        assert list(map(int, child.stdout.read().split())) == expected[how]
    count, finished, files = stored(folder)
    assert (child.returncode, count, finished) == (0, filler.COUNT, True)
    assert kept <= files
    names = {path.name for path in folder.glob("cache/*/*")}
    assert names == files | {"manifest.json", "use.lock", "write.lock"}


def test_each_run_goes_on_from_the_segments_of_the_one_that_was_killed(tmp_path, expected):
    r, kills = random.Random(0), 0
    while kills < KILLS:
        how, (count, _, kept) = r.choice(WAYS), stored(tmp_path)
        goal = count + r.choice([0, 1, r.randrange(100)])  # With 0, as the cache is opened.
        with start(tmp_path, how, r.choice(["", "zstd"])) as child:
            try:
                child.stdout.readline()
                while stored(tmp_path)[0] < goal and child.poll() is None:
                    time.sleep(0.001)
                time.sleep(r.uniform(0, 0.01))
            finally:
                child.kill()
            seen = list(map(int, child.stdout.read().split()))
        assert seen == expected[how][: len(seen)]
        count, finished, files = stored(tmp_path)
        assert kept <= files
        assert finished or child.returncode == -signal.SIGKILL
        kills += not finished
        if count > 0.7 * filler.COUNT or kills == KILLS:
            check_finishes(tmp_path, r.choice(WAYS), expected)
            shutil.rmtree(tmp_path / "cache")


def test_processes_that_start_together_all_get_the_data_and_leave_one_copy(tmp_path, expected):
    for how, child in [(how, start(tmp_path, how)) for how in WAYS * 2]:
        with child:
            assert list(map(int, child.stdout.read().split())) == expected[how]
    assert stored(tmp_path)[1]
    check_finishes(tmp_path, "plain", expected)
