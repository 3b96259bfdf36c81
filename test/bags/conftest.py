"""Bags for the tests that read them."""

import pytest
from recordings import (
    metres,
    read,
    rolling,
)

from mmp_planner_ros.demo.recording import write_bag


@pytest.fixture
def bag(tmp_path):
    def write(*streams, name="drive", **options):
        events = sorted((event for stream in streams for event in stream), key=lambda event: event.time)
        return write_bag(tmp_path / name, events, **options)

    return write


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    demonstrations, _ = read(write_bag(tmp_path_factory.mktemp("reference") / "drive", rolling()))
    assert metres(demonstrations) == 36
    return demonstrations
