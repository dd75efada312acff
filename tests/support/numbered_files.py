"""Files of every format whose records are numbered from 0, across the files."""

import gzip
import io
import itertools
import json
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import headrace as hr
from support.tfrecords import example, frame


def _tar(path, numbers, padding):
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as archive:
        for n in numbers:
            for extension, data in (("cls", b"%d" % n), ("pad", b"x" * padding)):
                member = tarfile.TarInfo(f"{n:06}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))


def _table(numbers, padding):
    noise = np.random.default_rng(0)
    pads = pa.array([noise.bytes(padding) for _ in numbers], pa.binary())
    return pa.table({"n": pa.array(numbers, pa.int64()), "pad": pads})


def _parquet(path, numbers, padding):
    pq.write_table(_table(numbers, padding), path, row_group_size=max(len(numbers) // 16, 3))


def _arrow(path, numbers, padding):
    table, options = _table(numbers, padding), pa.ipc.IpcWriteOptions(compression="zstd")
    with pa.ipc.new_stream(path, table.schema, options=options) as writer:
        writer.write_table(table, max(len(numbers) // 16, 3))


def _tfrecord(path, numbers, padding):
    path.write_bytes(frame(example({"n": [n], "pad": [b"x" * padding]}) for n in numbers))


def _jsonl_of(numbers, padding):
    """Blank lines make the records fewer than the lines."""
    lines = (json.dumps({"n": n, "pad": "x" * padding}) + "\n" * (1 + n % 2) for n in numbers)
    return "".join(lines).encode()


def _json(path, numbers, padding):
    path.write_text(json.dumps([{"n": n, "pad": "x" * padding} for n in numbers], indent=1))


def _csv(path, numbers, padding):
    path.write_text("n,pad\n" + "".join(f'{n},"x\n{"x" * padding}"\n' for n in numbers))


def _text(path, numbers, padding):
    path.write_text("".join(f"{n} {'x' * padding}\n" for n in numbers))


def _read_tfrecord(paths, **options):
    return hr.read_tfrecord(paths, {"n": hr.FixedLenFeature((), "int64")}, **options)


FORMATS = {
    "tar": (_tar, hr.read_webdataset),
    "parquet": (_parquet, hr.read_parquet),
    "arrows": (_arrow, hr.read_arrow),
    "tfrecord": (_tfrecord, _read_tfrecord),
    "jsonl": (lambda path, *rows: path.write_bytes(_jsonl_of(*rows)), hr.read_jsonl),
    "jsonl.gz": (
        lambda path, *rows: path.write_bytes(gzip.compress(_jsonl_of(*rows))),
        hr.read_jsonl,
    ),
    "json": (_json, hr.read_json),
    "csv": (_csv, hr.read_csv),
    "txt": (_text, hr.read_text),
}


def write(folder, kind, sizes, padding=1):
    """Write a file of each size, and return a function that takes a reader's options."""
    folder.mkdir(exist_ok=True)
    writer, reader = FORMATS[kind]
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    for number, (first, end) in enumerate(bounds):
        writer(folder / f"{number:02}.{kind}", range(first, end), padding)
    return lambda **options: reader(folder / "*", **options)


def number_of(record):
    if "text" in record:
        return int(record["text"].split()[0])
    return int(record["cls" if "cls" in record else "n"])


def numbers(records):
    return list(map(number_of, records))
