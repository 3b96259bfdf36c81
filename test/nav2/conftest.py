"""These tests need a sourced Nav2 and `launch`. Without them the imports fail, and so does the run."""

import pytest
from stack import Stack


@pytest.fixture
def stack(tmp_path):
    """What its processes say is kept in the test's temporary folder."""
    with Stack(tmp_path) as running:
        yield running
