"""with_options(local_copy=): what is downloaded once is read from a disk afterwards."""

import os
import subprocess
import sys
import time

import pytest
from support import remote_files
from web_server import ranged, serving, whole

import headrace as hr
from headrace import Dataset, col


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "copy"


def copied(dataset, folder, limit="1GiB"):
    return dataset.with_options(local_copy=folder, local_copy_limit=limit)


def taken(folder):
    return sum(path.stat().st_blocks * 512 for path in folder.rglob("*"))


def tokens(urls):
    return hr.read_tokens(urls, 1000, "uint16").map(col("tokens"))


def joined(dataset):
    return b"".join(batch.tobytes() for batch in dataset.batch(100))


@pytest.mark.parametrize("kind", remote_files.READERS)
def test_a_second_epoch_makes_no_request(s3, folder, kind):
    for name in remote_files.names(kind):
        s3.put(name, remote_files.contents()[name])
    paths = f"{s3.url}/{kind}" + ("/*.idx" if kind == "megatron" else "")
    first, second, plain = (remote_files.READERS[kind](paths) for _ in range(3))
    expected = remote_files.digest(plain)
    assert remote_files.digest(copied(first, folder)) == expected
    s3.reads()
    assert remote_files.digest(copied(second, folder)) == expected
    assert s3.reads() == []


@pytest.mark.parametrize("kind", ["tar", "tfrecord", "text"])
def test_what_was_streamed_is_then_read_by_index(s3, folder, kind):
    urls = [s3.put(name, remote_files.contents()[name]) for name in remote_files.names(kind)]
    read = hr.read_webdataset if kind == "tar" else remote_files.READERS[kind]
    count = len(list(copied(read(urls), folder)))
    shuffled = copied(read(urls).shuffle(), folder)
    assert sum(1 for _ in shuffled) == count
    stats = shuffled.stats()["local_copy"]
    assert stats["downloaded_bytes"] == 0 < stats["read_bytes"]


def test_a_changed_object_is_downloaded_again_into_the_same_room(place, folder):
    for _ in range(2):
        data = os.urandom(400_000)
        url = place.put("a.bin", data)
        for read, downloaded in [(0, len(data)), (len(data), 0)]:
            dataset = copied(tokens(url), folder, "500kB").batch(200)
            assert [batch.tobytes() for batch in dataset] == [data]
            stats = dataset.stats()["local_copy"]
            assert (stats["read_bytes"], stats["downloaded_bytes"]) == (read, downloaded)
    assert "came from the local copy" in dataset.explain()


def test_read_file_asks_only_for_the_version(place, folder):
    files = {"empty": b"", "one": b"1", "small": os.urandom(5000), "large": os.urandom(1_500_000)}
    for name, data in files.items():
        place.put(name, data)
    names = Dataset.from_tensor_slices(list(files))
    dataset = copied(names.map(col().read_file(place.url)), folder)
    assert list(dataset) == list(files.values())
    place.reads()
    assert list(dataset) == list(files.values())
    assert [r.span for r in place.reads() if "empty" not in r.target] == [(0, 1)] * 3
    files["small"] = os.urandom(5000)
    place.put("small", files["small"])
    assert list(dataset) == list(files.values())


def test_a_full_copy_keeps_what_it_has(s3, folder):
    parts = [os.urandom(500_000) for _ in range(4)]
    urls = [s3.put(f"{n}.bin", part) for n, part in enumerate(parts)]
    dataset = copied(tokens(urls), folder, 1_000_000).batch(250)
    for epoch in range(3):
        assert [batch.tobytes() for batch in dataset] == parts
        assert epoch == 0 or dataset.stats()["local_copy"]["read_bytes"] > 850_000
        assert taken(folder) <= 1_000_000
    assert "The local copy is full" in dataset.explain()


