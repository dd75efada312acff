import gc
import os
import re
import signal

import pytest


def pytest_collection_finish():
    """Spare every later collection of garbage the modules that the tests have imported."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def one_rank_with_a_cache_of_its_own(tmp_path_factory):
    """Keep test files out of the user's cache, and a launcher's ranks out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADRACE_CACHE_DIR", str(tmp_path_factory.mktemp("counts")))
        for name in list(os.environ):
            if re.fullmatch(r"RANK|(LOCAL_)?WORLD_SIZE|(SLURM|OMPI|PMI)_.*", name):
                patch.delenv(name)
        yield


@pytest.fixture
def ctrl_c_raises():
    """A background job ignores it, and Ray Train leaves a handler of its own."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
