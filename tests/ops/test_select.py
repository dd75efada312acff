import io
import tarfile

import numpy as np
import pytest
from support.resume import freeze

import headrace as hr

COLUMNS = {"a": np.arange(10), "b": np.arange(10.0), "c": np.arange(10) ** 2}


def write_shard(path, numbers, label=lambda number: b"%d" % number):
    with tarfile.open(path, "w") as archive:
        for number in numbers:
            for extension, data in (("txt", b"t%d" % number), ("cls", label(number))):
                member = tarfile.TarInfo(f"{number:03}.{extension}")
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return path


def test_entries_come_in_the_order_given():
    dataset = hr.Dataset.from_tensor_slices(COLUMNS).batch(4).select("c", "a")
    assert list(dataset.element_spec) == ["c", "a"]
    first = next(iter(dataset))
    assert [(k, v.tolist()) for k, v in first.items()] == [("c", [0, 1, 4, 9]), ("a", [0, 1, 2, 3])]


def test_a_source_is_still_read_by_index_after_select():
    source = hr.Dataset.from_tensor_slices(COLUMNS)
    with pytest.warns(hr.PipelineWarning, match="read by index"):
        source.select("a").shuffle(3)
    expected = [{"a": row["a"]} for row in source.shuffle(seed=1)]
    assert list(source.select("a").shuffle(seed=1)) == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["d"], 'no column "d".*"a", "b", "c"'),
        ([], "at least one"),
        (["a", "a"], "twice"),
        ([["a", "b"]], "each name as an argument"),
    ],
)
def test_wrong_names_are_refused_on_their_line(names, message):
    with pytest.raises(hr.PlanError, match=message):
        hr.Dataset.from_tensor_slices(COLUMNS).select(*names)


def test_only_dicts_have_names():
    with pytest.raises(hr.PlanError, match="only a dict"):
        hr.Dataset.range(3).select("value")


def test_after_a_function_names_are_checked_by_the_first_result():
    dataset = hr.Dataset.range(3).map(lambda x: {"a": x, "b": -x})
    assert list(dataset.select("b")) == [{"b": 0}, {"b": -1}, {"b": -2}]
    with pytest.raises(hr.PlanError, match=r'select: there is no column "c".*"a", "b"'):
        list(dataset.select("c"))


def blind_steps(dataset):
    dataset = dataset.shuffle(7).skip(1).shard(2, 1).repeat(2).take(15).prefetch(2)
    return dataset.with_options(seed=3).batch(4)


def test_columns_that_are_left_out_are_never_read(tmp_path):
    source = hr.read_webdataset(write_shard(tmp_path / "a.tar", range(20), lambda _: b"no number"))
    assert sum(len(batch["txt"]) for batch in blind_steps(source).select("txt")) == 15
    assert len(list(source.select("txt", "cls").select("txt"))) == 20
    with pytest.raises(hr.DataError):
        list(source)


def test_pushing_down_changes_no_order_listing_or_state(tmp_path):
    for shard in range(3):
        write_shard(tmp_path / f"{shard}.tar", range(10 * shard, 10 * shard + 10))
    whole = blind_steps(hr.read_webdataset(tmp_path, shuffle_files=True))
    write_shard(tmp_path / "late.tar", range(50, 60))
    narrow = whole.select("cls")
    whole.set_epoch(2)
    expected = [{"cls": batch["cls"]} for batch in whole]
    narrow.set_epoch(2)
    assert freeze(list(narrow)) == freeze(expected)
    steps = iter(whole).state_dict()["steps"]
    narrow.set_epoch(5)
    assert iter(narrow).state_dict()["steps"][:-1] == steps
