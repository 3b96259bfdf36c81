"""The demo's before-and-after picture."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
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


def draw(lesson: Lesson, before: Outcome, after: Outcome, path: Path) -> None:
    geometry = lesson.grid.geometry
    rows, cols = geometry.shape
    tall = PANEL * float(np.clip(rows / cols, 0.5, 1.3))
    width, height = 3 * PANEL + 4 * GAP, HEAD + tall + FOOT
    figure = Figure((width, height), dpi=110)
    ground = pictures.ground(lesson.grid, after.costmap)
    panels = (
        ("Before", f"{before.error:.2f} m from the teacher's routes, on average", ground, before),
        (
            f"What {len(lesson.taught)} routes taught",
            "Learned cost: light is cheap",
            pictures.cost(after.costmap),
            None,
        ),
        ("After", f"{after.error:.2f} m from the teacher's routes, on average", ground, after),
    )
    for column, (title, subtitle, pixels, outcome) in enumerate(panels):
        left = (GAP + column * (PANEL + GAP)) / width
        axes = figure.add_axes((left, FOOT / height, PANEL / width, tall / height))
        axes.imshow(pixels, origin="lower", interpolation="antialiased")
        axes.set_axis_off()
        axes.autoscale(False)
        figure.text(left, 1 - 0.34 / height, title, size=16, weight="bold", color=INK)
        figure.text(left, 1 - 0.60 / height, subtitle, size=11.5, color=FAINT)
        if outcome:
            _routes(axes, geometry, lesson.held_out[:DRAWN], TEACHER, 4.2, "Teacher, on routes never taught")
            _routes(axes, geometry, outcome.plans[:DRAWN], PLANNED, 1.9, "Planned")
    figure.text(GAP / width, 0.15 / height, lesson.title, size=10.5, color=FAINT, parse_math=False)
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="lower right", ncols=2, frameon=False, fontsize=10.5, labelcolor=FAINT)
    write_atomically(path, _compact_png(figure))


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
