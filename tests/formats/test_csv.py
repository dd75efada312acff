import csv
import datetime
import decimal
import random

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from support.text_files import rows, saving

import headrace as hr

pytestmark = pytest.mark.filterwarnings("error::headrace.PipelineWarning")


def column(dataset, name="a"):
    return [row[name] for row in rows(dataset)]


save = saving("a.csv")


def records(count):
    r = random.Random(3)

    def maybe(value):
        return None if r.random() < 0.1 else value

    return [
        {
            "id": 9007199254740993 + n,
            "count": maybe(r.randint(-(10**9), 10**9)),
            "score": maybe(r.gauss(0, 1) * 10 ** r.randint(-30, 30)),
            "ok": maybe(n % 3 == 0),
            "text": maybe("".join(r.choices('ab ,;"\\\n\t|é\u2029表', k=r.choice([1, 9, 300])))),
            "zip": f"{n:05}",
            "day": maybe(datetime.date(2024, 1, 1) + datetime.timedelta(n)),
            "at": maybe(datetime.datetime(1960, 1, 1) + datetime.timedelta(n, n, n)),
        }
        for n in range(count)
    ]


def with_csv(table, path, **options):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, table.column_names, **options)
        writer.writeheader()
        writer.writerows(table.to_pylist())


def with_datasets(table, path):
    import datasets

    datasets.Dataset(table).to_csv(path)


def frame(table):
    return table.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)


WRITERS = {
    "csv": with_csv,
    "csv, tabs": lambda t, p: with_csv(t, p, dialect="excel-tab"),
    "csv, bars": lambda t, p: with_csv(t, p, delimiter="|"),
    "pandas": lambda t, p: frame(t).to_csv(p, index=False),
    "pandas, German": lambda t, p: frame(t).to_csv(
        p, index=False, sep=";", decimal=",", encoding="utf-16"
    ),
    "pyarrow": pyarrow.csv.write_csv,
    "polars": lambda t, p: pl.from_arrow(t).write_csv(p),
    "duckdb": lambda t, p: duckdb.connect().register("t", t).execute(f"COPY t TO '{p}'"),
    "datasets": with_datasets,
}


@pytest.mark.parametrize("writer", WRITERS)
def test_what_a_writer_saved_comes_back(tmp_path, writer):
    expected = records(300)
    WRITERS[writer](pa.Table.from_pylist(expected), tmp_path / "a.csv")
    assert rows(hr.read_csv(tmp_path)) == expected


def test_quoted_line_ends_never_split_a_large_file(tmp_path):
    expected = records(20_000)
    pyarrow.csv.write_csv(pa.Table.from_pylist(expected), tmp_path / "a.csv")
    dataset = hr.read_csv(tmp_path)
    assert rows(dataset) == expected
    assert column(dataset.select("zip"), "zip") == [e["zip"] for e in expected]


