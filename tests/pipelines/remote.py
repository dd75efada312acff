"""Readers of URLs. fsspec's local:// takes the path of every remote file, and needs no server."""

from .records import read, tfrecords

SOURCES = {
    "read_tfrecord, remote": lambda r, folder: read(
        f"local://{tfrecords(folder)}",
        shuffle_files=r.random() < 0.7,
        cycle_length=r.choice([None, 1, 2]),
    ),
}
