"""Normalizers, pre-tokenizers, WordPiece and Unigram give the ids that `tokenizers` gives."""

import base64
import functools
import json
import random
import unicodedata

import pytest
from support import hub_models
from support.small_tokenizers import PATTERNS, assert_same_ids, ids_of, random_texts
from tokenizers import Regex, Tokenizer, models
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

import headrace as hr

BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]

# The characters of one group act on each other.
GROUPS = [
    "ab",
    "abcXYZ stf'",
    " \t\n\r",
    ".,!-_<=",
    "0123²½\u0663\u2167",
    "▁ ",
    "\0\x01\x7f\x85\xa0\xad\u200b\ufffd\ufeff\u3000",
    "\u0301\u0323\u0327\u0338\u0345\u0344\u0f73\u0308\u1ac1",  # The last is too new to be sorted.
    "éÅİßΣẛệǆﬁ㍿ﷺ¨\u017f\u212a",
    "中文㐀\U00020000\uf900\U0002b820",
    "\u1100\u1161\u11a8가각\u11a7\U00016d63",
    "कष\u094d\u093c\u093e\u200d\u200c\u09c7\u09be\u0dd9\u0dcf\u0dca",
    "©™\u200d\ufe0f😀🏽🇩🇪",
    "\u0600\u0d4e\U000110bd",
    "\U00010041\U00011099\U000110ba\U00011935\U00011930\uff76\uff9e",
]


def awkward_texts(seed, count):
    r = random.Random(seed)
    alphabets = ("".join(r.sample(GROUPS, r.randint(1, 3))) for _ in range(count))
    return ["".join(r.choices(a, k=r.choice([0, 1, 2, 3, 5, 12, 70]))) for a in alphabets]


@functools.cache
def code_points():
    """All that Python knows of but the large blocks of letters, and a sample of the rest."""
    common = ("Cn", "Co", "Lo")
    return "".join(
        c
        for c in map(chr, [*range(0xD800), *range(0xE000, 0x20000), *range(0xE0000, 0xE0200)])
        if unicodedata.category(c) not in common or unicodedata.decomposition(c) or ord(c) % 23 == 0
    )


def revealing(normalizer=None, pre_tokenizer=None):
    """Return a tokenizer whose ids show each byte of each word, and where the words start."""
    alphabet = sorted(pre.ByteLevel.alphabet())
    vocab = {token: i for i, token in enumerate([*alphabet, *("##" + c for c in alphabet)])}
    tokenizer = Tokenizer(models.BPE(vocab, [], continuing_subword_prefix="##"))
    steps = [] if pre_tokenizer is None else [pre_tokenizer]
    mapping = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre.Sequence([*steps, mapping])
    return tokenizer


def sentencepiece_map():
    config = json.loads((hub_models.folder("t5-small") / "tokenizer.json").read_text())
    return norm.Precompiled(base64.b64decode(config["normalizer"]["precompiled_charsmap"]))


UNICODE_NORMALIZERS = [
    norm.NFC,
    norm.NFD,
    norm.NFKC,
    norm.NFKD,
    norm.Lowercase,
    norm.StripAccents,
    norm.Nmt,
    norm.ByteLevel,
    norm.BertNormalizer,
    sentencepiece_map,
]
NORMALIZERS = [
    *(norm.BertNormalizer(a, not a, b, a) for a in (True, False) for b in (True, False, None)),
    *(norm.Strip(left, right) for left in (True, False) for right in (True, False)),
    *(norm.Prepend(text) for text in ("▁", "a b")),
    *(
        norm.Replace(pattern, content)
        for pattern in (" ", "ab", ".", Regex(" {2,}"), Regex(r"\s+"), Regex(r"\p{M}|\d\d"))
        for content in ("", "x y", "longer")
    ),
    *(make() for make in UNICODE_NORMALIZERS if make is not sentencepiece_map),
]
UNICODE_PRE_TOKENIZERS = [
    pre.BertPreTokenizer(),
    pre.Whitespace(),
    pre.WhitespaceSplit(),
    pre.Digits(True),
    pre.Split(Regex(r"\p{Lu}|\p{M}\w|[\p{S}\p{Han}]|\s"), "isolated"),
]
PRE_TOKENIZERS = [
    *UNICODE_PRE_TOKENIZERS,
    pre.Digits(False),
    pre.CharDelimiterSplit("▁"),
    pre.FixedLength(2),
    *(pre.Punctuation(behavior) for behavior in BEHAVIORS),
    *(
        pre.Metaspace(marker, scheme, split)
        for marker in "▁a"
        for scheme in ("always", "first", "never")
        for split in (True, False)
    ),
    *(pre.ByteLevel(add_prefix_space=a, use_regex=b) for a in (True, False) for b in (True, False)),
    *(
        pre.Split(pattern, behavior, invert)
        for pattern in (" ", Regex(r"\p{L}"), Regex(PATTERNS["llama3"]))
        for behavior in BEHAVIORS
        for invert in (True, False)
    ),
]

