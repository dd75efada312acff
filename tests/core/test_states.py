"""What a state checks, what its errors say, and how small it stays."""

import json
import random
import re
import shutil

import numpy as np
import pytest
from pipelines import OPERATORS, SOURCES
from support.resume import outcomes, resealed, restored

import headrace as hr
from headrace import Dataset

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


def write_parts(folder, numbers, lines=3):
    folder.mkdir(exist_ok=True)
    for n in numbers:
        (folder / f"part-{n:05}.txt").write_text(f"{n:05}\n" * lines)
    return folder


def refusal(build, change):
    state = json.dumps(iter(build()).state_dict())
    change()
    with pytest.raises(hr.StateError) as raised:
        restored(build(), state)
    return str(raised.value)


@pytest.mark.parametrize("count", [3, 70])
@pytest.mark.parametrize("read", [hr.read_text, Dataset.list_files])
def test_the_files_that_were_added_removed_and_resized_are_named(tmp_path, read, count):
    def change():
        (tmp_path / "part-00001.txt").unlink()
        (tmp_path / "part-00002.txt").write_text("short\n")
        (tmp_path / "extra.txt").write_text("new\n")

    write_parts(tmp_path, range(count))
    assert (
        ': "extra.txt" was added; "part-00001.txt" was removed; '
        '"part-00002.txt" had 18 bytes and now has 6. '
    ) in refusal(lambda: read(tmp_path).batch(2), change)


@pytest.mark.parametrize("read", [hr.read_text, Dataset.list_files])
def test_one_renamed_file_among_many_is_a_change(tmp_path, read):
    write_parts(tmp_path, range(1500))
    file = tmp_path / "part-00700.txt"
    message = refusal(lambda: read(tmp_path), lambda: file.rename(tmp_path / "part-00700a.txt"))
    assert "there are still 1500 files of 27000 bytes in all, but with other names" in message


