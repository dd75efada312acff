"""Files that a column names, and the expressions that open their bytes."""

import numpy as np

import headrace as hr
from headrace import Dataset, col


def names(folder, extension):
    """Every seventh file is missing."""
    root = folder / "named"
    if not root.exists():
        root.mkdir()
        for n in filter(lambda n: n % 7, range(25)):
            (root / f"{n}.json").write_text(f'{{"n": {n + 3}}}')
            np.save(root / f"{n}.npy", np.arange(n + 3, n + 6))
    listed = Dataset.from_tensor_slices([f"{n}.{extension}" for n in range(25)])
    return listed.shuffle(), col().read_file(root)


def documents(r, folder):
    listed, file = names(folder, "json")
    return listed.map(file.parse_json({"n": "int64"})["n"], r.choice([None, 2, hr.AUTOTUNE]))


def arrays(r, folder):
    listed, file = names(folder, "npy")
    return listed.map(file.decode_npy()[0])


SOURCES = {"read_file, parse_json": documents, "read_file, decode_npy": arrays}
