"""CSV, JSON and JSON Lines: one file each, read into batches of 4,096 rows.

The table has 13 floats and 27 integers. The documents have an id, a URL, a score and about 2 KB of
text, with quotes, line ends and a few accents. Every contender leaves text in Arrow's form or its
framework's, since making Python strings would take longer than reading. The peers are told the
types; we detect them, while the dataset is built. The cases for types time that by itself: a first
scan of the whole file, beside Polars and DuckDB finding the types of every row.
"""

import gzip
import itertools
import json
import os
import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from bench.case import CORES, Case, Contender, Dataset, Epochs, per_second, require
from bench.photographs import CACHE, building
from bench.targets import OURS, Faster, PeakMemory

BATCH = 4096
TABLE = {f"f{n}": "float64" for n in range(13)} | {f"i{n}": "int64" for n in range(26)}
TABLE |= {"id": "int64"}
DOCUMENTS = {"id": "int64", "url": "string", "score": "float64", "text": "string"}
Columns = dict[str, str]


def _table(rows: int, rng: np.random.Generator) -> dict[str, Any]:
    floats = {f"f{n}": (rng.normal(size=rows) * 10 ** (n % 4)).round(2 + n % 5) for n in range(11)}
    floats |= {f"f{n}": rng.random(rows) for n in (11, 12)}
    integers = {f"i{n}": rng.integers(0, 10 ** (1 + n % 7), rows) for n in range(26)}
    return floats | integers | {"id": np.arange(rows)}


def _documents(rows: int, rng: np.random.Generator) -> dict[str, Any]:
    letters = list("etaoinshrdlucmfw")
    words = ["".join(rng.choice(letters, rng.integers(2, 9))) for _ in range(2000)]
    words += ["end.\n"] * 30 + ["and,"] * 100 + ['"so"'] * 8 + ["café", "it\u2019s"] * 5
    vocabulary = np.array(words, dtype=object)
    texts = [" ".join(rng.choice(vocabulary, size)) for size in rng.integers(20, 650, rows)]
    urls = [f"https://example.org/{words[n % 2000]}/{n}" for n in range(rows)]
    return {"id": np.arange(rows), "url": urls, "score": rng.random(rows).round(4), "text": texts}


