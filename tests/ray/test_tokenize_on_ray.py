"""Actors tokenize with the consumer's tokenizer."""

from support.small_tokenizers import build, random_texts

from headrace import Dataset, col


def test_a_tokenizer_reaches_the_actors(warm_actors):
    tokenizer, texts = build("llama3"), random_texts(0, 20)
    rows = Dataset.from_tensor_slices(texts).map(col().tokenize(tokenizer)).on_ray(2)
    assert sorted(ids.tolist() for ids in rows) == sorted(tokenizer.encode(t).ids for t in texts)