# It shows which characters the reference aligns with the start of the text.
SHOW_LEAD = pre.Sequence([pre.FixedLength(1), pre.Metaspace("#", "first")])


@pytest.mark.parametrize("make", UNICODE_NORMALIZERS)
def test_a_normalizer_follows_the_references_unicode(make):
    marks = "a" + "\u0301\u0323" * 40  # More than the 30 that a stream-safe text may have.
    texts = [code_points(), unicodedata.normalize("NFD", code_points()[:6000]), marks]
    assert_same_ids([*texts, *awkward_texts(0, 300)], revealing(make()))
    assert_same_ids([text[:6] for text in awkward_texts(1, 300)], revealing(make(), SHOW_LEAD))


@pytest.mark.parametrize("step", UNICODE_PRE_TOKENIZERS, ids=lambda step: type(step).__name__)
def test_a_pre_tokenizer_follows_the_references_unicode(step):
    assert_same_ids(["a".join(code_points())], revealing(None, step))


def test_every_option_of_every_step():
    for seed, step in enumerate(NORMALIZERS):
        assert_same_ids(awkward_texts(seed, 30), revealing(step, SHOW_LEAD))
    for seed, step in enumerate(PRE_TOKENIZERS):
        assert_same_ids(awkward_texts(seed, 30), revealing(None, step))


def test_sequences_of_steps():
    r = random.Random(0)
    for seed in range(80):
        normalizer = norm.Sequence(r.choices(NORMALIZERS, k=r.randint(0, 3)))
        steps = r.choices(PRE_TOKENIZERS, k=r.randint(1, 3)) + [SHOW_LEAD] * (seed % 2)
        assert_same_ids(awkward_texts(seed, 15), revealing(normalizer, pre.Sequence(steps)))


@pytest.mark.parametrize(
    "pattern",
    [
        r"<\|end\|>|'s|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+",
        r" ?[^(\s|[.,!?…。、])]+",
        r"'(?i:[sdmt]|ll)|[^\r\n\p{L}]?+\p{L}++|\p{N}{1,3}+|\s++$|\s+(?!\S)",
        r"[\p{Lo}\p{Ll}&&[^\p{Han}b]]+|[一-龥\x21-\x2f\u00e9]",
        r"^\s|\s$|\A.|.\z|\b\w|(?<=a)b|(?<!a)c",
        r"(a|ab)(b|\W)??a{,2}b{2,}?|\P{L}{2}|[\D-]\p{^Ll}",
        r"(?i:k|s+)",
    ],
)
def test_a_regular_expression_matches_as_onigurumas(pattern):
    step = pre.Split(Regex(pattern), "removed", invert=True)
    assert_same_ids(awkward_texts(2, 200), revealing(None, step))


def random_tokens(r, count):
    return [
        "".join(r.choices(r.choice(["ab", ".", "aé", "?!"]), k=r.randint(1, 3)))
        for _ in range(count)
    ]


def short_words(r):
    return ["".join(r.choices("aab..éü?! ", k=r.randint(1, 20))) for _ in range(40)]


@pytest.mark.parametrize("prefix", ["##", "", "a", "absent"])
def test_wordpiece(prefix):
    r = random.Random(0)
    for longest in (100, 100, 4, 0):
        later = [prefix + token for token in random_tokens(r, 30) if prefix != "absent"]
        tokens = dict.fromkeys(["[?]", *random_tokens(r, 20), *later])
        model = models.WordPiece(
            {token: 2 * i for i, token in enumerate(tokens)},
            unk_token="[?]",
            continuing_subword_prefix=prefix,
            max_input_chars_per_word=longest,
        )
        tokenizer = Tokenizer(model)
        tokenizer.pre_tokenizer = pre.WhitespaceSplit()
        assert_same_ids(short_words(r), tokenizer)


