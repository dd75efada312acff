"""The manual's examples that use PyTorch."""

import pages
import pytest
import torch


@pytest.mark.parametrize("page", pages.pages_for("torch"))
def test_the_examples_of_a_page_run(page):
    pages.run_page(page, "torch", gpu=torch.cuda.is_available())
