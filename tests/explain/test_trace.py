"""Traces, as Perfetto's JSON and as pictures."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from PIL import Image

import headrace as hr

ROOT = Path(__file__).parents[2]


def spans_in(path):
    """Return the start, end and lane of each span in seconds, by row."""
    events = json.loads(path.read_text())["traceEvents"]
    rows = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    spans = {name: [] for name in rows.values()}
    for e in events:
        if e["ph"] == "X":
            spans[rows[e["pid"]]].append((e["ts"] / 1e6, (e["ts"] + e["dur"]) / 1e6, e["tid"]))
    return spans


def seconds_of(spans):
    return sum(end - start for start, end, _ in spans)


def traced_run(name="meet"):
    """Runs 6 calls of 60 ms, 3 at a time, and a step of 10 ms for each of 3 batches."""
    together = threading.Barrier(3)

    def meet(x):
        together.wait(60)
        time.sleep(0.06)
        return x

    meet.__name__ = name
    ds = hr.Dataset.range(6).map(meet, num_parallel_calls=3).with_options(trace=True).batch(2)
    for _ in ds:
        time.sleep(0.01)
    return ds


@pytest.fixture(scope="module")
def finished():
    return traced_run()


def test_a_trace_has_a_row_for_each_stage_and_agrees_with_the_statistics(finished, tmp_path):
    finished.save_trace(tmp_path / "trace.json")
    spans, stats = spans_in(tmp_path / "trace.json"), finished.stats()
    assert list(spans) == ["range", "map(meet)", "batch", "waiting for input", "training step"]

    calls = spans["map(meet)"]
    assert len({lane for *_, lane in calls}) >= 3
    assert seconds_of(calls) >= 6 * 0.06
    assert seconds_of(calls) == pytest.approx(stats["stages"][1]["busy_seconds"], rel=0.02)
    lanes = defaultdict(list)
    for start, end, lane in calls:
        lanes[lane].append((start, end))
    assert all(a[1] <= b[0] + 1e-9 for lane in lanes.values() for a, b in pairwise(lane))

    # A wait that outlasts the engine's timeout of 50 ms is still one wait.
    steps, waits = spans["training step"], spans["waiting for input"]
    assert (len(steps), len(waits)) == (3, 4)
    assert all(end - start >= 0.01 for start, end, _ in steps)
    assert seconds_of(steps) + seconds_of(waits) == pytest.approx(stats["elapsed_seconds"])


def test_a_part_of_a_trace_is_cut_at_both_ends(finished, tmp_path):
    finished.save_trace(tmp_path / "whole.json")
    start, end, _ = spans_in(tmp_path / "whole.json")["waiting for input"][0]
    finished.save_trace(tmp_path / "part.json", seconds=(start + 0.01, end - 0.01))
    spans = spans_in(tmp_path / "part.json")
    assert spans["waiting for input"][0][:2] == pytest.approx((start + 0.01, end - 0.01))
    assert spans["training step"] == []


def test_a_png_shows_work_steps_and_waits(finished, tmp_path):
    finished.save_trace(str(tmp_path / "timeline.PNG"))
    pixels = np.asarray(Image.open(tmp_path / "timeline.PNG").convert("RGB"))[60:]  # Under the key.
    work, step, wait = (
        np.nonzero((pixels == colour).all(axis=2))
        for colour in [(0x3B, 0x78, 0xB5), (0x2F, 0x94, 0x61), (0xF3, 0xB9, 0xB0)]
    )
    assert work[0].max() < step[0].min()
    assert wait[1].min() < step[1].min()


def test_a_name_stays_text_in_a_picture_whatever_the_users_settings(tmp_path):
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        traced_run("<a>&$\\oops{$\x01--").save_trace(tmp_path / "timeline.svg")
        assert matplotlib.rcParams["text.usetex"]
    texts = list(ElementTree.parse(tmp_path / "timeline.svg").getroot().itertext())
    assert "map(<a>&$\\oops{$ --)" in texts
    assert "training step" in texts


def test_an_iterator_is_traced_before_during_and_after_its_run(tmp_path):
    with iter(hr.Dataset.range(4).batch(1).with_options(trace=True)) as it:
        it.save_trace(tmp_path / "empty.svg")
        next(it), next(it)
        it.save_trace(tmp_path / "during.json")
    it.save_trace(tmp_path / "after.json")
    for name in ("during.json", "after.json"):
        assert len(spans_in(tmp_path / name)["training step"]) == 1


def test_a_long_run_keeps_its_end_and_makes_a_small_picture(tmp_path):
    ds = hr.Dataset.range(100_000).batch(1).with_options(trace=True)
    for _ in ds:
        pass
    ds.save_trace(tmp_path / "timeline.svg")
    assert (tmp_path / "timeline.svg").stat().st_size < 200_000
    ds.save_trace(tmp_path / "trace.json", seconds=(0, 1e-6))
    assert json.loads((tmp_path / "trace.json").read_text())["otherData"]["dropped_seconds"] > 0


def test_mistakes_name_their_cure(finished, tmp_path, monkeypatch):
    with pytest.raises(hr.PlanError, match=r"with_options\(trace=True\)"):
        iter(finished.with_options(trace=False)).save_trace(tmp_path / "trace.json")
    with pytest.raises(ValueError, match="must end in .json"):
        finished.save_trace(tmp_path / "trace.txt")
    for seconds in (3, (2, 1), (0, float("nan")), ("a", "b")):
        with pytest.raises(ValueError, match="a start and a later stop"):
            finished.save_trace(tmp_path / "trace.json", seconds)
    monkeypatch.delitem(sys.modules, "headrace._display.timeline", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib.style", None)
    with pytest.raises(hr.Error, match=r"headrace\[plot\]"):
        finished.save_trace(tmp_path / "timeline.png")
    assert not list(tmp_path.iterdir())


def test_the_example_draws_each_picture_of_the_manual(tmp_path):
    script = ROOT / "examples" / "timelines.py"
    env = {**os.environ, "PYTHONPATH": str(ROOT / "python")}
    subprocess.run([sys.executable, script, tmp_path], check=True, timeout=240, env=env)
    drawn = sorted(path.name for path in tmp_path.iterdir())
    assert drawn == sorted(path.name for path in (ROOT / "docs" / "timelines").iterdir())
    page = (ROOT / "docs" / "performance.md").read_text()
    assert all(f"(timelines/{name})" in page for name in drawn)
