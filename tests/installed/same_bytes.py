"""Compares another build of Headrace, on glibc 2.28 and perhaps under qemu, with the checkout's."""

import json
import lzma
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from outside import ROOT, run
from support.pictures import encode, photo
from support.recordings import encoded
from support.voices import voice
from tokenizers import ByteLevelBPETokenizer

WORDS = [
    "the",
    "Mill's",
    "race",
    "2024",
    "über",
    "水車",
    '"a\\b"',
    "\n\n",
    "  ",
    "[x],",
    "{}",
    "\t",
]


def write_files(folder):
    random = np.random.default_rng(0)
    texts = [" ".join(random.choice(WORDS, 9 * n + 1)) for n in range(20)]
    lines = [json.dumps({"text": text}, ensure_ascii=n % 2) for n, text in enumerate(texts)]
    contents = {
        "photos/0.jpg": encode(photo(301, 402), "JPEG", quality=90),
        "photos/1.jpg": encode(photo(170, 123), "JPEG", subsampling=0),
        "photos/2.jpg": encode(photo(97, 160), "JPEG", progressive=True),
        "photos/3.jpg": encode(photo(90, 90)[..., 0], "JPEG"),
        "photos/4.png": encode(photo(64, 81), "PNG"),
        "photos/5.webp": encode(photo(75, 66), "WEBP"),
        "sounds/0.flac": encoded(voice(40_000), 44100),
        "sounds/1.wav": encoded(voice(3000), 8000, "WAV"),
        "documents.jsonl": "\n".join(lines).encode(),
        "documents.jsonl.xz": lzma.compress("\n".join(lines).encode()),
        "documents.json": f"[{','.join(lines)}]".encode(),
    }
    for name, data in contents.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(data)
    table = pa.table({"x": random.normal(0, 9, 400), "n": random.integers(-999, 999, 400)})
    pyarrow.csv.write_csv(table, folder / "table.csv")
    pyarrow.parquet.write_table(table, folder / "table.parquet", compression="zstd")
    tokenizer = ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(texts, vocab_size=280, show_progress=False)
    (folder / "bpe").mkdir()
    tokenizer.save(str(folder / "bpe" / "tokenizer.json"))

    media, notes = ROOT / "core" / "media", shutil.ignore_patterns("*.md", "*.py", "fuzz")
    shutil.copytree(media / "image" / "codec" / "testdata", folder / "formats", ignore=notes)
    shutil.copytree(media / "audio" / "codec" / "testdata", folder / "lossy", ignore=notes)
    for path in folder.glob("lossy/*.flac"):
        path.rename(folder / "sounds" / path.name)


def old_python(architecture):
    """The Python on glibc 2.28 that build.sh has made."""
    return Path(os.environ["HEADRACE_TEST_SYSROOTS"], f"python-{architecture}", "python")


def assert_same(which, folder, python, **variables):
    script = Path(__file__).with_name("digests.py")
    printed = run(sys.executable, script, which, cwd=folder, PYTHONPATH=ROOT / "python")
    (folder / "expected.json").write_text(printed)
    expected = {name: r | {"restored": r["rest"]} for name, r in json.loads(printed).items()}
    found = json.loads(run(python, script, which, "expected.json", cwd=folder, **variables))
    assert [name for name in expected if found[name] != expected[name]] == []
