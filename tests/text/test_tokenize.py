"""tokenize gives the ids of Hugging Face's tokenizers."""

import random

import numpy as np
import pyarrow as pa
import pytest
from support import hub_models
from support.small_tokenizers import KINDS, assert_same_ids, build, ids_of, random_texts
from tokenizers import AddedToken, Tokenizer, models, processors

import headrace as hr
from headrace import Dataset, col

REAL = ["gpt2", "SmolLM2-135M-Instruct", "roberta-base", "all-MiniLM-L6-v2"]


def pairs_of(first, second, tokenizer, **options):
    """Return the ids and the type ids of each pair."""
    rows, options = Dataset.from_tensor_slices((first, second)), options | {"pair": col(1)}
    both = col(0).tokenize(tokenizer, **options), col(0).token_type_ids(tokenizer, **options)
    return [(ids.tolist(), types.tolist()) for ids, types in rows.map(both)]


def assert_same_pairs(first, second, reference, tokenizer=None, **options):
    special = options.get("add_special_tokens", True)
    for a, b, got in zip(first, second, pairs_of(first, second, tokenizer or reference, **options)):
        wanted = reference.encode(a, b, add_special_tokens=special)
        assert got == (wanted.ids, wanted.type_ids), ascii((a, b, options))


@pytest.mark.parametrize("name", REAL)
def test_a_published_tokenizer_gives_the_references_ids(name):
    folder = hub_models.folder(name)
    reference = Tokenizer.from_file(str(folder / "tokenizer.json"))
    reference.no_padding()
    reference.no_truncation()
    added = [token.content for token in reference.get_added_tokens_decoder().values()]
    held = Dataset.range(1).map(lambda _: "").map(col().tokenize(folder))  # Loaded only once.
    texts = random_texts(1, 300, added, lengths=(0, 1, 2, 3, 8, 40, 200))
    assert_same_ids(texts, reference, folder)
    assert_same_ids(texts[:50], reference, folder, add_special_tokens=False)
    reference.enable_truncation(24)
    assert_same_ids(texts[:100], reference, folder, max_length=24)
    assert_same_pairs(texts[:100], texts[100:200], reference, folder, max_length=24)
    assert next(iter(held)).dtype == np.int32


@pytest.mark.parametrize("kind", KINDS)
def test_the_steps_of_well_known_tokenizers_give_the_references_ids(kind):
    assert_same_ids(random_texts(2, 300, ["<s>", "</s>", "<0x41>", "<unk>"]), build(kind))


@pytest.mark.parametrize("kind", ["qwen", "llama2", "mistral", "bert", "albert"])
@pytest.mark.parametrize("seed", range(4))
def test_added_tokens_match_as_the_references_do(kind, seed, tmp_path):
    r, reference = random.Random(seed), build(kind)
    spellings = ["<a>", "<a><b>", "<b>", "a>", "mill", "Mill race", "the", "ace", "é", "水", "_"]
    spellings += ["#", "12", "?!"] + ["\t"] * (kind not in ("bert", "albert"))
    for content in r.sample(spellings, r.choice([2, 6, len(spellings)])):
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        options = {flag: r.random() < 0.4 for flag in flags}
        options["lstrip"] &= content != "\t"  # The reference panics on that after an rstrip.
        reference.add_tokens([AddedToken(content, **options)])
    texts = random_texts(seed, 150, [*spellings, "MILL", "<s>", "<a", " ", " "])
    reference.save(str(tmp_path / "tokenizer.json"))
    assert_same_ids(texts, Tokenizer.from_file(str(tmp_path / "tokenizer.json")), tmp_path)
    reference.encode_special_tokens = True
    assert_same_ids(texts, reference)


@pytest.mark.parametrize("kind", ["llama3", "o200k", "llama2", "bert", "albert"])
@pytest.mark.parametrize("side", ["right", "left"])
def test_truncation_keeps_what_the_reference_keeps(kind, side):
    reference = build(kind)
    texts = random_texts(3, 80, ["<s>"], lengths=(0, 2, 8, 30, 150))
    for max_length, special in [(3, True), (7, False), (8, True), (21, True)]:
        reference.enable_truncation(max_length, direction=side)
        options = {"max_length": max_length, "add_special_tokens": special}
        assert_same_ids(texts[:40], reference, **options)
        assert_same_pairs(texts[:40], texts[40:], reference, **options)


@pytest.mark.parametrize("kind", ["qwen", "mistral", "albert"])
def test_a_text_that_is_encoded_in_parts_has_the_same_ids(kind):
    assert_same_ids(random_texts(4, 1, ["</s>"], lengths=[45_000]), build(kind))