def _data(rows: int, documents: int) -> Path:
    folder = CACHE / f"text-and-arrays-{rows}-{documents}"
    if not folder.exists():
        import polars as pl

        rng = np.random.default_rng(0)
        with building(folder) as draft:
            table, pages = pl.DataFrame(_table(rows, rng)), pl.DataFrame(_documents(documents, rng))
            for name, frame in (("table", table), ("documents", pages)):
                frame.write_csv(draft / f"{name}.csv")
                frame.write_ndjson(draft / f"{name}.jsonl")
                frame.write_json(draft / f"{name}.json")
            table.head(rows // 10).write_csv(draft / "tenth.csv")
            pages.head(documents // 10).write_ndjson(draft / "tenth.jsonl")
            with (
                (draft / "documents.jsonl").open("rb") as plain,
                gzip.open(draft / "documents.jsonl.gz", "wb", compresslevel=1) as packed,
            ):
                shutil.copyfileobj(plain, packed)
    return folder


def _reader(path: Path) -> Any:
    import headrace as hr

    return {".csv": hr.read_csv, ".json": hr.read_json}.get(path.suffix, hr.read_jsonl)


def ours(path: Path, columns: Columns, copies: int = 1) -> Dataset:
    batches: Dataset = _reader(path)([path] * copies).batch(BATCH)
    if "text" not in columns:
        return batches
    import pyarrow as pa

    return Epochs(lambda: pa.RecordBatchReader.from_stream(batches))


def arrow(path: Path, columns: Columns, whole: bool) -> Dataset:
    """Whole, it parses on all cores and holds the table; streaming, its memory is bounded."""
    import pyarrow as pa
    from pyarrow import csv
    from pyarrow import json as jsonl

    pa.set_cpu_count(CORES)
    schema = pa.schema(columns.items())
    if path.suffix == ".csv":
        read = partial(
            csv.read_csv if whole else csv.open_csv,
            parse_options=csv.ParseOptions(newlines_in_values="text" in columns),
            convert_options=csv.ConvertOptions(column_types=schema),
        )
    else:
        options = jsonl.ParseOptions(explicit_schema=schema)
        read = partial(jsonl.read_json if whole else jsonl.open_json, parse_options=options)
    return Epochs(lambda: read(path).to_batches(BATCH) if whole else read(path))


def polars(path: Path, columns: Columns) -> Dataset:
    import polars as pl

    types = {"int64": pl.Int64, "float64": pl.Float64, "string": pl.String}
    schema = {name: types[dtype] for name, dtype in columns.items()}
    readers: dict[str, Any] = {".csv": pl.read_csv, ".json": pl.read_json}
    read = readers.get(path.suffix, pl.read_ndjson)
    return Epochs(lambda: read(path, schema=schema).iter_slices(BATCH))


def duck(path: Path, columns: Columns) -> Dataset:
    import duckdb

    query = "SELECT * FROM read_json(?, format = 'array', columns = ?)"
    connection: Any = duckdb.connect(config={"threads": CORES})
    types = {"int64": "BIGINT", "float64": "DOUBLE", "string": "VARCHAR"}
    schema = {name: types[dtype] for name, dtype in columns.items()}
    return Epochs(lambda: connection.execute(query, [str(path), schema]).to_arrow_reader(BATCH))


def our_types(path: Path) -> Dataset:
    def scan() -> Dataset:
        with (
            tempfile.TemporaryDirectory() as nothing_remembered,
            mock.patch.dict(os.environ, HEADRACE_CACHE_DIR=nothing_remembered),
        ):
            return [list(_reader(path)(path).element_spec)]

    return Epochs(scan)


def polars_types(path: Path, columns: Columns) -> Dataset:
    """Polars does not keep the order of a wide JSON object's keys, so its names are put back."""
    import polars as pl

    scan: Any = pl.scan_csv if path.suffix == ".csv" else pl.scan_ndjson
    place = list(columns).index
    return Epochs(
        lambda: [sorted(scan(path, infer_schema_length=None).collect_schema(), key=place)]
    )


def duck_types(path: Path) -> Dataset:
    import duckdb

    read = "read_csv" if path.suffix == ".csv" else "read_json"
    query = f"DESCRIBE SELECT * FROM {read}(?, sample_size = -1)"
    connection = duckdb.connect(config={"threads": CORES})
    return Epochs(lambda: [[row[0] for row in connection.execute(query, [str(path)]).fetchall()]])


def tf_data(path: Path, columns: Columns) -> Any:
    import tensorflow as tf

    types = [tf.as_dtype(dtype) for dtype in columns.values()]
    rows = tf.data.experimental.CsvDataset(str(path), types, header=True, buffer_size=4 << 20)
    named = rows.batch(BATCH).map(lambda *values: dict(zip(columns, values, strict=True)))
    return named.prefetch(tf.data.AUTOTUNE)


def check(lines: Path, in_file: int, dataset: Dataset, rows: int) -> None:
    """Every id is there, in order, and the first row is what Python's json module reads."""
    with lines.open(encoding="utf-8") as file:
        first = json.loads(file.readline())
    ids: list[Any] = []
    for batch in dataset:
        for name in first if not ids else ():
            value = np.asarray(batch[name][:1], dtype=object)[0]
            value = value.decode() if isinstance(value, bytes) else value
            require(value == first[name], f"the first {name} is {value!r}")
        ids.append(np.array(batch["id"]))
    expected = np.arange(rows) % in_file
    require(np.array_equal(np.concatenate(ids), expected), "rows are missing or out of order")


def _speed(name: str, path: Path, columns: Columns, rows: int) -> Case:
    arrows = [
        Contender("pyarrow, whole file", partial(arrow, path, columns, True)),
        Contender("pyarrow, streaming", partial(arrow, path, columns, False)),
    ]
    others = [Contender("Polars, whole file", partial(polars, path, columns))]
    if path.suffix == ".csv":
        others.append(Contender("tf.data CsvDataset", partial(tf_data, path, columns)))
    contenders = [Contender(OURS, partial(ours, path, columns)), *arrows, *others]
    least = 1.2 if path.suffix == ".gz" else 1
    targets = [Faster(least, [c.name for c in peers]) for peers in (arrows, others)]
    lines = path.with_name(path.name.partition(".")[0] + ".jsonl")
    return Case(name, rows, contenders, targets, partial(check, lines, rows), per_second("rows"))


def _array_speed(name: str, path: Path, columns: Columns, rows: int) -> Case:
    peers = [
        Contender("Polars, whole file", partial(polars, path, columns)),
        Contender("DuckDB, streaming", partial(duck, path, columns)),
    ]
    contenders = [Contender(OURS, partial(ours, path, columns)), *peers]
    checked = partial(check, path.with_suffix(".jsonl"), rows)
    targets = [Faster(1, [c.name for c in peers])]
    return Case(name, rows, contenders, targets, checked, per_second("rows"))


def _check_names(columns: Columns, dataset: Dataset, _: int) -> None:
    require(list(dataset) == [list(columns)], "the columns are not the file's")


def _types(name: str, path: Path, columns: Columns, rows: int) -> Case:
    peers = [
        Contender("Polars, every row", partial(polars_types, path, columns)),
        Contender("DuckDB, every row", partial(duck_types, path)),
    ]
    contenders = [Contender(OURS, partial(our_types, path)), *peers]
    targets = [Faster(1, [c.name for c in peers])]
    return Case(name, rows, contenders, targets, partial(_check_names, columns), per_second("rows"))


def _memory(name: str, path: Path, columns: Columns, rows: int) -> Case:
    # A name of its own gives it a process that the other cases have not grown.
    small = Contender(f"{OURS}, 1 x the data", partial(ours, path.with_stem("tenth"), columns))
    large = Contender(f"{OURS}, 10 x the data", partial(ours, path, columns), items=rows)
    huge = Contender(f"{OURS}, 100 x the data", partial(ours, path, columns, 10), items=10 * rows)
    sizes = [small, large, huge]
    growth = [PeakMemory(1.1, a.name, contender=b.name) for a, b in itertools.pairwise(sizes)]
    checked = partial(check, path.with_suffix(".jsonl"), rows)
    return Case(name, rows // 10, sizes, growth, checked, per_second("rows"))


def cases(quick: bool) -> list[Case]:
    rows, documents = (50_000, 5_000) if quick else (500_000, 100_000)
    folder = _data(rows, documents)
    return [
        _speed("CSV, table", folder / "table.csv", TABLE, rows),
        _speed("CSV, documents", folder / "documents.csv", DOCUMENTS, documents),
        _speed("JSON Lines, table", folder / "table.jsonl", TABLE, rows),
        _speed("JSON Lines, documents", folder / "documents.jsonl", DOCUMENTS, documents),
        _speed("JSON Lines, gzip", folder / "documents.jsonl.gz", DOCUMENTS, documents),
        _array_speed("JSON array, table", folder / "table.json", TABLE, rows),
        _array_speed("JSON array, documents", folder / "documents.json", DOCUMENTS, documents),
        _types("Types of CSV, table", folder / "table.csv", TABLE, rows),
        _types("Types of JSON Lines, table", folder / "table.jsonl", TABLE, rows),
        _types("Types of JSON Lines, documents", folder / "documents.jsonl", DOCUMENTS, documents),
        _memory("CSV, by data size", folder / "table.csv", TABLE, rows),
        _memory("JSON Lines, by data size", folder / "documents.jsonl", DOCUMENTS, documents),
    ]
