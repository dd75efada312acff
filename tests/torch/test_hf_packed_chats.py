"""Packed rows that have labels of their own, and their boundaries, against transformers."""

import pyarrow as pa
import pytest
import torch
from hf_runs import causal_model, trainer
from transformers import DataCollatorWithFlattening

import headrace as hr
from headrace.hf import prepare_for_packing

IDS = [[(n * 5 + i * i) % 31 + 1 for i in range(size)] for n, size in enumerate([7, 3, 6, 4, 5])]
CHATS = [{"input_ids": ids, "labels": [-100] * (n % 3) + ids[n % 3 :]} for n, ids in enumerate(IDS)]


def packed(**arguments):
    rows = hr.Dataset.from_arrow(pa.Table.from_pylist(CHATS))
    return rows.pack(["input_ids", "labels"], 10, "whole", style="hf", **arguments)


def loss_apart(model):
    total = terms = 0
    for chat in CHATS:
        count = sum(label != -100 for label in chat["labels"][1:])
        total += model(**{name: torch.tensor([v]) for name, v in chat.items()}).loss * count
        terms += count
    return total / terms


@pytest.mark.parametrize("device", [None, "cpu"])
def test_a_batch_is_what_the_flattening_collator_gives(device):
    padding = {"input_ids": [0] * 5, "labels": [-100] * 5}
    expected = DataCollatorWithFlattening(return_flash_attn_kwargs=True)([*CHATS, padding])
    (batch,) = packed(boundaries=True).batch(3).to_torch(device)
    assert batch.keys() == expected.keys()
    for name, value in expected.items():
        if isinstance(value, int):
            assert type(batch[name]) is int and batch[name] == value
        else:
            torch.testing.assert_close(batch[name].flatten(), value.flatten())
    assert batch["cu_seq_lens_q"].ndim == 1


@pytest.mark.parametrize("boundaries", [False, True])
def test_the_loss_is_that_of_the_answers_apart(boundaries):
    model = causal_model()
    expected = loss_apart(model)
    prepare_for_packing(model)
    (batch,) = packed(boundaries=boundaries).batch(3).to_torch()
    torch.testing.assert_close(model(**batch).loss, expected)


@pytest.mark.parametrize("remove_unused_columns", [True, False])
def test_the_trainer_gives_a_model_the_boundaries(tmp_path, remove_unused_columns):
    model, seen = causal_model(), []
    expected = loss_apart(model).item()
    model.register_forward_pre_hook(lambda _, args, named: seen.append(named), with_kwargs=True)
    rows = packed(boundaries=True)
    settings = {"max_steps": 1, "per_device_train_batch_size": 3}
    run = trainer(tmp_path, rows, model, remove_unused_columns=remove_unused_columns, **settings)
    assert run.evaluate(rows)["eval_loss"] == pytest.approx(expected, rel=1e-5)
    assert run.train().training_loss == pytest.approx(expected, rel=1e-5)
    assert seen[-1]["cu_seq_lens_k"].tolist() == [0, 7, 10, 16, 20, 25, 30]
    assert seen[-1]["max_length_q"] == 7 and "segment_boundaries" not in seen[-1]
