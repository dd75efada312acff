"""The loader under Lightning's Trainer and Fabric."""

import json
from pathlib import Path

import lightning
import pytest
import torch
from fitting import QUIET, Recorder, fit, resumed_twice
from support import launch
from torch.utils.data import DataLoader

import headrace as hr

pytestmark = pytest.mark.filterwarnings(
    "ignore::FutureWarning",
    "ignore:You defined a `validation_step`",
    "error:.*(many workers|has `__len__` defined|not resumable)",
    "error::headrace.PipelineWarning",
)


def shuffled(sized=True, seed=None):
    """Three batches an epoch. With no seed, only a restored state gives the same order again."""
    numbers = hr.Dataset.range(6).shuffle(seed=seed)
    return (numbers if sized else numbers.filter(hr.col() >= 0)).batch(2)


def in_order(count=5, **options):
    return hr.Dataset.range(count).batch(2).to_torch(**options)


def epochs_of(dataset, count):
    return [[e, i, batch.tolist()] for e in range(count) for i, batch in enumerate(dataset)]


@pytest.mark.parametrize("sized", [True, False])
def test_fit_runs_the_datasets_epochs_and_validates_after_each(sized):
    validation = [in_order(), hr.Dataset.range(5, 8).filter(hr.col() > 0).batch(2).to_torch()]
    model = fit(shuffled(sized, 0).to_torch(), None, None, validation, max_epochs=3)
    assert model.steps == epochs_of(shuffled(sized, 0), 3)
    assert model.evaluated == [0, 1, 2, 3, 5, 6, 7] + [*range(8)] * 3  # After the sanity check.


def test_validate_test_and_predict_see_each_sample_once():
    class Data(lightning.LightningDataModule):
        def predict_dataloader(self):
            return in_order(collate_fn=torch.stack)

    model, trainer = Recorder(), lightning.Trainer(**QUIET)
    trainer.validate(model, in_order(), verbose=False)
    trainer.test(model, in_order(), verbose=False)
    assert model.evaluated == [*range(5)] * 2
    for data in (in_order(), Data()):
        assert trainer.predict(model, data) == [[0, 1], [2, 3], [4]]


@pytest.mark.parametrize(
    ("sized", "validates", "options"),
    [
        (True, False, {"max_epochs": 3}),
        (False, True, {"max_epochs": 3}),
        (False, False, {"max_steps": 8}),
        (True, True, {"max_steps": 6, "val_check_interval": 1, "limit_train_batches": 2}),
    ],
)
def test_a_run_that_is_resumed_twice_from_anywhere_is_the_unbroken_one(
    sized, validates, options, tmp_path
):
    def run(folder, checkpoint):
        validation = in_order(1) if validates else None
        return fit(shuffled(sized).to_torch(), folder, checkpoint, validation, **options)

    whole, broken = resumed_twice(run, tmp_path, lambda path: int(path.stem[0]) <= 4)
    assert len(whole) == options.get("max_steps", 9) and len(broken) >= 20
    assert {where: steps for where, steps in broken.items() if steps != whole} == {}


def test_a_short_loader_that_goes_round_beside_a_long_one_resumes_too(tmp_path, monkeypatch):
    monkeypatch.setattr(
        Recorder, "on_before_batch_transfer", lambda _, batch, dataloader_idx: torch.cat(batch)
    )

    def run(folder, checkpoint):
        loaders = [shuffled().to_torch(), hr.Dataset.range(14).shuffle().batch(2).to_torch()]
        return fit(loaders, folder, checkpoint, max_epochs=2)

    whole, broken = resumed_twice(
        run, tmp_path, lambda path: path.stem in ("2-step", "3-step", "7-step")
    )
    assert len(whole) == 14 and [*broken.values()] == [whole] * 6


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("also", ["set_epoch", "validates"])
def test_a_checkpoint_follows_the_training_whatever_else_is_done_with_its_loader(
    sized, also, tmp_path
):
    class SetEpoch(lightning.Callback):
        def on_train_epoch_start(self, trainer, _):
            trainer.train_dataloader.set_epoch(trainer.current_epoch)

    def run(folder, checkpoint):
        loader = shuffled(sized, 0).to_torch()
        if also == "validates":
            return fit(loader, folder, checkpoint, loader, max_epochs=2, val_check_interval=1)
        return fit(loader, folder, checkpoint, max_epochs=2, callbacks=[SetEpoch()])

    whole, broken = resumed_twice(run, tmp_path, lambda path: path.stem in ("2-step", "3-epoch"))
    assert [*broken.values()] == [whole] * 4 and whole == epochs_of(shuffled(sized, 0), 2)


def test_a_process_that_is_killed_twice_at_any_step_trains_as_an_unbroken_one(tmp_path):
    job = Path(__file__).parent / "jobs" / "lightning_killed.py"
    status, output = launch.finish(launch.start(job, tmp_path))
    assert status == 0, output
    logs = [[*map(json.loads, log.read_text().splitlines())] for log in tmp_path.glob("*/steps")]
    assert logs == [epochs_of(shuffled(sized=False, seed=0), 3)] * 4


