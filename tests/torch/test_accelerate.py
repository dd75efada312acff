"""The loader under Accelerate, and under the Trainer of transformers, which is built on that."""

import itertools
import json
from pathlib import Path

import pytest
import torch
from accelerate import Accelerator
from accelerate.state import AcceleratorState, GradientState
from hf_runs import flat, in_lanes, train
from plain_trainer import trainer_of
from support import launch
from support.worlds import global_batches
from torch.utils.data import DataLoader

import headrace as hr

pytestmark = pytest.mark.filterwarnings("error::headrace.PipelineWarning")


@pytest.fixture(autouse=True)
def as_in_a_new_process():
    def forget():
        AcceleratorState._reset_state(reset_partial_state=True)
        GradientState._reset_state()

    forget()
    yield
    forget()


def shuffled(seed=0, sized=True):
    numbers = hr.Dataset.range(10).shuffle(seed=seed)
    return (numbers if sized else numbers.filter(hr.col() >= 0)).batch(2)


def epoch_of(loader):
    return [batch.tolist() for batch in loader]


EPOCHS = [epoch_of(ds) for ds in [shuffled()] * 6]


def test_the_loader_has_a_dataloaders_attributes():
    numbers = hr.Dataset.range(10)
    ours, theirs = (
        numbers.batch(4, True).prefetch(2).to_torch(),
        DataLoader(range(10), 4, drop_last=True),
    )
    for loader in (ours, theirs):
        assert isinstance(loader, DataLoader) and list(loader.dataset) == [*range(10)]
        sizes = len(loader), len(loader.dataset), len(loader.sampler), loader.batch_size
        assert (sizes, loader.drop_last, loader.num_workers) == ((2, 10, 10, 4), True, 0)
    assert list(numbers.batch(4).take(2).to_torch().dataset) == [*range(8)]
    assert (numbers.to_torch().batch_size, len(numbers.to_torch().dataset)) == (None, 10)


def test_prepare_moves_the_batches_unless_the_device_was_chosen(monkeypatch):
    accelerator = Accelerator(cpu=True)
    monkeypatch.setattr(Accelerator, "device", torch.device("meta"))
    loaders = shuffled().to_torch(), shuffled().to_torch("cpu"), shuffled().to_torch()
    loaders = accelerator.prepare(*loaders, device_placement=[None, None, False])
    loaders += (accelerator.skip_first_batches(loaders[0], 1),)
    assert [next(iter(loader)).is_meta for loader in loaders] == [True, False, False, True]


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("skipped", [0, 1])
def test_gradients_are_applied_at_the_last_batch_as_with_a_dataloader(sized, skipped):
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=3)
    inner = accelerator.prepare(shuffled().to_torch())

    def synced(loader):
        loader = accelerator.prepare(loader)
        for _ in accelerator.skip_first_batches(loader, skipped) if skipped else loader:
            next(iter(inner))  # An evaluation that is left early must not hide the outer loop.
            with accelerator.accumulate():
                yield accelerator.sync_gradients

    ours = list(synced(shuffled(sized=sized).to_torch()))
    assert ours == list(synced(DataLoader(range(10), 2))) and ours[-1]
    assert not accelerator.gradient_state.in_dataloader


def test_skip_first_batches_skips_them_once_and_keeps_the_results_type():
    accelerator = Accelerator(cpu=True)
    loader = accelerator.prepare(
        shuffled().to_torch(collate_fn=lambda batch: tuple(map(int, batch)))
    )
    rest = accelerator.skip_first_batches(loader, 1)
    assert (len(rest), list(rest)) == (4, list(map(tuple, EPOCHS[0][1:])))
    assert list(loader) == list(map(tuple, EPOCHS[1]))


def saved_and_loaded(folder, batches):
    """Return an accelerator and its loader, restored at some batches into epoch 3."""
    first, second = Accelerator(cpu=True), Accelerator(cpu=True)
    loader, again = first.prepare(shuffled().to_torch()), second.prepare(shuffled().to_torch())
    loader.set_epoch(3)
    list(itertools.islice(loader, batches))
    first.save_state(folder)
    second.load_state(folder)
    return second, again


