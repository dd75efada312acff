"""read_json, against json.load."""

import gzip
import json
import random

import pandas as pd
import pytest
from support.text_files import rows, saving

import headrace as hr

save = saving("a.json")


def records(count):
    r = random.Random(5)

    def text():
        return "".join(r.choices('ab "\\\\\n{}[],:é😀', k=r.choice([0, 3, 70, 200])))

    return [
        {"id": n, "text": text(), "turns": [{"says": text(), "n": [n, 1]} for _ in range(n % 3)]}
        for n in range(count)
    ]


SMALL, LARGE = records(40), records(5000)
LAYOUTS = {
    "one line": json.dumps,
    "compact": lambda v: json.dumps(v, ensure_ascii=False, separators=(",", ":")),
    "indented": lambda v: json.dumps(v, indent=2) + "\n",
    "tabs, CRLF and a mark": lambda v: "\ufeff" + json.dumps(v, indent="\t").replace("\n", "\r\n"),
    "CR": lambda v: json.dumps(v, indent=1).replace("\n", "\r"),
    "UTF-16": lambda v: json.dumps(v, indent=4, ensure_ascii=False).encode("utf-16"),
    "gzip": lambda v: gzip.compress(json.dumps(v).encode()),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_array_alone_or_in_an_object(save, layout):
    assert rows(hr.read_json(save(LAYOUTS[layout](SMALL)))) == SMALL
    whole = {"info": {"rows": [1]}, 'a"]': "}", "n": -1.5, "rows": SMALL, "after": [{"x": None}]}
    assert rows(hr.read_json(save(LAYOUTS[layout](whole)), field="rows")) == SMALL


def test_what_pandas_saves_and_empty_arrays(save, tmp_path):
    pd.DataFrame(SMALL).to_json(tmp_path / "1.json", orient="records", indent=1)
    save(" [ \n ] ", "0.json")
    save('[{"id": 40},\n]', "2.json")
    assert rows(hr.read_json(tmp_path)) == [*SMALL, {"id": 40, "text": None, "turns": None}]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    path = tmp_path_factory.mktemp("json") / "large.json"
    path.write_text(json.dumps({"before": LARGE[:500], "rows": LARGE, "n": 1}, indent=1))
    return lambda: hr.read_json(path, field="rows")


def test_an_array_of_many_pieces_resumes_and_splits(large):
    assert rows(large()) == LARGE
    ids = large().map(hr.col("id"))
    first, second = iter(ids.batch(1500)), iter(ids.batch(1500))
    next(first), next(first)
    second.load_state_dict(first.state_dict())
    assert [n for batch in second for n in batch] == list(range(3000, 5000))
    shares = [rows(large().split_by_rank(rank, 2).select("id")) for rank in range(2)]
    assert sorted(row["id"] for share in shares for row in share) == list(range(5000))


def test_a_whole_shuffle_reads_by_index(save):
    wide = [{"id": n, "text": f'{n}\\"],' * 200} for n in range(300)]
    save(json.dumps(wide[:100], indent=2), "0.json")
    source = hr.read_json(save(json.dumps(wide[100:]), "1.json").parent)
    source.write_index()
    shuffled = rows(source.shuffle(seed=1))
    assert shuffled != wide
    assert sorted(shuffled, key=lambda row: row["id"]) == wide
    assert len(source) == 300


@pytest.mark.parametrize(
    ("item", "cause"),
    [
        ('{"a": 01}', "a value"),
        ('{"a": 1} {"a": 1}', "a comma or ]"),
        ('{"a": [1}]', "a comma or ]"),
        ("7", "an object"),
        ("", "an object"),
    ],
)
def test_a_bad_item_is_named_and_costs_only_itself(save, item, cause):
    dataset = hr.read_json(save(f'[\n{{"a": 1}},\n{item},\n{{"a": 2}}\n]'))
    with pytest.raises(hr.DataError, match=rf"a\.json, record 1: on line 3, .*{cause}"):
        list(dataset)
    assert rows(dataset.ignore_errors()) == [{"a": 1}, {"a": 2}]


@pytest.mark.parametrize(
    ("text", "field", "cause"),
    [
        ('[{"a": 1}, {"a": 2}', None, "cut short"),
        ('[{"a": 1}, {"a": "2}, {"a": 3}]', None, "cut short"),
        ('[{"a": 1}]\n[{"a": 2}]', None, "line 2.*follows the end"),
        ('[{"a": 1}}, {"a": 2}]', None, "a } closes the array"),
        ('{"r": [{"a": 1}], {"a": 2}]}', "r", "a name in double quotes"),
        ('{"r": [{"a": 1}], "s": [', "r", 'cut short.*"s"'),
        ('{"r": [{"a": 1}], "r": []}', "r", "a second time"),
    ],
)
def test_an_array_never_ends_early_in_silence(save, text, field, cause):
    elements = iter(hr.read_json(save(text), field=field))
    assert next(elements) == {"a": 1}
    with pytest.raises(hr.DataError, match=rf"a\.json.*{cause}"):
        next(elements)


@pytest.mark.parametrize(
    ("text", "field", "cause"),
    [
        ('{"a": [1]}\n{"a": [2]}\n', None, "use read_jsonl"),
        ('{"a": 1}', None, "none of its fields is an array.*read_jsonl"),
        ('{"n": 1, "images": [], "notes": []}', None, '"images", "notes".*field="images"'),
        ('{"images": []}', "image", 'no field "image"; its arrays are "images"'),
        ('{"images": {"a": 1}}', "images", "not an array"),
        ('[{"a": 1}]', "a", "Leave out field="),
        ("[[1, 2]]", None, "an object"),
        ("a,b\n1,2", None, "an array or an object"),
        ("[]", None, "no record"),
        ("", None, "cut short"),
    ],
)
def test_a_file_of_another_kind_is_refused_at_once(save, text, field, cause):
    with pytest.raises(hr.PlanError, match=rf"a\.json.*{cause}"):
        hr.read_json(save(text), field=field)


@pytest.mark.parametrize("value", [SMALL, {"rows": SMALL}])
def test_read_jsonl_names_read_json(save, value):
    with pytest.raises(hr.PlanError, match=r"read_json\b"):
        hr.read_jsonl(save(json.dumps(value, indent=2)))
