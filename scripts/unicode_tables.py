"""Write core/media/text/chars/tables.txt, by asking `tokenizers` about every code point.

Each part of that package has its own version of Unicode, from 8 for BERT's punctuation to the
newest for lower case. So no one edition of the standard's tables gives its ids. Run this when a
release of `tokenizers` changes them; it takes about a minute.
"""

import itertools
import struct
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import tokenizers
from tokenizers import Regex, normalizers, pre_tokenizers

TABLES = Path(__file__).parents[1] / "core/media/text/chars/tables.txt"
CHARS = [chr(c) for c in range(0x110000) if not 0xD800 <= c < 0xE000]
CATEGORIES = (
    "Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co Cn"
)
SCRIPTS = "Arabic Cyrillic Devanagari Greek Han Hangul Hebrew Hiragana Katakana Latin Thai"

ACUTE, ZWJ, KA, VIRAMA, PICTOGRAPH = "\u0301", "\u200d", "\u0915", "\u094d", "\u00a9"
JAMO_L, JAMO_V, JAMO_T = "\u1100", "\u1161", "\u11a8"

Normalize = Callable[[str], str]


def blocks(chars: list[str]) -> Iterator[list[str]]:
    return (chars[i : i + 4096] for i in range(0, len(chars), 4096))


def results(
    normalize: Normalize, form: str = "{}", chars: list[str] = CHARS
) -> Iterator[tuple[str, str]]:
    """Yield each character but CR and LF, with what `form` becomes when it holds that one."""
    for block in blocks([c for c in chars if c not in "\r\n"]):
        lines = normalize("\n".join(map(form.format, block))).split("\n")
        yield from zip(block, lines, strict=True)


def removed(normalize: Normalize) -> set[str]:
    return {c for block in blocks(CHARS) for c in set(block) - set(normalize("".join(block)))}


def matched(regex: str) -> set[str]:
    others = normalizers.Replace(Regex(f"(?:(?!{regex})(?m:.))+"), "")
    return {c for block in blocks(CHARS) for c in others.normalize_str("".join(block))}


def pieces(step: pre_tokenizers.PreTokenizer, text: str) -> list[str]:
    return [piece for piece, _ in step.pre_tokenize_str(text)]


def isolated(step: pre_tokenizers.PreTokenizer) -> set[str]:
    """Return the characters that a step parts from the letters around them."""
    texts = ("aa".join(["", *block, ""]) for block in blocks(CHARS))
    return {piece for text in texts for piece in pieces(step, text) if len(piece) == 1}


def classes() -> dict[str, set[str]]:
    """Return the classes of the normalizers and pre-tokenizers."""
    split = pre_tokenizers.WhitespaceSplit()
    space = removed(lambda text: "".join(pieces(split, text)))
    clean = normalizers.BertNormalizer(True, False, False, False).normalize_str
    strip_accents = normalizers.BertNormalizer(False, False, True, False).normalize_str
    nfd, nfkd = normalizers.NFD().normalize_str, normalizers.NFKD().normalize_str
    decomposed = {c for c, result in results(nfkd) if result != c}
    whole = [c for c, result in results(nfd) if result == c]
    # U+0345 has the highest combining class, so any other mark moves ahead of it.
    ordered = {c for c, result in results(nfd, "\u0345{}", whole) if result[0] == c}
    return {
        "space": space,
        "punctuation": isolated(pre_tokenizers.Punctuation()),
        "word": set(CHARS) - space - isolated(pre_tokenizers.Whitespace()),
        "control": (removed(clean) - space) | {c for c in space if not clean(c)},
        "nonspacing": {c for c, result in results(strip_accents, "{}", whole) if not result},
        "mark": removed(normalizers.StripAccents().normalize_str),
        "normalized": decomposed | ordered,
    }


def counting_charsmap() -> bytes:
    """Return a SentencePiece map from every first byte to "x". The line feed is left alone."""
    units = [0] * 1024
    units[0] = 256 << 10
    for byte in set(range(1, 256)) - {ord("\n")}:
        units[256 ^ byte] = ((256 ^ byte ^ 512) << 10) | 1 << 8 | byte
    units[512] = 1 << 31
    return struct.pack("<1025I", 4096, *units) + b"x\0"


def graphemes() -> dict[str, set[str]]:
    """Return the classes of UAX #29.

    Precompiled maps a cluster of under 6 bytes as one, and a longer one character by character. So
    the length of its result shows where the clusters of a short text end.
    """
    normalize = normalizers.Precompiled(counting_charsmap()).normalize_str

    def joined(form: str, among: Iterable[str]) -> set[str]:
        size = len(form.format("c"))
        return {c for c, result in results(normalize, form, sorted(among)) if len(result) == size}

    attached = {c for c, result in results(normalize, "a{}") if result == "x"}
    # Two marks that stand by themselves are one short cluster, so a control gives 2 and not 3.
    control = {c for c, result in results(normalize, "{}" + 2 * ACUTE) if len(result) == 2}
    control |= {"\r", "\n"}
    bases = set(CHARS) - control - attached
    prepend = joined("{}a" + 2 * ACUTE, bases)
    bases -= prepend
    # Each text ends with a short cluster, unless the character under test joins that.
    vowels = joined("{}" + JAMO_T + ACUTE, bases)
    leading = joined("{}" + JAMO_L + ACUTE, bases)
    before_vowel = joined("{}" + JAMO_V + ACUTE, vowels)
    syllables = {chr(c) for c in range(0xAC00, 0xD7A4)}
    linker = joined(KA + "{}" + KA + ACUTE, attached)
    return {
        "grapheme:control": control,
        "grapheme:prepend": prepend,
        "grapheme:attached": attached,
        "grapheme:extend": joined(PICTOGRAPH + "{}" + ZWJ + PICTOGRAPH + ACUTE, attached),
        "grapheme:pictograph": joined("{}" + 2 * ACUTE + ZWJ + PICTOGRAPH + ACUTE, bases),
        "grapheme:consonant": joined("{}" + ACUTE + VIRAMA + KA + ACUTE, bases),
        "grapheme:linker": linker,
        "grapheme:conjunct": joined(KA + VIRAMA + "{}" + KA + ACUTE, attached),
        "grapheme:L": leading,
        "grapheme:V": before_vowel - syllables,
        "grapheme:T": vowels - before_vowel - syllables,
    }


def regex_classes() -> dict[str, set[str]]:
    """Return Oniguruma's classes, under the names that a regular expression gives them."""
    names = [rf"\p{{{name}}}" for name in f"{CATEGORIES} {SCRIPTS}".split()]
    return {name: matched(name) for name in [*names, r"\s", r"\d", r"\w", r"[\w]"]}


def ranges(chars: set[str]) -> Iterator[str]:
    codes = sorted(map(ord, chars))
    for _, group in itertools.groupby(enumerate(codes), lambda pair: pair[1] - pair[0]):
        first, *rest = (code for _, code in group)
        yield f"{first:x}-{rest[-1]:x}" if rest else f"{first:x}"


def lower_case() -> Iterator[str]:
    for c, result in results(normalizers.Lowercase().normalize_str):
        if result != c:
            yield "-".join(f"{ord(part):x}" for part in c + result)


def main() -> None:
    sets = classes() | graphemes() | regex_classes()
    lines = [
        f"# Written by scripts/unicode_tables.py from tokenizers {tokenizers.__version__}.",
        *(" ".join([name, *ranges(chars)]) for name, chars in sets.items()),
        " ".join(["lowercase", *lower_case()]),
    ]
    TABLES.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
