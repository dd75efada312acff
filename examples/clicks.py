"""Writes a synthetic log of advertisement clicks as Parquet. None of it describes real people."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

DEVICES = ["phone", "desktop", "tablet"]
SITES, TOPICS = 300, 200


def _log(rows: int, seed: int) -> pa.Table:
    """Every column bears on the click, and most have gaps, as a real log's do."""
    world, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    site_appeal, topic_appeal = world.normal(0, 1, SITES), world.normal(0, 1, TOPICS)

    site = (SITES * rng.random(rows) ** 2).astype(int)
    device = rng.integers(len(DEVICES) + 1, size=rows)
    age, visits = rng.integers(18, 80, rows), rng.lognormal(2, 1.5, rows).astype(int)
    counts = rng.poisson(2, rows)
    topics = rng.integers(TOPICS, size=counts.sum())
    interest = np.bincount(np.repeat(np.arange(rows), counts), topic_appeal[topics], rows)
    odds = site_appeal[site] + interest / 2 + np.log1p(visits) / 2 + (age < 35) - device / 2 - 2

    def gaps(share: float) -> np.typing.NDArray[np.bool_]:
        return rng.random(rows) < share

    offsets = np.cumsum([0, *counts], dtype=np.int32)
    return pa.table(
        {
            "site": pa.array([f"site-{number}.example" for number in site], mask=gaps(0.02)),
            "device": pa.array(np.array([*DEVICES, "television"])[device]).dictionary_encode(),
            "age": pa.array(age, pa.int16(), mask=gaps(0.1)),
            "visits": pa.array(visits, mask=gaps(0.1)),
            "topics": pa.ListArray.from_arrays(offsets, topics, mask=pa.array(counts == 0)),
            "robot": pa.array(gaps(0.03), mask=gaps(0.5)),
            "clicked": rng.random(rows) < 1 / (1 + np.exp(-odds)),
        }
    )


def write_logs(folder: Path, rows: int, days: int = 5) -> list[Path]:
    """Returns a file for each day."""
    paths = [folder / f"day-{day}.parquet" for day in range(days)]
    for day, path in enumerate(paths):
        pq.write_table(_log(rows // days, day), path, row_group_size=10_000, compression="zstd")
    return paths