@pytest.mark.parametrize("batches", [0, 2, 5])
def test_load_state_goes_on_from_save_state_however_the_script_resumes(batches, tmp_path):
    rest = EPOCHS[3][batches:]
    _, loader = saved_and_loaded(tmp_path, batches)
    assert [epoch_of(loader), epoch_of(loader)] == ([rest, EPOCHS[4]] if rest else EPOCHS[4:])

    _, loader = saved_and_loaded(tmp_path, batches)
    loader.set_epoch(3)
    assert [epoch_of(loader), epoch_of(loader)] == [rest, EPOCHS[4]]

    accelerator, loader = saved_and_loaded(tmp_path, batches)
    skipping = accelerator.skip_first_batches(loader, batches)
    assert [epoch_of(skipping), epoch_of(loader)] == [rest, EPOCHS[4]]


def test_a_checkpoint_at_the_last_batch_goes_on_with_a_longer_take(tmp_path):
    first, second = Accelerator(cpu=True), Accelerator(cpu=True)
    for number, _ in enumerate(first.prepare(shuffled().take(2).to_torch()), 1):
        if number == 2:
            first.save_state(tmp_path)
    loader = second.prepare(shuffled().take(4).to_torch())
    second.load_state(tmp_path)
    assert epoch_of(loader) == EPOCHS[0][2:4]


def test_skip_first_batches_keeps_the_restored_epoch_beside_a_loader_of_the_same_rows(tmp_path):
    def prepared():
        accelerator, batches = Accelerator(cpu=True), shuffled()
        return accelerator, *accelerator.prepare(batches.to_torch(), batches.to_torch())

    accelerator, training, validation = prepared()
    next(batches := iter(training))
    list(validation)
    accelerator.save_state(tmp_path)
    accelerator, training, _ = prepared()
    accelerator.load_state(tmp_path)
    assert epoch_of(accelerator.skip_first_batches(training, 1)) == epoch_of(batches)


def test_training_that_was_left_goes_on_and_an_evaluation_that_was_left_starts_afresh(tmp_path):
    def prepared():
        accelerator, validation = Accelerator(cpu=True), hr.Dataset.range(4).batch(2)
        return accelerator, *accelerator.prepare(shuffled().to_torch(), validation.to_torch())

    accelerator, training, validation = prepared()
    next(iter(validation))
    for _ in itertools.islice(training, 2):
        accelerator.backward(torch.zeros((), requires_grad=True))
    accelerator.save_state(tmp_path)
    accelerator, training, validation = prepared()
    accelerator.load_state(tmp_path)
    assert (epoch_of(training), epoch_of(validation)) == (EPOCHS[0][2:], [[0, 1], [2, 3]])


def test_a_checkpoint_without_a_state_loads_and_a_damaged_one_is_named(tmp_path):
    accelerator, _ = saved_and_loaded(tmp_path, 2)
    (path,) = tmp_path.glob("headrace*")
    path.write_text("{")
    with pytest.raises(hr.StateError, match=f"{path.name} is damaged"):
        accelerator.load_state(tmp_path)
    path.unlink()
    accelerator = Accelerator(cpu=True)
    loader = accelerator.prepare(shuffled().to_torch())
    accelerator.load_state(tmp_path)
    assert epoch_of(loader) == EPOCHS[0]


def test_a_state_survives_the_count_and_the_reading_ahead_of_a_prepared_dataloader():
    accelerator, loader, again = Accelerator(cpu=True), shuffled().to_torch(), shuffled().to_torch()
    first, second = accelerator.prepare(DataLoader(loader, None), DataLoader(again, None))
    first.set_epoch(3)
    assert epoch_of(itertools.islice(first, 2)) == EPOCHS[3][:2]
    again.load_state_dict(loader.state_dict())
    assert [epoch_of(second), epoch_of(second)] == [EPOCHS[3][2:], EPOCHS[4]]


def test_no_state_is_given_where_a_prepared_dataloader_makes_the_batches():
    loader = hr.Dataset.range(10).to_torch()
    next(iter(Accelerator(cpu=True).prepare(DataLoader(loader, 3))))
    with pytest.raises(hr.StateError, match=r"itself to accelerator\.prepare"):
        loader.state_dict()


