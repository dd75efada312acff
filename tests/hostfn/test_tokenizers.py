"""A Hugging Face tokenizer as a parallel map over batches of text, and then pack."""

import collections
import itertools
import random

import numpy as np
import pytest
from support.resume import check_resume
from tokenizers import Tokenizer, decoders, models

import headrace as hr

EOS, PAD = 0, 1


@pytest.fixture(scope="module")
def texts():
    r = random.Random(0)
    words = ["".join(r.choices("etaoinshrdlué水", k=r.randint(1, 7))) for _ in range(300)]
    return [" ".join(r.choices(words, k=r.choice([0, 1, 8, 30, 90]))) for _ in range(400)]


@pytest.fixture(scope="module")
def tokenizer(texts):
    """Byte-pair merges are learnt here, because tokenizers 1.0 has no trainers."""
    symbols, merges = list("".join(texts)[:3000]), []
    vocabulary = ["</s>", "<pad>", *sorted(set("".join(texts)))]
    for _ in range(60):
        ((pair, _),) = collections.Counter(itertools.pairwise(symbols)).most_common(1)
        merges.append(pair)
        vocabulary.append("".join(pair))
        joined = "\0".join(["", *symbols, ""]).replace(
            "\0{}\0{}\0".format(*pair), f"\0{vocabulary[-1]}\0"
        )
        symbols = joined.strip("\0").split("\0")
    ids = {token: i for i, token in enumerate(dict.fromkeys(vocabulary))}
    built = Tokenizer(models.BPE(ids, list(dict.fromkeys(merges))))
    built.decoder = decoders.Fuse()
    return built.compile() if hasattr(built, "compile") else built


def tokenized(texts, tokenizer, batch, **how):
    def tokenize(batch):
        return {"ids": [encoding.ids for encoding in tokenizer.encode_batch(list(batch["text"]))]}

    source = hr.Dataset.from_tensor_slices({"text": texts})
    return source.batch(batch).map(tokenize, **how).unbatch()


@pytest.mark.parametrize("calls", [None, 3, hr.AUTOTUNE])
def test_packed_rows_decode_to_the_texts(texts, tokenizer, calls):
    rows = tokenized(texts, tokenizer, 32, num_parallel_calls=calls).pack(
        "ids", 64, eos=EOS, pad=PAD
    )
    ids = np.concatenate([batch["ids"].ravel() for batch in rows.batch(8)])
    *documents, padding = np.split(ids, np.flatnonzero(ids == EOS) + 1)
    assert [tokenizer.decode(document[:-1].tolist()) for document in documents] == texts
    assert set(padding) <= {PAD}


def test_best_fit_keeps_each_text_in_one_segment(texts, tokenizer):
    rows = tokenized(texts, tokenizer, 32, num_parallel_calls=2).pack("ids", 1024, "best_fit", EOS)
    segments = [
        tokenizer.decode(row["ids"][row["segment_ids"] == segment][:-1].tolist())
        for row in rows
        for segment in range(1, row["segment_ids"].max() + 1)
    ]
    assert sorted(segments) == sorted(texts)


def test_batches_of_only_empty_or_equal_texts_are_lists_like_any_others(tokenizer):
    texts = ["", "", "to", "to", "a note", ""]
    got = [row["ids"].tolist() for row in tokenized(texts, tokenizer, 2)]
    assert got == [tokenizer.encode(text).ids for text in texts]


def test_tokenizing_and_packing_resumes_at_every_row(texts, tokenizer):
    check_resume(lambda: tokenized(texts[:14], tokenizer, 4, num_parallel_calls=2).pack("ids", 96))
