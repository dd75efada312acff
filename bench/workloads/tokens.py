"""Lists of int32 in zstd Parquet: shuffle 20,000 documents, pack to 2,048, batch 32.

The documents are synthetic. Their lengths are log-normal, and their tokens follow Zipf's law over
a vocabulary of GPT-2's size. pyarrow writes them with its default encodings.
"""

import importlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.case import CORES, Case, Contender, Dataset, per_second, require
from bench.optional import if_installed
from bench.photographs import CACHE, building
from bench.targets import OURS, Faster

SHUFFLE, LENGTH, BATCH = 20_000, 2_048, 32
VOCABULARY, FILES, GROUP = 50_257, 4, 2_000

Tokens = NDArray[np.int32]


def lengths_of(documents: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).lognormal(6, 0.9, documents).astype(np.int64) + 2


def ensure(documents: int) -> list[Path]:
    """Returns the files. Each document begins with minus its number, and no token is 0."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    folder = CACHE / f"tokens-{documents}"
    if not folder.exists():
        rng = np.random.default_rng(1)
        ids = rng.permutation(VOCABULARY).astype(np.int32) + 1
        lengths = lengths_of(documents)
        with building(folder) as draft:
            for part, numbers in enumerate(np.array_split(np.arange(documents), FILES)):
                offsets = np.concatenate([[0], np.cumsum(lengths[numbers])]).astype(np.int32)
                ranks = VOCABULARY ** rng.random(offsets[-1], np.float32)
                tokens = ids[ranks.astype(np.int32) - 1]
                tokens[offsets[:-1]] = -1 - numbers
                table = pa.table({"tokens": pa.ListArray.from_arrays(offsets, tokens)})
                pq.write_table(table, draft / f"{part}.parquet", GROUP, compression="zstd")
    return sorted(folder.iterdir())


def ours(files: list[Path]) -> Dataset:
    import headrace as hr

    documents = hr.read_parquet(files).shuffle(SHUFFLE)
    return documents.pack("tokens", LENGTH, segments=False).batch(BATCH)


class PyarrowLoop:
    """Each window is one `take`, and its batches are views of the result.

    A file of one column gives pyarrow's own threads nothing to share. With `threads`, a pool
    therefore reads and shuffles whole windows ahead, which pyarrow does without the GIL.
    """

    def __init__(self, files: list[Path], threads: int) -> None:
        self.files, self.threads = files, threads

    def __iter__(self) -> Iterator[dict[str, Tokens]]:
        import pyarrow.parquet as pq

        groups = (
            (path, footer, group)
            for path in self.files
            for footer in [pq.read_metadata(path)]
            for group in range(footer.num_row_groups)
        )
        windows = iter(lambda: list(islice(groups, SHUFFLE // GROUP)), [])
        size, rest = BATCH * LENGTH, np.empty(0, np.int32)
        for tokens in self.mapped(self.shuffled, windows):
            first = -len(rest) % size
            rest = np.concatenate([rest, tokens[:first]])
            if len(rest) % size == 0:
                last = len(tokens) - (len(tokens) - first) % size
                for whole in (rest, tokens[first:last]):
                    yield from ({"tokens": batch} for batch in whole.reshape(-1, BATCH, LENGTH))
                rest = tokens[last:]
        if len(rest):
            yield {"tokens": np.pad(rest, (0, -len(rest) % LENGTH)).reshape(-1, LENGTH)}

    @staticmethod
    def shuffled(groups: list[tuple[Path, Any, int]]) -> Tokens:
        import pyarrow as pa
        import pyarrow.parquet as pq

        documents = pa.concat_tables(
            pq.ParquetFile(path, metadata=footer, memory_map=True).read_row_group(
                group, None, False
            )
            for path, footer, group in groups
        )["tokens"]
        order = np.random.default_rng().permutation(len(documents))
        tokens: Tokens = documents.take(order).chunk(0).values.to_numpy()
        return tokens

    def mapped(self, work: Callable[[Any], Tokens], windows: Iterable[Any]) -> Iterator[Tokens]:
        if not self.threads:
            yield from map(work, windows)
            return
        with ThreadPoolExecutor(self.threads) as pool:
            pending: deque[Future[Tokens]] = deque()
            for window in windows:
                pending.append(pool.submit(work, window))
                if len(pending) > self.threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


def with_grain(files: list[Path]) -> Any:
    """Grain always makes segment ids and positions, which are dropped before the batch."""
    experimental = importlib.import_module("grain.experimental")
    documents = experimental.ParquetIterDataset(list(map(str, files)), memory_map=True)
    shuffled = experimental.WindowShuffleIterDataset(documents, window_size=SHUFFLE, seed=0)
    rows = experimental.ConcatThenSplitIterDataset(shuffled, length_struct={"tokens": LENGTH})
    return rows.map(lambda row: {"tokens": row["tokens"]}).batch(BATCH)


def check(files: list[Path], documents: int, dataset: Dataset, count: int) -> None:
    import pyarrow.parquet as pq

    batches = [batch["tokens"] for batch in dataset]
    require(
        {(str(b.dtype), b.shape) for b in batches[:-1]} == {("int32", (BATCH, LENGTH))}, "shapes"
    )
    tokens = np.concatenate(batches).reshape(-1)
    del batches
    require(len(tokens) - count < LENGTH and not tokens[count:].any(), "the padding is wrong")
    starts = np.flatnonzero(tokens < 0)
    order = -1 - tokens[starts]
    require(np.array_equal(np.sort(order), np.arange(documents)), "not each document once")
    require(np.array_equal(np.diff([*starts, count]), lengths_of(documents)[order]), "lengths")
    require(order[:100].max() > min(SHUFFLE, documents) // 2, "the window is not shuffled")
    places = starts[np.argsort(order)]
    for number, document in enumerate(pq.ParquetFile(files[0]).read_row_group(0)["tokens"]):
        got = tokens[places[number] :][: len(document)]
        require(np.array_equal(got, document.values), f"document {number} has changed")


def _case(name: str, documents: int, peers: list[Contender]) -> Case:
    files = ensure(documents)
    contenders = [Contender(OURS, partial(ours, files)), *peers]
    targets = [Faster(2.5, [peer.name for peer in peers])]
    count = int(lengths_of(documents).sum())
    verify = partial(check, files, documents)
    return Case(name, count, contenders, targets, verify, per_second("tokens"))


def cases(quick: bool) -> list[Case]:
    documents, fewer = (8_000, 8_000) if quick else (160_000, 24_000)
    files = ensure(documents)
    loops = [
        Contender("pyarrow loop", partial(PyarrowLoop, files, 0)),
        Contender("pyarrow loop, thread pool", partial(PyarrowLoop, files, CORES)),
    ]
    found = [_case("Tokens", documents, loops)]
    # Grain would take minutes over all the data.
    if grain := if_installed("grain", "Grain", lambda: with_grain(ensure(fewer))):
        found.append(_case("Tokens, fewer documents", fewer, grain))
    return found
