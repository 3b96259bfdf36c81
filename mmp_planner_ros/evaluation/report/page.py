"""What the report shows; page.html lays it out, and escapes every name."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import jinja2
import numpy as np

from ...arrays import FloatArray
from ...costs.model import Model
from ...grids.pixels import Pixels
from ..changes import Change
from ..evaluate import Evaluation, badness, overall, speed_error
from . import pictures
from .breakdown import Breakdown, Effect, breakdown, easy_ways, effect, families
from .view import View

CARDS = 6  # worst routes drawn on their own
TERM_MAPS = 8


def render_report(
    model: Model,
    title: str,
    results: Mapping[str, Evaluation],
    against: str = "",
    changed: Mapping[str, Sequence[Change]] | None = None,
) -> str:
    """One model's evaluations by the name of their source, and how they `changed` `against` another."""
    held_out, taught = overall(results.values(), held_out=True), overall(results.values(), held_out=False)
    routes = [route for result in results.values() for route in result.routes]
    counted = [route for route in routes if route.held_out] or routes
    return _template().render(
        title=title,
        model=model,
        held_out=held_out,
        taught=taught,
        followed=sum(route.followed for route in counted),
        site_problem=next(filter(None, (result.site_problem for result in results.values())), None),
        speed_error=speed_error(results.values(), held_out=bool(held_out.routes)),
        against=against,
        changed=changed,
        failures=sum(bool(route.failure) for route in routes),
        sources={name: Source(model, f"s{n}", result) for n, (name, result) in enumerate(results.items())},
        pictures=pictures,
    )


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["metres"] = lambda error: f"{error:.{3 if error < 0.9995 else 2}f}"
    environment.filters["percent"] = "{:.2%}".format
    return environment.get_template("page.html")


class Source:
    """One source's part of the page. A scene is one tile of terrain; a drive may be several."""

    def __init__(self, model: Model, key: str, result: Evaluation) -> None:
        self.routes = sorted(result.routes, key=badness, reverse=True)
        self.largest_error = (
            max(max(route.errors.learned, route.errors.untrained) for route in self.routes) or 1
        )
        lines = [
            line for route in self.routes if not route.failure for line in (route.teacher, route.planned)
        ]
        names = {grid: f"{key}t{n}" for n, (_, grid) in enumerate(result.worst)}
        self.tiles = {name: breakdown(model, grid, lines) for grid, name in names.items()}
        self._breakdowns = list(self.tiles.values())
        self.partial = len(self.tiles) > 1 and len(self.routes) > len(result.worst)
        self.view = View.round(
            np.concatenate([each.grid.geometry.corners for each in self._breakdowns] + lines)
        )
        self.cards = [
            (route, names[grid], self.close_up(route.teacher, route.planned, route.shortest))
            for route, grid in result.worst[:CARDS]
        ]
        self.images: list[dict[str, str]] = []
        self._add_overview()
        if speed := model.speed:
            self._add_layer("speed", partial(pictures.speed, top=speed.top))
        self._add_terms()

    def parts(self, whole: Effect) -> list[Effect]:
        """The scales of one cue."""
        return [effect(self._breakdowns, name, [name]) for name in self._families[whole.name] if "@" in name]

    def close_up(self, *routes: FloatArray) -> View:
        return self.view.close_up(np.concatenate(routes), aspect=4 / 3)

    def _add_layer(self, layer: str, paint: Callable[[Breakdown], Pixels]) -> None:
        for name, tile in self.tiles.items():
            self.images.append({"id": f"{name}-{layer}", **self.view.image(paint(tile), tile.grid.geometry)})

    def _add_overview(self) -> None:
        self._add_layer("ground", lambda tile: pictures.ground(tile.grid, tile.costmap))
        self._add_layer("cost", lambda tile: pictures.cost(tile.costmap) * ~tile.unseen[..., None])
        self._add_layer("unfamiliar", pictures.unfamiliar)
        spacing = max(self.view.width, self.view.height) / 45
        self.arrows = "".join(
            self.view.arrows(*easy_ways(each, spacing), 0.8 * spacing) for each in self._breakdowns
        )
        self.backdrop = pictures.plain_layer(self._breakdowns[0].grid)
        costmap = self._breakdowns[0].costmap
        self.cheap, self.expensive = costmap.cheap / costmap.neutral, costmap.dear / costmap.neutral
        open_cells = sum(each.open.sum() for each in self._breakdowns)
        self.unfamiliar = sum(each.unfamiliar.sum() for each in self._breakdowns) / max(open_cells, 1)

    def _add_terms(self) -> None:
        self._families = families(self._breakdowns)
        effects = [effect(self._breakdowns, name, terms) for name, terms in self._families.items()]
        effects.sort(key=lambda each: each.high / each.low, reverse=True)
        self.strong = [each for each in effects[:TERM_MAPS] if each.high / each.low > 1.01]
        self.weak = effects[len(self.strong) :]
        self.strongest = max((max(each.high, 1 / each.low) for each in self.strong), default=1.0)
        for number, each in enumerate(self.strong):
            paint = partial(pictures.share, terms=self._families[each.name], limit=math.log(self.strongest))
            self._add_layer(f"term{number}", paint)
