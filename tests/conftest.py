import pytest


@pytest.fixture(scope="session", autouse=True)
def one_rank_with_a_cache_of_its_own(tmp_path_factory):
    """Keep test files out of the user's cache, and a launcher's ranks out of the tests."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADRACE_CACHE_DIR", str(tmp_path_factory.mktemp("counts")))
        patch.delenv("RANK", raising=False)
        patch.delenv("WORLD_SIZE", raising=False)
        yield
