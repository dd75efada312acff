"""The manual's examples that use PyTorch."""

import pytest
import torch
from support import pages


@pytest.mark.parametrize("page", pages.pages_for("torch"))
def test_the_examples_of_a_page_run(page):
    pages.run_page(page, "torch", gpu=torch.cuda.is_available())
