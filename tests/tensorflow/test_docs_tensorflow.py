"""The manual's examples that use TensorFlow."""

import pytest
from support import pages


@pytest.mark.parametrize("page", pages.pages_for("tensorflow"))
def test_the_examples_of_a_page_run(page):
    pages.run_page(page, "tensorflow")
