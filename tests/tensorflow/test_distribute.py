"""split_by_rank under distribute_datasets_from_function and Keras's fit, on two workers."""

import json
import re
from pathlib import Path
from types import SimpleNamespace

import keras
import pytest
import tensorflow as tf
from support import numbered_files
from support.launch import finish, reserved_port, start

import headrace as hr


@pytest.fixture(scope="module")
def cluster():
    with reserved_port() as first, reserved_port() as second:
        yield {"worker": [f"127.0.0.1:{first}", f"127.0.0.1:{second}"]}


@pytest.fixture(scope="module")
def outputs(cluster, tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("rows")
    numbered_files.write(tmp_path, "parquet", [22])
    workers = [
        start(
            Path(__file__).with_name("worker.py"),
            tmp_path,
            TF_CONFIG=json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}}),
            CUDA_VISIBLE_DEVICES="",
            NO_GCE_CHECK="true",
            no_proxy="127.0.0.1",
        )
        for index in range(2)
    ]
    return [output for _, output in map(finish, workers)]


def test_two_workers_share_one_file_in_equal_steps(outputs):
    for output in outputs:
        seen = re.search("SEEN (.*)", output)
        assert seen, output
        first, second = json.loads(seen[1])
        assert [len(step) for step in first] == [6, 6, 6, 4]
        assert sorted(sum(first, [])) == sorted(sum(second, [])) == list(range(22))  # noqa: RUF017
        assert first != second


def test_a_fit_on_two_workers_sees_each_sample_once_in_each_epoch(outputs):
    for output in outputs:
        fitted = re.search("FITTED (.*)", output)
        assert fitted, output
        assert json.loads(fitted[1]) == [[2] * 44] * 2


def test_an_unseeded_order_that_tensorflow_would_shard_is_refused(outputs):
    assert all("REFUSED True" in output for output in outputs), outputs


def test_a_share_keeps_its_length_without_a_strategy_and_is_not_sharded_again():
    numbers, policies = hr.Dataset.range(8), tf.data.experimental.AutoShardPolicy
    for share in (numbers.split_by_rank(1, 2), numbers.shard(2, 1)):
        batches = share.batch(2).to_tensorflow()
        assert len(batches) == 2
        assert batches.options().experimental_distribute.auto_shard_policy == policies.OFF


def test_kerass_own_sharding_of_a_share_is_refused(monkeypatch):
    chosen = SimpleNamespace(auto_shard_dataset=True, num_data_shards=2)
    monkeypatch.setattr(keras.distribution, "distribution", lambda: chosen)
    batches = hr.Dataset.range(8).split_by_rank(1, 2).batch(2).to_tensorflow()
    with pytest.raises(tf.errors.OpError, match="auto_shard_dataset=False"):
        list(batches)
    chosen.auto_shard_dataset = False
    assert [batch.numpy().tolist() for batch in batches] == [[1, 3], [5, 7]]