@pytest.mark.parametrize("answer", [ranged, whole])
def test_a_url_that_is_signed_again_hits_and_no_secret_is_kept(folder, answer):
    data = os.urandom(40_000)
    with serving(lambda request: answer(request, data, {"ETag": '"1"'})) as server:
        for number in range(2):
            url = server.url.replace("//", "//me:SECRET@") + f"/a.bin?Signature=SECRET{number}"
            dataset = copied(tokens(url), folder)
            server.requests.clear()
            assert joined(dataset) == data
        assert server.requests == []
    for path in folder.rglob("*"):
        assert path.stat().st_mode & 0o077 == 0
        assert "SECRET" not in path.name
        assert path.is_dir() or b"SECRET" not in path.read_bytes()


def test_an_object_with_no_version_is_not_kept(folder):
    with serving(lambda request: ranged(request, data)) as server:
        for _ in range(2):
            data = os.urandom(40_000)
            dataset = copied(tokens(f"{server.url}/a.bin"), folder).batch(20)
            assert [batch.tobytes() for batch in dataset] == [data]
    assert "gives no version" in dataset.explain()
    assert not folder.exists()


READ_PLAN = """
import hashlib, resource, signal, sys
import headrace as hr
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # As it is in a C program.
if len(sys.argv) > 2:
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
print(sum(int(batch.sum()) for batch in hr.Dataset.from_json(sys.argv[1])))
"""


def test_processes_share_the_limit_though_one_is_killed_and_one_cannot_write(web, folder):
    urls = [web.put(f"{n}.bin", os.urandom(2_000_000)) for n in range(4)]
    total = sum(int(batch.sum()) for batch in tokens(urls).batch(100))
    dataset = copied(tokens(urls), folder, "5MB").batch(100)

    def start(dataset, *file_size):
        command = [sys.executable, "-B", "-c", READ_PLAN, dataset.to_json(), *file_size]
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    with start(dataset, "300000") as cramped:
        output, errors = cramped.communicate()
    assert int(output) == total
    assert "ulimit -f" in errors
    before = taken(folder)
    with start(dataset.repeat()) as killed, start(dataset) as other:
        while taken(folder) == before and other.poll() is None:
            time.sleep(0.001)
        killed.kill()
        assert int(other.communicate()[0]) == total
    for _ in range(2):
        assert sum(int(batch.sum()) for batch in dataset) == total
    assert dataset.stats()["local_copy"]["read_bytes"] > 4_500_000
    assert taken(folder) <= 5_000_000


def test_a_folder_that_cannot_be_made_gives_a_warning(web, folder):
    data = os.urandom(40_000)
    folder.write_text("mine")
    with pytest.warns(UserWarning, match="The local copy in .* cannot be added to"):
        assert joined(copied(tokens(web.put("a.bin", data)), folder)) == data
    assert folder.read_text() == "mine"


def test_states_and_caches_are_those_of_a_pipeline_without_it(web, folder, tmp_path):
    data = os.urandom(40_000)
    url = web.put("a.bin", data)
    plain = tokens(url)
    states = []
    for dataset in (plain, copied(tokens(url), folder)):
        with iter(dataset.with_options(seed=1)) as rows:
            next(rows)
            states.append(rows.state_dict())
    assert states[0] == states[1]
    assert joined(plain.cache(tmp_path / "cache")) == data
    cached = copied(plain, folder).cache(tmp_path / "cache")
    assert len(list(cached)) == 20
    assert cached.stats()["stages"][0]["elements"] == 0
    assert "local_copy" not in plain.with_options(seed=1).to_json()


@pytest.mark.parametrize(
    ("folder", "limit", "message"),
    [
        ("copy", None, "without local_copy_limit"),
        (None, 5, "without local_copy\\."),
        ("copy", 0, "local_copy_limit is 0"),
        ("copy", "much", "local_copy_limit 'much' is not a size"),
        ("", 5, "must be a folder on a local disk"),
        ("s3://bucket/copy", 5, "must be a folder on a local disk"),
    ],
)
def test_bad_options_are_refused(folder, limit, message):
    with pytest.raises(hr.PlanError, match=message):
        copied(Dataset.range(1), folder, limit)
