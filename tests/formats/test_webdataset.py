"""read_webdataset, on archives that GNU tar and Python's tarfile wrote."""

import gzip
import io
import os
import random
import subprocess
import tarfile

import pyarrow as pa
import pytest

import headrace as hr

LONG = "deep/" * 22 + "né"
MEMBERS = {
    f"{LONG}.cls": b"2",
    f"{LONG}.seg.png": b"",
    "v1.2/._a.cls": b"\0\5\26\7",
    "v1.2/.DS_Store": b"Bud1",
    "v1.2/a.cls": b"1\n",
    "v1.2/a.seg.PNG": b"first",
}
SAMPLES = [
    {"__key__": LONG, "cls": 2, "seg.png": b""},
    {"__key__": "v1.2/a", "cls": 1, "seg.png": b"first"},
]


def pack(members, dialect=tarfile.PAX_FORMAT):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=dialect) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def labelled(keys, size=10):
    members = {}
    for i, key in enumerate(keys):
        members[f"{key}.jpg"] = random.Random(key).randbytes(size)
        members[f"{key}.cls"] = b"%d" % i
    return members


def write_shards(folder, counts):
    shards = [[f"{s}-{i}" for i in range(count)] for s, count in enumerate(counts)]
    for s, shard in enumerate(shards):
        write(folder / f"train-{s:03}.tar", pack(labelled(shard)))
    return shards


def keys(dataset):
    return [sample["__key__"] for sample in dataset]


@pytest.fixture
def gnu_tar(tmp_path):
    """Archives the folder tmp_path/files."""
    if "GNU tar" not in subprocess.run(["tar", "--version"], capture_output=True, text=True).stdout:
        pytest.skip("tar is not GNU tar")

    def run(*options):
        shard = tmp_path / "shard.tar"
        command = ["tar", "--sort=name", *options, "-cf", shard, "-C", tmp_path / "files", "."]
        subprocess.run(command, check=True)
        return shard

    return run


@pytest.mark.parametrize("option", ["--format=ustar", "--format=gnu", "--format=pax", "--gzip"])
def test_gnu_tar_gives_the_same_samples_in_every_format(tmp_path, gnu_tar, option):
    for name, data in MEMBERS.items():
        write(tmp_path / "files" / name, data)
    assert list(hr.read_webdataset(gnu_tar(option))) == SAMPLES


@pytest.mark.parametrize("option", ["--format=v7", "--format=oldgnu", "--format=posix", "-b1"])
def test_gnu_tars_other_layouts_give_the_same_samples(tmp_path, gnu_tar, option):
    for name, data in MEMBERS.items():
        if name.startswith("v1.2"):  # v7 has no room for a long name.
            write(tmp_path / "files" / name, data)
    assert list(hr.read_webdataset(gnu_tar(option))) == SAMPLES[1:]


@pytest.mark.parametrize("dialect", [tarfile.USTAR_FORMAT, tarfile.GNU_FORMAT, tarfile.PAX_FORMAT])
def test_tarfile_gives_the_same_samples_in_every_format(tmp_path, dialect):
    assert list(hr.read_webdataset(write(tmp_path / "a.tar", pack(MEMBERS, dialect)))) == SAMPLES


@pytest.mark.parametrize("options", [[], ["--gzip"], ["--format=pax"]])
def test_a_hard_link_has_its_targets_data(tmp_path, gnu_tar, options):
    image = random.Random(0).randbytes(50_000)
    first = write(tmp_path / "files" / f"{'a' * 120}.jpg", image)
    os.link(first, tmp_path / "files" / "b.jpg")
    shard = gnu_tar(*options)
    with tarfile.open(shard) as archive:
        assert archive.getmember("./b.jpg").islnk()
    assert [sample["jpg"] for sample in hr.read_webdataset(shard)] == [image, image]


def test_a_symbolic_link_names_the_option_that_cures_it(tmp_path, gnu_tar):
    write(tmp_path / "files" / "a.jpg", b"A")
    (tmp_path / "files" / "b.jpg").symlink_to("a.jpg")
    with pytest.raises(hr.DataError, match='sample "b".*--dereference'):
        list(hr.read_webdataset(gnu_tar()))
    assert [sample["jpg"] for sample in hr.read_webdataset(gnu_tar("-h"))] == [b"A", b"A"]


@pytest.mark.parametrize("option", ["--format=gnu", "--format=pax"])
def test_a_sparse_member_is_refused_and_the_rest_are_read(tmp_path, gnu_tar, option):
    with write(tmp_path / "files" / "a.bin", b"").open("wb") as holes:
        for i in range(40):
            holes.seek(i << 16)
            holes.write(b"x")
    write(tmp_path / "files" / "b.bin", b"B")
    shard = gnu_tar("--sparse", option)
    with tarfile.open(shard) as archive:
        if not archive.getmember("./a.bin").issparse():
            pytest.skip("this file system has no holes")
    with pytest.raises(hr.DataError, match=r'sample "a".*--sparse'):
        list(hr.read_webdataset(shard))
    assert list(hr.read_webdataset(shard).ignore_errors()) == [{"__key__": "b", "bin": b"B"}]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, zstd])
