"""pack against a plain Python reference, and what it says about bad input."""

import collections
import json
import random

import numpy as np
import pytest
from support.resume import Planted, check_resume, chunk_rows, outcomes

import headrace as hr

INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


def as_lists(documents, dtype="int32"):
    values = np.array([token for document in documents for token in document], dtype)
    ragged = hr.Ragged(values, np.cumsum([0, *map(len, documents)]))
    return hr.Dataset.from_tensor_slices({"other": np.arange(len(documents)), "ids": ragged})


def as_tensors(documents, dtype="int32"):
    return hr.Dataset.range(len(documents)).map(lambda i: {"ids": np.array(documents[i], dtype)})


def concat_rows(documents, length, window):
    rows, room = [], 0
    for document in documents:
        while document:
            if room == 0:
                rows.append([])
                room = length
            rows[-1].append(document[:room])
            document, room = document[room:], room - len(document[:room])
    return rows


def best_fit_rows(documents, length, window):
    for start in range(0, len(documents), window):
        pieces = [
            document[i : i + length]
            for document in documents[start : start + window]
            for i in range(0, len(document), length)
        ]
        rows = []
        for piece in sorted(range(len(pieces)), key=lambda piece: -len(pieces[piece])):
            rooms = [(length - sum(len(pieces[p]) for p in row), i) for i, row in enumerate(rows)]
            if fitting := [room for room in rooms if room[0] >= len(pieces[piece])]:
                rows[min(fitting)[1]].append(piece)
            else:
                rows.append([piece])
        yield from ([pieces[piece] for piece in row] for row in sorted(rows))


def reference(documents, length, strategy, eos, pad, segments, labels, window):
    documents = [[*document, eos] if eos is not None else document for document in documents]
    plan = {"concat": concat_rows, "best_fit": best_fit_rows}[strategy]
    for row in plan(documents, length, window):
        spare = length - sum(map(len, row))
        out = {"ids": [token for piece in row for token in piece] + [pad] * spare}
        if segments:
            out["segment_ids"] = [n for n, piece in enumerate(row, 1) for _ in piece] + [0] * spare
            out["positions"] = [i for piece in row for i in range(len(piece))] + [0] * spare
        if labels:
            out["labels"] = [t for piece in row for t in [*piece[1:], -100]] + [-100] * spare
        yield out


def plain(dataset):
    return [{name: value.tolist() for name, value in row.items()} for row in dataset]


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_rows_agree_with_the_reference_and_no_token_is_lost(strategy):
    for seed in range(150):
        r = random.Random(seed)
        longest, dtype = r.choice([0, 3, 10, 60]), r.choice(INTEGERS)
        documents = [
            r.choices(range(2, 128), k=r.randint(0, longest)) for _ in range(r.randint(1, 60))
        ]
        eos, segments, labels = r.choice([None, 0]), r.random() < 0.5, r.random() < 0.4
        options = r.choice([1, 2, 7, 16, 50]), strategy, eos, 1, segments, labels, r.randint(1, 70)
        rows = r.choice([as_lists, as_tensors])(documents, dtype).pack("ids", *options)
        if r.random() < 0.5:
            rows = rows.batch(r.randint(1, 5)).unbatch()
        with chunk_rows(r.choice([0, 0, 1, 3])):
            got = plain(rows)
        assert got == list(reference(documents, *options)), seed
        tokens = collections.Counter(token for row in got for token in row["ids"] if token > 1)
        assert tokens == collections.Counter(t for document in documents for t in document), seed


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_long_rows_in_whole_batches_agree_with_the_reference(strategy):
    r = random.Random(0)
    documents = [r.choices(range(50_000), k=r.choice([9, 700, 9_000, 23_000])) for _ in range(40)]
    options = 10_000, strategy, 50_000, 0, True, True, 25
    batches = as_lists(documents).pack("ids", *options).batch(4)
    assert plain(batches.unbatch()) == list(reference(documents, *options))


def test_the_rows_of_a_small_case_in_full():
    rows = as_lists([[5, 6, 7], [], [8]]).pack("ids", 3, eos=2, pad=9, labels=True)
    assert rows.element_spec == {
        "ids": hr.TensorSpec((3,), "int32"),
        "segment_ids": hr.TensorSpec((3,), "int32"),
        "positions": hr.TensorSpec((3,), "int32"),
        "labels": hr.TensorSpec((3,), "int64"),
    }
    assert plain(rows.batch(3)) == [
        {
            "ids": [[5, 6, 7], [2, 2, 8], [2, 9, 9]],
            "segment_ids": [[1, 1, 1], [1, 2, 3], [1, 0, 0]],
            "positions": [[0, 1, 2], [0, 0, 0], [0, 0, 0]],
            "labels": [[6, 7, -100], [-100, -100, -100], [-100, -100, -100]],
        }
    ]


def test_a_column_with_no_name_is_called_tokens():
    fixed = hr.Dataset.from_tensor_slices(np.arange(6).reshape(2, 3))
    want = [{"tokens": [0, 1, 2, 3]}, {"tokens": [4, 5, 0, 0]}]
    assert plain(fixed.pack(None, 4, segments=False)) == want
    assert plain(fixed.map((hr.col() * 2, hr.col())).pack(1, 4, segments=False)) == want
    assert plain(hr.Dataset.range(6).batch(4).pack(None, 4, segments=False)) == want


