"""Mistakes in a plan, bad elements, and exceptions on their way back from an actor."""

import logging
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import headrace as hr

pytestmark = pytest.mark.usefixtures("warm_actors")
Dataset = hr.Dataset


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"workers": 0}, "workers is 0; it must be from 1"),
        ({"workers": 1.5}, "workers is 1.5; it must be a whole number"),
        ({"workers": None}, "workers is missing"),
        ({"workers": 2, "max_restarts": -1}, "max_restarts is -1"),
        ({"workers": 2, "num_cpu": 1}, "Ray refuses.*num_cpu"),
        ({"workers": 2, "num_cpus": -1}, "Ray refuses.*num_cpus"),
        ({"workers": 2, "lifetime": "detached"}, "leave out lifetime="),
    ],
)
def test_a_bad_argument_is_refused_on_its_line(arguments, words):
    with pytest.raises(hr.PlanError, match=words):
        Dataset.range(3).on_ray(**arguments)


def test_a_function_that_cannot_be_sent_is_named():
    lock = threading.Lock()

    def guarded(x):
        with lock:
            return x

    with pytest.raises(hr.PlanError, match=r"map\(guarded\) cannot be sent.*lock"):
        Dataset.range(3).map(guarded).on_ray(2)


def test_without_ray_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(hr.PlanError, match=r"headrace\[ray\]"):
        Dataset.range(3).on_ray(2)


def test_an_exception_comes_as_itself_in_its_turn_and_the_rest_follow():
    class Odd(Exception):  # Only cloudpickle can send this type.
        def __init__(self, number, why):
            super().__init__(f"{number} is {why}")
            self.number = number

    def picky(x):
        if x == 3:
            raise Odd(int(x), "odd")
        return x

    with iter(Dataset.range(6).map(picky).on_ray(2)) as iterator:
        assert [next(iterator) for _ in range(3)] == [0, 1, 2]
        with pytest.raises(Odd, match="3 is odd") as caught:
            next(iterator)
        assert list(iterator) == [4, 5]
    assert caught.value.number == 3
    assert "in picky" in str(caught.value.__cause__)


@pytest.mark.parametrize("before", [True, False])
def test_ignore_errors_skips_counts_and_logs_on_either_side(before, caplog):
    failing = Dataset.range(10).map(lambda x: 1 // (int(x) % 5) * 0 + x)
    dataset = failing.ignore_errors().on_ray(2) if before else failing.on_ray(2).ignore_errors()
    with caplog.at_level(logging.WARNING, "headrace"):
        assert sorted(dataset) == [1, 2, 3, 4, 6, 7, 8, 9]
    assert dataset.stats()["skipped"] == 2
    assert "element 5 of range" in caplog.text and "ZeroDivisionError" in caplog.text


def test_an_error_that_ends_a_share_comes_after_its_elements():
    def broken():
        yield from range(3)
        raise KeyError("gone")

    dataset = Dataset.range(1).flat_map(lambda _: Dataset.from_generator(broken)).on_ray(2)
    seen = []
    with pytest.raises(KeyError, match="gone"):
        seen.extend(dataset)
    assert seen == [0, 1, 2]


def test_the_memory_limit_holds_in_each_actor():
    dataset = Dataset.range(10**7).filter(hr.col() >= 0).shuffle(10**7).on_ray(2)
    with pytest.raises(hr.MemoryLimitError, match="shuffle"):
        next(iter(dataset.with_options(memory_limit="1MiB")))


def test_actors_that_find_other_files_or_none_say_so(tmp_path):
    def write(name):
        pq.write_table(pa.table({"x": [1, 2]}), tmp_path / name)

    write("a.parquet")
    files = hr.read_parquet(tmp_path / "*.parquet")
    dataset, later = files.on_ray(2), files.on_ray(2)
    write("b.parquet")
    with pytest.raises(hr.DataError, match="actor 0 of 2: read_parquet finds other data"):
        list(dataset)
    for file in tmp_path.iterdir():
        file.unlink()
    with pytest.raises(hr.PlanError, match=r"\*\.parquet"):
        list(later)
