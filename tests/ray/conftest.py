import functools
import sys
from pathlib import Path

import pytest

from headrace._ray import pool, step

sys.path.append(str(Path(__file__).parents[2]))
from bench import ray_cluster


@pytest.fixture(scope="session", autouse=True)
def cluster(one_rank_with_a_cache_of_its_own):
    with ray_cluster.running(cpus=6, store_bytes=256 << 20, decoder=2):
        yield


class WarmPool(pool.ActorPool):
    _start = staticmethod(functools.cache(pool.ActorPool(None, {"num_cpus": 0}, False)._start))

    def _end(self, actor):
        pass


@pytest.fixture
def warm_actors(monkeypatch):
    """Give every dataset the same real actors, since each takes most of a second to start."""
    monkeypatch.setattr(step, "ActorPool", WarmPool)