def test_every_gzip_member_and_zstd_frame_is_read(tmp_path, compress):
    names = [f"{i:03}" for i in range(100)]
    members = labelled(names, size=40_000)
    data = pack(members)
    shard = write(tmp_path / "a.tar", compress(data[:1_000_001]) + compress(data[1_000_001:]))
    assert list(hr.read_webdataset(shard)) == [
        {"__key__": key, "cls": i, "jpg": members[f"{key}.jpg"]} for i, key in enumerate(names)
    ]


def test_a_column_takes_whichever_extension_is_there(tmp_path):
    write(tmp_path / "0.tar", pack({"a.jpg": b"A", "a.cls": b"0"}))
    later = {"b.PNG": b"B", "b.cls": b"1", "c.png": b"-", "c.jpg": b"C", "c.cls": b"2"}
    write(
        tmp_path / "1.tar",
        pack(later | {"d.jpg": b"D", "d.png": b"-", "d.cls": b"3", "e.cls": b"4"}),
    )
    with pytest.raises(hr.DataError, match=r'b\.PNG.*columns=\{"image": "jpg;png"'):
        list(hr.read_webdataset(tmp_path))

    dataset = hr.read_webdataset(tmp_path, {"image": "jpg;png", "label": "cls", "id": "__key__"})
    rows = zip([b"A", b"B", b"C", b"D", None], range(5), "abcde", strict=True)
    expected = [{"image": image, "label": label, "id": key} for image, label, key in rows]
    assert list(dataset) == expected
    assert sorted(dataset.shuffle(), key=lambda row: row["id"]) == expected
    assert list(dataset.select("image")) == [{"image": row["image"]} for row in expected]
    assert list(hr.read_webdataset(tmp_path, ["png;jpg"]))[2] == {"png;jpg": b"-"}

    state = iter(dataset).state_dict()
    other = hr.read_webdataset(tmp_path, {"image": "png;jpg", "label": "cls", "id": "__key__"})
    with pytest.raises(hr.StateError, match="extensions"):
        iter(other).load_state_dict(state)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"x": "jpg;cls"}, "own column"),
        ({"x": "jpg; png"}, "only semicolons"),
        ({"x": "gif;png"}, "no member"),
        ({"x": "jpg;png", "y": "png"}, "twice"),
    ],
)
def test_extensions_that_make_no_column(tmp_path, columns, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.read_webdataset(write(tmp_path / "a.tar", pack(labelled("ab"))), columns)


def test_labels_and_text_as_editors_save_them(tmp_path):
    members = {
        "a.cls": b"\xef\xbb\xbf 007\r\n",
        "a.txt": "\ufeffcafé".encode(),
        "a.JSON": b"{}",
        "b.cls": b"9007199254740993",
    }
    assert list(hr.read_webdataset(write(tmp_path / "a.tar", pack(members)))) == [
        {"__key__": "a", "cls": 7, "json": "{}", "txt": "café"},
        {"__key__": "b", "cls": 9007199254740993, "json": None, "txt": None},
    ]


def test_columns_choose_members_and_the_rest_are_not_checked(tmp_path):
    shard = write(tmp_path / "a.tar", pack({"a.cls": b"cat", "a.jpg": b"A"}))
    assert list(hr.read_webdataset(shard, columns=["jpg"])) == [{"jpg": b"A"}]
    with pytest.raises(hr.PlanError, match=r'"png".*"cls", "jpg"'):
        list(hr.read_webdataset(shard, columns=["png"]))


def test_a_new_extension_in_a_later_shard_names_columns(tmp_path):
    write(tmp_path / "0.tar", pack({"a.jpg": b"A"}))
    write(tmp_path / "1.tar", pack({"b.jpg": b"B", "b.txt": b"text"}))
    with pytest.raises(hr.DataError, match=r'1\.tar, sample "b".*"b\.txt".*columns='):
        list(hr.read_webdataset(tmp_path))


@pytest.mark.parametrize("columns", [None, ["jpg", "cls"]])
def test_an_archive_ordered_by_extension_asks_to_be_sorted(tmp_path, columns):
    members = {"a.jpg": b"A", "b.jpg": b"B", "a.cls": b"0", "b.cls": b"1"}
    dataset = hr.read_webdataset(write(tmp_path / "mixed.tar", pack(members)), columns=columns)
    with pytest.raises(hr.DataError, match=r'mixed\.tar, sample "a".*--sort=name'):
        next(iter(dataset.map(hr.col("cls"))))


@pytest.mark.parametrize("size", [0, 100, 2048, 2048 + 515, 3072, 6144, 6144 + 512])
def test_a_shard_cut_short_is_an_error(tmp_path, size):
    data = pack(labelled("abc"))
    write(tmp_path / "0.tar", data)
    write(tmp_path / "1.tar", data[:size])
    seen = []
    with pytest.raises(hr.DataError, match=r"1\.tar.*cut short"):
        for sample in hr.read_webdataset(tmp_path):
            seen.append(sample["__key__"])
    assert seen == list("abc" + "abc"[: size // 2048])


@pytest.mark.parametrize("compress", [gzip.compress, zstd])
@pytest.mark.parametrize("lost", [1, 4, 2000])
def test_a_compressed_shard_cut_short_is_an_error(tmp_path, compress, lost):
    data = compress(pack(labelled(map(str, range(100)), size=5000)))
    with pytest.raises(hr.DataError, match=r"cut\.tar.*cut short"):
        list(hr.read_webdataset(write(tmp_path / "cut.tar", data[:-lost])))


def test_an_error_after_a_shuffle_names_the_shard_and_sample(tmp_path):
    write_shards(tmp_path, [5, 5])
    write(tmp_path / "train-007.tar", pack({"n01/0412.cls": b"cat", "n01/0412.jpg": b""}))
    with pytest.raises(hr.DataError, match=r'train-007\.tar, sample "n01/0412": field "cls"'):
        list(hr.read_webdataset(tmp_path).shuffle(100, seed=0).batch(4))


def test_a_later_steps_error_names_the_shard_and_sample(tmp_path):
    shard = write(tmp_path / "a.tar", pack(labelled("xyz")))
    with pytest.raises(hr.DataError, match=r'a\.tar, sample "y"'):
        list(hr.read_webdataset(shard).skip(1).map(hr.col("jpg").decode_image()))


def test_ignore_errors_skips_and_counts_bad_samples_and_shards(tmp_path):
    write(tmp_path / "0.tar", b"<html>404</html>" * 100)
    write(tmp_path / "1.tar", pack(labelled("abc") | {"b.cls": b"?"}))
    write(tmp_path / "2.tar", pack(labelled("def"))[:3000])
    write(tmp_path / "3.tar", pack(labelled("gh")))
    dataset = hr.read_webdataset(tmp_path).ignore_errors()
    assert keys(dataset) == list("acdgh")
    assert dataset.stats()["skipped"] == 3
    with pytest.raises(hr.DataError):
        list(hr.read_webdataset(tmp_path).ignore_errors(max_errors=2))


def test_paths_in_every_form(tmp_path):
    a, b, c = write_shards(tmp_path, [2, 1, 2])
    for name in ["_SUCCESS", "._train-000.tar", "README.md"]:
        write(tmp_path / name, b"not a shard")
    for paths in ["", "*.tar", "**/*.tar", "train-{000..002}.tar"]:
        assert keys(hr.read_webdataset(tmp_path / paths)) == a + b + c
    listed = [tmp_path / "train-002.tar", (tmp_path / "train-000.tar").as_uri()]
    assert keys(hr.read_webdataset(listed)) == c + a
    with pytest.raises(hr.PlanError, match=r"train-003\.tar does not exist"):
        hr.read_webdataset(tmp_path / "train-{000..003}.tar")
    with pytest.raises(hr.PlanError, match="no file matches"):
        hr.read_webdataset(tmp_path / "valid-*.tar")


def test_cycle_length_takes_a_sample_from_each_shard_in_turn(tmp_path):
    write_shards(tmp_path, [2, 5, 3])
    # The order of tf.data's interleave, where a shard that has ended gives up its turn.
    expected = "0-0 1-0 0-1 1-1 1-2 2-0 1-3 2-1 1-4 2-2"
    assert " ".join(keys(hr.read_webdataset(tmp_path, cycle_length=2))) == expected


def test_shuffle_files_permutes_whole_shards_each_epoch(tmp_path):
    shards = write_shards(tmp_path, [3] * 12)

    def epochs(seed):
        dataset = hr.read_webdataset(tmp_path, shuffle_files=True, cycle_length=1, seed=seed)
        return [keys(dataset), keys(dataset)]

    first, second = epochs(0)
    assert first != second
    assert epochs(0) == [first, second] != epochs(1)
    for epoch in (first, second):
        assert sorted(epoch[i : i + 3] for i in range(0, 36, 3)) == sorted(shards)


def test_shuffle_files_mixes_eight_shards_by_default(tmp_path):
    shards = write_shards(tmp_path, [3] * 12)
    epoch = keys(hr.read_webdataset(tmp_path, shuffle_files=True, seed=0))
    assert sorted(epoch) == sorted(key for shard in shards for key in shard)
    assert len({key.split("-")[0] for key in epoch[:24]}) == 8


@pytest.mark.parametrize("compress", [bytes, zstd])
def test_a_state_restores_after_the_shards_have_moved(tmp_path, compress):
    for s in range(3):
        members = labelled([f"{s}-{i}" for i in range(30)], size=100_000)
        write(tmp_path / "old" / f"{s}.tar", compress(pack(members)))

    def dataset(folder):
        return hr.read_webdataset(tmp_path / folder, shuffle_files=True, cycle_length=2, seed=0)

    with iter(dataset("old")) as iterator:
        for _ in range(47):
            next(iterator)
        state = iterator.state_dict()
        rest = list(iterator)
    (tmp_path / "old").rename(tmp_path / "new")
    with iter(dataset("new")) as restored:
        restored.load_state_dict(state)
        assert len(rest) == 43
        assert list(restored) == rest
