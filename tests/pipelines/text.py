"""Text, JSON, JSON Lines, CSV and tokenize. A small max_record_bytes makes many blocks."""

import functools
import gzip

from tokenizers import Tokenizer, models

import headrace as hr


@functools.cache
def files(folder, extension, header, row, footer=""):
    for part, numbers in enumerate([range(7), range(7, 9), range(9, 20)]):
        data = (header + "".join(row % n for n in numbers) + footer).encode(
            "utf-16" if part == 2 else "utf-8"
        )
        (folder / f"rows-{part}.{extension}").write_bytes(gzip.compress(data) if part else data)
    return folder / f"rows-*.{extension}"


def arguments(r):
    return {
        "shuffle_files": r.random() < 0.5,
        "cycle_length": r.choice([None, 2]),
        "max_record_bytes": r.choice([30, 50]),
    }


SOURCES = {
    "read_text": lambda r, folder: hr.read_text(
        files(folder, "txt", "", "%08d\r\n"), **arguments(r)
    ).map(lambda row: int(row["text"])),
    "read_jsonl": lambda r, folder: hr.read_jsonl(
        files(folder, "jsonl", "", '{"n": %d, "l": ["a"]}\n\n'), **arguments(r)
    ).map(hr.col("n")),
    "read_json": lambda r, folder: hr.read_json(
        files(folder, "json", '{"a": [1], "rows": [', '{"n": %d,\n"l": ["]"]},', '{"n": 20}]}'),
        field="rows",
        **arguments(r),
    ).map(hr.col("n")),
    "read_csv": lambda r, folder: hr.read_csv(
        files(folder, "csv", "sep=;\nn;note\n", '%d;"a\n""b"""\n'), **arguments(r)
    ).map(hr.col("n")),
}


@functools.cache
def digits():
    """A tokenizer whose ids are a number's digits."""
    tokenizer = Tokenizer(models.BPE({str(digit): digit for digit in range(10)}, []))
    return hr.col().tokenize(tokenizer)


OPERATORS = {
    "tokenize": lambda r, d: (
        d.map(lambda x: str(abs(x))).map(digits()).map(lambda ids: int("".join(map(str, ids))))
    ),
}
