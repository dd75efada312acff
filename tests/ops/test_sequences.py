"""from_sequence. Its tests with PyTorch's datasets are in tests/torch."""

import collections
import io
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
from PIL import Image

import headrace as hr
from headrace import Dataset


class Logged:
    def __init__(self, length):
        self.length, self.read = length, []

    def __len__(self):
        return self.length

    def __getitem__(self, index):
        self.read.append(index)
        return index * 10


class Together(Logged):
    def __getitems__(self, indices):
        self.read.append(indices)
        if 70 in indices:
            raise KeyError(indices)
        return [index * 10 for index in indices]


def test_items_come_in_order_and_are_asked_for_in_order_by_plain_ints():
    items = Logged(500)
    ds = Dataset.from_sequence(items)
    assert (len(ds), len(ds.batch(64)), items.read) == (500, 8, [])
    assert list(ds) == [*range(0, 5000, 10)]
    assert items.read == [*range(500)]
    assert {type(index) for index in items.read} == {int}
    assert [stage["name"] for stage in ds.stats()["stages"]] == ["from_sequence(Logged)"]


@pytest.mark.parametrize("sequence", [[], [3, 1], "abc", (1.5, 2.5), range(4), np.arange(3)])
def test_plain_sequences_are_read_and_pickle(sequence):
    assert list(pickle.loads(pickle.dumps(Dataset.from_sequence(sequence)))) == list(sequence)


@pytest.mark.parametrize("parallel", [None, 3])
def test_shuffle_shard_skip_and_take_load_only_what_they_keep(parallel):
    def choose(ds):
        return ds.shuffle(seed=3).shard(4, 1).skip(10**9).take(40)

    items = Logged(10**12)
    chosen = list(choose(Dataset.range(10**12)))
    assert list(choose(Dataset.from_sequence(items, parallel))) == [10 * i for i in chosen]
    assert sorted(items.read) == sorted(chosen)


def test_a_restore_loads_nothing_that_came_before_it():
    first = iter(Dataset.from_sequence(Logged(300)).shuffle(seed=1).batch(10))
    for _ in range(20):
        next(first)
    second = iter(Dataset.from_sequence(items := Logged(300)).shuffle(seed=1).batch(10))
    second.load_state_dict(first.state_dict())
    assert np.array_equal(list(second), rest := list(first))
    assert items.read == (np.ravel(rest) // 10).tolist()


def test_a_state_refuses_a_sequence_of_another_length():
    state = iter(Dataset.from_sequence(range(5))).state_dict()
    with pytest.raises(hr.StateError, match="from_sequence"):
        iter(Dataset.from_sequence(range(6))).load_state_dict(state)


def test_parallel_calls_overlap_even_on_one_thread():
    class Meeting(Logged):
        barrier = threading.Barrier(4)

        def __getitem__(self, index):
            return self.barrier.wait(20)

    assert sorted(Dataset.from_sequence(Meeting(4), 4).with_options(threads=1)) == [0, 1, 2, 3]


def test_errors_name_the_index_even_after_a_shuffle():
    shuffled = Dataset.from_sequence({0: 1, 1: 2, "two": 3, 3: 4}).shuffle()
    with pytest.raises(KeyError) as raised:
        list(shuffled)
    if sys.version_info >= (3, 11):
        assert "index 2 of dict" in raised.value.__notes__[0]
    assert sorted(shuffled.ignore_errors()) == [1, 2, 4]
    with pytest.raises(hr.DataError, match="index 1 of list: .*it is None"):
        list(Dataset.from_sequence([1, None]).shuffle())


@pytest.mark.parametrize(
    ("obj", "lacks"), [(iter([]), "__len__ and no __getitem__"), ({1}, "__getitem__")]
)
def test_what_has_no_index_is_refused(obj, lacks):
    with pytest.raises(hr.PlanError, match=f"has no {lacks}.*from_generator"):
        Dataset.from_sequence(obj)


def test_getitems_is_used_and_its_failure_costs_no_item():
    items = Together(400)
    assert list(Dataset.from_sequence(items)) == [*range(0, 4000, 10)]
    assert 70 in items.read
    assert any(isinstance(entry, list) and 70 not in entry for entry in items.read)


def test_getitems_is_passed_over_where_it_would_give_something_else():
    class Overridden(Together):
        def __getitem__(self, index):
            return -index

    class Collated(Logged):
        def __getitems__(self, indices):
            return {"batch": indices}

    assert list(Dataset.from_sequence(Overridden(300))) == [*range(0, -300, -1)]
    assert list(Dataset.from_sequence(Collated(300))) == [*range(0, 3000, 10)]


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA", "I", "F", "I;16", "I;16B"])
def test_a_pillow_image_becomes_its_pixels(mode):
    grey = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 7), np.uint8))
    image = grey.convert("I").convert(mode) if ";" in mode else grey.convert(mode)
    pixels = np.array([[image.getpixel((x, y)) for x in range(7)] for y in range(5)])
    ((batch, _),) = Dataset.from_sequence([(image, 1)] * 2).batch(2)
    assert np.array_equal(batch[1].view(np.uint8) * 255 if mode == "1" else batch[1], pixels)


def test_an_image_that_fails_as_it_is_loaded_fails_alone(caplog):
    file = io.BytesIO()
    Image.effect_noise((64, 64), 50).save(file, "JPEG")
    images = [Image.open(io.BytesIO(file.getvalue()[:end])) for end in (None, 900, None)]
    assert len(list(Dataset.from_sequence(images).ignore_errors())) == 2
    assert "index 1 of list" in caplog.text


def test_named_tuples_and_other_mappings_are_structure():
    pair = collections.namedtuple("Pair", "x y")(collections.UserDict(ids=[1, 2]), "text")
    ((x, y),) = Dataset.from_sequence([pair])
    assert (x["ids"].tolist(), y) == ([1, 2], "text")


def test_a_list_of_unlike_values_is_a_tuple_as_an_item_and_an_error_as_a_result():
    items = [[np.zeros(3), 7]]
    ((x, y),) = Dataset.from_sequence(items)
    assert (x.tolist(), y) == ([0, 0, 0], 7)
    with pytest.raises(hr.DataError, match="use a tuple, or declare one in output_signature"):
        list(Dataset.range(1).map(lambda _: items[0]))
    signature = hr.TensorSpec((3,), "float32"), hr.TensorSpec((), "int8")
    ((x, y),) = Dataset.from_sequence(items, output_signature=signature)
    assert (x.dtype, y.dtype, y) == (np.float32, np.int8, 7)


def test_torch_is_not_imported():
    program = f"""
import sys
sys.path[:] = {sys.path}
import headrace as hr
ds = hr.Dataset.from_sequence([[1.0]], executor="process").map(lambda x: [x])
assert len(list(ds)) == 1 and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
