"""`mmp costmap`: the learned costs or speeds of a scene as a map_server map."""

from __future__ import annotations

from argparse import Namespace

from ..costs.grades import CHEAPEST, COSTLIEST, grades
from ..costs.speed_mask import braking, combined, percentages
from ..features.inflation import LETHAL
from ..files.maps import map_image, save_map
from . import console
from .outputs import check_outputs
from .scene import model_and_grid, speed_of


def run(arguments: Namespace) -> None:
    image = map_image(arguments.output)
    check_outputs(arguments, arguments.output, image)
    model, grid = model_and_grid(arguments)
    costmap = model.costmap(grid)
    if arguments.speed:
        geometry, limits = combined([braking(speed_of(model, grid), costmap)])
        top = model.speed.top if model.speed else 0
        save_map(arguments.output, geometry, percentages(limits / top))
        console.say(f"wrote {arguments.output} and {image}: speed limits in percent of {top:.2f} m/s")
        return
    cells = grades(costmap)
    if costmap.nav2_cost is not None:
        cells[costmap.nav2_cost == LETHAL] = 100  # the file may be loaded in the map's place
    save_map(arguments.output, costmap.geometry, cells)
    rows, cols = cells.shape
    console.say(
        f"wrote {arguments.output} and {image}: {cols} × {rows} cells; "
        f"grade {COSTLIEST} costs {costmap.dear / costmap.cheap:.1f} times grade {CHEAPEST}, or more"
    )
