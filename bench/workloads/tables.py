"""A click log in Parquet: its statistics, and a recommender's features in batches of 4,096.

Polars streams on all cores. It has no FarmHash, so its cross uses its own, faster hash.
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from bench.case import Case, Contender, Dataset, Epochs, per_second, require
from bench.photographs import CACHE, building
from bench.targets import OURS, Faster

BATCH, BUCKETS, ZONE = 4_096, 2**20, "America/New_York"
NUMBERS, CATEGORIES = ["price", "score", "seconds", "position"], ["site", "device", "country"]
DEVICES = ["phone", "desktop", "tablet", "television"]
SITES = [f"site-{n}.example" for n in range(20_000)]
COUNTRIES = [a + b for a in "ABCDEFGHIJKLMN" for b in "ABCDEFGHIJKLMN"]


def log(rows: int) -> Path:
    folder = CACHE / f"click-log-{rows}"
    if not folder.exists():
        import pyarrow as pa
        import pyarrow.parquet as pq

        print(f"writing {rows:,} rows to {folder}", file=sys.stderr)
        rng = np.random.default_rng(0)

        def skewed(words: list[str]) -> Any:
            return pa.array(words).take((len(words) * rng.random(rows) ** 3).astype(int))

        now = 1_700_000_000_000 + np.sort(rng.integers(30 * 86_400_000, size=rows))
        columns = {
            "time": pa.array(now, pa.timestamp("ms", "UTC")),
            "joined": pa.array(now - rng.integers(10**11, size=rows), pa.timestamp("ms", "UTC")),
            "price": pa.array(rng.lognormal(3, 1, rows).round(2), mask=rng.random(rows) < 0.1),
            "score": rng.normal(size=rows),
            "seconds": rng.exponential(30, rows),
            "position": rng.integers(1, 50, rows),
            "site": skewed(SITES),
            "device": skewed([*DEVICES, *map(str.title, DEVICES)]),
            "country": skewed(COUNTRIES),
        }
        with building(folder) as draft:
            pq.write_table(pa.table(columns), draft / "log.parquet", row_group_size=100_000)
    return folder / "log.parquet"


def our_statistics(path: Path) -> Dataset:
    import headrace as hr

    def one_pass() -> Iterator[Any]:
        stats = hr.read_parquet(path).select(*NUMBERS, *CATEGORIES).describe()
        figures = {name: stats[name] for name in NUMBERS}
        yield {
            **{name: (s.nulls, s.min, s.max, s.mean, s.std) for name, s in figures.items()},
            **{name: stats[name].vocabulary for name in CATEGORIES},
        }

    return Epochs(one_pass)


def polars_statistics(path: Path, engine: Any) -> Dataset:
    import polars as pl

    def one_pass() -> Iterator[Any]:
        rows, names = pl.scan_parquet(path), ("null_count", "min", "max", "mean", "std")
        queries = [rows.select(getattr(pl.col(c), n)().alias(n) for n in names) for c in NUMBERS]
        queries += [
            rows.group_by(c).len().sort("len", c, descending=[True, False]) for c in CATEGORIES
        ]
        results = zip(NUMBERS + CATEGORIES, pl.collect_all(queries, engine=engine), strict=True)
        yield {c: frame.row(0) if c in NUMBERS else frame[c].to_list() for c, frame in results}

    return Epochs(one_pass)


def check_statistics(path: Path, dataset: Dataset, _: int) -> None:
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    (got,) = dataset
    for name in NUMBERS:
        x = pq.read_table(path, columns=[name])[name]
        figures = pc.min(x), pc.max(x), pc.mean(x), pc.stddev(x, ddof=1)
        want = [x.null_count, *(figure.as_py() for figure in figures)]
        require(np.allclose(got[name], want), f"the figures of {name} are wrong")
    for name in CATEGORIES:
        counts = pq.read_table(path, columns=[name])[name].value_counts().to_pylist()
        counts.sort(key=lambda entry: (-entry["counts"], entry["values"]))
        require(got[name] == [c["values"] for c in counts], f"the vocabulary of {name} is wrong")


def our_features(path: Path) -> Dataset:
    import headrace as hr
    from headrace import col

    local = col("time").tz_convert(ZONE)
    features = {
        "hour": local.hour(),
        "weekday": local.day_of_week(),
        "days": ((col("time") - col("joined")).total_seconds() / 86_400).cast("float32"),
        "price": col("price").fill_null(1).log().cast("float32"),
        "score": col("score").exp().cast("float32"),
        "seconds": col("seconds").sqrt().cast("float32"),
        "site": col("site").lookup(SITES),
        "device": col("device").lower().lookup(DEVICES),
        "cross": hr.cross_hashed([col("country"), col("position")], BUCKETS),
    }
    return hr.read_parquet(path).map(features).batch(BATCH)


def polars_features(path: Path) -> Dataset:
    import polars as pl
    from polars import col

    local = col("time").dt.convert_time_zone(ZONE)
    query = pl.scan_parquet(path).select(
        hour=local.dt.hour().cast(pl.Int64),
        weekday=local.dt.weekday().cast(pl.Int64) - 1,
        days=((col("time") - col("joined")).dt.total_milliseconds() / 86_400e3).cast(pl.Float32),
        price=col("price").fill_null(1).log().cast(pl.Float32),
        score=col("score").exp().cast(pl.Float32),
        seconds=col("seconds").sqrt().cast(pl.Float32),
        site=col("site").cast(pl.Enum(SITES)).to_physical().cast(pl.Int64),
        device=col("device").str.to_lowercase().cast(pl.Enum(DEVICES)).to_physical().cast(pl.Int64),
        cross=(pl.struct("country", "position").hash() % BUCKETS).cast(pl.Int64),
    )

    def one_pass() -> Iterator[Any]:
        for frame in query.collect_batches(chunk_size=32 * BATCH):
            arrays = {column.name: column.to_numpy() for column in frame}
            for first in range(0, len(frame), BATCH):
                yield {name: array[first : first + BATCH] for name, array in arrays.items()}

    return Epochs(one_pass)


def check_features(path: Path, dataset: Dataset, rows: int) -> None:
    import pyarrow.parquet as pq

    batches = iter(dataset)
    got = next(batches)
    raw = next(pq.ParquetFile(path).iter_batches(BATCH)).to_pandas()
    local = raw["time"].dt.tz_convert(ZONE).dt
    want = {
        "hour": local.hour,
        "weekday": local.day_of_week,
        "days": (raw["time"] - raw["joined"]).dt.total_seconds() / 86_400,
        "price": np.log(raw["price"].fillna(1)),
        "score": np.exp(raw["score"]),
        "seconds": np.sqrt(raw["seconds"]),
        "site": raw["site"].map(SITES.index),
        "device": raw["device"].str.lower().map(DEVICES.index),
    }
    for name, values in want.items():
        require(np.allclose(got[name], values), f"the feature {name} is wrong")
    require(0 <= got["cross"].min() < got["cross"].max() < BUCKETS, "the cross is out of range")
    require(BATCH + sum(len(batch["hour"]) for batch in batches) == rows, "rows are missing")


def cases(quick: bool) -> list[Case]:
    rows = 1_000_000 if quick else 4_000_000
    path, show = log(rows), per_second("rows")

    def case(name: str, ours: Any, peers: dict[str, Any], check: Any) -> Case:
        builders = {OURS: ours, **peers}
        contenders = [Contender(who, partial(build, path)) for who, build in builders.items()]
        return Case(name, rows, contenders, [Faster(1, list(peers))], partial(check, path), show)

    engines = {
        f"Polars, {e}": partial(polars_statistics, engine=e) for e in ("streaming", "in-memory")
    }
    return [
        case("Describing a table", our_statistics, engines, check_statistics),
        case(
            "Features of a table",
            our_features,
            {"Polars, streaming": polars_features},
            check_features,
        ),
    ]
