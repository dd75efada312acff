"""A shuffle in blocks or by index reads remote files about once."""

import pytest
from support import numbered_files
from support.numbered_files import FORMATS, numbers
from web_server import ranged, serving

import headrace as hr


@pytest.fixture
def server(tmp_path):
    def answer(request):
        path = tmp_path / request.path[1:]
        return ranged(request, path.read_bytes()) if path.exists() else (404, {}, b"")

    with serving(answer) as web:
        yield web


@pytest.mark.parametrize("kind", ["parquet", "tfrecord"])
def test_each_run_takes_few_requests_and_few_bytes_come_twice(tmp_path, server, kind):
    local = numbered_files.write(tmp_path, kind, [1600] * 2, 2000)()
    remote = FORMATS[kind][1]([f"{server.url}/{n:02}.{kind}" for n in range(2)])
    datasets = [dataset.shuffle(800, 1, blocks=8) for dataset in (local, remote)]
    assert numbers(datasets[0]) == numbers(datasets[1])
    server.requests.clear()
    assert sorted(numbers(datasets[1])) == list(range(3200))
    assert len(server.requests) <= 4 * 32  # A run of Parquet also needs its part of the footer.
    stored = sum(path.stat().st_size for path in tmp_path.iterdir())
    assert sum(request.sent for request in server.requests) < 1.3 * stored


def test_runs_far_shorter_than_remote_row_groups_bring_a_warning(tmp_path, server):
    numbered_files.write(tmp_path, "parquet", [1600])
    with pytest.warns(hr.PipelineWarning, match="fetched about 10 times an epoch"):
        hr.read_parquet(f"{server.url}/00.parquet").shuffle(100, blocks=10)


@pytest.mark.parametrize("kind", ["tar", "csv"])
def test_a_rank_fetches_only_its_own_records_of_a_whole_shuffle(tmp_path, server, kind):
    local = numbered_files.write(tmp_path, kind, [20] * 2, 40_000)()
    stored = sum(path.stat().st_size for path in tmp_path.iterdir())
    remote = FORMATS[kind][1]([f"{server.url}/{n:02}.{kind}" for n in range(2)])
    in_memory = numbers(local.take(-1).shuffle(seed=1))
    assert numbers(remote.shuffle(seed=1)) == in_memory
    server.requests.clear()
    assert numbers(remote.shuffle(seed=1).split_by_rank(1, 4)) == in_memory[1::4]
    assert sum(request.sent for request in server.requests) < 0.3 * stored
