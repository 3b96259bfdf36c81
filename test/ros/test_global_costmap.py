"""Reading inflation from a costmap's parameters. test/nav2 holds the result to Nav2's own cells."""

import pytest
from rclpy.parameter import Parameter

from mmp_planner_ros.nodes.global_costmap import GlobalCostmap, inflation_of

UNCONFIGURED = {
    "robot_radius": 0.22,
    "footprint": "[]",
    "footprint_padding": 0.01,
    "plugins": ["map", "halo"],
}
LAYERS = {
    "map.plugin": "nav2_costmap_2d::StaticLayer",
    "halo.plugin": "nav2_costmap_2d::InflationLayer",
    "halo.enabled": True,
    "halo.inflation_radius": 0.9,
    "halo.cost_scaling_factor": 4.0,
}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, (0.2255, 0.9, 4)),
        ({"footprint": "[[0.6, 0.3], [0.6, -0.3], [-0.2, -0.3], [-0.2, 0.3]]"}, (0.21, 0.9, 4)),
        ({"footprint": "[[0.6, 0.3], [0.6"}, (0.2255, 0.9, 4)),
        ({"halo.inflation_radius": 0.1}, (0.1, 0.1, 4)),
        ({"halo.enabled": False}, (0, 0, 0)),
        ({"plugins": ["map"]}, (0, 0, 0)),
    ],
)
def test_the_radius_is_that_inscribed_in_the_padded_footprint(changes, expected):
    found = inflation_of(UNCONFIGURED | LAYERS | changes)
    read = found.inscribed_radius, found.inflation_radius, found.cost_scaling_factor
    assert read == pytest.approx(expected, abs=1e-4)


def test_it_follows_a_costmap_as_that_is_configured_and_changed(session):
    assert inflation_of(UNCONFIGURED) is None
    costmap = GlobalCostmap(session.node, "operator")  # the session's own node holds the parameters

    def reads(radius):
        return costmap.poll() or (costmap.inflation and costmap.inflation.inflation_radius == radius)

    session.node.declare_parameters("", [*(UNCONFIGURED | LAYERS).items()])
    session.wait(lambda: reads(0.9), "the first reading")
    session.node.set_parameters([Parameter("halo.inflation_radius", value=1.5)])
    session.wait(lambda: reads(1.5), "the next reading")
    costmap.close()
