"""Lists of dicts that functions make, and functions with a format."""

import headrace as hr


def as_chat(x):
    """The first result may be empty, and may lack a key that later ones have."""
    return {"x": x, "turns": [{"n": x} | {"odd": [1]} if n % 2 else {"n": x} for n in range(x % 3)]}


def from_chat(row):
    return row["x"] + sum(len(turn) for turn in row["turns"])


SIGNATURE = {"x": hr.TensorSpec((), "int64"), "turns": [hr.TensorSpec((), "json")]}

OPERATORS = {
    "map, through lists of dicts": lambda r, d: (
        d.map(as_chat, r.choice([None, 3]), format="python", output_signature=SIGNATURE)
        .batch(r.randint(1, 4))
        .unbatch()
        .map(from_chat)
    ),
    "map, with a blank first result": lambda r, d: d.map(
        lambda x: (x, None if x % 4 < 2 else "a"), r.choice([None, 3])
    ).map(hr.col(0)),
}
