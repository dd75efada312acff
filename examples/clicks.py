"""Writes a synthetic log of advertisement clicks as CSV. None of it describes real people."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

DEVICES = ["phone", "desktop", "tablet", "television"]
SITES, TOPICS = 300, 40
FIRST_DAY, DAY = np.datetime64("2024-03-08T00:00:00"), 86_400


def _log(rows: int, day: int) -> dict[str, Any]:
    """Every column bears on the click. Most have gaps or uneven spelling, as a real log's do."""
    world, rng = np.random.default_rng(0), np.random.default_rng([1, day])
    site_appeal, topic_appeal = world.normal(0, 1, SITES), world.normal(0, 1, TOPICS)

    second, member_for = np.sort(rng.integers(DAY, size=rows)), rng.integers(1, 1_000, rows)
    site, device = (SITES * rng.random(rows) ** 2).astype(int), rng.integers(4, size=rows)
    age, visits = rng.integers(18, 80, rows), rng.lognormal(2, 1.5, rows).astype(int)
    topics = rng.random((rows, TOPICS)) < 2 / TOPICS
    odds = site_appeal[site] + topics @ topic_appeal / 2 + np.log1p(visits) / 2 + (age < 35)
    odds += (second < DAY / 6) - member_for / 1_000 - device / 2 - 1.7

    def with_gaps(values: Any, share: float) -> Iterator[Any]:
        kept = rng.random(rows) >= share
        return (value if keep else "" for value, keep in zip(values, kept, strict=True))

    time = FIRST_DAY + day * DAY + second
    return {
        "time": np.datetime_as_string(time, timezone="UTC"),
        "page": with_gaps((f"https://site-{n}.example/{rng.integers(10**6)}" for n in site), 0.02),
        "device": (DEVICES[n].title() if rng.random() < 0.2 else DEVICES[n] for n in device),
        "age": with_gaps(age, 0.1),
        "visits": with_gaps(visits, 0.1),
        "joined": (f"{date:%d/%m/%Y}" for date in (time - member_for * DAY).tolist()),
        "topics": ("|".join(f"topic-{n}" for n in np.flatnonzero(row)) for row in topics),
        "agent": np.where(rng.random(rows) < 0.03, "ExampleBot/2.1", "Mozilla/5.0 (X11, Linux)"),
        "clicked": (rng.random(rows) < 1 / (1 + np.exp(-odds))).astype(int),
    }


def write_logs(folder: Path, rows: int, days: int = 5) -> list[Path]:
    """Returns a file for each day."""
    paths = [folder / f"day-{day}.csv" for day in range(days)]
    for day, path in enumerate(paths):
        log = _log(rows // days, day)
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([list(log), *zip(*log.values(), strict=True)])
    return paths
