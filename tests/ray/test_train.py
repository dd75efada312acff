"""split_by_rank under Ray Train."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import pages

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def quick_controller(monkeypatch):
    from ray.train.v2._internal.execution.callback import ControllerCallback
    from ray.train.v2.api import data_parallel_trainer as trainers

    # The cleaner would wait ten seconds for the API server, which this cluster does not have.
    monkeypatch.setattr(trainers, "PlacementGroupCleanerCallback", ControllerCallback, False)
    monkeypatch.setenv("RAY_TRAIN_HEALTH_CHECK_INTERVAL_S", "0.2")
    monkeypatch.setenv("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")


def test_the_manuals_example_runs(tmp_path):
    from ray.train import RunConfig

    (code,) = pages.run_by(__file__, "docs/ray.md")
    # Ray would otherwise write to the home folder.
    code = code.replace(").fit()", ", run_config=config).fit()")
    with pages.among_sample_files():
        exec(code, {"hr": hr, "config": RunConfig(storage_path=str(tmp_path))})


def test_each_worker_of_ray_train_takes_equal_steps_on_its_own_rows(tmp_path):
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer

    for number, rows in enumerate([range(70), range(70, 75), range(75, 101)]):
        pq.write_table(pa.table({"row": list(rows)}), tmp_path / f"{number}.parquet", 10)
    # Built here, where there is no rank, and pickled for the workers.
    rows = hr.read_parquet(tmp_path / "*.parquet", shuffle_files=True, seed=0).split_by_rank()
    batches = rows.map(hr.col("row")).batch(8)

    def train():
        import torch.distributed as group

        epochs = []
        for dataset in (batches, batches.on_ray(1)):
            epochs.append([])
            for batch in dataset.to_torch():
                epochs[-1].append(batch.tolist())
                group.barrier()
        (tmp_path / f"{group.get_rank()}.json").write_text(json.dumps(epochs))

    config = RunConfig(storage_path=str(tmp_path / "results"))
    TorchTrainer(train, scaling_config=ScalingConfig(num_workers=2), run_config=config).fit()

    ranks = [json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2)]
    for shares in zip(*ranks):
        assert [list(map(len, share)) for share in shares] == [[8] * 6 + [2]] * 2
        assert len({row for share in shares for batch in share for row in batch}) == 100
    assert ranks[0][0] != ranks[0][1]
