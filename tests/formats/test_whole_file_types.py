"""CSV and JSON have the types of all their records, and not only of the first."""

import bz2
import datetime
import gzip
import json
import os
import shutil
import subprocess
import sys
import time

import fsspec
import pytest
from support.text_files import rows, saving

import headrace as hr

save = saving("a.jsonl")

EARLY = 1100  # Records of 1 KB, which are more than the sample takes.
PAD = "x" * 1000


def jsonl(early, late):
    return (json.dumps({**early, "pad": PAD}) + "\n") * EARLY + json.dumps({**late, "pad": ""})


def array(early, late):
    return "[" + jsonl(early, late).replace("\n", ",\n") + "]"


def table(early, late, delimiter=","):
    return f"a{delimiter}pad\n" + f"{early}{delimiter}{PAD}\n" * EARLY + f"{late}{delimiter}y\n"


def ends(dataset):
    """The first and the last element, as JSON so that 1 differs from 1.0."""
    read = list if "json" in repr(dataset.element_spec) else rows  # Arrow has JSON values as text.
    (first,), (last,) = read(dataset.take(1)), read(dataset.skip(EARLY))
    del first["pad"], last["pad"]
    return json.dumps([first, last])


@pytest.fixture
def remote(tmp_path):
    """Upload a local file's folder, and return the file's URL."""
    store = fsspec.filesystem("memory")

    def upload(path):
        for each in path.parent.iterdir():
            store.pipe(f"/{tmp_path.name}/{each.name}", each.read_bytes())
        return f"memory://{tmp_path.name}/{path.name}"

    yield upload
    store.rm(f"/{tmp_path.name}", recursive=True)


@pytest.mark.parametrize(("write", "read"), [(jsonl, hr.read_jsonl), (array, hr.read_json)])
@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ({"a": 1}, {"a": 0.5}, [{"a": 1.0}, {"a": 0.5}]),
        ({"a": 1}, {"a": 12.0}, [{"a": 1}, {"a": 12}]),
        ({"a": None}, {"a": 3}, None),
        ({"a": 1}, {"a": 2**64 - 1}, None),
        ({"a": 1}, {"a": "A17"}, None),
        ({"a": [1]}, {"a": [0, 4, "PER"]}, None),
        ({"a": 1}, {"b": {"c": True}}, [{"a": 1, "b": None}, {"a": None, "b": {"c": True}}]),
    ],
)
def test_a_late_record_of_json_has_a_say(save, write, read, early, late, expected):
    assert ends(read(save(write(early, late)))) == json.dumps(expected or [early, late])


@pytest.mark.filterwarnings("ignore:.*mostly numbers")
@pytest.mark.parametrize("delimiter", [",", "\t"])
@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1", "0.5", [1.0, 0.5]),
        ("1", "A17", ["1", "A17"]),
        ("1", "007", ["1", "007"]),
        ("1", "12.0", [1, 12]),
        ("1", "NaN", [1, None]),
        ("", "3", [None, 3]),
        ("-1", "18446744073709551615", ["-1", "18446744073709551615"]),
        ("0.5", "9007199254740993", ["0.5", "9007199254740993"]),
        ("true", "maybe", ["true", "maybe"]),
        ("2024-01-01", "2024-01-01 12:00", [datetime.datetime(2024, 1, 1, h) for h in (0, 12)]),
    ],
)
def test_a_late_row_of_a_table_has_a_say(save, delimiter, early, late, expected):
    values = rows(hr.read_csv(save(table(early, late, delimiter), "a.csv")).select("a"))
    assert repr([values[0]["a"], values[-1]["a"]]) == repr(expected)
    assert len(values) == EARLY + 1


def test_a_late_row_settles_the_decimal_point_or_puts_it_in_doubt(save):
    assert rows(hr.read_csv(save(table("1,234", "0,5", ";"), "a.csv")))[0]["a"] == 1.234
    with pytest.raises(hr.PlanError, match=rf'line {EARLY + 2}, column "a" holds "1.000"'):
        hr.read_csv(save(table("1", "1.000", ";"), "b.csv"))


