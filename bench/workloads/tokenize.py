"""Raw text to batches: read JSON Lines, tokenize, pack to 2,048, batch 32.

Tokenizers remember the words that they have seen, so each model has three cases. "From the file"
times loading the tokenizer and one epoch. "First epoch" starts from a newly loaded tokenizer.
"Later epochs" go on with one that has seen the text. Every contender's ids are compared with those
of `tokenizers`.
"""

import itertools
import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench import documents
from bench.case import Case, Contender, Dataset, per_second, require
from bench.optional import if_installed
from bench.photographs import CACHE, building
from bench.targets import OURS, Faster

LENGTH, BATCH = 2_048, 32
MODELS = CACHE.parent / "models"

Ids = NDArray[Any]
Reader = Callable[[Path, list[Path]], Dataset]

_copies, _builds = cache(tempfile.TemporaryDirectory), itertools.count()


@dataclass(frozen=True)
class Model:
    """A tokenizer that scripts/fetch_models.py downloads, and the ratio that it must reach."""

    label: str
    name: str
    peer: str
    times: float
    files: int = documents.FILES
    """How many of the files it reads."""

    @property
    def path(self) -> Path:
        return MODELS / self.name / "tokenizer.json"


CASES = [
    Model("GPT-2", "gpt2", "gigatoken", 1),
    # gigatoken has only BPE.
    Model("BERT (WordPiece)", "bert-base-uncased", "tokenizers", 20),
    Model("T5 (Unigram)", "t5-small", "tokenizers", 20),
    Model("XLM-R (Unigram)", "xlm-roberta-base", "tokenizers", 20),
]


def ours(tokenizer: Path, files: list[Path]) -> Dataset:
    import headrace as hr

    ids = hr.read_jsonl(files).with_columns(text=hr.col("text").tokenize(tokenizer))
    return ids.pack("text", LENGTH, segments=False).batch(BATCH)


def packed(runs: Iterator[Ids]) -> Iterator[dict[str, Ids]]:
    """Cuts runs of ids into batches, which are views wherever they lie within a run."""
    size, rest = BATCH * LENGTH, np.empty(0, np.int32)
    for run in runs:
        ids = np.concatenate([rest, run]) if len(rest) else run
        whole, rest = np.split(ids, [len(ids) - len(ids) % size])
        yield from ({"text": batch} for batch in whole.reshape(-1, BATCH, LENGTH))
    if len(rest):
        yield {"text": np.pad(rest, (0, -len(rest) % LENGTH)).reshape(-1, LENGTH)}


class Gigatoken:
    """One call of `encode_files` for all the files, whose result is never copied."""

    def __init__(self, tokenizer: Path, files: list[Path]) -> None:
        import gigatoken

        self.tokenizer = gigatoken.Tokenizer(tokenizer)
        self.source = gigatoken.JsonlFileSource(list(files))

    def __iter__(self) -> Iterator[dict[str, Ids]]:
        # Unless it is told, it uses one thread in a process that multiprocessing has started.
        rows = self.tokenizer.encode_files(self.source, parallel=True)
        return packed(iter([rows.layout.content.data.view(np.int32)]))


class Tokenizers:
    """`encode_batch_fast`, which uses every core and computes no offsets."""

    def __init__(self, tokenizer: Path, files: list[Path]) -> None:
        import tokenizers

        self.tokenizer, self.files = tokenizers.Tokenizer.from_file(str(tokenizer)), files
        self.tokenizer.no_padding()
        self.tokenizer.no_truncation()

    def runs(self) -> Iterator[Ids]:
        for path in self.files:
            with path.open() as lines:
                while texts := [
                    json.loads(line)["text"] for line in itertools.islice(lines, 1_000)
                ]:
                    rows = self.tokenizer.encode_batch_fast(texts)
                    yield np.concatenate([np.array(row.ids, np.int32) for row in rows])

    def __iter__(self) -> Iterator[dict[str, Ids]]:
        return packed(self.runs())


class Unloaded:
    """A contender that is built as its epoch starts, so that building it is timed."""

    def __init__(self, build: Callable[[], Dataset]) -> None:
        self.build = build

    def __iter__(self) -> Iterator[Any]:
        return iter(self.build())


def start(reader: Reader, model: Model, files: list[Path], timed: bool) -> Dataset:
    """Builds a contender on a tokenizer that its process has never seen.

    Headrace would share the words that it has learnt between files with the same bytes.
    """
    copy = Path(_copies().name) / "tokenizer.json"
    copy.write_bytes(model.path.read_bytes() + b" " * next(_builds))
    return Unloaded(partial(reader, copy, files)) if timed else reader(copy, files)


def reference(model: Model, path: Path) -> Ids:
    """The ids that `tokenizers` gives for a file. They are kept beside it."""
    folder = path.parent / f"{path.stem}-{model.name}"
    if not folder.exists():
        with building(folder) as draft:
            np.save(draft / "ids.npy", np.concatenate(list(Tokenizers(model.path, [path]).runs())))
    ids: Ids = np.load(folder / "ids.npy", mmap_mode="r")
    return ids


def check(model: Model, files: list[Path], dataset: Dataset, count: int) -> None:
    batches = [batch["text"] for batch in dataset]
    shapes = {(str(batch.dtype), batch.shape) for batch in batches[:-1]}
    require(shapes == {("int32", (BATCH, LENGTH))}, f"the batches are {shapes}")
    ids = np.concatenate(batches).reshape(-1)
    require(0 <= len(ids) - count < LENGTH and not ids[count:].any(), "the padding is wrong")
    expected = np.concatenate([reference(model, path) for path in files])
    require(np.array_equal(ids[:count], expected[:count]), "the ids are not those of tokenizers")


def _case(model: Model, files: list[Path], epochs: str) -> Case:
    def builder(reader: Reader, files: list[Path]) -> Callable[[], Dataset]:
        return partial(start, reader, model, files, timed=epochs == "from the file")

    counts = [len(reference(model, path)) for path in files]
    contenders = [Contender(OURS, builder(ours, files))]
    if model.peer == "gigatoken":
        contenders += if_installed("gigatoken", "gigatoken", builder(Gigatoken, files))
    # It would take minutes over all the files. Its cache is small, so one file gives the same rate,
    # unless loading is timed too.
    n = len(files) if model.peer == "tokenizers" and epochs == "from the file" else 1
    contenders += [Contender("tokenizers", builder(Tokenizers, files[:n]), sum(counts[:n]))]
    return Case(
        f"{model.label}, {epochs}",
        sum(counts),
        contenders,
        [Faster(model.times, [model.peer])],
        partial(check, model, files),
        per_second("tokens"),
        rebuild=epochs != "later epochs",
    )


def cases(quick: bool) -> list[Case]:
    files, found = documents.ensure(), list[Case]()
    for model in CASES:
        if not model.path.exists():
            sys.exit(f"{model.path} is missing. Run: python scripts/fetch_models.py")
        for epochs in ("from the file", "first epoch", "later epochs"):
            found.append(_case(model, files[: 1 if quick else model.files], epochs))
    return found
