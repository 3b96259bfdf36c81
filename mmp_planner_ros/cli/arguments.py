"""The commands and their flags. Only the standard library is imported, so that `--help` is instant."""

from __future__ import annotations

import argparse
import math
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from . import console

METHODS = ("online", "batch", "qp", "apprenticeship", "projection", "learch", "auto")
_MARGIN = ("batch", "qp")
_MATCHING = ("apprenticeship", "projection")
_PLANNING = ("batch", *_MATCHING)

_SOURCE = "a bag, a trainer's store, a scene's YAML file or a GeoTIFF"
_EXAMPLES = f"""\
A SOURCE is {_SOURCE}.
`mmp COMMAND --help` lists a command's flags.

  mmp inspect drive/
  mmp train drive/ -o model.json
  mmp eval model.json another_drive/ --report report.html
  mmp plan model.json map.yaml --start 2 1.5 --goal 18 7 -o route.csv"""


def number(text: str) -> float:
    if not math.isfinite(value := float(text)):
        raise ValueError(text)
    return value


def path(text: str) -> Path:
    if not text:  # an unset shell variable, which Path would take for this folder
        raise ValueError(text)
    return Path(text)


class MethodOption(NamedTuple):
    """A flag that becomes the keyword of the same name in `train`, for the methods that take it."""

    flag: str
    methods: tuple[str, ...]
    help: str
    how: dict[str, Any]

    @property
    def keyword(self) -> str:
        return str(self.how.get("dest", self.flag[2:].replace("-", "_")))


METHOD_OPTIONS = (
    MethodOption("--power", _MARGIN, "q, the power of each route's slack", {"type": int, "choices": (1, 2)}),
    MethodOption("--beta", _MARGIN, "β, each route's weight", {"choices": ("length", "equal")}),
    MethodOption(
        "--regularisation", _MARGIN, "λ, the pull toward the prior", {"type": number, "metavar": "L"}
    ),
    MethodOption(
        "--step-rule", ("batch",), "the step's size", {"choices": ("auto", "constant", "diminishing")}
    ),
    MethodOption("--rate", ("batch",), "the constant step, or r in r/t", {"type": number, "metavar": "R"}),
    MethodOption("--tolerance", ("batch",), "stop at this relative gain", {"type": number, "metavar": "T"}),
    MethodOption("--epsilon", _MATCHING, "ε, stop at this margin", {"type": number, "metavar": "E"}),
    MethodOption("--iterations", _PLANNING, "the most passes over the routes", {"type": int, "metavar": "N"}),
    MethodOption(
        "--positivity", (*_MARGIN, *_MATCHING), "how costs stay positive", {"choices": ("cells", "clip")}
    ),
    MethodOption("--workers", _PLANNING, "routes planned at once", {"type": int, "metavar": "N"}),
    MethodOption(
        "--eight-neighbours",
        _PLANNING,
        "plan exactly, from cell to cell",
        {"action": "store_false", "dest": "any_angle"},
    ),
)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, **settings)
        self._negative_number_matcher = re.compile(r"-\.?\d")  # older Pythons take -1e-05 for a flag

    def error(self, message: str) -> NoReturn:
        console.note(f"{self.prog}: {message} (see {self.prog} --help)")
        sys.exit(2)