def test_a_bad_record_has_no_say_and_can_be_skipped(save):
    lines = jsonl({"a": 1}, {"a": 2}) + '\n{"a": "x", "b": [\n'
    assert ends(hr.read_jsonl(save(lines)).ignore_errors()) == '[{"a": 1}, {"a": 2}]'
    joined = table(1, 2) + "\ufeffa,pad\nx,y,z\n"
    dataset = hr.read_csv(save(joined, "a.csv"))
    assert ends(dataset.ignore_errors()) == '[{"a": 1}, {"a": 2}]'
    with pytest.raises(hr.DataError, match=f"line {EARLY + 3}, the row repeats the header"):
        list(dataset.skip(EARLY))


@pytest.mark.parametrize(
    "values",
    [
        ["Hi", [{"type": "image"}, {"type": "text", "text": "é\n"}], None],
        [[[0, 4, "PER"], [5, 9, "LOC"]], []],
        [1, True, 1.5, "1", {"k": [1]}],
        [0.5, 9007199254740993],
        [-1, 2**64 - 1],
        [10**30],
        [{str(n): n for n in range(17_000)}, {"a": 1}],
    ],
    ids=range(7),
)
def test_values_of_mixed_type_arrive_as_json_loads_gives_them(save, values):
    written = [{"turns": [{"content": value}], "v": value} for value in values]
    dataset = hr.read_json(save(json.dumps(written, indent=1)))
    assert [json.dumps(row) for row in dataset] == [json.dumps(row) for row in written]


@pytest.mark.parametrize("text", ['"\\x"', '"a\tb"'])
def test_a_json_value_that_python_would_refuse_fails_in_its_place(save, text):
    dataset = hr.read_jsonl(save(f'{{"a": 1}}\n{{"a": [{text}]}}\n{{"a": "x"}}'))
    assert list(dataset.ignore_errors()) == [{"a": 1}, {"a": "x"}]


FORMATS = [
    ("a.jsonl", hr.read_jsonl, lambda late: jsonl({"a": 1}, {"a": late})),
    ("a.json", hr.read_json, lambda late: array({"a": 1}, {"a": late})),
    ("a.csv", hr.read_csv, lambda late: table(1, late)),
]


@pytest.mark.parametrize(("name", "read", "write"), FORMATS)
def test_a_remote_file_needs_an_index_and_loses_no_row_without_one(save, remote, name, read, write):
    path = save(write(0.5), name)
    url = remote(path)
    with pytest.raises(hr.DataError, match=r'dtypes={"a": "float64"}.*write_index'):
        list(read(url).ignore_errors().skip(EARLY))
    assert len(rows(read(url, dtypes={"a": "int64"}).ignore_errors())) == EARLY
    stopped = iter(read(url).batch(EARLY - 1))
    next(stopped)
    read(url).write_index()
    resumed = iter(read(url).batch(EARLY - 1))
    resumed.load_state_dict(stopped.state_dict())
    assert next(resumed)["a"].tolist() == [1.0, 0.5]


@pytest.mark.parametrize(
    ("early", "late", "dtype", "value"),
    [
        ("1", "007", "string", "007"),
        ("1", "1.000", "float64", 1.0),
        ("0.5", "9007199254740993", "string", "9007199254740993"),
        ("true", "maybe", "string", "maybe"),
        ("2024-01-01", "2024-01-01 12:00", "datetime64[us]", datetime.datetime(2024, 1, 1, 12)),
    ],
)
def test_beyond_the_scan_a_late_row_names_the_dtypes_that_cure_it(
    save, remote, early, late, dtype, value
):
    url = remote(save(table(early, late).replace(PAD, f'"\n{PAD}"'), "a.csv"))
    with pytest.raises(hr.DataError, match=rf'a\.csv.*line {2 * EARLY + 2}, column "a"') as caught:
        list(hr.read_csv(url).ignore_errors().skip(EARLY))
    assert f'dtypes={{"a": "{dtype}"}}' in str(caught.value)
    assert rows(hr.read_csv(url, dtypes={"a": dtype}).skip(EARLY))[0]["a"] == value


