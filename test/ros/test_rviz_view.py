"""config/mmp.rviz against the running nodes."""

from functools import partial
from pathlib import Path

import yaml
from geometry_msgs.msg import Point, PointStamped
from nav_msgs import msg
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from robot import FLOOR, ROUTES, WORLD
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from mmp_planner_ros.nodes.managed import LATCHED
from mmp_planner_ros.nodes.messages import encode_occupancy

VIEW = yaml.safe_load((Path(__file__).parents[2] / "config" / "mmp.rviz").read_text())[
    "Visualization Manager"
]
TYPES = {"rviz_default_plugins/Map": msg.OccupancyGrid, "rviz_default_plugins/Path": msg.Path}
TYPES["rviz_default_plugins/MarkerArray"] = MarkerArray
# RViz takes these words only as they are spelt here, and passes over any others in silence.
DURABILITY = {"Transient Local": DurabilityPolicy.TRANSIENT_LOCAL, "Volatile": DurabilityPolicy.VOLATILE}
RELIABILITY = {"Reliable": ReliabilityPolicy.RELIABLE}


def drawn(heard):
    """The message or its last marker, once it shows something."""
    if heard and isinstance(heard[0], MarkerArray):
        return heard[0].markers[1:] and heard[0].markers[-1]
    return heard and getattr(heard[0], "poses", True) and heard[0]


def test_every_display_opened_after_a_lesson_gets_data_in_the_fixed_frame(session):
    header = Header(frame_id=VIEW["Global Options"]["Fixed Frame"])
    session.publish("map", encode_occupancy(header, FLOOR.geometry, FLOOR.layers["occupancy"]), LATCHED, 0)
    session.show(WORLD.grid)
    session.start("trainer")
    session.start("costmap")
    session.costmap(session.teach(ROUTES[0]).model_steps)
    (clicks,) = [tool["Topic"]["Value"] for tool in VIEW["Tools"] if "Topic" in tool]
    for x, y in ROUTES[1][[0, -1]].tolist():
        session.publish(clicks, PointStamped(header=header, point=Point(x=x, y=y)))

    for display in VIEW["Displays"]:
        topic = display["Topic"]
        durability, reliability = (
            DURABILITY[topic["Durability Policy"]],
            RELIABILITY[topic["Reliability Policy"]],
        )
        if not display["Enabled"]:
            assert topic["Value"] == "mmp/speed_mask"  # it would hide the learned cost
            continue
        if topic["Value"] == "plan":  # Nav2's own, which it does not latch
            assert durability == DurabilityPolicy.VOLATILE
            continue
        qos = QoSProfile(depth=1, durability=durability, reliability=reliability)
        heard = session.listen(TYPES[display["Class"]], topic["Value"], qos)
        assert session.wait(partial(drawn, heard), display["Name"]).header.frame_id == header.frame_id


def test_no_tool_sends_the_robot_anywhere():
    assert {tool["Class"].split("/")[1] for tool in VIEW["Tools"]} == {"MoveCamera", "PublishPoint"}
