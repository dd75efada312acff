"""read_file on local files. tests/storage has it on stores and web servers."""

import os
import pickle
import shutil

import pytest
from support.pictures import encode, photo

import headrace as hr
from headrace import Dataset, col


@pytest.fixture
def root(tmp_path):
    folder = tmp_path / "root"
    (folder / "deep").mkdir(parents=True)
    for name in ("a", "b", "deep/c", "50% é #?*[x]~", "..a", "%2e%2e"):
        (folder / name).write_text(name)
    (folder / "empty").touch()
    (tmp_path / "secret").write_text("secret")
    (tmp_path / "root-2").mkdir()
    (tmp_path / "root-2" / "a").write_text("secret")
    return folder


def named(*names):
    return Dataset.from_tensor_slices({"file": list(map(str, names))})


def contents(root, *names, **options):
    return list(named(*names).map(col("file").read_file(root, **options)))


def test_a_name_is_text_and_may_be_absolute_within_the_root(root, monkeypatch):
    names = ["a", "deep/c", "50% é #?*[x]~", "..a", "%2e%2e"]
    assert contents(root, *names, "empty") == [*map(str.encode, names), b""]
    assert contents(root, "./a", "deep/../a", root / "a", (root / "a").as_uri()) == [b"a"] * 4
    monkeypatch.chdir(root)
    relative = named("c").map(col("file").read_file("deep"))
    monkeypatch.chdir("/")
    assert list(pickle.loads(pickle.dumps(relative))) == [b"deep/c"]


@pytest.mark.parametrize(
    "name",
    ["../secret", "deep/../../secret", "{}/secret", "{}/root-2/a", "file://{}/root/%2e%2e/secret"],
)
def test_a_name_that_leaves_the_root_is_refused(root, name):
    with pytest.raises(hr.DataError, match=r'element 1 .*\["file"\] names .* outside the root'):
        contents(root, "a", name.format(root.parent))


def test_links_in_the_root_are_followed_but_cannot_be_climbed_out_of(root):
    (root / "blob").symlink_to("../secret")
    (root / "linked").symlink_to(root.parent / "root-2")
    (root.parent / "alias").symlink_to(root)
    assert contents(root, "blob", "linked/a") == [b"secret"] * 2
    assert contents(root.parent / "alias", root / "a") == [b"a"]
    with pytest.raises(hr.DataError, match="does not exist"):
        contents(root, "linked/../secret")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("missing", "does not exist"),
        ("pipe", "not a regular file"),
        ("zeros", "not a regular file"),
        ("deep", "not a regular file"),
        ("loop", "symbolic links"),
        ("vast", "over the limit of 1073741824. .* raise max_record_bytes"),
        ("", "1 to 4096 bytes"),
        ("a\0b", "none is zero"),
        ("memory://a", "outside the root"),
    ],
)
def test_a_bad_file_fails_alone(root, name, cause):
    os.mkfifo(root / "pipe")
    (root / "zeros").symlink_to("/dev/zero")
    (root / "loop").symlink_to("loop")
    with open(root / "vast", "wb") as sparse:
        sparse.truncate(2 << 30)
    files = named(*["a"] * 20, name, "b").map(col("file").read_file(root))
    with pytest.raises(hr.DataError, match=cause):
        list(files)
    assert list(files.ignore_errors()) == [b"a"] * 20 + [b"b"]


def test_it_takes_nulls_lists_and_batches_and_serves_a_filter(root):
    rows = Dataset.from_generator(
        lambda: iter([{"one": "a", "all": ["a", "b"]}, {"one": None, "all": ["deep/c"]}]),
        {"one": hr.TensorSpec((), "string"), "all": hr.TensorSpec((None,), "string", ragged=True)},
    )
    one, several = col("one").read_file(root), col("all").read_file(root)
    assert [(a, list(b)) for a, b in rows.map((one, several))] == [
        (b"a", [b"a", b"b"]),
        (None, [b"deep/c"]),
    ]
    assert len(list(rows.filter(one == b"a"))) == 1
    (batch,) = named("a", "b").batch(2).with_columns(file=col("file").read_file(root))
    assert list(batch["file"]) == [b"a", b"b"]


def test_it_gives_what_an_image_folder_does(tmp_path):
    (tmp_path / "cat").mkdir()
    for number in range(5):
        (tmp_path / "cat" / f"{number}.jpg").write_bytes(encode(photo(40 + number, 48), "JPEG"))
    folder = hr.read_image_folder(tmp_path)
    both = [file.decode_image() for file in (col("image"), col("path").read_file(tmp_path))]
    assert [(a == b).all() for a, b in folder.map(tuple(both))] == [True] * 5


def test_mistakes_in_the_plan_are_refused(root):
    with pytest.raises(hr.PlanError, match="is not a folder"):
        named("a").map(col("file").read_file(root / "a"))
    with pytest.raises(hr.PlanError, match="takes the names of files"):
        Dataset.range(1).map(col().read_file(root))


def test_files_count_against_the_memory_limit(root):
    with open(root / "large", "wb") as sparse:
        sparse.truncate(6 << 20)
    sizes = named(*["a"] * 200, *["large"] * 30).map(col("file").read_file(root).length())
    limited = sizes.with_options(memory_limit="16MiB")
    assert sum(limited) == 200 + 30 * (6 << 20)
    assert limited.stats()["peak_bytes"] <= 16 << 20
    os.truncate(root / "large", 500 << 20)
    with pytest.raises(hr.MemoryLimitError):
        list(limited)


def test_a_state_resumes_on_a_copy_of_the_files(root):
    first = iter(named("a", "b").map(col("file").read_file(root)))
    next(first)
    moved = shutil.move(root, root.with_name("moved"))
    second = iter(named("a", "b").map(col("file").read_file(moved)))
    second.load_state_dict(first.state_dict())
    assert list(second) == [b"b"]


def test_a_disk_cache_is_rebuilt_when_a_file_changes_or_appears(root, tmp_path):
    def cached():
        files = named("a", "late").map(col("file").read_file(root)).ignore_errors()
        dataset = files.cache(tmp_path / "cache")
        return list(dataset), dataset.stats()["stages"][1]["elements"] > 0

    assert [cached(), cached()] == [([b"a"], True), ([b"a"], False)]
    (root / "a").write_text("A")
    assert cached() == ([b"A"], True)
    (root / "late").write_text("here")
    assert cached() == ([b"A", b"here"], True)
