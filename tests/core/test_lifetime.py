"""Who owns memory and threads, and how the library behaves inside someone else's process."""

import gc
import subprocess
import threading
import weakref
from pathlib import Path

import numpy as np
import pytest
from support.alone import eventually, run_alone

import headrace as hr
from headrace import Dataset

PACKAGE = Path(hr.__file__).parent
MIB = 1 << 20


def live_bytes():
    gc.collect()
    return hr.memory_usage()["live_bytes"]


def zero_in_place(rows):
    kept = rows.copy()
    rows *= 0
    return kept


SHARED = {
    "borrowed": lambda ds: ds,
    "batched": lambda ds: ds.batch(8),
    "cached": lambda ds: ds.map(hr.col() + 0).cache(),
    "cached batches": lambda ds: ds.batch(8).cache(),
    "batches of a cache": lambda ds: ds.map(hr.col() + 0).cache().batch(8),
    "an expression that changes nothing": lambda ds: ds.batch(8).cache().map(hr.col()),
}


@pytest.mark.parametrize("name", SHARED)
def test_writing_to_an_element_alters_neither_source_nor_cache_nor_another(name):
    source = np.arange(1, 257).reshape(32, 8)
    ds = SHARED[name](Dataset.from_tensor_slices(source))
    for _ in range(2):
        for each in (ds.repeat(2), ds.repeat(2).map(zero_in_place)):
            seen = [zero_in_place(element) for element in list(each)]
            assert np.ravel(seen).tolist() == [*range(1, 257)] * 2
    assert source.all()


def test_writing_inside_a_filter_does_not_alter_the_element():
    ds = Dataset.range(1, 9).batch(4).filter(lambda rows: zero_in_place(rows).any())
    assert np.ravel(list(ds)).tolist() == list(range(1, 9))


def test_two_fields_of_one_column_do_not_share_memory():
    a, b = next(iter(Dataset.range(8).map((hr.col(), hr.col())).batch(8)))
    assert not np.shares_memory(a, b)


def test_a_view_outlives_its_batch_its_iterator_and_its_dataset():
    before = live_bytes()
    views = [batch[1::2] for batch in Dataset.range(100_000).batch(10_000)]
    for _ in Dataset.range(0, -500_000, -1).batch(10_000):
        pass
    np.testing.assert_array_equal(np.concatenate(views), np.arange(1, 100_000, 2))
    del views, _
    assert live_bytes() <= before


