"""Files of one table that has gained or lost columns."""

import csv
import json

import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet
import pytest
from support.text_files import rows

import headrace as hr

pytestmark = pytest.mark.filterwarnings("error::headrace.PipelineWarning")


def write_csv(records, path):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)


def write_arrow(compression):
    return lambda records, path: pyarrow.feather.write_feather(
        pa.Table.from_pylist(records), path, compression
    )


FORMATS = {
    "parquet": (
        lambda records, path: pyarrow.parquet.write_table(pa.Table.from_pylist(records), path),
        hr.read_parquet,
    ),
    "arrow": (write_arrow("uncompressed"), hr.read_arrow),
    "feather": (write_arrow("lz4"), hr.read_arrow),
    "csv": (write_csv, hr.read_csv),
    "jsonl": (
        lambda records, path: path.write_text("\n".join(map(json.dumps, records))),
        hr.read_jsonl,
    ),
    "json": (lambda records, path: path.write_text(json.dumps(records)), hr.read_json),
}
TABLES = ["parquet", "arrow", "feather", "csv"]


def reader(folder, kind, files):
    write, read = FORMATS[kind]
    for number, records in enumerate(files):
        write(records, folder / f"{number:02}.{kind}")
    return lambda *arguments, **options: read(folder, *arguments, **options)


@pytest.mark.parametrize("kind", FORMATS)
def test_a_column_is_null_in_the_files_that_lack_it(tmp_path, kind):
    files = [[{"id": 2 * n + k, "text": "t"} for k in range(2)] for n in range(20)]
    files[1] = [{"score": 0.5, **record} for record in files[1]]  # The sample leaves this file out.
    read = reader(tmp_path, kind, files)
    expected = [{"id": r["id"], "text": "t", "score": r.get("score")} for f in files for r in f]
    assert [list(row.items()) for row in rows(read())] == [list(row.items()) for row in expected]
    scores = [{"score": row["score"]} for row in expected]
    assert rows(read(["score"])) == rows(read().select("score")) == scores
    assert list(rows(read(["score", "id"]))[0]) == ["score", "id"]
    assert read(dtypes={"score": "float32"}).element_spec["score"].dtype == "float32"
    assert sorted(rows(read().shuffle(seed=0)), key=lambda row: row["id"]) == expected
    with pytest.raises(hr.PlanError, match='no column "z"; the columns are "id", "text", "score"'):
        read(["z"])


@pytest.mark.parametrize("kind", sorted(FORMATS.keys() - {"csv"}))
def test_so_is_a_field_within_a_column(tmp_path, kind):
    old = {"meta": {"year": 1}, "boxes": [{"x": 1}]}
    new = {"meta": {"tags": ["a"], "year": 2}, "boxes": [{"x": 2, "crowd": True}, None]}
    filled = {"meta": {"year": 1, "tags": None}, "boxes": [{"x": 1, "crowd": None}]}
    assert rows(reader(tmp_path, kind, [[old], [new], [old]])()) == [filled, new, filled]


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("columns", [None, ["a"]])
def test_files_with_no_column_in_common_are_an_error(tmp_path, kind, columns):
    read = reader(tmp_path, kind, [[{"a": 1, "b": 2}], [{"x": 3, "y": 4}]])
    with pytest.raises(hr.DataError, match=rf'01\.{kind}.*no column in common with .*00\..*"x"'):
        list(read(columns))


@pytest.mark.parametrize("kind", TABLES)
def test_a_column_that_seems_renamed_comes_with_a_warning(tmp_path, kind):
    read = reader(tmp_path, kind, [[{"id": 1, "label": 2}], [{"id": 3, "Label": 4}]])
    with pytest.warns(hr.PipelineWarning, match='new column "Label" and lacks "label"'):
        assert [row["label"] for row in rows(read())] == [2, None]
    assert rows(read(["id"])) == [{"id": 1}, {"id": 3}]