CLEAN = "id,name,score\n007,Zoë,1234.5\n010,Bo Li,NA\n011,Cy,-0.25\n"
ROWS = [
    {"id": "007", "name": "Zoë", "score": 1234.5},
    {"id": "010", "name": "Bo Li", "score": None},
    {"id": "011", "name": "Cy", "score": -0.25},
]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands with points": GERMAN.replace("1234", "1.234"),
    "thousands with spaces": GERMAN.replace("1234", "1\u202f234"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "byte order mark": "\ufeff" + CLEAN,
    "UTF-16": GERMAN.replace("\n", "\r\n").encode("utf-16"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CRCRLF": CLEAN.replace("\n", "\r\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "bare separators below": CLEAN + ",,\n,,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "trailing separator in header": CLEAN.replace("\n", ",\n", 1),
    "spaces": CLEAN.replace(",", ", "),
    "spaces, except before quotes": CLEAN.replace(",", ", ").replace(" Bo Li", '"Bo Li"'),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "title": "Scores, 2024\n" + CLEAN,
    "title from a spreadsheet": "Scores;;\n;;\n" + GERMAN,
    "comments": "# made by: x\n# unit: m, s\n\n" + CLEAN,
    "group names": "who,,result\n" + CLEAN,
    "sep=": "sep=;\r\n" + GERMAN,
    "sep= and another separator": "sep=:\n" + CLEAN.replace(",", ":"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_as_people_save_it_gives_the_clean_rows(save, spelling):
    assert rows(hr.read_csv(save(SPELLINGS[spelling]))) == ROWS


@pytest.mark.parametrize(
    ("text", "cause", "cure", "expected"),
    [
        (
            "a,b\né,1\n".encode("cp1252"),
            'line 2, column "a".*encoding=',
            {"encoding": "cp1252"},
            ["é"],
        ),
        ("a,é\n1,2\n".encode("cp1252"), "header.*encoding=", {"encoding": "cp1252"}, [1]),
        ("a;b\n1,234;x\n", 'line 2, column "a".*decimal=', {"decimal": ","}, [1.234]),
        ("a;b\n1.234;x\n", "decimal=", {"decimal": ","}, [1234]),
        ('a,b\n"1,234",x\n', "decimal=", {"decimal": "."}, [1234]),
        ("a\tb\n8,20\tx\n3\ty\n", "dtypes=", {"dtypes": {"a": str}}, ["8,20", "3"]),
        ("a,2019,2020\nx,5,3\n", "header=True", {"header": True}, ["x"]),
        ("1,2\n3,4\n", "header=False", {"header": ["a", "b"]}, [1, 3]),
        ("Title\na,b\nx,y\n", "skip_rows=1", {"skip_rows": 1}, ["x"]),
        ("a\nx|y\nz|w\n", "delimiter=", {"delimiter": ","}, ["x|y", "z|w"]),
        (
            'a\tb\n"Hi," I said\t1\nx\t2\n',
            "line 2.*quote=None",
            {"quote": None},
            ['"Hi," I said', "x"],
        ),
        ('a\tb\nx\t1\n"Hi\t2\n', "line 3.*never closed", {"quote": None}, ["x", '"Hi']),
    ],
)
def test_an_ambiguous_file_names_the_argument_that_settles_it(save, text, cause, cure, expected):
    path = save(text)
    with pytest.raises(hr.Error, match=rf"a\.csv.*{cause}"):
        list(hr.read_csv(path))
    assert column(hr.read_csv(path, **cure)) == expected


@pytest.mark.parametrize(
    ("text", "cause", "guess", "cure", "expected"),
    [
        ("a,b\nNA,1\nUS,2\n", "null_values=", ["NA", "US"], {"null_values": ["NA"]}, [None, "US"]),
        ("a\n1\n?\n3\n", 'line 3 holds "\\?"', ["1", "?", "3"], {"null_values": "?"}, [1, None, 3]),
        (
            "a\n1\n\n3\n",
            "line 3.*skip_empty_rows",
            [1, 3],
            {"skip_empty_rows": False},
            [1, None, 3],
        ),
        ("a,b\n,\n\n3,4\n", "skip_empty_rows", [3], {"skip_empty_rows": False}, [None, 3]),
        ('a\n"1,234,567"\n', "decimal=", ["1,234,567"], {"decimal": "."}, [1234567]),
        ("a\n$1.50\n", "a number with a unit", ["$1.50"], {"dtypes": "string"}, ["$1.50"]),
        ("a;b\n4,5\xa0%;x\n", "a unit", ["4,5\xa0%"], {"dtypes": "string"}, ["4,5\xa0%"]),
        ("a\n01/02/2024\n", "dates", ["01/02/2024"], {"dtypes": "string"}, ["01/02/2024"]),
    ],
)
def test_a_guess_comes_with_a_warning(save, text, cause, guess, cure, expected):
    path = save(text)
    with pytest.warns(hr.PipelineWarning, match=cause):
        assert column(hr.read_csv(path)) == guess
    assert column(hr.read_csv(path, **cure)) == expected


def test_a_first_row_of_values_is_kept(save):
    with pytest.warns(hr.PipelineWarning, match="header=False"):
        dataset = hr.read_csv(save("5.1,3.5,setosa\n4.9,3.0,setosa\n"))
    assert column(dataset, "column_0") == [5.1, 4.9]


def test_every_column_gets_a_name_of_its_own(save):
    assert list(rows(hr.read_csv(save(",a, b ,a,a.1\n0,1,2,3,4\n")))[0].items()) == [
        ("column_0", 0), ("a", 1), ("b", 2), ("a.2", 3), ("a.1", 4),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["9007199254740993", ""], [9007199254740993, None]),
        (["1", "18446744073709551615"], [1, 2**64 - 1]),
        (["1", "123456789012345678901"], ["1", "123456789012345678901"]),
        (["0.5", "9007199254740993"], ["0.5", "9007199254740993"]),
        (["+1", " 2 ", ".5", "5.", "1E3", "-inf"], [1.0, 2.0, 0.5, 5.0, 1000.0, -np.inf]),
        (["TRUE", "false", "N/A"], [True, False, None]),
        (['""', "", " x ", '5" disk', '"a\r\nb"'], ["", None, " x ", '5" disk', "a\r\nb"]),
        (["2024-02-29", "2024-02-30"], ["2024-02-29", "2024-02-30"]),
        (["2024-01-01 01:00+01:00"], [datetime.datetime(2024, 1, 1, tzinfo=datetime.timezone.utc)]),
    ],
)
def test_a_type_is_chosen_that_loses_nothing(save, cells, expected):
    values = column(hr.read_csv(save("a,b\n" + "".join(f"{cell},1\n" for cell in cells))))
    assert values == expected
    assert list(map(type, values)) == list(map(type, expected))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1", "has 1 field, and the table has 2"),
        ("1,x,y", "has 3 fields"),
        ("1,x,", "has 3 fields"),
    ],
)
def test_a_bad_row_is_named_and_costs_only_itself(save, line, cause):
    dataset = hr.read_csv(save(f"a,b\n1,x\n{line}\n2,y\n"))
    with pytest.raises(hr.DataError, match=rf"a\.csv.*line 3.*{cause}"):
        list(dataset)
    assert rows(dataset.ignore_errors()) == [{"a": 1, "b": "x"}, {"a": 2, "b": "y"}]