def test_best_fit_pads_little_and_does_not_sort_the_epoch_by_length():
    lengths = np.random.default_rng(0).lognormal(4.5, 1, 5000).astype(int).clip(1, 512)
    rows = as_lists([[1] * n for n in lengths]).pack("ids", 512, "best_fit")
    segments = next(iter(rows.batch(5000)))["segment_ids"]
    assert segments.max(axis=1).sum() == len(lengths), "a document that fits a row was split"
    assert (segments == 0).mean() < 0.01
    early, late = np.array_split((segments == 1).sum(axis=1), 2)
    assert 0.85 < early.mean() / late.mean() < 1.15


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_a_failed_document_is_passed_on_and_the_others_are_packed(strategy):
    def document(i):
        if i == 1:
            raise Planted(1)
        return np.full(3, i)

    rows = hr.Dataset.range(4).map(document).pack(None, 9, strategy, segments=False)
    first, _ = outcomes(iter(rows))
    assert first == ("Planted", "1")
    assert plain(rows.ignore_errors()) == [{"tokens": [0, 0, 0, 2, 2, 2, 3, 3, 3]}]


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
@pytest.mark.parametrize("segments", [True, False])
def test_a_restore_inside_a_long_document_goes_on_from_there(strategy, segments):
    documents = [list(range(n)) for n in (31, 0, 2, 8, 0, 0, 17, 1, 0)]
    check_resume(lambda: as_lists(documents).pack("ids", 4, strategy, segments=segments, window=3))


@pytest.mark.parametrize("dtype", ["uint16", "int32", "int64"])
@pytest.mark.parametrize(("eos", "segments"), [(None, False), (7, False), (7, True), (None, True)])
def test_documents_cut_straight_from_a_shuffle_agree_with_the_reference(dtype, eos, segments):
    draw = random.Random(0)
    sizes = [draw.choice([0, 1, 256, draw.randrange(1500)]) for _ in range(150)]
    documents = [[draw.randrange(60_000) for _ in range(size)] for size in sizes]
    # A repeat hides the index, so the shuffle works in memory.
    shuffled = (
        as_lists(documents, dtype).repeat(1).shuffle(40, seed=1, reshuffle_each_iteration=False)
    )
    ordered = [row["ids"].tolist() for row in shuffled]
    expected = list(reference(ordered, 256, "concat", eos, 0, segments, segments, 1))
    rows = shuffled.pack("ids", 256, eos=eos, segments=segments, labels=segments)
    for cap in (0, 7):
        with chunk_rows(cap):
            assert plain(rows) == expected


def test_it_resumes_in_documents_cut_straight_from_a_shuffle():
    documents = [list(range(i, i + n)) for i, n in enumerate([900, 0, 300, 5, 0, 600, 250, 1, 700])]
    check_resume(lambda: as_lists(documents).repeat(1).shuffle(4, seed=1).pack("ids", 300))


def test_the_state_is_small_whatever_the_window_holds():
    rows = iter(as_lists([[1] * 100] * 5000).pack("ids", 512, "best_fit"))
    next(rows)
    assert len(json.dumps(rows.state_dict())) < 600


def test_a_row_comes_without_waiting_for_later_documents():
    asked = []

    def documents():
        for i in range(100):
            asked.append(i)
            yield np.arange(4)

    rows = iter(hr.Dataset.from_generator(documents).pack(None, 8).with_options(optimize=False))
    next(rows)
    assert asked == [0, 1]


def test_windows_and_rows_count_against_the_memory_limit():
    documents = hr.Dataset.range(4000).map(lambda i: np.ones(1000, np.int32))
    limited = documents.with_options(memory_limit="4MiB")
    with pytest.raises(hr.MemoryLimitError, match=r"window=\d+ or less"):
        list(limited.pack(None, 1000, "best_fit"))
    assert sum(1 for _ in limited.pack(None, 1000, "best_fit", window=200)) == 4000
    with pytest.raises(hr.MemoryLimitError, match="smaller length"):
        list(limited.pack(None, 2**31 - 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("text", 8), 'no column "text"; the columns are "other", "ids"'),
        ((None, 8), 'the columns are "other", "ids"'),
        ((1.5, 8), "column is 1.5"),
        (("other", 8), 'column "other" is int64; it must be a list'),
        (("ids", 0), "length is 0"),
        (("ids", 8, "first_fit"), '"concat" or "best_fit"'),
        (("ids", 8, "concat", 256), "eos: 256 does not fit uint8"),
        (("ids", 8, "concat", None, -1), "pad: -1 does not fit uint8"),
        (("ids", 8, "concat", "</s>"), "eos is a string; it must be a whole number"),
        (("ids", 8, "best_fit", None, 0, True, False, 0), "window is 0"),
        (("positions", 8), "an entry that pack adds"),
    ],
)
def test_a_mistake_is_a_plan_error_on_its_line(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        as_lists([[1]], "uint8").pack(*arguments)


def test_text_and_batches_of_documents_are_told_their_cure():
    with pytest.raises(hr.PlanError, match="Tokenize it first"):
        hr.Dataset.from_tensor_slices({"text": ["a"]}).pack("text", 8)
    with pytest.raises(hr.PlanError, match=r"unbatch\(\) them first"):
        as_lists([[1]]).batch(2).pack("ids", 8)
    with pytest.raises(hr.PlanError, match='no column "text"; the columns are "ids"'):
        list(as_tensors([[1]]).pack("text", 8))
