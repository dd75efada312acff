"""mask_tokens by its definition. tests/torch compares it with transformers' collator."""

import numpy as np
import pyarrow as pa
import pytest
import tokenizers
from support import hub_models

import headrace as hr
from headrace import col

IDS = {"mask_token_id": 4, "vocab_size": 1000, "special_ids": [2, 0, 1]}
TOKENS = np.random.default_rng(0).integers(5, 1000, (400, 500)).astype("int16")
TOKENS[:, :2], TOKENS[:, -3:] = (1, 4), (2, 0, -1)


def masked(**options):
    return hr.Dataset.from_tensor_slices(TOKENS).map(col().mask_tokens(**IDS | options)).batch(400)


@pytest.mark.parametrize("shares", [(0.15, 0.8, 0.1), (1, 0.25, 0.75), (0.3, 1, 0)])
def test_tokens_are_chosen_and_replaced_in_their_shares_and_special_ones_never(shares):
    names = ("mlm_probability", "mask_replace_prob", "random_replace_prob")
    (batch,) = masked(seed=0, **dict(zip(names, shares)))
    inputs, labels = batch["input_ids"], batch["labels"]
    chosen = labels != -100
    assert inputs.dtype == labels.dtype == np.int64
    np.testing.assert_array_equal(np.where(chosen, labels, inputs), TOKENS)
    assert not chosen[TOKENS < 5].any()
    replaced = inputs[chosen & (inputs != 4) & (inputs != labels)]
    found = chosen[:, 2:-3].mean(), (inputs[chosen] == 4).mean(), replaced.size / chosen.sum()
    assert found == pytest.approx(shares, abs=0.01)
    if replaced.size:
        assert replaced.min() < 5 and 995 < replaced.max() < 1000
        assert replaced.mean() == pytest.approx(500, abs=20)


def test_each_row_and_epoch_draws_anew_and_a_seed_repeats_them():
    first, again = masked(seed=1), masked(seed=1)
    epochs = [next(iter(d))["labels"] != -100 for d in (first, first, again)]
    assert len({row.tobytes() for epoch in epochs[:2] for row in epoch}) == 800
    np.testing.assert_array_equal(epochs[0], epochs[2])
    assert not next(iter(masked(mlm_probability=0)))["labels"].max() > -100


def test_inputs_and_labels_cannot_come_from_different_draws():
    rows = hr.Dataset.from_tensor_slices({"ids": TOKENS[:3]})
    with pytest.raises(hr.PlanError, match=r"would not match the others.*seed="):
        rows.with_columns(labels=col("ids").mask_tokens(**IDS)["labels"])
    both = col("ids").mask_tokens(**IDS, seed=3)
    (batch,) = rows.with_columns(input_ids=both["input_ids"], labels=both["labels"]).batch(3)
    restored = np.where(batch["labels"] == -100, batch["input_ids"], batch["labels"])
    assert (batch["input_ids"] != restored).any() and (restored == batch["ids"]).all()


def test_lists_keep_their_lengths_and_nulls_and_a_stray_id_fails_its_row():
    lists = pa.table({"ids": [[9], [7, None, 1], None, [], [1000], [8]]}).slice(1)
    every = col("ids").mask_tokens(
        **IDS, mlm_probability=1, mask_replace_prob=1, random_replace_prob=0
    )
    rows = hr.Dataset.from_arrow(lists).map(every)
    assert pa.table(rows.ignore_errors()).to_pydict() == {
        "input_ids": [[4, None, 1], None, [], [4]],
        "labels": [[7, None, -100], None, [], [8]],
    }
    with pytest.raises(hr.DataError, match="holds the id 1000, but vocab_size is 1000"):
        list(rows.skip(3))


def test_the_padding_of_the_labels_is_not_learnt():
    rows = hr.Dataset.from_arrow(pa.table({"ids": [[7], [8, 9]]}))
    hidden = rows.map(col("ids").mask_tokens(**IDS, mlm_probability=1)).map(lambda row: row)
    for batches in hidden.padded_batch(2), hidden.bucket_by_sequence_length("labels", [], [2]):
        assert [batch["labels"].tolist() for batch in batches] == [[[7, -100], [8, 9]]]


def test_a_tokenizer_gives_the_ids_that_are_not_given():
    folder = hub_models.folder("bert-base-uncased")
    ids = {"mask_token_id": 103, "vocab_size": 30522, "special_ids": [0, 100, 101, 102, 103]}
    file = folder / "tokenizer.json"
    for tokenizer in (folder, str(file), tokenizers.Tokenizer.from_file(str(file))):
        assert repr(col().mask_tokens(tokenizer)) == repr(col().mask_tokens(**ids))
    assert "vocab_size=7" in repr(col().mask_tokens(folder, vocab_size=7))
    with pytest.raises(hr.PlanError, match="has no mask token"):
        col().mask_tokens(hub_models.folder("gpt2"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"special_ids": None}, 'needs the argument "special_ids"'),
        ({"vocab_size": 4}, "mask_token_id is 4, which is not among the 4 ids"),
        ({"mlm_probability": 15}, "from 0 to 1"),
        ({"mask_replace_prob": 1}, "add up to at most 1"),
        ({"tokenizer": 103}, "103 is not a tokenizer"),
    ],
)
def test_a_mistake_is_a_plan_error(options, message):
    with pytest.raises(hr.PlanError, match=message):
        masked(**options)