@pytest.mark.parametrize("side", ["right", "left"])
def test_truncation_does_not_encode_the_far_end_of_a_text(side):
    tokenizer = build("words")
    tokenizer.model = models.WordLevel({"mill": 0}, "absent")  # It fails on any other word.
    tokenizer.enable_truncation(99, direction=side)
    text = "mill " * 500 + "unheard " + "mill " * 500
    assert ids_of([text], tokenizer, add_special_tokens=False, max_length=4) == [[0] * 4]
    with pytest.raises(hr.DataError, match='"unheard"'):
        ids_of([text], tokenizer)


SPECIAL = [("<s>", 7), {"id": "two", "ids": [8, 9], "tokens": ["x", "y"]}]
PROCESSORS = [
    None,
    processors.ByteLevel(),
    processors.BertProcessing(("</s>", 8), ("<s>", 7)),
    processors.RobertaProcessing(("</s>", 8), ("<s>", 7)),
    processors.TemplateProcessing("$A two $A:1", "$B:2 <s>:1 two $A", SPECIAL),
    processors.Sequence(
        [processors.ByteLevel(), processors.TemplateProcessing("<s> $A", "<s> $A $B:1", SPECIAL)]
    ),
]


@pytest.mark.parametrize("processor", PROCESSORS, ids=lambda p: type(p).__name__)
@pytest.mark.parametrize("special", [True, False])
def test_a_post_processor_adds_the_references_tokens_and_types(processor, special):
    reference, texts = build("llama3"), random_texts(5, 30)
    reference.post_processor = processor
    assert_same_pairs(texts[:15], texts[15:], reference, add_special_tokens=special)
    reference.enable_truncation(9)
    assert_same_ids(texts, reference, add_special_tokens=special, max_length=9)
    assert_same_pairs(texts[:15], texts[15:], reference, add_special_tokens=special, max_length=9)


def test_saved_truncation_and_padding_lose_and_add_nothing():
    tokenizer, texts = build("bert"), ["mill", "the mill race " * 9]
    wanted = ids_of(texts, tokenizer)
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=8)
    assert ids_of(texts, tokenizer) == wanted
    assert list(map(len, wanted)) == [3, 29]


def test_nulls_bytes_and_lists_keep_their_places():
    tokenizer = build("bert")
    mill, race = (tokenizer.encode(word).ids for word in ("mill", "race"))
    both = tokenizer.encode("mill", "race").ids
    table = pa.table(
        {
            "text": ["mill", None, "mill"],
            "bytes": [b"race", b"race", None],
            "list": [["race", None], [], None],
        }
    )
    rows = Dataset.from_arrow(table).map(
        {
            "text": col("text").tokenize(tokenizer),
            "bytes": col("bytes").tokenize(tokenizer),
            "list": col("list").tokenize(tokenizer),
            "pair": col("text").tokenize(tokenizer, pair=col("bytes")),
            "each": col("text").tokenize(tokenizer, pair=col("list")),
        }
    )
    assert pa.table(rows.batch(3)).to_pydict() == {
        "text": [mill, None, mill],
        "bytes": [race, race, None],
        "list": [[race, None], [], None],
        "pair": [both, None, None],
        "each": [[both, None], None, None],
    }


def test_the_ids_are_the_same_after_batch():
    tokenizer, texts = build("qwen"), random_texts(6, 9)
    batches = Dataset.from_tensor_slices(texts).batch(4).map(col().tokenize(tokenizer))
    assert [ids.tolist() for ids in batches.unbatch()] == ids_of(texts, tokenizer)


def test_bytes_that_are_not_utf8_fail_alone():
    tokenizer = build("llama3")
    rows = Dataset.from_arrow(pa.table({"text": [b"a", b"caf\xe9", b"b"]}))
    rows = rows.map(col("text").tokenize(tokenizer))
    with pytest.raises(hr.DataError, match=r'"text".* is not UTF-8, at byte 3'):
        list(rows)
    assert [ids.tolist() for ids in rows.ignore_errors()] == ids_of(["a", "b"], tokenizer)


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        (lambda t: col("n").tokenize(t), 'takes strings, bytes or lists of them, not field ."n"'),
        (lambda t: col("text").tokenize(t, max_length=0), "must be at least 1"),
        (lambda t: col("text").tokenize(t, max_length=1), "the special tokens alone are 2"),
        (lambda t: col("text").tokenize(t, max_length=2.5), "max_length cannot be 2.5"),
        (lambda t: col("text").tokenize(t, col("text")), "goes in pair="),
        (lambda t: col("text").tokenize(t, pair="text"), "it must be a column"),
    ],
)
def test_a_mistake_is_a_plan_error(expression, message):
    with pytest.raises(hr.PlanError, match=message):
        Dataset.from_tensor_slices({"text": ["a"], "n": [1]}).map(expression(build("words")))
