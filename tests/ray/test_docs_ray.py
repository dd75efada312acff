"""The manual's examples that use Ray."""

import pytest
from support import pages


@pytest.mark.usefixtures("warm_actors")
@pytest.mark.parametrize("page", pages.pages_for("ray"))
def test_the_examples_of_a_page_run(page):
    pages.run_page(page, "ray")
