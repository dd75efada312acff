"""The files of the memory_limit workload: very large pictures, and sources for wide mixtures."""

import io
import json
import os
import sys
import tarfile
from pathlib import Path

import numpy as np
from PIL import Image

from bench.photographs import CACHE, building

THUMBNAILS, LARGE_PICTURES = 3_000, 24


def ensure() -> Path:
    """Returns the folder, writing it unless an earlier call has."""
    root = CACHE / "memory-limit"
    if not root.exists():
        print(f"writing large pictures and shards to {root}", file=sys.stderr)
        with building(root) as draft:
            _write_pictures(draft)
            _write_records(draft)
    return root


def _write_pictures(root: Path) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (400, 600, 3), np.uint8)
    large = Image.fromarray(noise).resize((6000, 4000))
    large.save(root / "baseline.jpg", quality=90)
    large.save(root / "progressive.jpg", quality=90, progressive=True)
    large.save(root / "large.png", compress_level=1)
    large.resize((32, 32)).save(root / "thumbnail.jpg")
    folders = {
        "baseline": {"baseline.jpg": LARGE_PICTURES},
        "progressive": {"progressive.jpg": LARGE_PICTURES},
        "png": {"large.png": LARGE_PICTURES},
        "thumbnails": {"thumbnail.jpg": THUMBNAILS, "baseline.jpg": LARGE_PICTURES},
    }
    for name, runs in folders.items():
        (folder := root / name / "class").mkdir(parents=True)
        for run, (file, count) in enumerate(runs.items()):
            for copy in range(count):
                os.link(root / file, folder / f"{run}-{copy}-{file}")


def _write_records(root: Path) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    noise = np.random.default_rng(0)
    rows = [{"cls": number, "txt": noise.bytes(1000).hex()} for number in range(10_000)]
    pq.write_table(pa.Table.from_pylist(rows), root / "records.parquet")
    (root / "records.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[:2000]))
    with tarfile.open(root / "records.tar", "w") as tar:
        for row in rows[:4000]:
            for extension, value in row.items():
                member, data = tarfile.TarInfo(f"{row['cls']}.{extension}"), str(value).encode()
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
