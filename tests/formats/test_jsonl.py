import datetime
import decimal
import json
import math
import random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support.text_files import rows, saving

import headrace as hr

save = saving("a.jsonl")


def records(count):
    r = random.Random(3)

    def maybe(value):
        return None if r.random() < 0.15 else value

    def text():
        return "".join(r.choices('ab "\\/\n\r\t\x01é\u2029表😀{}[],:', k=r.choice([0, 3, 20, 200])))

    return [
        {
            "id": 9007199254740993 + n,
            "score": maybe(r.randint(-999, 999) / 8 + 0.0625),
            "ok": maybe(n % 3 == 0),
            "text": maybe(text()),
            "tokens": maybe([r.randint(-5, 10**12) for _ in range(n % 5)]),
            "meta": {"year": maybe(n), "inner": maybe({"grid": [[1, 2], [], [n]]})},
            'na"mé': [{"role": text(), "weight": maybe(0.5)} for _ in range(n % 3)],
        }
        for n in range(count)
    ]


def with_json(table, path, **options):
    lines = (json.dumps(row, **options) + "\n" for row in table.to_pylist())
    path.write_text("".join(lines), encoding="utf-8")


def with_datasets(table, path):
    import datasets

    datasets.Dataset(table).to_json(path)


WRITERS = {
    "json": with_json,
    "json, compact": lambda t, p: with_json(t, p, ensure_ascii=False, separators=(",", ":")),
    "json, spacious": lambda t, p: with_json(t, p, separators=("  ,\t ", " :  ")),
    "pandas": lambda t, p: pd.DataFrame(t.to_pylist(), dtype=object).to_json(
        p, orient="records", lines=True
    ),
    "polars": lambda t, p: pl.from_arrow(t).write_ndjson(p),
    "duckdb": lambda t, p: (
        duckdb.connect().register("t", t).execute(f"COPY t TO '{p}' (FORMAT json)")
    ),
    "datasets": with_datasets,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_a_writer_saved_comes_back(tmp_path, writer):
    expected = records(300)
    WRITERS[writer](pa.Table.from_pylist(expected), tmp_path / "a.jsonl")
    assert rows(hr.read_jsonl(tmp_path)) == expected


def test_a_large_file_with_fields_in_any_order_or_missing(save):
    expected, r = records(12_000), random.Random(1)
    lines = []
    for record in expected:
        fields = [(k, v) for k, v in record.items() if v is not None or r.random() < 0.5]
        lines.append(json.dumps(dict(r.sample(fields, len(fields)))))
    dataset = hr.read_jsonl(save("\n".join(lines)))
    assert rows(dataset) == expected
    assert rows(dataset.select("text", "id")) == [
        {"text": e["text"], "id": e["id"]} for e in expected
    ]


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}\r\n{"a": 2}\r\n',
        '{"a": 1}\r{"a": 2}\r',
        '\ufeff{"a": 1}\n\ufeff{"a": 2}',
        '\n  { "a" : 1 }  \n \t\n{"\\u0061":2}\n\n',
        '{"a": 7, "a": 1}\n{"a": null, "a": 2}\n',
        '{"a": 1}\n{"a": 2}\n'.encode("utf-16"),
    ],
)
def test_spellings_of_one_file(save, text):
    assert rows(hr.read_jsonl(save(text))) == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([9007199254740993, None, -(2**63), 2**63 - 1], "int64"),
        ([1, 2**64 - 1], "uint64"),
        ([1, 0.5, 1e300, 5e-324, -0.0, math.inf, -math.inf, 2**60], "float64"),
        ([None, None], "string"),
    ],
)
def test_numbers_are_exact(save, values, dtype):
    dataset = hr.read_jsonl(save("\n".join(json.dumps({"a": v}) for v in values)))
    assert dataset.element_spec == {"a": hr.TensorSpec((), dtype)}
    assert [row["a"] for row in rows(dataset)] == values


def test_nan_is_read_as_python_writes_it(save):
    assert np.isnan(next(iter(hr.read_jsonl(save('{"a": NaN}'))))["a"])


def test_a_field_that_is_null_for_long_and_then_a_string(save):
    dataset = hr.read_jsonl(save('{"a": null}\n' * 100_000 + '{"a": "x"}\n'))
    assert rows(dataset.skip(99_999)) == [{"a": None}, {"a": "x"}]


