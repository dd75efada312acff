"""Tokenizers that are small enough to build in a test, and random text to try them on."""

import functools
import random

from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

import headrace as hr

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LEAD, MARKS = r"[^\r\n\p{L}\p{N}]?", r" ?[^\s\p{L}\p{N}]+"
PATTERNS = {
    "llama3": rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|\p{{N}}{{1,3}}|{MARKS}[\r\n]*|{SPACES}",
    "qwen": rf"{CONTRACTIONS}|{LEAD}\p{{L}}+|\p{{N}}|{MARKS}[\r\n]*|{SPACES}",
    "o200k": rf"{LEAD}{UPPER}*{LOWER}+{CONTRACTIONS}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTIONS}?"
    rf"|\p{{N}}{{1,3}}|{MARKS}[\r\n/]*|{SPACES}",
}
KINDS = [*PATTERNS, "llama2", "mistral", "gemma", "bert", "albert", "words"]

_WORDS = ["the", "mill", "race", "water", "wheel", "turns", "It's", "THEY'RE", "naïve", "Straße"]
_WORDS += ["İstanbul", "ΟΔΟΣ", "вода", "река"]
_ODD = [*"  \n\t\r.,!?'\"-_/<>|[]#0123456789", "  ", "\r\n", "\n\n", "``", "2024", "3.14"]
_ODD += [
    *"\0\x7f\x85\xa0\xad\u0301\u200b\u200d\u2028\u2581\u3000\ufb01\ufeff\ufffd",
    "水車",
    "한글",
]
_BLOCKS = [(0x20, 0x7F), (0xA0, 0x800), (0x900, 0x3400), (0xE000, 0x10000), (0x1F300, 0x1FB00)]


def random_text(r, parts, extra=()):
    """Words, awkward characters, any of Unicode, and `extra`, with and without spaces between."""
    out = []
    for _ in range(parts):
        draw = r.random()
        if draw < 0.2 and extra:
            out.append(r.choice(extra))
        elif draw < 0.6:
            out.append(r.choice(_WORDS) + " " * (r.random() < 0.8))
        elif draw < 0.9:
            out.append(r.choice(_ODD))
        else:
            out.append(chr(r.randrange(*r.choice(_BLOCKS))))
    return "".join(out)


def random_texts(seed, count, extra=(), lengths=(0, 1, 2, 3, 8, 40)):
    r = random.Random(seed)
    return [random_text(r, r.choice(lengths), extra) for _ in range(count)]


def _trained(model, trainer, normalizer=None, pre_tokenizer=None):
    tokenizer = Tokenizer(model)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.train_from_iterator(random_texts(0, 200), trainer)
    return tokenizer


def _byte_level(pattern):
    split = pre_tokenizers.Split(Regex(PATTERNS[pattern]), "isolated")
    steps = [split, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)]
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(vocab_size=500, initial_alphabet=alphabet, show_progress=False)
    normalizer = normalizers.NFC() if pattern == "qwen" else None
    model = models.BPE(ignore_merges=pattern != "qwen")
    return _trained(model, trainer, normalizer, pre_tokenizers.Sequence(steps))


def _sentencepiece(kind):
    reserved = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=reserved, limit_alphabet=80, show_progress=False
    )
    model = models.BPE(unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    tokenizer = Tokenizer(_trained(model, trainer, None, pre_tokenizers.Metaspace()).model)
    spaces = normalizers.Replace(" ", "▁")
    if kind == "llama2":
        tokenizer.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), spaces])
    elif kind == "mistral":
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    else:
        tokenizer.normalizer = spaces
        tokenizer.pre_tokenizer = pre_tokenizers.Split(" ", "merged_with_previous")
    return tokenizer


def _untemplated(kind):
    quiet = {"special_tokens": ["<unk>"], "show_progress": False}
    if kind in PATTERNS:
        return _byte_level(kind)
    if kind == "bert":
        model, trainer = models.WordPiece(unk_token="<unk>"), trainers.WordPieceTrainer(**quiet)
        steps = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        return _trained(model, trainer, *steps)
    if kind == "albert":
        steps = [normalizers.Strip(), normalizers.NFKD(), normalizers.Lowercase()]
        trainer = trainers.UnigramTrainer(vocab_size=400, unk_token="<unk>", **quiet)
        metaspace = pre_tokenizers.Metaspace(prepend_scheme="first")
        return _trained(models.Unigram(), trainer, normalizers.Sequence(steps), metaspace)
    if kind == "words":
        model, trainer = models.WordLevel(unk_token="<unk>"), trainers.WordLevelTrainer(**quiet)
        return _trained(model, trainer, None, pre_tokenizers.Whitespace())
    return _sentencepiece(kind)


@functools.cache
def _json(kind):
    tokenizer = _untemplated(kind)
    tokenizer.add_special_tokens(["<s>", "</s>"])
    special = [(token, tokenizer.token_to_id(token)) for token in ("<s>", "</s>")]
    tokenizer.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B:1 </s>:1", special
    )
    return tokenizer.to_str()


def build(kind):
    """Return a new tokenizer with the steps of a well-known one, and <s> and </s> around a text."""
    return Tokenizer.from_str(_json(kind))


def ids_of(texts, tokenizer, **options):
    """Return what the engine gives for each text."""
    rows = hr.Dataset.from_tensor_slices({"text": texts})
    return [ids.tolist() for ids in rows.map(hr.col("text").tokenize(tokenizer, **options))]


def assert_same_ids(texts, reference, tokenizer=None, **options):
    """`tokenizer` is the reference as the engine is given it. `max_length` is not passed to it."""
    special = options.get("add_special_tokens", True)
    for text, ids in zip(texts, ids_of(texts, tokenizer or reference, **options), strict=True):
        assert ids == reference.encode(text, add_special_tokens=special).ids, ascii(text)