def parser() -> argparse.ArgumentParser:
    mmp = _Parser(
        prog="mmp",
        description="Learn what ground costs from how people drive, and plan the same way.",
        epilog=_EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = mmp.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    for name, summary, add_flags in (
        ("train", "learn a model from recorded routes", _train),
        ("plan", "plan routes on a scene", _plan),
        ("eval", "measure a model against routes that people took", _eval),
        ("costmap", "write a scene's learned costs as a map_server map", _costmap),
        ("explain", "say why a spot costs what it does", _explain),
        ("extract", "write the demonstrations found in a source, in its grid's frame", _extract),
        ("inspect", "describe any input, and what stands in the way of training", _inspect),
    ):
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        add_flags(command)
        command.add_argument("-v", "--verbose", action="store_true", help="show lists in full")
    return mmp


def _train(command: argparse.ArgumentParser) -> None:
    command.add_argument("sources", nargs="+", type=path, metavar="SOURCE", help=_SOURCE)
    _output(command, "MODEL", "the model to write, as JSON")
    command.add_argument(
        "--method",
        choices=METHODS,
        metavar="NAME",
        help=f"{', '.join(METHODS)} (the default, and the most accurate)",
    )
    command.add_argument("--priors", type=path, metavar="YAML", help="what is known before teaching")
    _site(command)
    _source_flags(command)
    robot = command.add_argument_group(
        "the robot", "As in your Nav2 parameters. They matter where there is a map."
    )
    robot.add_argument("--robot-radius", type=number, metavar="METRES")
    robot.add_argument("--inflation-radius", type=number, metavar="METRES")
    robot.add_argument("--cost-scaling-factor", type=number, metavar="FACTOR")
    robot.add_argument("--footprint-padding", type=number, metavar="METRES")
    robot.add_argument("--lethal-cost-threshold", type=number, metavar="OCCUPANCY")
    options = command.add_argument_group("method options", "For experiments; the defaults need no tuning.")
    for option in METHOD_OPTIONS:
        text = f"{option.help} ({', '.join(option.methods)})"
        options.add_argument(option.flag, default=None, help=text, **option.how)


def _plan(command: argparse.ArgumentParser) -> None:
    _model_and_scene(command)
    _point(command, "--start", "where to start: metres, or on a GeoTIFF latitude and longitude")
    _point(command, "--goal", "where to go")
    command.add_argument(
        "--pairs", type=path, metavar="CSV", help="many of them, as path_id,start_x,start_y,goal_x,goal_y"
    )
    _output(command, "FILE", "the routes to write, as path_id,x,y or .gpx")
    command.add_argument("--tolerance", type=number, metavar="METRES", help="how far a blocked goal may move")
    command.add_argument("--avoid-unknown", action="store_true", help="never cross the map's unknown cells")
    command.add_argument("--speed", action="store_true", help="add a column of the learned speed, in m/s")


def _eval(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", type=path, metavar="MODEL")
    command.add_argument("sources", nargs="+", type=path, metavar="SOURCE", help=_SOURCE)
    command.add_argument("--json", action="store_true", help="print every route's figures as JSON")
    command.add_argument(
        "--against", type=path, metavar="OTHER", help="list the plans that differ from this model's"
    )
    command.add_argument("--report", type=path, metavar="HTML", help="write a page of maps and worst cases")
    _site(command)
    _source_flags(command)


def _costmap(command: argparse.ArgumentParser) -> None:
    _model_and_scene(command)
    _output(command, "YAML", "the map to write; its image goes beside it")
    command.add_argument("--speed", action="store_true", help="write the mask for Nav2's SpeedFilter instead")


def _explain(command: argparse.ArgumentParser) -> None:
    _model_and_scene(command)
    _point(command, "--at", "the spot, in metres", required=True)


def _extract(command: argparse.ArgumentParser) -> None:
    command.add_argument("source", type=path, metavar="SOURCE", help=_SOURCE)
    _output(command, "FILE", "the demonstrations to write, as path_id,x,y or .gpx")
    _source_flags(command)


def _inspect(command: argparse.ArgumentParser) -> None:
    command.add_argument("source", type=path, metavar="SOURCE_OR_MODEL")
    command.add_argument("--json", action="store_true", help="print the findings as JSON")
    _source_flags(command)


def _model_and_scene(command: argparse.ArgumentParser) -> None:
    command.add_argument("model", type=path, metavar="MODEL")
    command.add_argument(
        "scene",
        type=path,
        metavar="SCENE",
        help="a scene's or a map's YAML file, a GeoTIFF, a bag or a store",
    )
    _site(command)


def _site(command: argparse.ArgumentParser) -> None:
    command.add_argument("--site", default="", metavar="NAME", help="which of several identical floors it is")


def _output(command: argparse.ArgumentParser, metavar: str, text: str) -> None:
    command.add_argument("-o", "--output", type=path, required=True, metavar=metavar, help=text)


def _point(command: argparse.ArgumentParser, flag: str, text: str, required: bool = False) -> None:
    command.add_argument(flag, nargs=2, type=number, metavar=("X", "Y"), help=text, required=required)


def _source_flags(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--paths", type=path, metavar="FILE", help="routes as a table or GPX, in place of the source's own"
    )
    command.add_argument(
        "--map", type=path, metavar="MAP", help="a map_server map or a GeoTIFF, in place of the source's own"
    )
    command.add_argument(
        "--ignore-layer", action="append", default=[], metavar="NAME", help="a layer to leave out; repeatable"
    )
    bags = command.add_argument_group("bags", "Needed only where several topics or frames would fit.")
    bags.add_argument(
        "--grid", action="append", default=[], metavar="TOPIC", help="a grid to read; repeatable"
    )
    bags.add_argument("--odom", metavar="TOPIC", help="the odometry, pose or NavSatFix topic to read")
    bags.add_argument("--base-frame", metavar="FRAME", help="the robot's own frame")
    bags.add_argument("--map-frame", metavar="FRAME", help="the frame that --map lies in")
    bags.add_argument("--namespace", metavar="NS", help="one robot among several")
    clouds = command.add_argument_group("point clouds", "A bag with no grid gets one from its clouds.")
    clouds.add_argument(
        "--cloud",
        action="append",
        default=[],
        metavar="TOPIC",
        help="one to use, even beside a grid; repeatable",
    )
    clouds.add_argument("--cloud-resolution", type=number, metavar="METRES", help="of that grid's cells")
    clouds.add_argument("--cloud-range", type=number, metavar="METRES", help="farther points are dropped")
    clouds.add_argument(
        "--robot-height", type=number, metavar="METRES", help="what hangs higher is no obstacle"
    )
