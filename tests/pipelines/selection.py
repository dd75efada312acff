"""select, after expressions and a function, and pushed down into a reader."""

import headrace as hr

from .basic import shards

SOURCES = {
    "select, pushed down": lambda r, folder: (
        hr.read_webdataset(shards(folder), shuffle_files=True)
        .shuffle(5)
        .batch(3)
        .select("cls")
        .unbatch()
        .map(hr.col("cls"))
    ),
}

OPERATORS = {
    "select": lambda r, d: d.map({"a": hr.col(), "b": hr.col() + 1}).select("b").map(hr.col("b")),
    "select, after a function": lambda r, d: (
        d.map(lambda x: {"a": x, "b": x + 1}).select("b").map(hr.col("b"))
    ),
}
