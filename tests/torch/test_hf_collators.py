"""Padding and masking in the engine give what transformers' collators do."""

import pyarrow as pa
import pytest
import torch
import transformers
from support import hub_models

import headrace as hr

TEXTS = ["The mill stands by the race.", "Water.", "It turns the wheel, which turns the stones."]


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(hub_models.folder("roberta-base"))


@pytest.mark.parametrize(("side", "multiple"), [("left", 8), ("right", 8), ("left", None)])
def test_a_padded_batch_is_that_of_the_collator_for_seq2seq(tokenizer, side, multiple):
    tokenizer.padding_side = side
    rows = [{"input_ids": ids, "labels": ids[2:]} for ids in tokenizer(TEXTS)["input_ids"]]
    batches = hr.Dataset.from_arrow(pa.Table.from_pylist(rows)).padded_batch(
        3,
        padding_values={"input_ids": tokenizer.pad_token_id, "labels": -100},
        padding_side=side,
        pad_to_multiple_of=multiple,
        mask=True,
    )
    expected = transformers.DataCollatorForSeq2Seq(tokenizer, pad_to_multiple_of=multiple)(rows)
    torch.testing.assert_close(next(iter(batches.to_torch())), dict(expected))


def test_mask_tokens_treats_each_place_as_the_collator_for_language_modeling_does(tokenizer):
    tokenizer.padding_side = "right"
    rows = tokenizer(TEXTS)["input_ids"] * 2000
    theirs = transformers.DataCollatorForLanguageModeling(tokenizer, seed=0)(rows)
    padded = hr.Dataset.from_arrow(pa.table({"ids": rows})).padded_batch(
        len(rows), padding_values=tokenizer.pad_token_id
    )
    (ours,) = padded.map(hr.col("ids").mask_tokens(tokenizer, seed=0)).to_torch()

    def outcomes(batch):
        """For each place in each text, the shares that are chosen, masked and left as they were."""
        inputs, labels = batch["input_ids"], batch["labels"]
        kinds = torch.stack([labels != -100, inputs == tokenizer.mask_token_id, inputs == labels])
        return kinds.reshape(3, 2000, -1).float().mean(1)

    assert torch.equal(outcomes(ours) == 0, outcomes(theirs) == 0)
    torch.testing.assert_close(outcomes(ours), outcomes(theirs), atol=0.04, rtol=0)
    torch.testing.assert_close(outcomes(ours).mean(1), outcomes(theirs).mean(1), atol=0.004, rtol=0)
