"""The demo's before-and-after picture."""

from __future__ import annotations

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.patheffects import withStroke
from PIL import Image

from ..arrays import FloatArray
from ..evaluation.report import pictures
from ..files.atomic import write_atomically
from ..grids import Geometry
from .lesson import Lesson, Outcome

DRAWN = 6  # routes
INK, FAINT, TEACHER, PLANNED = "#20262e", "#5b6570", "#ffffff", "#ff5a1f"
PANEL = 4.6  # inches across
GAP, HEAD, FOOT = 0.12, 0.72, 0.42
WIDTH = 3 * PANEL + 4 * GAP


def draw(rows: Sequence[tuple[Lesson, Outcome, Outcome]], path: Path) -> None:
    """A row for each lesson: the plans before it, the cost that it taught, and the plans after it."""
    shapes = [lesson.grid.geometry.shape for lesson, _, _ in rows]
    heights = [HEAD + PANEL * float(np.clip(tall / wide, 0.5, 1.3)) + FOOT for tall, wide in shapes]
    figure = Figure((WIDTH, sum(heights)), dpi=110)
    for part, height, row in zip(
        figure.subfigures(len(rows), squeeze=False, height_ratios=heights)[:, 0], heights, rows
    ):
        _draw_row(part, height, *row)
    write_atomically(path, _compact_png(figure))


def _draw_row(figure: SubFigure, height: float, lesson: Lesson, before: Outcome, after: Outcome) -> None:
    geometry = lesson.grid.geometry
    terrain = pictures.ground(lesson.grid, after.costmap)
    taught = "one trip" if len(lesson.taught) == 1 else f"{len(lesson.taught)} routes"
    panels = (
        ("Before", f"{before.error:.2f} m from the teacher's routes, on average", terrain, before),
        (f"What {taught} taught", "Learned cost: light is cheap", pictures.cost(after.costmap), None),
        ("After", f"{after.error:.2f} m from the teacher's routes, on average", terrain, after),
    )
    for column, (title, subtitle, pixels, outcome) in enumerate(panels):
        left = (GAP + column * (PANEL + GAP)) / WIDTH
        axes = figure.add_axes((left, FOOT / height, PANEL / WIDTH, 1 - (HEAD + FOOT) / height))
        axes.imshow(pixels, origin="lower", interpolation="antialiased")
        axes.set_axis_off()
        axes.autoscale(False)
        figure.text(left, 1 - 0.34 / height, title, size=16, weight="bold", color=INK)
        figure.text(left, 1 - 0.60 / height, subtitle, size=11.5, color=FAINT)
        if outcome:
            _routes(axes, geometry, lesson.held_out[:DRAWN], TEACHER, 4.2, "Teacher, on routes never taught")
            _routes(axes, geometry, outcome.plans[:DRAWN], PLANNED, 1.9, "Planned")
        elif lesson.by_joystick:
            _routes(axes, geometry, lesson.taught, TEACHER, 4.2, "")
    figure.text(GAP / WIDTH, 0.15 / height, lesson.title, size=10.5, color=FAINT, parse_math=False)
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower right", ncol=2, frameon=False, fontsize=10.5, labelcolor=FAINT)


def _routes(
    axes: Axes, geometry: Geometry, routes: list[FloatArray], colour: str, width: float, label: str
) -> None:
    outline = [withStroke(linewidth=width + 1.2, foreground=INK)] if colour == TEACHER else []
    for number, route in enumerate(routes):
        row, col = geometry.to_cells(route).T
        ends: dict[str, Any] = {
            "marker": "o",
            "markevery": [0, -1],
            "markersize": width + 3.5,
            "solid_capstyle": "round",
        }
        axes.plot(
            col, row, color=colour, lw=width, path_effects=outline, label=None if number else label, **ends
        )


def _compact_png(figure: Figure) -> bytes:
    """Dithered to a palette, which takes half the room."""
    full, compact = io.BytesIO(), io.BytesIO()
    figure.savefig(full, format="png")
    image = Image.open(full).convert("RGB")
    image.quantize(palette=image.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2)).save(compact, "png")
    return compact.getvalue()
