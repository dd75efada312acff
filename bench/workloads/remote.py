"""The Images workload from S3, behind 50 ms to the first byte and 20 MB/s for each connection."""

import atexit
import multiprocessing
import os
import shutil
import tempfile
import warnings
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path

from bench import image_task, stores
from bench.case import Case, Contender, Dataset, per_second
from bench.image_peers import web_dataset
from bench.link import Link
from bench.targets import OURS, Faster

DELAY, BYTES_PER_SECOND = 0.05, 20e6
LOCAL, NO_COPY = "local disk", "no local copy"


def _serve(prefix: str, folder: Path, parent: Connection) -> None:
    with stores.seaweedfs() as store, Link(store.port, DELAY, BYTES_PER_SECOND, keep=True) as link:
        store.put_folder(stores.PUBLIC, prefix, folder)
        parent.send(link.url)
        parent.poll(None)


def link_to(prefix: str, folder: Path) -> str:
    """Start a store of a folder in the main process. The contenders' processes inherit its URL."""
    if (variable := f"HEADRACE_BENCH_LINK_{prefix.upper()}") not in os.environ:
        spawn = multiprocessing.get_context("spawn")
        ours, theirs = spawn.Pipe()
        server = spawn.Process(target=_serve, args=(prefix, folder, theirs))
        server.start()
        theirs.close()
        os.environ[variable] = ours.recv()
        atexit.register(ours.close)
    return os.environ[variable]


def from_s3(link: str, passes: int, local_copy: str | None = None) -> Dataset:
    os.environ.update(stores.environment(link))
    images = image_task.pipeline([f"s3://{stores.PUBLIC}/shards/*.tar"] * passes)
    if local_copy:
        images = images.with_options(local_copy=local_copy, local_copy_limit="20GiB")
    return images.to_torch()


def copy_folder() -> str:
    """Make a folder that the main process removes. The contenders' processes inherit its path."""
    if (variable := "HEADRACE_BENCH_LOCAL_COPY") not in os.environ:
        os.environ[variable] = tempfile.mkdtemp(prefix="headrace-bench-")
        atexit.register(shutil.rmtree, os.environ[variable])
    return os.environ[variable]


def peer(urls: list[str]) -> Dataset:
    """Each worker has one connection, so webdataset is fastest with one for every shard."""
    warnings.filterwarnings("ignore", "This DataLoader will create")
    return web_dataset(urls, workers=len(urls))


def cases(quick: bool) -> list[Case]:
    photos = image_task.data(quick)
    link = link_to("shards", Path(photos.shards[0]).parent)
    urls = [f"{link}/{stores.PUBLIC}/shards/{Path(shard).name}" for shard in photos.shards]

    def case(name: str, passes: int, peers: list[Contender]) -> Case:
        return Case(
            name,
            photos.count * passes,
            [
                Contender(OURS, partial(from_s3, link, passes)),
                Contender(LOCAL, lambda: image_task.pipeline(photos.shards * passes).to_torch()),
                *peers,
            ],
            [Faster(0.85, [LOCAL]), *(Faster(2, [peer.name]) for peer in peers)],
            partial(image_task.check, photos),
            per_second("images"),
        )

    return [
        case("Images from S3", 1, [Contender("webdataset", partial(peer, urls))]),
        # That epoch lasts about a second, so the wait for its first bytes is much of it.
        case("The same, 4 times the shards", 4, []),
        # The check reads the first epoch, which fills the copy.
        Case(
            "A second epoch, with local_copy",
            photos.count,
            [
                Contender(OURS, partial(from_s3, link, 1, copy_folder())),
                Contender(LOCAL, lambda: image_task.pipeline(photos.shards).to_torch()),
                Contender(NO_COPY, partial(from_s3, link, 1)),
            ],
            [Faster(0.85, [LOCAL])],
            partial(image_task.check, photos),
            per_second("images"),
        ),
    ]
