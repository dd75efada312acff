"""70 MB of JSON Lines that never repeat, since a cache of words would flatter text that does.

40 MB are prose: Webster's dictionary, from Debian's dict-gcide, in documents of a few kilobytes.
The rest are Python files, drawn from installed packages. The two are shuffled together.
"""

import gzip
import json
import random
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

from bench.photographs import CACHE, building

DICTIONARY = Path("/usr/share/dictd/gcide.dict.dz")
PACKAGES = ("numpy", "scipy", "scikit-learn", "sympy", "torch")
CODE_BYTES, LARGEST_FILE, FILES = 30_000_000, 200_000, 8


def _prose(rng: random.Random) -> Iterator[str]:
    if not DICTIONARY.exists():
        raise SystemExit(f"{DICTIONARY} is missing. Run: sudo apt-get install dict-gcide")
    text = gzip.decompress(DICTIONARY.read_bytes()).decode("latin-1")
    start = 0
    while start < len(text):
        end = text.find("\n\n", start + int(rng.lognormvariate(8, 0.8)))
        end = len(text) if end < 0 else end + 2
        yield text[start:end]
        start = end


def _code(rng: random.Random) -> set[str]:
    listed = (file for package in PACKAGES for file in metadata.files(package) or [])
    paths = sorted(Path(file.locate()) for file in listed if file.suffix == ".py")
    rng.shuffle(paths)
    texts, size = set[str](), 0
    for path in paths:
        text = path.read_text("utf-8", "replace")
        if 0 < len(text) <= LARGEST_FILE and text not in texts:
            texts.add(text)
            size += len(text)
        if size >= CODE_BYTES:
            break
    return texts


def ensure() -> list[Path]:
    """Returns the files, whose records are {"text": ...}, writing them unless they exist."""
    folder = CACHE / "documents"
    if not folder.exists():
        rng = random.Random(0)
        texts = [*_prose(rng), *sorted(_code(rng))]
        rng.shuffle(texts)
        with building(folder) as draft:
            for part in range(FILES):
                lines = (json.dumps({"text": text}) + "\n" for text in texts[part::FILES])
                (draft / f"{part}.jsonl").write_text("".join(lines))
    return sorted(folder.glob("*.jsonl"))
