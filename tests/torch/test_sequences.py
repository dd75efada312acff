"""Ragged, padded and packed columns as PyTorch takes them."""

import numpy as np
import torch
from torch import nn

import headrace as hr

ROWS = [[1, 2, 3], [], [4], [5, 6]]


def lists():
    return hr.Dataset.from_tensor_slices({"ids": hr.Ragged(np.arange(1, 7), [0, 3, 3, 4, 6])})


def test_a_ragged_batch_feeds_an_embedding_bag():
    (batch,) = lists().batch(4).to_torch()
    weights = torch.arange(7.0)[:, None]
    bag = nn.EmbeddingBag.from_pretrained(weights, mode="sum", include_last_offset=True)
    assert bag(batch["ids"].values, batch["ids"].offsets)[:, 0].tolist() == [*map(sum, ROWS)]


def test_padding_agrees_with_pad_sequence():
    want = nn.utils.rnn.pad_sequence([torch.tensor(row).long() for row in ROWS], True, -1)
    (ragged,) = lists().batch(4).to_torch()
    (padded,) = lists().padded_batch(4, padding_values=-1).to_torch()
    (bucket,) = lists().bucket_by_sequence_length("ids", [9], [4, 4], -1).to_torch()
    for got in (ragged["ids"].to_dense(-1), padded["ids"], bucket["ids"]):
        assert torch.equal(got, want)


def test_packed_labels_give_the_loss_of_the_separate_documents():
    torch.manual_seed(0)
    bigrams = nn.Embedding(7, 7)
    (batch,) = lists().pack("ids", 4, "best_fit", eos=0, labels=True).batch(9).to_torch()
    packed = nn.functional.cross_entropy(bigrams(batch["ids"]).mT, batch["labels"])
    tokens = torch.tensor([token for row in ROWS for token in row])
    following = torch.tensor([token for row in ROWS for token in [*row, 0][1:]])
    torch.testing.assert_close(packed, nn.functional.cross_entropy(bigrams(tokens), following))
