"""These tests need a sourced Nav2 and `launch`. Without them the imports fail, and so does the run."""

import signal

import pytest
from stack import Stack

# A shell's background job ignores SIGINT. `ros2 launch` would inherit that, and no test could stop it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def stack(tmp_path):
    """What its processes say is kept in the test's temporary folder."""
    with Stack(tmp_path) as running:
        yield running
