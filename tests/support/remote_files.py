"""Files of every format that are large enough to take several requests each."""

import functools
import gzip
import hashlib
import io
import json
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet

import headrace as hr
from support import megatron_files
from support.sample_files import saved
from support.tfrecords import frame


def shard(numbers, size=50_000):
    random, out = np.random.default_rng(list(numbers)), io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for n in numbers:
            for extension, data in (("bin", random.bytes(size + n)), ("cls", b"%d" % n)):
                member = tarfile.TarInfo(f"{n:04}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


def parquet(table, **options):
    return saved(lambda out: pyarrow.parquet.write_table(table, out, **options))


def feather(table, compression):
    return saved(lambda out: pyarrow.feather.write_feather(table, out, compression, chunksize=100))


def part_files(part):
    random, numbers = np.random.default_rng(part), range(400 * part, 400 * part + 400)
    words = [random.bytes(n % 500).hex() for n in numbers]
    table = pa.table({"n": numbers, "word": words, "items": [[n] * (n % 5) for n in numbers]})
    arrays = {"x": random.random((400, 64)), "y": np.array(numbers)}
    lines = "\n".join(json.dumps(row) for row in table.to_pylist()).encode()
    return {
        f"tar/{part}.tar": shard(numbers[:30]),
        f"tgz/{part}.tar.gz": gzip.compress(shard(numbers[:5]), 1),
        f"tfrecord/{part}.tfrecord": frame(word.encode() for word in words),
        f"parquet/day={part}/0.parquet": parquet(table, row_group_size=150, data_page_size=9000),
        f"arrow/{part}.arrow": feather(table, "uncompressed"),
        f"lz4/{part}.feather": feather(table, "lz4"),
        f"csv/{part}.csv": b"n,word\n" + "".join(f"{len(w)},x{w}\n" for w in words).encode(),
        f"jsonl/{part}.jsonl.zst": pa.compress(lines, "zstd", asbytes=True),
        f"json/{part}.json": b"[" + lines.replace(b"\n", b",") + b"]",
        f"text/{part} é+%41.txt": lines,
        f"npy/{part}.npy": saved(lambda out: np.save(out, arrays["x"])),
        f"npz/{part}.npz": saved(lambda out: np.savez_compressed(out, **arrays)),
        **megatron_files.files(f"megatron/{part}", [[[n] * 9, [1]] for n in numbers[:10]]),
        f"tokens/{part}.bin": random.bytes(200_000),
        **{f"photos/{'ab'[n % 2]}/{n}.jpg": random.bytes(n) for n in numbers[:10]},
    }


@functools.cache
def contents():
    return {name: data for part in range(3) for name, data in part_files(part).items()}


def write(folder):
    for name, data in contents().items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return folder


def names(kind):
    return sorted(name for name in contents() if name.startswith(f"{kind}/"))


# By the folder that each reads.
READERS = {
    "tar": lambda paths: hr.read_webdataset(paths, shuffle_files=True, cycle_length=2),
    "tgz": hr.read_webdataset,
    "tfrecord": hr.read_tfrecord,
    "parquet": lambda paths: hr.read_parquet(paths, shuffle_files=True),
    "arrow": lambda paths: hr.read_arrow(paths).shuffle(),
    "lz4": hr.read_arrow,
    "csv": hr.read_csv,
    "jsonl": hr.read_jsonl,
    "json": hr.read_json,
    "text": hr.read_text,
    "npy": lambda paths: hr.read_npy(paths, shuffle_files=True),
    "npz": hr.read_npy,
    "tokens": lambda paths: hr.read_tokens(paths, 128, "uint16").shuffle(),
    "megatron": lambda paths: hr.read_megatron(paths).shuffle(),
    "photos": lambda root: hr.read_image_folder(root).shuffle(),
}


def digest(dataset):
    """Count an epoch's elements, and hash them with a draw each, which shows their keys."""
    total, count = hashlib.sha256(), 0
    drawn = dataset.random_map(lambda row, rng: {**row, "draw": rng.integers(1 << 62)})
    for element in drawn.with_options(seed=5):
        count += 1
        for name, value in element.items():
            total.update(name.encode())
            total.update(value.encode() if isinstance(value, str) else np.asarray(value).tobytes())
    return count, total.hexdigest()