@pytest.mark.parametrize("byte_fallback", [False, True])
def test_unigram_breaks_ties_and_joins_unknown_tokens_as_the_reference(byte_fallback, tmp_path):
    r = random.Random(0)
    for i in range(25):
        tokens = [r.choice(["?", "<unk>"]), *random_tokens(r, 14), "<0xC3>", "<0xBC>", "<0x20>"]
        # Equal sums of these round differently, and so do the scores when a file is read.
        unit = r.uniform(0.1, 3)
        vocab = [(token, -unit * r.randint(1, 6)) for token in tokens]
        tokenizer, texts = Tokenizer(models.Unigram(vocab, 0, byte_fallback)), short_words(r)
        assert_same_ids(texts, tokenizer)
        tokenizer.save(path := str(tmp_path / f"{i}.json"))
        assert_same_ids(texts, Tokenizer.from_file(path), path)


@pytest.mark.parametrize(
    "name",
    [
        "bert-base-uncased",
        "bert-base-cased",
        "bert-base-multilingual-cased",
        "all-MiniLM-L6-v2",
        "t5-small",
        "xlm-roberta-base",
    ],
)
def test_a_real_tokenizer(name):
    path = hub_models.folder(name) / "tokenizer.json"
    reference = Tokenizer.from_file(str(path))
    reference.no_padding()
    reference.no_truncation()
    runs = [f"x{c * n}" for c in ".-*0a" for n in range(1, 30)]
    source = [*json.__doc__.split("\n\n"), *random.__doc__.split("\n\n")]
    assert_same_ids(
        [*source, *runs, *random_texts(3, 200), *awkward_texts(3, 200)], reference, path
    )


@pytest.mark.parametrize("model", ["wordpiece", "unigram"])
def test_a_megabyte_without_a_space_is_one_word(model):
    if model == "unigram":
        tokenizer = Tokenizer(models.Unigram([("?", 0.0), ("a", -1.0), ("aa", -1.5)], 0, False))
    else:
        vocab = {"?": 0, "a": 1, "aa": 2}
        options = {"continuing_subword_prefix": "", "max_input_chars_per_word": 10**9}
        tokenizer = Tokenizer(models.WordPiece(vocab, unk_token="?", **options))
    assert ids_of(["a" * 2**20], tokenizer) == [[2] * 2**19]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (models.Unigram([("a", -1.0)], None, False), "has no unk_id"),
        (models.WordPiece({"a": 0}, unk_token="[UNK]"), "lacks its unk_token"),
    ],
)
def test_an_unknown_word_fails_if_the_model_has_no_token_for_it(model, message):
    assert ids_of(["a"], Tokenizer(model)) == [[0]]
    with pytest.raises(hr.DataError, match=message):
        ids_of(["b"], Tokenizer(model))


@pytest.mark.parametrize(
    "steps",
    [
        (norm.Sequence([norm.Replace("é", "é" * 1000)] * 5), None),
        (None, pre.Sequence([pre.ByteLevel(add_prefix_space=False, use_regex=False)] * 50)),
    ],
)
def test_steps_cannot_make_a_text_of_any_size(steps):
    rows = hr.Dataset.from_tensor_slices({"text": ["é"]}).with_options(memory_limit=2**26)
    with pytest.raises(hr.DataError, match="makes .* longer than"):
        list(rows.map(hr.col("text").tokenize(revealing(*steps))))


@pytest.mark.parametrize(
    ("key", "part", "message"),
    [
        ("normalizer", {"type": "Sequence", "normalizers": [{"type": "Upper"}]}, '"Upper"'),
        ("normalizer", {"type": "Precompiled", "precompiled_charsmap": "/////w=="}, "damaged"),
        ("normalizer", {"type": "Replace", "pattern": {"String": ""}, "content": "a"}, "empty"),
        ("normalizer", {"type": "Sequence", "normalizers": [{"type": "NFC"}] * 65}, "64 steps"),
        ("pre_tokenizer", {"type": "UnicodeScripts"}, '"UnicodeScripts"'),
        ("pre_tokenizer", {"type": "Punctuation", "behavior": "Kept"}, '"Kept"'),
        ("pre_tokenizer", {"type": "Metaspace", "replacement": "__"}, "one character"),
        (
            "pre_tokenizer",
            {"type": "Split", "pattern": {"Regex": r"(a)\1"}, "behavior": "Isolated"},
            r"the escape \\1 is not supported",
        ),
    ],
)
def test_a_part_that_is_not_supported_is_named(key, part, message, tmp_path):
    path = tmp_path / "tokenizer.json"
    path.write_text(json.dumps(json.loads(revealing().to_str()) | {key: part}))
    with pytest.raises(hr.PlanError, match=message):
        ids_of(["a"], path)