def test_in_one_process_the_plain_trainer_takes_an_unbatched_loader_and_no_other(tmp_path):
    rows = hr.Dataset.range(9).map({"ids": hr.col()})
    trainer = trainer_of(tmp_path, rows.split_by_rank().to_torch())
    trainer.train()
    assert trainer.model.seen == [*range(9)]
    assert trainer.predict(rows.to_torch()).predictions.tolist() == [*range(9)]
    for wrong in (rows, rows.batch(2).to_torch()):
        with pytest.raises(hr.PlanError, match=r"headrace\.hf\.Trainer"):
            trainer_of(tmp_path, wrong).train()


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("options", [{}, {"batch_size": None}, {"shuffle": True}])
def test_a_dataset_in_a_dataloader_is_an_error_that_names_the_cures(sized, options):
    with pytest.raises(hr.PlanError, match=r"to_torch\(\).*headrace\.hf\.Trainer"):
        next(iter(DataLoader(shuffled(sized=sized), **options)))


def test_two_ranks_under_accelerates_own_launcher(tmp_path):
    job = Path(__file__).parent / "jobs" / "accelerate_ranks.py"
    with launch.reserved_port() as port:
        # --multi_gpu is what starts several processes. The job keeps them on the CPU.
        options = f"--multi_gpu --num_processes=2 --main_process_port={port}".split()
        status, output = launch.finish(
            launch.start("-m", "accelerate.commands.launch", *options, job, tmp_path)
        )
    assert status == 0 and "PipelineWarning" not in output, output
    ranks = [json.loads((tmp_path / f"result-{rank}").read_text()) for rank in (0, 1)]

    for name in ("trained", "dispatched"):
        assert sorted(ranks[0][name] + ranks[1][name]) == [*range(20)]
    for rank in ranks:
        assert rank["synced"] == [False, True, False, True, True]
        assert sorted(rank["gathered"]) == [*range(10)]
        assert sorted(rank["gathered at the end"]) == rank["predicted"] == [*range(9)]
        assert rank["resumed"] == rank["unbroken"] and len(rank["resumed"]) == 2 + 3
        assert rank["from all ranks"] == rank["unbroken"]
        assert rank["from the main process"] == rank["unbroken rows"]
        assert rank["gathered unevenly"] == [
            [*range(7)],
            [*range(9)],
            [0, 1, 2, 4, 6, 8, 10],
            [0, 1, 2, 3, 4, 5, 7],
        ]
        assert rank["gathered beside a peek"] == [0, 1]
        # Rank 1 has 29 tokens, which are three batches of up to three rows of four.
        assert [(epoch, synced) for epoch, _, synced in rank["unequal"]] == [
            (epoch, synced) for epoch in (0, 1) for synced in (False, True, True)
        ]
        assert rank["unequal, resumed"] == [rank["unequal"][2:], rank["unequal"][3:]]
        assert rank["trainer, resumed"] == rank["trainer"][2:] != []
        errors = rank["errors"]
        for name in ("dispatcher", "shard"):
            assert "loader itself to accelerator.prepare()" in errors[name]
        for name in ("train", "evaluate", "predict", "unsplit", "dataset"):
            assert "headrace.hf.Trainer" in errors[name]
        assert "seed" in errors["unseeded"]
    assert ranks[0]["resumed"] != ranks[1]["resumed"]
    first, second = (flat([step for at, step in rank["trainer"] if at == 0]) for rank in ranks)
    assert len(ranks[0]["trainer"]) == len(ranks[1]["trainer"])
    assert {n % 2 for n in first} == {0} and set(second) - {0} == {*range(1, 20, 2)}
    check_lanes_resume_on_one_rank(tmp_path, ranks)


def check_lanes_resume_on_one_rank(folder, ranks):
    rest = global_batches([rank["after merging"] for rank in ranks])
    assert len(rest) > 2 and ranks[0]["merged"] == ranks[1]["merged"]
    plain, prepared = (in_lanes().map(hr.col("input_ids")).batch(6).to_torch() for _ in range(2))
    plain.load_state_dict(ranks[0]["merged"])
    accelerator = Accelerator(cpu=True)
    accelerator.prepare(prepared)
    accelerator.load_state(folder / "lanes")
    assert [batch.tolist() for batch in plain] == [batch.tolist() for batch in prepared] == rest

    saved, settings = folder / "trainer/checkpoint-2", {"per_device_train_batch_size": 6}
    log, _ = train(folder / "alone", in_lanes(), saved, num_train_epochs=1, **settings)
    assert [batch for _, (batch,) in log] == rest[1:]
    for rank, result in enumerate(ranks):
        own = [batch for _, (batch,) in result["trainer in lanes"]]
        assert own[1:] == ranks[rank]["after merging"]
