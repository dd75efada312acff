"""pack(style="hf") against a plain Python reference. torch/test_hf_packing.py has the models."""

import json
import random

import pytest
from support.resume import check_resume, chunk_rows
from test_pack import INTEGERS, as_lists, as_tensors, best_fit_rows, concat_rows, plain

import headrace as hr


def reference(documents, length, strategy, eos, pad, window):
    ended = [document + [eos] * (eos is not None) for document in documents]
    for row in {"concat": concat_rows, "best_fit": best_fit_rows}[strategy](ended, length, window):
        padding = [pad] * (length - sum(map(len, row)))
        yield {
            "input_ids": [token for piece in [*row, padding] for token in piece],
            "position_ids": [i for piece in [*row, padding] for i in range(len(piece))],
            "labels": [t for piece in row for t in [-100, *piece[1:]]] + [-100] * len(padding),
        }


def test_the_rows_of_a_small_case_in_full():
    rows = as_lists([[5, 6, 7], [], [8]], "uint16").pack("ids", 5, eos=2, pad=9, style="hf")
    wide = hr.TensorSpec((5,), "int64")
    assert rows.element_spec == {"input_ids": wide, "position_ids": wide, "labels": wide}
    assert plain(rows.batch(2)) == [
        {
            "input_ids": [[5, 6, 7, 2, 2], [8, 2, 9, 9, 9]],
            "position_ids": [[0, 1, 2, 3, 0], [0, 1, 0, 1, 2]],
            "labels": [[-100, 6, 7, 2, -100], [-100, 2, -100, -100, -100]],
        }
    ]


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_rows_agree_with_the_reference(strategy):
    for seed in range(60):
        r = random.Random(seed)
        sizes = [r.randint(0, r.choice([3, 40])) for _ in range(r.randint(1, 40))]
        documents = [r.choices(range(2, 128), k=size) for size in sizes]
        length, eos, window = r.choice([1, 2, 7, 50]), r.choice([None, 0]), r.randint(1, 50)
        source = r.choice([as_lists, as_tensors])(documents, r.choice(INTEGERS))
        rows = source.pack("ids", length, strategy, eos, 1, window=window, style="hf")
        with chunk_rows(r.choice([0, 1, 3])):
            got = plain(rows.batch(r.randint(1, 4)).unbatch())
        assert got == list(reference(documents, length, strategy, eos, 1, window)), seed


def test_documents_cut_straight_from_a_shuffle_agree_with_the_reference():
    r = random.Random(0)
    documents = [r.choices(range(60_000), k=r.choice([0, 1, 256, 900])) for _ in range(80)]
    shuffled = as_lists(documents, "uint16").repeat(1).shuffle(30, 1, False)
    expected = reference([row["ids"].tolist() for row in shuffled], 256, "concat", 7, 0, 1)
    assert plain(shuffled.pack("ids", 256, eos=7, style="hf")) == list(expected)


@pytest.mark.parametrize("strategy", ["concat", "best_fit"])
def test_it_resumes_and_takes_no_state_of_the_other_style(strategy):
    documents = as_lists([list(range(n)) for n in (13, 0, 2, 8, 1)])
    check_resume(lambda: documents.pack("ids", 4, strategy, window=3, style="hf"))
    state = iter(documents.pack("ids", 4, strategy)).state_dict()
    with pytest.raises(hr.StateError, match="style=hf"):
        iter(documents.pack("ids", 4, strategy, style="hf")).load_state_dict(state)


def test_shifted_labels_beside_input_ids_must_be_asked_for():
    documents = hr.Dataset.range(2).map({"input_ids": hr.col() * 3 + [0, 1, 2]})
    with pytest.raises(hr.PlanError, match=r'style="hf".*style="plain"'):
        documents.pack("input_ids", 6, labels=True)
    asked = documents.pack("input_ids", 6, labels=True, style="plain")
    assert plain(asked)[0]["labels"] == [1, 2, -100, 4, 5, -100]

    # A stored plan that has no style still runs, and its states serve the spelling that has one.
    plan = json.loads(asked.to_json())
    del plan["steps"][-1]["style"]
    with pytest.warns(UserWarning, match="would shift them again"):
        stored = hr.Dataset.from_json(json.dumps(plan))
    restored = iter(asked)
    restored.load_state_dict(iter(stored).state_dict())
    assert plain(restored) == plain(stored) == plain(asked)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"style": "HF"}, '"plain" or "hf"'), ({"style": "hf", "segments": False}, "needs segments")],
)
def test_a_mistake_is_a_plan_error(arguments, message):
    with pytest.raises(hr.PlanError, match=message):
        as_lists([[1]]).pack("ids", 8, **arguments)
