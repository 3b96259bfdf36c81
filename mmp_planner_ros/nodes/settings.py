"""Every parameter of the nodes, with its one default."""

from __future__ import annotations

from typing import Any, NamedTuple

from ..codecs.inputs import FIX
from ..costs.speed_mask import DECELERATION
from ..features.inflation import Inflation
from ..files.geotiff import REACH
from ..sensors.terrain import CloudSettings


class Setting(NamedTuple):
    """A `live` one takes effect when it is set; the others, when the node is next configured."""

    default: Any
    description: str
    span: tuple[float, float] | None = None
    live: bool = False


_COMMON = {
    "autostart": Setting(True, "Configure and activate at once, with no lifecycle manager."),
    "grid_topics": Setting(
        ["map", "features", "elevation_map", "grid_map"],
        "Topics of FeatureGrid, GridMap or OccupancyGrid. Those that are published are combined.",
    ),
    "base_frame": Setting("", "The robot's frame. If empty, base_link or base_footprint is found by name."),
}

TRAINER = _COMMON | {
    "store": Setting(
        "", "The folder for the model and the demonstrations. If empty, $ROS_HOME/mmp/NAMESPACE."
    ),
    "model": Setting("", "A model file that an empty store starts from."),
    "priors": Setting("", "A file of prior knowledge."),
    "teach": Setting(False, "Start in teach mode, as for replaying a bag."),
    "teach_button": Setting(
        -1, "The button on joy that turns teach mode on and off; -1 for none.", (-1, 255), live=True
    ),
    "site": Setting("", "Which of several identical floors is being taught.", live=True),
    "ignored_layers": Setting([""], "Layers that are not learned from. Names may have wildcards."),
    "auto_refit": Setting(True, "Refit in the background whenever teaching lulls."),
    "learn_takeovers": Setting(False, "Learn from takeovers from Nav2 outside teach mode too.", live=True),
    "refit_method": Setting("", "The method of a refit. If empty, the most accurate."),
    "global_costmap": Setting(
        "global_costmap/global_costmap",
        "The costmap node of Nav2 that is asked for its footprint and inflation. If empty, none is.",
    ),
    "robot_radius": Setting(Inflation.robot_radius, "In metres, until Nav2 answers.", (0.0, 100.0)),
    "inflation_radius": Setting(Inflation.inflation_radius, "In metres, until Nav2 answers.", (0.0, 100.0)),
    "cost_scaling_factor": Setting(
        Inflation.cost_scaling_factor, "Of the inflation layer, until Nav2 answers.", (0.0, 100.0)
    ),
}

COSTMAP = _COMMON | {
    "model": Setting("", "A model file to serve. If empty, the trainer's model is served.", live=True),
    "feature": Setting("", "The feature or layer that mmp/feature shows. If empty, the first.", live=True),
    "reach": Setting(
        20.0, "How many metres of remembered terrain are served around a rolling grid.", (0.0, 500.0)
    ),
    "cloud_topics": Setting(
        [""],
        "PointCloud2 topics to make a grid of. If empty, the usual ones, while nothing publishes a grid.",
    ),
    "image_topics": Setting([""], "Images that colour that grid. If empty, camera/image_raw/compressed."),
    "cloud_resolution": Setting(CloudSettings.resolution, "Metres a cell of that grid.", (0.02, 2.0)),
    "cloud_range": Setting(CloudSettings.range, "Metres past which points are dropped.", (1.0, 200.0)),
    "robot_height": Setting(
        CloudSettings.robot_height,
        "Metres above which a point is an overhang. If 0, just over the sensor.",
        (0.0, 20.0),
    ),
    "aerial_image": Setting("", "A GeoTIFF, or a folder of them, to lay under the robot by GPS."),
    "aerial_range": Setting(
        REACH, "Metres of a large image that are served around the robot.", (10.0, 450.0)
    ),
    "fix_topics": Setting(
        [*FIX.topics], "NavSatFix topics that place the image. The first one heard is used."
    ),
    "site": Setting("", "Which of several identical floors this is, by its name in teaching.", live=True),
    "max_speed": Setting(
        0.0,
        "The controller's top speed in m/s. If 0, it is asked of controller_server.",
        (0.0, 100.0),
        live=True,
    ),
    "deceleration": Setting(
        DECELERATION, "In m/s²: how hard the robot brakes for slow terrain.", (0.01, 100.0), live=True
    ),
    "speed_mask_info": Setting(
        "speed_costmap_filter_info", "The filter info of your own speed mask, whose limits are then kept."
    ),
}