@pytest.mark.parametrize(
    ("early", "late", "dtypes"),
    [
        ({"a": None}, {"a": 3}, {"a": "int64"}),
        ({"a": []}, {"a": [[0.5]]}, {"a": [["float64"]]}),
        ({"a": [1]}, {"a": [1, 0.5]}, {"a": ["float64"]}),
        ({"a": "x"}, {"a": [1]}, {"a": "json"}),
        ({"a": 1}, {"a": 1, "b": {"c": [True]}}, {"b": {"c": ["bool"]}}),
        ({"a": [{"b": 1}]}, {"a": [{"b": 1, "c": "x"}]}, {"a": [{"c": "string"}]}),
        (
            {"a": [{"role": "user", "content": "Hi"}]},
            {"a": [{"role": "user", "content": "Hi", "tool_calls": [{"id": 1}]}]},
            {"a": [{"tool_calls": ["json"]}]},
        ),
    ],
)
def test_beyond_the_scan_a_late_record_names_the_dtypes_that_cure_it(
    save, remote, early, late, dtypes
):
    url = remote(save(jsonl(early, late)))
    with pytest.raises(hr.DataError, match=rf'a\.jsonl.*line {EARLY + 1}, field "') as caught:
        list(hr.read_jsonl(url).ignore_errors().skip(EARLY))
    assert f"dtypes={json.dumps(dtypes)}" in str(caught.value)
    assert json.loads(ends(hr.read_jsonl(url, dtypes=dtypes)))[1] == late


def test_over_a_gibibyte_is_scanned_only_by_write_index(save, tmp_path):
    path = save(jsonl({"a": 1}, {"a": 0.5}))
    files = [path] * (2**30 // path.stat().st_size + 1)
    assert hr.read_jsonl(path).element_spec["a"].dtype == "float64"
    # What this user remembers must not count, or ranks on other hosts would disagree.
    assert hr.read_jsonl(files).element_spec["a"].dtype == "int64"
    hr.read_jsonl(path).write_index()
    assert hr.read_jsonl(files).element_spec["a"].dtype == "float64"


def test_an_index_serves_a_copy_but_not_other_contents(save, remote):
    path = save(jsonl({"a": 1}, {"a": 0.5}))
    hr.read_jsonl(path).write_index()
    assert hr.read_jsonl(remote(path)).element_spec["a"].dtype == "float64"
    save(jsonl({"a": 1}, {"a": 105}))
    assert hr.read_jsonl(remote(path)).element_spec["a"].dtype == "int64"


@pytest.mark.parametrize(("name", "read", "write"), FORMATS)
def test_types_are_remembered_until_the_file_changes(
    save, monkeypatch, tmp_path, name, read, write
):
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path / "user"))
    path, other = save(write(0.5), name), save(write(105), "other")
    os.utime(other, ns=(0, path.stat().st_mtime_ns))
    time.sleep(0.03)
    assert read(path).element_spec["a"].dtype == "float64"
    (kept,) = (tmp_path / "user/types").rglob("*.json")
    written = kept.stat().st_ino
    assert read(path).element_spec["a"].dtype == "float64"
    assert kept.stat().st_ino == written
    kept.write_text("{")
    assert read(path).element_spec["a"].dtype == "float64"
    shutil.copy2(other, path)  # The same size and time.
    assert read(path).element_spec["a"].dtype == "int64"


def test_a_cache_follows_the_types_that_an_index_brings(save, remote, tmp_path_factory):
    url, cache = remote(save(jsonl({"a": 1}, {"a": 0.5}))), tmp_path_factory.mktemp("cache")

    def first():
        (value,) = hr.read_jsonl(url).take(1).map(hr.col("a")).cache(cache)
        return value.dtype

    assert first() == "int64"
    hr.read_jsonl(url).write_index()
    assert first() == "float64"


def test_a_compressed_file_is_scanned_too(save):
    path = save(gzip.compress(jsonl({"a": 1}, {"a": 0.5}).encode(), 1), "a.jsonl.gz")
    assert ends(hr.read_jsonl(path)) == '[{"a": 1.0}, {"a": 0.5}]'


def test_ctrl_c_breaks_into_a_scan(tmp_path):
    (tmp_path / "a.jsonl.bz2").write_bytes(bz2.compress(b'{"a": 1}\n' * 20_000) * 300_000)
    program = """if True:
        import signal, headrace as hr
        hr.Dataset.range(1).element_spec
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.2)
        hr.read_jsonl("a.jsonl.bz2")
    """
    ended = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=60
    )
    assert "read_jsonl" in ended.stderr and ended.stderr.endswith("KeyboardInterrupt\n")
