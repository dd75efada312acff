import random

import pytest
from pipelines import OPERATORS, SOURCES
from support.resume import check_resume

import headrace as hr

pytestmark = pytest.mark.filterwarnings("ignore::headrace.PipelineWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.mark.parametrize("source", SOURCES)
def test_each_source_resumes_at_every_step(source, folder):
    check_resume(lambda: SOURCES[source](random.Random(1), folder))


@pytest.mark.parametrize("source", ["range", "from_generator"])
@pytest.mark.parametrize("operator", OPERATORS)
def test_each_operator_resumes_at_every_step(operator, source):
    def build():
        choices = random.Random(source)
        return OPERATORS[operator](choices, SOURCES[source](choices, None))

    check_resume(build)


def test_a_restore_keeps_the_dtype_that_the_first_result_fixed():
    def build():
        return hr.Dataset.range(5).map(lambda x: 0.5 if x == 0 else int(x))

    assert {dtype for dtype, _, _ in check_resume(build)} == {"float64"}


def test_later_epochs_follow_a_restored_state_whose_seed_was_drawn():
    first, second = (hr.Dataset.range(50).shuffle() for _ in range(2))
    list(first)
    saved = iter(first)
    next(saved)
    resumed = iter(second)
    resumed.load_state_dict(saved.state_dict())
    assert [list(resumed), list(second)] == [list(saved), list(first)]
