"""What explain() makes of real runs, and what a notebook shows. core/explain tests the figures."""

import pickle
import re
import time
from html.parser import HTMLParser

import numpy as np
import pytest

import headrace as hr

MIB = 1 << 20
MARKUP = "<script>alert('$x$')</script> & \"<b>\""


def nap(x):
    time.sleep(0.03)
    return x


def nap_at_times(x):
    return nap(x) if x % 512 == 0 else x


def ran(dataset):
    for _ in dataset:
        pass
    return dataset


def cures_of(dataset):
    return {cure["kind"]: cure for cure in dataset.stats()["cures"]}


def test_a_waiting_map_is_told_to_run_in_parallel_and_to_be_cached():
    ds = ran(hr.Dataset.range(16).map(nap).batch(2))
    stats, cures = ds.stats(), cures_of(ds)
    assert [stage["is_bottleneck"] for stage in stats["stages"]] == [False, True, False]
    assert cures["parallel"]["stage"] == 1
    assert f"num_parallel_calls={cures['parallel']['value']}" in ds.explain()
    assert cures["cache"]["stage"] == 1
    assert all(finding in ds.explain() for finding in stats["findings"])


def test_a_loop_that_only_waits_for_the_gil_is_counted_as_waiting():
    def spin(x):
        until = time.thread_time() + 0.004
        while time.thread_time() < until:
            pass
        return x

    stats = ran(hr.Dataset.range(100).map(spin, num_parallel_calls=4)).stats()
    assert stats["bottleneck"] == "map(spin)"
    assert stats["input_wait_fraction"] > 0.5


def test_a_sequential_interleave_is_told_to_read_its_cycle_in_parallel():
    ds = hr.Dataset.range(3).interleave(lambda _: hr.Dataset.range(6).map(nap), cycle_length=3)
    assert cures_of(ran(ds))["interleave"]["value"] in (2, 3)


@pytest.mark.parametrize("batched", [False, True])
def test_a_cache_just_fits_in_the_size_that_was_predicted(batched):
    numbers = hr.Dataset.range(4096).batch(256)
    slow = numbers.map(nap) if batched else numbers.unbatch().map(nap_at_times)
    size = cures_of(ran(slow))["cache"]["bytes"]
    ran(slow.cache().with_options(memory_limit=size))
    with pytest.raises(hr.MemoryLimitError):
        ran(slow.cache().with_options(memory_limit=size * 9 // 10))


def test_no_cache_is_advised_after_a_draw():
    ds = hr.Dataset.range(16).random_map(lambda x, rng: x).map(nap)
    assert "cache" not in cures_of(ran(ds))


def test_no_cache_is_advised_where_take_while_would_keep_it_from_filling():
    slow = hr.Dataset.range(1000).map(nap)
    assert cures_of(ran(slow.take_while(hr.col() < 8)))["cache"]["stage"] == 2
    assert "cache" not in cures_of(ran(slow.batch(2).take_while(lambda batch: batch[0] < 8)))


def test_take_while_is_timed_by_the_elements_that_it_reached():
    ds = ran(hr.Dataset.range(1000).take_while(lambda x: nap(x) < 8))
    assert float(re.search(r"takes ([\d.]+) ms an element", ds.explain())[1]) >= 30


def enlarge(x):
    return np.full(MIB // 8, x)


def test_moving_a_shuffle_saves_the_memory_that_was_predicted():
    numbers = hr.Dataset.range(96).filter(hr.col() >= 0)
    late = ran(numbers.map(enlarge).shuffle(96))
    early = ran(numbers.shuffle(96).map(enlarge).with_options(optimize=False))
    saved = late.stats()["peak_bytes"] - early.stats()["peak_bytes"]
    assert cures_of(late)["shuffle_first"]["bytes"] == pytest.approx(96 * MIB, rel=0.01)
    assert saved > 0.75 * 96 * MIB
    assert "shuffle_first" not in cures_of(early)


def test_a_cache_that_overflowed_is_told_where_it_would_fit():
    ds = hr.Dataset.range(1000).map(enlarge).cache().with_options(memory_limit=16 * MIB)
    with pytest.raises(hr.MemoryLimitError):
        ran(ds)
    assert "Move cache before map(enlarge)" in ds.explain()
    assert "it holds 23.44 KiB in the place of 1000 MiB" in ds.explain()


def test_an_explanation_is_text():
    explanation = ran(hr.Dataset.range(3)).explain()
    assert isinstance(explanation, str)
    assert repr(explanation) == str(explanation) == pickle.loads(pickle.dumps(explanation))
    assert explanation.startswith("stage")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.open = set(), "", []
        self.feed(html)
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open += [tag] * (tag != "br")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data


def test_a_notebook_shows_the_plan_and_then_the_report_with_users_text_as_text():
    def named(x):
        return {MARKUP: nap(x)}

    named.__name__ = MARKUP
    spec = {MARKUP: hr.TensorSpec((), "int64")}
    ds = hr.Dataset.range(16).map(named, output_signature=spec)
    before = Page(ds._repr_html_())
    assert f"map({MARKUP})" in before.text
    assert f'{MARKUP}": int64' in before.text
    assert "Latest run" not in before.text

    for html in (ran(ds)._repr_html_(), ds.explain()._repr_html_()):
        page = Page(html)
        assert f"The bottleneck is map({MARKUP})" in page.text
        assert f"Run map({MARKUP}) in parallel" in page.text
        assert "script" not in page.tags | before.tags


def test_a_dataset_is_shown_without_the_password_or_query_of_a_url(tmp_path):
    ds = hr.Dataset.range(3).cache(tmp_path, key="https://me:secret@example.com/a?signature=secret")
    for shown in (repr(ds), ds._repr_html_()):
        assert "https://example.com/a" in shown
        assert "secret" not in shown
