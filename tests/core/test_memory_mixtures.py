"""Hundreds of readers that are open at once share the limit, and the usual 1,024 descriptors."""

import gzip
import io
import json
import sys
import tarfile

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from support.peak_memory import LIMIT, peak_above_idle
from support.resume import outcomes, restored

import headrace as hr

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

READERS = {
    "parquet": "read_parquet",
    "arrow": "read_arrow",
    "tar": "read_webdataset",
    "jsonl": "read_jsonl",
    "jsonl.gz": "read_jsonl",
}


def rows(count):
    noise = np.random.default_rng(0)
    return [{"cls": number, "txt": noise.bytes(1000).hex()} for number in range(count)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A file of each format. Its records count up in "cls", and it has several blocks."""
    folder = tmp_path_factory.mktemp("mixed")
    table = pa.Table.from_pylist(rows(6000))
    pq.write_table(table, folder / "a.parquet", write_page_checksum=True)
    pyarrow.feather.write_feather(table, folder / "a.arrow", compression="lz4", chunksize=2000)
    lines = "".join(json.dumps(row) + "\n" for row in rows(600)).encode()
    (folder / "a.jsonl").write_bytes(lines)
    (folder / "a.jsonl.gz").write_bytes(gzip.compress(lines, 1))
    with tarfile.open(folder / "a.tar", "w") as tar:
        for row in rows(1000):
            for extension, value in row.items():
                member, data = tarfile.TarInfo(f"{row['cls']}.{extension}"), str(value).encode()
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
    return {kind: str(folder / f"a.{kind}") for kind in READERS}


# Each joins the datasets that source() makes, so that ranges can stand in for the readers.
JOINS = {
    "sample": "Dataset.sample_from_datasets([source() for _ in range(n)])",
    "sample one": "Dataset.sample_from_datasets([source()] * n)",
    "interleave": "Dataset.range(n).interleave(lambda _: source(), n, num_parallel_calls=n)",
}


@pytest.mark.parametrize(
    ("join", "kind", "n", "each"),
    [
        ("sample", "parquet", 100, 1000),
        ("sample", "arrow", 100, 1000),
        ("sample", "tar", 500, 100),
        ("sample", "jsonl", 1000, 30),
        ("sample one", "jsonl.gz", 1030, 30),
        ("interleave", "parquet", 64, 1000),
    ],
)
def test_a_mixture_of_hundreds_of_readers_runs_within_the_limit(files, join, kind, n, each):
    program = f"""
        def joined(source):
            return limited({JOINS[join]}.take(n * each).batch(500))

        numbers = [batch["cls"] for batch in joined(lambda: getattr(hr, reader)(path))]
        expected = list(joined(lambda: Dataset.range(2 * each + 50)))
        assert np.array_equal(np.concatenate(numbers), np.concatenate(expected))
    """
    peak = peak_above_idle(program, reader=READERS[kind], path=files[kind], n=n, each=each)
    assert peak <= 1.25 * LIMIT


def test_a_long_cycle_and_a_wide_zip_run_within_the_limit(files):
    program = """
        woven = hr.read_webdataset([tar] * 1200, cycle_length=1200).batch(1200).take(12)
        assert [set(batch["cls"]) for batch in limited(woven)] == [{n} for n in range(12)]
        zipped = limited(Dataset.zip(tuple(hr.read_parquet(parquet) for _ in range(80))).take(900))
        assert [{part["cls"] for part in row} for row in zipped] == [{n} for n in range(900)]
    """
    assert peak_above_idle(program, tar=files["tar"], parquet=files["parquet"]) <= 1.25 * LIMIT


@pytest.mark.parametrize("kind", [*READERS, "damaged"])
def test_records_failures_and_states_are_the_same_in_a_small_share(files, kind, tmp_path):
    if kind == "damaged":
        kind, path = "parquet", tmp_path / "damaged.parquet"
        with open(files[kind], "rb") as sound:
            data = bytearray(sound.read())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    else:
        path = files[kind]
    ample = getattr(hr, READERS[kind])([path] * 2, cycle_length=2).batch(100)
    tight = ample.with_options(memory_limit="4MiB")
    expected = list(outcomes(iter(ample)))
    assert (path != files[kind]) == any(outcome[0] == "DataError" for outcome in expected)
    for saver, loader in ((tight, ample), (ample, tight)):
        with iter(saver) as iterator:
            seen = [next(outcomes(iterator)) for _ in range(len(expected) * 2 // 5)]
            state = json.dumps(iterator.state_dict())
        with restored(loader, state) as iterator:
            assert seen + list(outcomes(iterator)) == expected


def test_more_open_files_than_can_fit_are_refused(files):
    program = """
        message = refusal(limited(hr.read_jsonl([path] * 3000, cycle_length=3000).ignore_errors()))
        assert "3000 files are open at once" in message and "cycle_length" in message, message
    """
    assert peak_above_idle(program, path=files["jsonl.gz"]) <= 1.25 * LIMIT