def test_columns_leave_out_late_and_unruly_fields(save):
    path = save('{"a": 1, "b": 1}\n' * 100_000 + '{"b": "x", "c": [{"d": "\\""}], "a": 2}')
    assert rows(hr.read_jsonl(path, ["a"]).skip(100_000)) == [{"a": 2}]
    assert rows(hr.read_jsonl(path).select("a").skip(100_000)) == [{"a": 2}]
    with pytest.raises(hr.PlanError, match='no column "z"; the columns are "a", "b", "c"'):
        hr.read_jsonl(path, ["z"])


def test_fields_are_taken_from_several_files(save):
    save('{"a": 1}', "1.jsonl")
    save("", "2.jsonl")
    path = save('{"b": "x", "a": 0.5}', "3.ndjson")
    assert rows(hr.read_jsonl(path.parent)) == [{"a": 1.0, "b": None}, {"a": 0.5, "b": "x"}]


def test_dtypes_convert_what_json_cannot_say(save):
    path = save(
        '{"m": [[1, 2], [3, 4]], "n": "007", "t": "2024-02-29T01:00:00+01:00", "d": 1.25, '
        '"any": {"x": [1]}}\n'
        '{"m": null, "n": 255, "t": 1000, "d": "-3", "any": "y"}\n'
    )
    dtypes = {
        "m": hr.TensorSpec((2, 2), "float32"),
        "n": np.uint8,
        "t": "datetime64[ms]",
        "d": "decimal(5, 2)",
        "any": str,
    }
    first, second = rows(hr.read_jsonl(path, dtypes=dtypes))
    assert first == {
        "m": [1, 2, 3, 4],
        "n": 7,
        "t": datetime.datetime(2024, 2, 29),
        "d": decimal.Decimal("1.25"),
        "any": '{"x": [1]}',
    }
    assert list(second.values()) == [None, 255, datetime.datetime(1970, 1, 1, 0, 0, 1), -3, "y"]
    with pytest.raises(hr.DataError, match=r'line 2, field "n" holds 255.*int8'):
        list(hr.read_jsonl(path, ["n"], {"n": "int8"}))
    with pytest.raises(hr.DataError, match=r'field "m"\[\] has 2 items.*asks for 3'):
        list(hr.read_jsonl(path, ["m"], {"m": hr.TensorSpec((2, 3), "int32")}))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"s": "x", "l": [1, 2', "cut short"),
        ('{"s": "x', "closing quote"),
        ('{"s": "x",}', "name in double quotes"),
        ("{'s': 'x'}", "name in double quotes"),
        ('{"s": "x"} {"s": "y"}', "line's end"),
        ('{"l": [1,]}', "a value"),
        ('{"l": [01]}', "a value"),
        ('{"s": "\\x"}', "valid escape"),
        ('{"s": "a\\ud83d b"}', 'surrogate.*dtypes={"s": "bytes"}'),
        ('{"s": 5, "new": 1,', "cut short"),
        ('{"s": ' + "[" * 100_000 + "}", "max_depth"),
        ("// note", "an object"),
        ('{"s": "\udce9"}', "encoding="),
    ],
    ids=lambda value: value[:24].encode(errors="replace").decode(),
)
def test_a_bad_line_is_named_and_costs_only_itself(save, line, cause):
    good = {"s": "x", "l": [1], "f": 0.5}
    text = f"{json.dumps(good)}\n\n{line}\n{json.dumps(good)}\n"
    dataset = hr.read_jsonl(save(text.encode(errors="surrogateescape")))
    with pytest.raises(hr.DataError, match=rf"a\.jsonl.*line 3, .*{cause}"):
        list(dataset)
    assert rows(dataset.ignore_errors()) == [good, good]


@pytest.mark.parametrize(
    ("text", "cause"),
    [('[{"a": 1}]', "JSON array"), ('{\n  "a": 1\n}\n', "indented"), ("", "no record")],
)
def test_a_file_of_another_kind_is_refused_at_once(save, text, cause):
    with pytest.raises(hr.PlanError, match=rf"a\.jsonl.*{cause}"):
        hr.read_jsonl(save(text))


def test_the_depth_limit_can_be_raised(save):
    path = save('{"a": ' + "[" * 70 + "]" * 70 + "}")
    with pytest.raises(hr.PlanError, match="max_depth"):
        hr.read_jsonl(path)
    assert len(rows(hr.read_jsonl(path, dtypes={"a": str}, max_depth=71))[0]["a"]) == 140
