"""split_by_rank under distribute_datasets_from_function, on two workers."""

import json
import re
from pathlib import Path

import numbered_files
import pytest
from launch import finish, reserved_port, start


@pytest.fixture
def cluster():
    with reserved_port() as first, reserved_port() as second:
        yield {"worker": [f"127.0.0.1:{first}", f"127.0.0.1:{second}"]}


def test_two_workers_share_one_file_in_equal_steps(cluster, tmp_path):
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
    for _, output in list(map(finish, workers)):
        seen = re.search("SEEN (.*)", output)
        assert seen, output
        first, second = json.loads(seen[1])
        assert [len(step) for step in first] == [6, 6, 6, 4]
        assert sorted(sum(first, [])) == sorted(sum(second, [])) == list(range(22))  # noqa: RUF017
        assert first != second
