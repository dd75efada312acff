"""Writes Megatron-LM's indexed datasets with NumPy."""

import struct

import numpy as np

CODES = [
    "uint8",
    "int8",
    "int16",
    "int32",
    "int64",
    "float64",
    "float32",
    "uint16",
    "uint32",
    "uint64",
]


def files(prefix, documents, dtype="uint16", loose=(), modes=False):
    """Each document is a list of sequences. The `loose` sequences are in none."""
    sequences = [*(sequence for document in documents for sequence in document), *loose]
    lengths = np.array([*map(len, sequences)], "<i4")
    starts = (np.cumsum(lengths, dtype="<i8") - lengths) * np.dtype(dtype).itemsize
    firsts = np.cumsum([0, *map(len, documents)], dtype="<i8")
    head = struct.pack("<9sQBQQ", b"MMIDIDX", 1, CODES.index(dtype) + 1, len(lengths), len(firsts))
    index = [
        head,
        lengths.tobytes(),
        starts.tobytes(),
        firsts.tobytes(),
        b"\1" * modes * len(lengths),
    ]
    tokens = np.array([token for sequence in sequences for token in sequence], dtype)
    return {f"{prefix}.bin": tokens.tobytes(), f"{prefix}.idx": b"".join(index)}


def write(prefix, documents, *arguments, **options):
    for name, data in files(prefix, documents, *arguments, **options).items():
        with open(name, "wb") as file:
            file.write(data)
    return prefix