def test_dtypes_and_null_values(save):
    path = save("a,b,c,d\n007,0.1,1,-12.50\n-999,-999,0,1e2\n")
    dtypes = {"a": np.int8, "b": "float32", "c": bool, "d": "decimal(5, 1)"}
    assert rows(hr.read_csv(path, dtypes=dtypes, null_values=[-999])) == [
        {"a": 7, "b": np.float32(0.1), "c": True, "d": decimal.Decimal("-12.5")},
        {"a": None, "b": None, "c": False, "d": 100},
    ]
    assert column(hr.read_csv(path, dtypes="float32")) == [7, -999]
    with pytest.raises(hr.DataError, match=r'line 3, column "a" holds "-999".*int8'):
        list(hr.read_csv(path, dtypes=dtypes))


def test_files_are_matched_by_column_name(save):
    save("a,b\n1,x\n", "1.csv")
    save("", "2.csv")
    save("b,a\n", "3.csv")
    folder = save("Title\n\nb;a\ny;0.5\n", "4.CSV").parent
    assert rows(hr.read_csv(folder)) == [{"a": 1.0, "b": "x"}, {"a": 0.5, "b": "y"}]
    save("a,c,b\n2,3,z\n", "5.csv")
    assert column(hr.read_csv(folder), "c") == [None, None, 3]
    assert column(hr.read_csv(folder, ["a"])) == [1, 0.5, 2]
    save("b\nw\n", "6.csv")
    assert column(hr.read_csv(folder, ["a"])) == [1, 0.5, 2, None]


def test_a_very_wide_table(save):
    values = np.random.default_rng(0).random((3, 20_000))
    lines = [[f"gene{n}" for n in range(20_000)], *values.tolist()]
    path = save("".join(",".join(map(str, line)) + "\n" for line in lines))
    assert column(hr.read_csv(path, ["gene19999"]), "gene19999") == values[:, -1].tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"columns": ["z"]}, 'no column "z"; the columns are "a", "b"'),
        ({"dtypes": {"z": int}}, 'no column "z"; the columns are "a", "b"'),
        ({"dtypes": {"a": "float16"}}, "float32"),
        ({"dtypes": [int, int]}, "by name"),
        ({"delimiter": "::"}, "one ASCII character"),
        ({"decimal": ";"}, "decimal="),
        ({"header": 0}, "skip_rows="),
        ({"header": ["a", "a"]}, "name of its own"),
        ({"skip_rows": 5}, "no row"),
        ({"max_record_bytes": 0}, "max_record_bytes"),
    ],
)
def test_a_mistaken_argument_is_a_plan_error(save, arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.read_csv(save("a,b\n1,2\n"), **arguments)