@pytest.mark.parametrize("shape", [lambda ds: ds, lambda ds: ds.map(lambda *e: e)])
@pytest.mark.parametrize("batch", [None, 4])
def test_a_kept_label_does_not_pin_its_images(shape, batch):
    arrays = np.ones((64, MIB // 4), np.uint8), np.ones((64, 2), np.int64)
    ds = shape(Dataset.from_tensor_slices(arrays))
    before = live_bytes()
    labels = [label for _, label in (ds.batch(batch) if batch else ds)]
    assert np.sum(labels) == 128
    assert eventually(lambda: live_bytes() - before < MIB // 4)


def test_a_cache_of_a_few_rows_does_not_pin_the_chunks_they_came_from():
    rows = Dataset.from_tensor_slices(np.ones((4096, 512))).map(hr.col() * 2).batch(4096)
    ds = rows.unbatch().take(2).cache()
    before = live_bytes()
    assert len(list(ds)) == 2
    assert live_bytes() - before < MIB


def test_arrays_are_borrowed_for_as_long_as_an_iterator_needs_them():
    source = np.arange(MIB)
    alive, before = weakref.ref(source), live_bytes()
    it = iter(Dataset.from_tensor_slices(source).batch(1024))
    del source
    assert live_bytes() - before < MIB
    assert alive() is not None
    assert sum(batch.sum() for batch in it) == MIB * (MIB - 1) // 2
    del it
    gc.collect()
    assert alive() is None


def test_an_inner_dataset_is_let_go_when_it_ends():
    alive = []

    def load(i):
        rows = np.full(3, i)
        alive.append(weakref.ref(rows))
        return Dataset.from_tensor_slices(rows)

    with iter(Dataset.range(200).interleave(load, cycle_length=2)) as it:
        assert sum(next(it) for _ in range(300)) == 3 * sum(range(100))
        assert eventually(lambda: all(rows() is None for rows in alive[:90]))


def test_a_whole_pass_after_an_abandoned_one_fills_the_cache_once():
    calls = []
    ds = Dataset.range(5000).map(lambda i: calls.append(i) or i).cache()
    with iter(ds.with_options(optimize=False)) as abandoned:
        next(abandoned)
    assert list(ds.take(3)) == [0, 1, 2]
    assert list(ds) == list(range(5000))
    calls.clear()
    assert list(ds) == list(range(5000))
    assert calls == []


def test_two_iterators_can_fill_one_cache_which_ends_with_its_dataset():
    before = live_bytes()
    ds = Dataset.range(50_000).batch(100).cache()
    assert all((a == b).all() for a, b in zip(ds, ds, strict=True))
    assert live_bytes() - before >= 400_000
    del ds
    assert live_bytes() <= before


def test_a_function_has_its_own_thread_and_an_abandoned_generator_is_closed_on_it():
    threads = []

    def numbers():
        try:
            while True:
                threads.append(threading.current_thread())
                yield 1
        finally:
            threads.append("closed")
            threads.append(threading.current_thread())

    with iter(Dataset.from_generator(numbers)) as it:
        next(it)
    assert threads[-2] == "closed"
    assert set(threads) == {threads[0], "closed"}
    assert threads[0].name.startswith("headrace")
    assert not threads[0].is_alive()


def test_a_function_may_run_another_dataset():
    inner = Dataset.range(4).map(lambda i: i * 2).with_options(threads=1)
    outer = Dataset.range(6).map(lambda i: i + sum(inner), num_parallel_calls=3)
    assert list(outer.with_options(threads=1)) == list(range(12, 18))


def test_threads_that_share_an_iterator_get_each_element_once():
    run_alone("""
        it, seen = iter(Dataset.range(20_000).batch(4)), []
        threads = [threading.Thread(target=lambda: seen.extend(it)) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        assert sorted(np.concatenate(seen).tolist()) == list(range(20_000)), len(seen)
    """)


def test_dropped_iterators_leave_no_threads_descriptors_or_memory():
    run_alone("""
        def usage():
            rss = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            return np.array([*(len(os.listdir(f"/proc/self/{f}")) for f in ("task", "fd")), rss])

        source = Dataset.from_tensor_slices(np.ones((400, 64))).shuffle().map(hr.col() * 2)
        native = source.batch(8).prefetch(4)
        hosted = Dataset.range(3).interleave(lambda _: native, 2, 1, 2).map(np.negative, 2)

        def drop(count):
            for i in range(count):
                next(iter(native if i % 10 else hosted))
            while threading.active_count() > 1:
                time.sleep(0.01)
            assert hr.memory_usage()["live_bytes"] == 0
            return usage()

        gc.disable()
        early = drop(500)
        growth = drop(1500) - early
        assert (growth <= [12, 0, 16 << 20]).all(), growth
    """)


NEVER_READY = {
    "a blocked function": "Dataset.range(3).map(lambda i: release.wait())",
    "a blocked generator": "Dataset.from_generator(lambda: iter(release.wait, None))",
    "a busy filter": "Dataset.range(2**62).filter(hr.col() < 0)",
    "a busy skip": "Dataset.range(3).repeat().skip(2**62)",
    "empty inner datasets": "Dataset.range(2**62).interleave(lambda i: Dataset.range(0))",
}


def test_ctrl_c_interrupts_a_wait():
    assert run_alone(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        for plan in {list(NEVER_READY.values())}:
            release = threading.Event()
            it = iter(eval(plan))
            try:
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                next(it)
            except KeyboardInterrupt:
                print("interrupted")
            release.set()
            it.close()
    """) == ["interrupted"] * len(NEVER_READY)


def test_close_from_another_thread_ends_a_wait_before_the_function_returns():
    assert run_alone(f"""
        for plan in {list(NEVER_READY.values())}:
            release = threading.Event()
            it = iter(eval(plan))
            closer = threading.Timer(0.1, it.close)
            closer.start()
            print(next(it, "ended"))
            release.set()
            closer.join()
    """) == ["ended"] * len(NEVER_READY)


def test_an_iterator_can_be_closed_by_its_own_function():
    run_alone("""
        it = iter(Dataset.range(2**62).map(lambda i: it.close() if i == 5 else i))
        assert len(list(it)) <= 5
    """)


def test_exit_with_live_iterators_is_clean_and_waits_for_a_running_call():
    assert run_alone("""
        entered = threading.Event()

        def slow(i):
            if i == 1:
                entered.set()
                time.sleep(0.3)
                print("returned")
            return i

        native = iter(Dataset.range(2**62).shuffle().batch(1000))
        endless = iter(Dataset.from_generator(itertools.count).map(np.negative, 4))
        hosted, unstarted = iter(Dataset.range(9).map(slow)), iter(Dataset.range(3))
        kept = next(native), next(endless), next(hosted)
        threading.Thread(target=lambda: all(True for _ in native), daemon=True).start()
        entered.wait()
    """) == ["returned"]


def test_a_forked_child_reads_and_drops_inherited_batches_while_the_parent_runs():
    run_alone("""
        busy = iter(Dataset.range(2**62).batch(5000))
        threading.Thread(target=lambda: all(True for _ in busy), daemon=True).start()
        held = list(Dataset.range(50_000).batch(5000))

        def child():
            assert sum(batch.sum() for batch in held) == sum(range(50_000))
            held.clear()
            gc.collect()

        for _ in range(30):
            forked(child)
        assert held[-1][-1] == 49_999
    """)


def test_a_forked_child_runs_datasets_afresh_and_an_inherited_iterator_raises():
    run_alone("""
        ds = Dataset.from_tensor_slices(np.arange(100)).map(np.negative).cache().shuffle()
        want = list(ds)
        batches = iter(ds.batch(10))
        elements = iter(Dataset.range(100))
        next(batches), next(elements), next(elements)

        def grandchild():
            ds.set_epoch(0)
            assert list(ds) == want

        def child():
            for call in (batches.__next__, batches.state_dict, lambda: list(elements)):
                try:
                    call()
                except hr.Error as error:
                    assert "fork" in str(error)
                else:
                    raise AssertionError(f"{call} did not raise")
            batches.close()
            grandchild()
            forked(grandchild)

        forked(child)
        assert len(list(batches)) == 9
    """)


def test_a_forked_child_exits_normally_with_an_inherited_iterator():
    run_alone("""
        faulthandler.cancel_dump_traceback_later()
        it = iter(Dataset.range(10**6).map(np.negative).batch(2))
        next(it)
        if (pid := os.fork()) == 0:
            signal.alarm(30)
            sys.exit(0)
        assert os.waitpid(pid, 0)[1] == 0
        assert next(it).tolist() == [-2, -3]
    """)


def test_a_sharded_dataset_that_the_parent_has_peeked_at_runs_in_a_child():
    run_alone("""
        import warnings
        warnings.simplefilter("ignore", hr.PipelineWarning)
        ds = Dataset.range(10).shuffle(seed=0).shard(2, 0)
        ds.__arrow_c_stream__()
        forked(lambda: list(ds))
    """)


def test_bad_input_is_an_error_when_faulthandler_owns_sigsegv():
    assert run_alone("""
        from support.resume import damaged, resealed
        list(Dataset.range(1))
        faulthandler.enable()
        ds = Dataset.from_generator(range, args=(9,)).shuffle(4).repeat(2).interleave(Dataset.range)
        it = iter(ds)
        next(it)
        state = it.state_dict()

        refused = 0
        for position in damaged(state["position"], (None, {}, [], [None], -1, 2**62)):
            try:
                it.load_state_dict(resealed(state, position=position))
                list(it)
            except hr.StateError:
                refused += 1
        print(refused > 10)
    """) == ["True"]


def test_importing_loads_no_framework_and_no_library():
    assert run_alone("""
        def mapped():
            return "libheadrace" in open("/proc/self/maps").read()

        print(mapped())
        list(Dataset.range(3).map(hr.col() + 1).map(np.negative).batch(2))
        print(mapped(), *{"torch", "tensorflow", "pyarrow", "PIL"} & set(sys.modules))
        import ctypes
        print(hasattr(ctypes.CDLL(None), "hr_abi_version"))
    """) == ["False", "True", "False"]


def test_the_library_exports_the_headers_functions_and_nothing_else():
    command = ["nm", "--dynamic", "--defined-only", "-j", PACKAGE / "libheadrace.so"]
    symbols = subprocess.check_output(command, text=True).split()
    header = (PACKAGE.parents[1] / "include" / "headrace.h").read_text()
    assert "hr_iterator_next" in symbols
    assert [s for s in symbols if not s.startswith("hr_") or f" {s}(" not in header] == []


def test_every_delivered_array_is_aligned_to_64_bytes():
    arrays = np.ones((100, 3), np.uint8), np.ones(100, bool), np.ones(100, np.float32)
    source = Dataset.from_tensor_slices(arrays)
    for ds in (source, source.cache(), source.map(lambda *e: e), source.batch(50).unbatch()):
        assert {a.ctypes.data % 64 for batch in ds.skip(1).batch(7) for a in batch} == {0}
