"""These tests need a sourced Nav2 and `launch`. Without them the imports fail, and so does the run."""

import pytest
from stack import Stack


@pytest.fixture
def stack(tmp_path):
    with Stack(tmp_path) as running:
        yield running
        report(running)


def report(stack):
    """pytest shows this only for a test that failed."""
    for name, process in stack.processes.items():
        print(f"--- {name}\n{process.output[-4000:]}")
