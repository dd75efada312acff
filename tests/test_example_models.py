"""The language model and the click model learn."""

import re

import pytest
from test_examples import run_example


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    """PyTorch's threads spin, which makes these small models crawl on a busy machine."""
    monkeypatch.setenv("OMP_NUM_THREADS", "1")


def losses(result):
    assert result.returncode == 0, result.stderr
    return map(float, re.search(r"Loss: from ([\d.]+) to ([\d.]+)", result.stdout).groups())


def test_the_language_models_loss_falls():
    first, last = losses(run_example("language_model", "--steps", "40"))
    # Guessing among 257 tokens costs 8 bits. Far fewer so soon would mean that the labels leak.
    assert first > 7.5 and 3 < last < 4.5


def test_the_click_models_loss_falls_on_a_day_that_it_has_not_seen():
    before, after = losses(run_example("clicks", "--rows", "40000", "--epochs", "1"))
    # Always predicting the mean rate of clicks would give about 0.58.
    assert before > 0.65 and after < 0.52
