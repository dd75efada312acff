"""split_by_rank under torchrun, Lightning and a process group."""

import json
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from support import numbered_files
from support.launch import torchrun
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.data import DataLoader

import headrace as hr

JOBS = Path(__file__).parent / "jobs"


def test_a_ddp_run_on_unequal_shards_is_killed_resumes_and_sees_each_sample_once(tmp_path):
    numbered_files.write(tmp_path, "tar", [37, 5, 22])
    status, output = torchrun(JOBS / "ddp.py", tmp_path, 64, 11)
    assert status != 0 and "SIGKILL" in output, output
    saved = torch.load(tmp_path / "checkpoint")
    assert (saved["step"], saved["weights"]["weight"].sum()) == (9, 64 + 20)

    status, output = torchrun(JOBS / "ddp.py", tmp_path, 64, 0)
    assert status == 0 and "PipelineWarning" not in output, output
    for rank in (0, 1):
        times_seen, steps, length = torch.load(tmp_path / f"result-{rank}")
        assert times_seen.flatten().tolist() == [1] * 128
        assert (steps, length) == (14, 7)


def test_lightning_splits_reshuffles_and_resumes_from_rank_0s_checkpoint(tmp_path):
    numbered_files.write(tmp_path, "parquet", [17, 5])
    status, output = torchrun(JOBS / "fit.py", tmp_path)
    assert status == 0 and "PipelineWarning" not in output, output
    ranks = [json.loads((tmp_path / f"result-{rank}").read_text()) for rank in (0, 1)]
    epochs = [
        [n for whole, *_ in ranks for at, batch in whole if at == epoch for n in batch]
        for epoch in range(3)
    ]
    assert all(sorted(seen) == list(range(22)) for seen in epochs)
    assert epochs[0] != epochs[1] != epochs[2]
    for whole, *resumed in ranks:
        assert len(whole) == 12
        assert resumed == [whole[step:] for step in (4, 2, 4, 6)]


@pytest.fixture
def join():
    """Return a function that makes this process rank 1 of 3, in a group that has no peers."""
    yield lambda: dist.init_process_group("fake", rank=1, world_size=3, store=FakeStore())
    dist.destroy_process_group()


def test_the_process_group_outranks_the_environment(join, monkeypatch):
    monkeypatch.setenv("WORLD_SIZE", "2")  # Lightning sets this, and no RANK.
    loader = hr.Dataset.range(9).split_by_rank().to_torch()
    join()
    assert (len(loader), [int(x) for x in loader]) == (3, [1, 4, 7])


@pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_dataloaders_worker_has_its_parents_rank(method, join):
    loader = hr.Dataset.range(9).split_by_rank().to_torch()
    join()
    workers = DataLoader(loader, None, num_workers=1, multiprocessing_context=method)
    assert [int(x) for x in workers] == [1, 4, 7]


def test_ranks_and_no_split_is_an_error_unless_it_is_allowed(join):
    numbers = hr.Dataset.range(9)
    early = numbers.to_torch()
    join()
    for use in (numbers.to_torch, lambda: iter(early)):
        with pytest.raises(hr.PlanError, match=r"split_by_rank\(\).*to_torch\(allow_unsplit=True"):
            use()
    splits = numbers.shard(3, 1), numbers.split_by_rank(), numbers.split_by_rank(0, 1)
    loaders = numbers.to_torch(allow_unsplit=True), *(split.to_torch() for split in splits)
    assert [len(list(loader)) for loader in loaders] == [9, 3, 3, 9]


def test_a_samplers_epoch_reaches_an_iterator_that_has_not_begun():
    loader, same = (hr.Dataset.range(9).shuffle(seed=0).to_torch() for _ in range(2))
    same.set_epoch(3)
    expected, iterator = list(same), iter(loader)
    loader.sampler.set_epoch(3)
    assert next(iterator) == expected[0]
    loader.sampler.set_epoch(3)
    same.load_state_dict(loader.state_dict())
    loader.sampler.set_epoch(4)
    assert list(iterator) == list(same) == expected[1:]
    assert (loader.state_dict()["epoch"], loader.state_dict()["position"]) == (4, None)


def test_the_stored_state_of_all_ranks_gives_each_its_own_part(monkeypatch):
    stored = json.loads((Path(__file__).parents[1] / "stored/loader/ranks_1.json").read_text())
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank, rest in enumerate([[[8, 10]], [[7, 11]]]):
        monkeypatch.setenv("RANK", str(rank))
        kept = hr.Dataset.range(12).split_by_rank(even=False).filter(hr.col() % 3 != 0)
        loader = kept.batch(2).to_torch()
        loader.load_state_dict(stored)
        assert [batch.tolist() for batch in loader] == rest
    for change, cause in (({"ranks_version": 2}, "Upgrade"), ({"ranks": []}, "no list of states")):
        with pytest.raises(hr.StateError, match=cause):
            loader.load_state_dict(stored | change)
