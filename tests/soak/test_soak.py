"""Long runs, which `./build.sh test soak` makes. HEADRACE_SOAK_MINUTES sets the longest's time."""

import json
import os
import re
import statistics
import textwrap

import mixed
import pytest
from support.alone import run_alone, run_program

import headrace as hr

SECONDS = int(60 * float(os.environ.get("HEADRACE_SOAK_MINUTES", 20)))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    mixed.write_files(folder := tmp_path_factory.mktemp("soak"))
    return folder


def program(folder, code):
    return textwrap.dedent(f"""
        sys.path.insert(0, {os.path.dirname(__file__)!r})
        import logging, mixed
        logging.disable()
        folder = {str(folder)!r}
    """) + textwrap.dedent(code)


def goroutines(scheduler_trace):
    """The runtime lists goroutines that have ended too, with status 6."""
    reports = scheduler_trace.split("SCHED ")[1:]
    return [len(re.findall(r"^  G\d+: status=[^6]", report, re.M)) for report in reports]


def test_a_long_run_holds_no_more_at_its_end_than_near_its_start(folder):
    done = run_program(
        program(folder, f"mixed.soak(folder, {SECONDS}, forked)"),
        SECONDS + 120,
        GODEBUG="schedtrace=500,scheddetail=1",
    )
    assert done.returncode == 0, done.stderr[-5000:]
    rounds = [json.loads(line) for line in done.stdout.splitlines()]
    series = {name: [held[name] for held in rounds] for name in rounds[0]}
    series["goroutines"] = goroutines(done.stderr)
    print(f"{len(rounds)} rounds")
    # A leak of one thread, descriptor or goroutine in a hundred rounds would exceed these bounds.
    for name, slack in {"rss": 16 << 20, "threads": 3, "descriptors": 0, "goroutines": 8}.items():
        fifth = len(series[name]) // 5
        early, late = map(statistics.median, (series[name][fifth:][:fifth], series[name][-fifth:]))
        print(f"{name}: {early:,.0f} in the second fifth, {late:,.0f} in the last")
        assert early > 0 and late <= early + slack, name


@pytest.mark.parametrize("hundred", range(5))
def test_processes_exit_with_live_pipelines(folder, hundred):
    for n in range(100 * hundred, 100 * hundred + 100):
        code = f"""
        ds = mixed.pipeline(folder)
        paused, busy = iter(ds), iter(ds.repeat())
        kept = list(itertools.islice(paused, {n % 3}))
        threading.Thread(target=lambda: all(True for _ in busy), daemon=True).start()
        time.sleep({n % 41 / 1000})
        print("leaving")
        """
        assert run_alone(program(folder, code)) == ["leaving"]


def test_a_busy_parent_forks_200_times(folder):
    code = """
        ds, busy = mixed.pipeline(folder), iter(mixed.pipeline(folder).repeat())
        held = list(ds)
        expected = mixed.digests(held)
        threading.Thread(target=lambda: all(True for _ in busy), daemon=True).start()

        def child():
            assert mixed.digests(held) == expected
            held.clear()
            ds.set_epoch(0)
            assert mixed.digests(ds) == expected

        for count in range(1, 201):
            forked(child)
        print(count)
        """
    assert run_alone(program(folder, code), 280) == ["200"]


def test_a_million_files_are_one_listing(tmp_path):
    for label in range(1000):
        (folder := tmp_path / f"{label:03}").mkdir()
        (first := folder / "000.jpg").write_text(f"{label}\n")
        for n in range(1, 1000):
            os.link(first, folder / f"{n:03}.jpg")

    images = hr.read_image_folder(tmp_path)
    assert (len(images), len(images.class_names)) == (1_000_000, 1000)
    with iter(images.shuffle(seed=1).batch(256)) as batches:
        batch = next(batches)
        assert [int(data) for data in batch["image"]] == batch["label"].tolist()
        assert len(json.dumps(batches.state_dict())) < 16_000

    names = hr.Dataset.list_files(f"{tmp_path}/*/*.jpg").batch(10_000)
    assert len({name for batch in names for name in batch}) == 1_000_000

    lines = hr.read_text(f"{tmp_path}/*/*.jpg", shuffle_files=True).batch(10_000)
    assert sum(int(line) for batch in lines for line in batch["text"]) == 1000 * sum(range(1000))
