"""The pipelines of the caches in cache_1_functions/ and cache_2/. Never write those again.

Paths are relative to this folder. Their fingerprints hold the bytecode of Python 3.11.
"""

from headrace import Dataset

SCALE = 3


def sized(x):
    with open(f"files/{x % 2}.csv", "rb") as file:
        return len(file.read()) * SCALE + x


def sample(folder):
    return {
        "plain": Dataset.range(12).batch(5).cache(folder),
        "function": Dataset.range(30).map(sized).cache(folder),
    }