def test_an_epoch_that_the_user_sets_outranks_lightnings():
    loader = shuffled(seed=0).to_torch()
    loader.set_epoch(2)
    steps = fit(loader, max_epochs=2).steps
    assert [step[2] for step in steps] == [step[2] for step in epochs_of(shuffled(seed=0), 4)[6:]]


@pytest.mark.parametrize("sized", [True, False])
@pytest.mark.parametrize("steps", [2, 3, 4])
def test_a_run_that_max_steps_stopped_goes_on_from_there(sized, steps, tmp_path):
    first = fit(shuffled(sized, 0).to_torch(), max_steps=steps)
    first.trainer.save_checkpoint(tmp_path / "last.ckpt")
    rest = fit(shuffled(sized, 0).to_torch(), None, tmp_path / "last.ckpt", max_steps=9)
    assert first.steps + rest.steps == epochs_of(shuffled(sized, 0), 3)


def test_a_checkpoint_holds_a_plain_state_and_one_with_a_miscounted_epoch_resumes(tmp_path):
    whole = fit(shuffled().to_torch(), tmp_path, max_epochs=3)
    saved = torch.load(tmp_path / "5-step.ckpt")
    loop, batches = saved["loops"]["fit_loop"], iter(shuffled())
    batches.load_state_dict(*loop["state_dict"]["combined_loader"])
    assert [batch.tolist() for batch in batches] == [whole.steps[5][2]]
    # As Lightning counts by itself, once it has resumed from an epoch's last step.
    for count in loop["epoch_progress"].values():
        count["ready"] = count["started"] = 1
    torch.save(saved, tmp_path / "old.ckpt")
    assert (
        fit(shuffled().to_torch(), None, tmp_path / "old.ckpt", max_epochs=3).steps
        == whole.steps[5:]
    )


def test_origins_are_those_of_the_step_though_lightning_reads_ahead():
    loader, origins = shuffled(sized=False).to_torch(), []

    class Watcher(lightning.Callback):
        def on_train_batch_end(self, *_):
            origins.append([origin["record"] for origin in loader.origins()])

    model = fit(loader, max_epochs=2, callbacks=[Watcher()])
    assert origins == [batch for _, _, batch in model.steps]


def test_a_split_loader_inside_a_dataloader_is_reshuffled_in_each_epoch():
    def share():
        return hr.Dataset.range(12).shuffle(seed=0).split_by_rank(0, 2).batch(2)

    with pytest.warns(UserWarning):  # Of the DataLoader's length.
        model = fit(DataLoader(share().to_torch(), batch_size=None), max_epochs=2)
    assert model.steps == epochs_of(share(), 2)


def test_a_dataset_in_a_loaders_place_is_an_error_that_names_to_torch():
    with pytest.raises(hr.PlanError, match=r"to_torch\(\)"):
        fit(shuffled(), max_epochs=1)


def test_fabric_goes_on_from_a_restored_state_into_the_later_epochs(tmp_path):
    fabric = lightning.Fabric(accelerator="cpu")
    loader, again = (fabric.setup_dataloaders(shuffled().to_torch()) for _ in range(2))
    loader.set_epoch(3)
    batches = iter(loader)
    next(batches)
    fabric.save(tmp_path / "saved", {"loader": loader})
    fabric.load(tmp_path / "saved", {"loader": again})
    expected = [[batch.tolist() for batch in epoch] for epoch in (batches, loader)]
    assert [[batch.tolist() for batch in again] for _ in range(2)] == expected
    assert (again.state_dict()["epoch"], len(again), again.batch_size) == (5, 3, 2)


def test_two_ranks_under_lightnings_own_launcher(tmp_path):
    with launch.reserved_port() as port:
        job = Path(__file__).parent / "jobs" / "lightning_ranks.py"
        status, output = launch.finish(launch.start(job, tmp_path, MASTER_PORT=str(port)))
    # Each rank also ends with an iterator open, which must be silent.
    assert status == 0 and "Traceback" not in output and "PipelineWarning" not in output, output
    ranks = [json.loads((tmp_path / f"result-{rank}").read_text()) for rank in (0, 1)]

    for name in ("validated", "tested", "predicted"):
        assert sorted(ranks[0][name] + ranks[1][name]) == [*range(9)]
    assert sorted(ranks[0]["fabric"] + ranks[1]["fabric"]) == [*range(12)]
    first, second = (
        {n for step in rank["whole"][:3] for row in step[2] for n in row} for rank in ranks
    )
    assert first.isdisjoint(second)
    # The ranks keep 6 and 4 elements, so both take 2 steps in each epoch.
    assert [[step[2] for step in rank["filtered"]] for rank in ranks] == [
        [[0, 2], [4, 6]] * 3,
        [[1, 3], [5, 7]] * 3,
    ]
    for rank in ranks:
        assert "split_by_rank()" in rank["unsplit"] and "allow_unsplit=True" in rank["unsplit"]
        assert len(rank["whole"]) == 9 and len(rank["broken"]) == 6
        assert all(steps == rank["whole"] for steps in rank["broken"].values())
        assert [*rank["filtered, broken"].values()] == [rank["filtered"]] * 4
        assert rank["fabric resumed"] == rank["fabric unbroken"]
