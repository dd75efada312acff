"""pack with several columns, whole documents and boundaries, against a plain Python reference."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support.resume import check_resume, chunk_rows
from test_pack import best_fit_rows, concat_rows, plain

import headrace as hr

CHATS = {
    "input_ids": [[5, 6, 7], [8, 9], [3, 4, 2]],
    "labels": [[-100, -100, 7], [8, 9], [-100, 4, 2]],
}


def table(**columns):
    return hr.Dataset.from_arrow(pa.table(CHATS | columns))


def as_results(rows):
    """Elements whose type is known only once they run."""
    return hr.Dataset.range(len(rows)).map(lambda i: {k: np.array(v) for k, v in rows[i].items()})


def test_given_labels_are_kept_but_for_each_documents_first():
    rows = table().pack(["input_ids", "labels"], 6, "whole", pad=1, style="hf", boundaries=True)
    assert plain(rows) == [
        {
            "input_ids": [5, 6, 7, 3, 4, 2],
            "position_ids": [0, 1, 2, 0, 1, 2],
            "labels": [-100, -100, 7, -100, 4, 2],
            "segment_boundaries": [0, 3, 6],
        },
        {
            "input_ids": [8, 9, 1, 1, 1, 1],
            "position_ids": [0, 1, 0, 1, 2, 3],
            "labels": [-100, 9, -100, -100, -100, -100],
            "segment_boundaries": [0, 2, 6],
        },
    ]


def reference(documents, length, strategy, ended, window, style, segments):
    """A document is a list of (token, label, weight)."""
    documents = [document + [(1, 1, 0.25)] * ended for document in documents]
    if strategy == "whole":
        documents = [document[:length] for document in documents]
    for row in (concat_rows if strategy == "concat" else best_fit_rows)(documents, length, window):
        if spare := length - sum(map(len, row)):
            row = [*row, [(0, -100, -1.5)] * spare]
        if style == "hf":
            row = [[(piece[0][0], -100, piece[0][2]), *piece[1:]] for piece in row]
        columns = map(list, zip(*itertools.chain(*row), strict=True))
        out = dict(zip(("input_ids", "labels", "weights"), columns, strict=True))
        if segments:
            out["segment_boundaries"] = [0, *itertools.accumulate(map(len, row))]
        yield out


@pytest.mark.parametrize("strategy", ["concat", "best_fit", "whole"])
def test_rows_agree_with_the_reference(strategy):
    for seed in range(40):
        r = random.Random(seed)
        documents = [
            [(t, r.choice([t, -100]), t / 4) for t in r.choices(range(2, 99), k=r.randint(0, most))]
            for most in r.choices([3, 30], k=r.randint(1, 30))
        ]
        types = {
            "input_ids": r.choice([pa.uint8(), pa.int32()]),
            "labels": r.choice([pa.int8(), pa.int64()]),
            "weights": r.choice([pa.float32(), pa.float64()]),
        }
        columns = {
            name: pa.array([[token[i] for token in d] for d in documents], pa.list_(item))
            for i, (name, item) in enumerate(types.items())
        }
        length, ended, window = r.choice([1, 7, 50]), r.random() < 0.5, r.randint(1, 40)
        style, segments = r.choice([("hf", True), ("plain", True), ("plain", False)])
        rows = hr.Dataset.from_arrow(pa.table(columns)).pack(
            list(types),
            length,
            strategy,
            eos={"input_ids": 1, "weights": 0.25} if ended else None,
            pad={"weights": -1.5},
            segments=segments,
            window=window,
            style=style,
            truncate=strategy == "whole",
            boundaries=segments,
        )
        kept = [*types, "segment_boundaries"][: 3 + segments]
        with chunk_rows(r.choice([0, 1, 3])):
            got = plain(rows.batch(r.randint(1, 4)).unbatch().select(*kept))
        expected = reference(documents, length, strategy, ended, window, style, segments)
        assert got == list(expected), seed


def test_a_reader_is_narrowed_to_all_the_columns(tmp_path):
    pq.write_table(pa.table({"text": list("abc")} | CHATS), tmp_path / "a.parquet")
    from_file = hr.read_parquet(tmp_path).shuffle(3, seed=0).pack(["input_ids", "labels"], 8)
    (row,) = plain(from_file)
    pairs = zip(*(itertools.chain(*column) for column in CHATS.values()), strict=True)
    assert sorted(zip(row["input_ids"], row["labels"], strict=True)) == sorted(pairs)


def test_columns_of_different_lengths_fail_in_their_row():
    rows = table(labels=[[1, 2, 3], [1], [4, 5, 6]]).pack(["input_ids", "labels"], 6)
    message = r'element 1.*\["labels"\] has length 1, but field \["input_ids"\] has length 2'
    with pytest.raises(hr.DataError, match=message):
        list(rows)
    assert [row["labels"] for row in plain(rows.ignore_errors())] == [[1, 2, 3, 4, 5, 6]]


def test_a_document_that_cannot_stay_whole_fails_unless_it_may_be_cut():
    rows = table().pack("input_ids", 3, "whole", eos=1, segments=False)
    with pytest.raises(hr.DataError, match=r"element 0.* 4 tokens with its eos.*truncate=True"):
        list(rows)
    assert plain(rows.ignore_errors()) == [{"input_ids": [8, 9, 1]}]
    cut = table().pack("input_ids", 3, "whole", eos=1, segments=False, truncate=True)
    assert [row["input_ids"] for row in plain(cut)] == [[5, 6, 7], [8, 9, 1], [3, 4, 2]]


def test_labels_that_the_rows_have_are_never_replaced_unasked():
    cure = r'prompts included.*\["input_ids", "labels"\].*select\("input_ids"\)'
    with pytest.raises(hr.PlanError, match=cure):
        table().pack("input_ids", 8, style="hf")
    with pytest.raises(hr.PlanError, match=cure):
        list(as_results([{"input_ids": [1], "labels": [1]}]).pack("input_ids", 8, style="hf"))
    every_token = [[-100, 6, 7, -100, 9, -100, 4, 2]]
    for rows in (table().select("input_ids"), table(labels=[0, 1, 0])):  # A class is no token.
        assert [
            row["labels"] for row in plain(rows.pack("input_ids", 8, style="hf"))
        ] == every_token


def test_it_resumes_and_a_state_knows_every_argument():
    def packed(**others):
        arguments = {"column": ["input_ids", "labels"], "strategy": "whole", "window": 2} | others
        return table().repeat(3).pack(length=5, **arguments)

    check_resume(packed)
    state = iter(packed()).state_dict()
    for other in (
        {"column": "input_ids"},
        {"strategy": "best_fit"},
        {"pad": {"labels": 0}},
        {"truncate": True},
        {"boundaries": True},
    ):
        with pytest.raises(hr.StateError):
            iter(packed(**other)).load_state_dict(state)


@pytest.mark.parametrize(
    ("columns", "arguments", "message"),
    [
        ([], {}, "one or more columns"),
        (["input_ids", "input_ids"], {}, "each once"),
        (["input_ids", 1], {}, "names"),
        (["labels", "input_ids"], {}, "the tokens must come first"),
        (["input_ids", "text"], {}, '"text" is string; it must be a list'),
        (["input_ids", "mask"], {"pad": {"masks": 0}}, '"masks", which is not packed'),
        (["input_ids", "mask"], {"pad": {"mask": 0.5}}, "does not fit bool"),
        (["input_ids", "mask"], {"eos": 2}, 'eos has no value for column "mask"'),
        (["input_ids", "labels"], {"style": "hf", "pad": {"labels": 0}}, "a model would learn"),
        (["input_ids", "attention_mask"], {"style": "hf"}, "attend to each other"),
        (["input_ids", "labels"], {"style": "plain", "labels": True}, "an entry that pack adds"),
        (["input_ids", "mask"], {"labels": True}, "shift them again"),
        ("input_ids", {"truncate": True}, 'truncate needs the strategy "whole"'),
    ],
)
def test_a_mistake_is_a_plan_error(columns, arguments, message):
    rows = table(text=list("abc"), mask=[[True] * len(ids) for ids in CHATS["input_ids"]])
    with pytest.raises(hr.PlanError, match=message):
        rows.pack(columns, 8, **arguments)
