"""The hand-written splitters and BPE's options, against `tokenizers`."""

import json
import random

import pytest
from support.small_tokenizers import CONTRACTIONS, PATTERNS, SPACES, assert_same_ids
from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

CLIP = r"'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|"""
    rf" ?[\p{{P}}\p{{S}}]+[\r\n]*|{SPACES}",
]
SPLITS = {name: [regex] for name, regex in PATTERNS.items()} | {
    "gpt2": [r"'(?:[sdmt]|ll|ve|re)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"],
    "qwen3.5": [
        PATTERNS["qwen"].replace(r"\p{L}+", r"[\p{L}\p{M}]+").replace(r"\s\p{L}", r"\s\p{L}\p{M}")
    ],
    "tekken": [PATTERNS["o200k"].replace(f"{CONTRACTIONS}?", "").replace("{1,3}", "")],
    "deepseek": DEEPSEEK,
    "deepseek's last": DEEPSEEK[-1:],
    "clip": [CLIP],
    "clip with markers": [rf"<\|startoftext\|>|<\|endoftext\|>|{CLIP}"],
    "numbers": [r"\p{N}+"],
    "digits": [r"\p{N}"],
}
PLAIN = [*"astmdSB''''1    \n\n\r\t\v/!.-<_", "re", "ve", "ll", "LL", "Re", "2345", "<|endoftext|>"]
# The long s, a mark, a title-case and a modifier letter, the ends of ranges, numbers and spaces.
AWKWARD = (
    "éÉ\u017f\u0301\u01c5\u02b0中あ\u9fa5\u9fa6\u30ff\u0663\u2167½\xa0\x85\u180e\u2028€\0\x1c\x7f"
)


def text_of(r):
    """Long runs of ASCII reach the vector kernels, and other characters interrupt them."""
    others, parts = r.choice([0.6, 0.1, 0.02, 0]), []
    for _ in range(r.randrange(90)):
        point = r.randrange(r.choice([0x800, 0xD800, 0x20000, 0x110000]))
        unusual = r.choice(AWKWARD) if r.random() < 0.6 or 0xD800 <= point < 0xE000 else chr(point)
        part = unusual if r.random() < others else r.choice(PLAIN)
        parts.append(part * (r.randrange(80) if r.random() < 0.01 else 1))
    return "".join(parts)


def texts(seed, count):
    r = random.Random(seed)
    return [text_of(r) for _ in range(count)]


def showing_cuts(*steps):
    """A tokenizer without merges, in which the last byte of each piece has another id."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = [letter + suffix for suffix in ("", "</w>") for letter in alphabet]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], end_of_word_suffix="</w>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(list(steps))
    return tokenizer


@pytest.mark.parametrize("name", SPLITS)
def test_a_known_pattern_cuts_where_the_regular_expression_does(name):
    splits = [pre_tokenizers.Split(Regex(regex), "isolated") for regex in SPLITS[name]]
    spell = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    assert_same_ids(texts(name, 300), showing_cuts(*splits, spell))


@pytest.mark.parametrize("individual", [None, False, True])
@pytest.mark.parametrize("add_prefix_space", [False, True])
@pytest.mark.parametrize("use_regex", [False, True])
def test_byte_level_works_on_each_piece_of_digits(individual, add_prefix_space, use_regex):
    digits = [] if individual is None else [pre_tokenizers.Digits(individual)]
    spell = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space, use_regex=use_regex)
    assert_same_ids(texts(1, 80), showing_cuts(*digits, spell))


@pytest.mark.parametrize("seed", range(16))
def test_any_mix_of_the_options_of_bpe_gives_the_same_ids(seed):
    r, sample = random.Random(seed), texts(seed, 60)
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    fallback = [f"<0x{byte:02X}>" for byte in range(r.choice([0, 0xE0, 0x100]))]
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        limit_alphabet=r.choice([20, 60]),
        special_tokens=["<unk>", *fallback],
        show_progress=False,
        **{name: affix for name, affix in affixes.items() if r.random() < 0.2},
    )
    trained, byte_level = Tokenizer(models.BPE()), seed % 3 == 0
    split = pre_tokenizers.Split(" ", "merged_with_next")
    trained.pre_tokenizer = pre_tokenizers.ByteLevel() if byte_level else split
    trained.train_from_iterator(sample[:40], trainer)
    stored = json.loads(trained.to_str()) | {"added_tokens": []}
    if not byte_level:
        stored["pre_tokenizer"] = None
    stored["model"].update(
        unk_token=r.choice([None, "<unk>", "<unk>"]),
        fuse_unk=r.random() < 0.5,
        byte_fallback=bool(fallback),
        ignore_merges=r.random() < 0.3,
    )
    if seed % 4 == 0:
        r.shuffle(stored["model"]["merges"])
    assert_same_ids(sample, Tokenizer.from_str(json.dumps(stored)))
