"""The Images workload from S3, behind 50 ms to the first byte and 20 MB/s for each connection."""

import atexit
import multiprocessing
import os
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from bench import image_task, stores
from bench.case import Case, Contender, Dataset, per_second
from bench.link import Link
from bench.photographs import Photographs
from bench.targets import OURS, Faster
from bench.workloads.images import web_dataset

DELAY, BYTES_PER_SECOND = 0.05, 20e6
LOCAL = "local disk"
_LINK = "HEADRACE_BENCH_LINK"


def _serve(shards: list[str], parent: Connection) -> None:
    with stores.seaweedfs() as store, Link(store.port, DELAY, BYTES_PER_SECOND, keep=True) as link:
        for shard in map(Path, shards):
            store.put(stores.PUBLIC, f"shards/{shard.name}", shard.read_bytes())
        parent.send(link.url)
        parent.poll(None)


def _link(photos: Photographs) -> str:
    """Start the store in the main process's first call. The contenders' processes inherit its URL."""
    if _LINK not in os.environ:
        spawn = multiprocessing.get_context("spawn")
        ours, theirs = spawn.Pipe()
        server = spawn.Process(target=_serve, args=(photos.shards, theirs))
        server.start()
        theirs.close()
        os.environ[_LINK] = ours.recv()
        atexit.register(ours.close)
    return os.environ[_LINK]


def from_s3(link: str) -> Dataset:
    os.environ.update(stores.environment(link))
    return image_task.pipeline([f"s3://{stores.PUBLIC}/shards/*.tar"]).to_torch()


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    link = _link(photos)
    urls = [f"{link}/{stores.PUBLIC}/shards/{Path(shard).name}" for shard in photos.shards]
    return [
        Case(
            "Images from S3",
            photos.count,
            [
                Contender(OURS, partial(from_s3, link)),
                Contender(LOCAL, lambda: image_task.pipeline(photos.shards).to_torch()),
                # Each worker has one connection, so it is fastest with one for every shard.
                Contender("webdataset", partial(web_dataset, urls, workers=len(urls))),
            ],
            [Faster(0.85, [LOCAL]), Faster(2, ["webdataset"])],
            partial(image_task.check, photos),
            per_second("images"),
        )
    ]