def test_a_lost_image_with_a_long_name_is_named(tmp_path):
    for name in ("cat/a.jpg", "cat/b.jpg", f"cat/{'é' * 60}x-17.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"1")
    message = refusal(lambda: hr.read_image_folder(tmp_path), (tmp_path / name).unlink)
    assert f'{"é" * 60}x-17.jpg" was removed' in message


def test_the_reader_whose_files_changed_is_named_among_several(tmp_path):
    a, b = write_parts(tmp_path / "a", range(9)), write_parts(tmp_path / "b", range(9))

    def build():
        return Dataset.zip(hr.read_text(a), hr.read_text(b), hr.read_text(b))

    message = refusal(build, (b / "part-00004.txt").unlink)
    assert "step 2, read_text," in message
    assert '"part-00004.txt" was removed' in message


def test_any_number_of_files_added_at_the_end_are_named_as_a_range(tmp_path):
    write_parts(tmp_path, range(10))
    message = refusal(lambda: hr.read_text(tmp_path), lambda: write_parts(tmp_path, range(10, 99)))
    assert '89 files were added, from "part-00010.txt" to "part-00098.txt"' in message


def test_too_many_changes_to_name_are_given_as_totals(tmp_path):
    write_parts(tmp_path, range(200))
    message = refusal(lambda: hr.read_text(tmp_path), lambda: write_parts(tmp_path, range(150), 1))
    assert "200 files of 3600 bytes in all, and there are now 200 of 1800 bytes" in message


def test_files_in_another_order_are_a_change(tmp_path):
    paths = sorted(write_parts(tmp_path, range(4)).iterdir())
    assert "another order" in refusal(lambda: hr.read_text(paths), paths.reverse)


def test_a_changed_step_is_shown_as_it_was_and_is():
    sizes = [5, 4]
    message = refusal(lambda: Dataset.range(9).skip(sizes[-1]), sizes.pop)
    assert re.search(r"step 2 was skip\(4\) .* now skip\(5\)", message)


def test_files_may_be_copied_elsewhere_and_listed_in_another_way(tmp_path):
    old = write_parts(tmp_path / "old", range(5))
    iterator = iter(hr.read_text(old, shuffle_files=True))
    next(iterator)
    new = shutil.copytree(old, tmp_path / "deep" / "er", copy_function=shutil.copy)
    moved = hr.read_text(new / "part-*.txt", shuffle_files=True, max_record_bytes=64)
    assert list(restored(moved, json.dumps(iterator.state_dict()))) == list(iterator)


def test_the_spacing_and_order_of_a_plans_text_are_no_change():
    rows = Dataset.range(9).map({"b": hr.col().one_hot(9), "a": hr.col()})
    dataset = rows.padded_batch(2, {"b": [12]}, {"b": 1, "a": 2})
    plan = json.dumps(json.loads(dataset.to_json()), indent=4, sort_keys=True)
    iterator = iter(dataset)
    next(iterator)
    resumed = restored(Dataset.from_json(plan), json.dumps(iterator.state_dict()))
    assert list(outcomes(resumed)) == list(outcomes(iterator))


PIXELS = hr.col().decode_image()


@pytest.mark.parametrize(
    "expression, words",
    [
        (hr.col().pad_to(3).one_hot(4), "one_hot(pad_to(col(), n=3), depth=4)"),
        (
            PIXELS.resize(9).center_crop(4),
            "center_crop(resize(decode_image(col()), size=9), size=4)",
        ),
        (PIXELS.random_crop(4), "random_crop(decode_image(col()), size=4)"),
        (PIXELS.random_resized_crop(4), "random_resized_crop(decode_image(col()), size=4)"),
        (PIXELS.random_flip().color_jitter(), "color_jitter(random_flip(decode_image(col())))"),
        (PIXELS.normalize(0.5, [1.0]), "normalize(decode_image(col()), mean=0.5, std=1)"),
    ],
)
def test_a_state_holds_none_of_the_defaults_that_python_writes_out(expression, words):
    dataset = Dataset.from_generator(tuple).map(expression)
    assert iter(dataset).state_dict()["steps"][-1]["step"] == f"map({words})"


def test_a_plan_that_is_written_by_hand_takes_pythons_state():
    rows = Dataset.range(9).map((hr.col().one_hot(9) * 1e-5).pad_to(10, fill=1.0))
    iterator = iter(rows.padded_batch(2, [12], 2.0))
    next(iterator)
    plan = """{"version": 1, "steps": [{"op": "range", "stop": 9},
      {"op": "map", "expressions": {"op": "pad_to", "n": 10, "fill": 1, "args": [
        {"op": "mul", "args": [{"op": "one_hot", "depth": 9, "args": [{"op": "col"}]},
                               {"op": "literal", "value": 0.00001}]}]}},
      {"op": "padded_batch", "n": 2, "padded_shapes": [12], "padding_values": 2}]}"""
    resumed = restored(Dataset.from_json(plan), json.dumps(iterator.state_dict()))
    assert list(outcomes(resumed)) == list(outcomes(iterator))


def edits(value, stand_ins):
    """Yield value with each of its parts replaced, and left out."""
    yield from (other for other in stand_ins if other != value)
    if isinstance(value, int) and not isinstance(value, bool):
        yield value + 1
    keys = range(len(value)) if isinstance(value, list) else value
    for key in keys if isinstance(value, (list, dict)) else ():
        for entry in edits(value[key], stand_ins):
            changed = value.copy()
            changed[key] = entry
            yield changed
        shorter = value.copy()
        del shorter[key]
        yield shorter


def test_no_edit_of_a_state_gives_other_data(tmp_path):
    lines = hr.read_text(write_parts(tmp_path, range(3)), shuffle_files=True)
    dataset = lines.shuffle(4).map(lambda row: int(row["text"])).repeat(2).batch(2)
    dataset.set_epoch(1)
    iterator = iter(dataset)
    next(iterator)
    state, rest, refused = iterator.state_dict(), list(outcomes(iterator)), 0
    for edited in edits(state, [None, "x", {}, [], -1, 2**63, 1.5, float("nan"), True]):
        try:
            iterator.load_state_dict(edited)
        except hr.StateError:
            refused += 1
        else:  # A null stands for a 0 or a false.
            assert list(outcomes(iterator)) == rest, edited
    assert refused > 300


def test_a_state_nested_too_deeply_is_a_state_error():
    iterator, position = iter(Dataset.range(3)), None
    for _ in range(20_000):
        position = {"in": [position]}
    with pytest.raises(hr.StateError):
        iterator.load_state_dict(iterator.state_dict() | {"position": position})


def test_the_order_of_keys_and_a_users_own_keys_are_no_damage():
    dataset = Dataset.range(9).map(hr.col() < 4).map(lambda x: {"é<": x})
    iterator = iter(dataset)
    next(iterator)
    state = iterator.state_dict()
    assert resealed(state) == state
    text = json.dumps(state | {"loss": 0.5}, sort_keys=True, indent=2)
    assert list(restored(dataset, text)) == list(iterator)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.mark.parametrize("name", [*SOURCES, *OPERATORS])
def test_a_wrong_position_with_a_right_checksum_ends_in_an_error_or_in_data(name, folder):
    choices = random.Random(1)
    dataset = SOURCES[name if name in SOURCES else "from_generator"](choices, folder)
    iterator = iter(OPERATORS[name](choices, dataset) if name in OPERATORS else dataset)
    next(outcomes(iterator))
    state = iterator.state_dict()
    positions, endings = list(edits(state["position"], [None, 3, 2**40, 2**63 - 1])), set()
    for position in choices.sample(positions, min(len(positions), 16)):
        try:
            iterator.load_state_dict(resealed(state, position=position))
            endings.add(len(list(zip(range(99), outcomes(iterator)))))
        except hr.StateError:
            endings.add(None)
    assert len(endings) > 1


def tokens(lines):
    return lines.map(lambda row: {"ids": np.arange(int(row["text"]) % 7 + 1)})


def mixture(files):
    parts = [hr.read_text(files, shuffle_files=True).shuffle(500).repeat() for _ in range(12)]
    return tokens(Dataset.sample_from_datasets(parts)).pack("ids", 64, "best_fit", window=500)


LARGE = {
    "nested windows": lambda files: (
        hr.read_text(files, shuffle_files=True, cycle_length=64)
        .shuffle(1_000_000)
        .repeat()
        .shuffle(5_000)
        .batch(8)
        .shuffle(100)
    ),
    "interleave": lambda files: (
        Dataset.list_files(files, shuffle=True)
        .interleave(lambda path: hr.read_text(path).shuffle(9).repeat(), cycle_length=64)
        .shuffle(1000)
        .batch(100)
    ),
    "a packed mixture": lambda files: mixture(files).batch(8),
    "a vocabulary": lambda files: (
        hr.read_text(files).map(hr.col("text").lookup([f"{n:05}" for n in range(50_000)])).batch(9)
    ),
}


@pytest.mark.parametrize("name", LARGE)
def test_the_state_of_a_large_pipeline_stays_under_16_kb(tmp_path, name):
    iterator = iter(LARGE[name](write_parts(tmp_path, range(200), 8)))
    sizes = [len(json.dumps(iterator.state_dict())) for _ in zip(range(150), iterator)]
    assert len(sizes) == 150
    assert max(sizes) < 16_000
