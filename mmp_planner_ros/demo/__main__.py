"""`make demo`: teach the two nodes over DDS, and watch the error fall on routes that they were not taught."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import MmpError


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m mmp_planner_ros.demo", description=__doc__)
    parser.add_argument("scene", nargs="?", type=Path, help="by default, a generated warehouse and park")
    parser.add_argument("--picture", type=Path, default=Path("demo.png"))
    arguments = parser.parse_args()
    try:
        from .lesson import Lesson, teach
        from .picture import draw

        if arguments.scene:
            lessons = [Lesson.of_scene(arguments.scene)]
        else:
            lessons = [Lesson.in_a_warehouse(), Lesson.in_a_park()]
        rows = []
        for lesson in lessons:
            with TemporaryDirectory(prefix="mmp-demo-") as folder:
                rows.append((lesson, *teach(lesson, Path(folder))))
        draw(rows, arguments.picture)
    except ModuleNotFoundError as error:
        print(f"the demo needs ROS 2 and this package's messages: {error}", file=sys.stderr)
        return 1
    except MmpError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(f"\nBefore and after: {arguments.picture}")
    return 0


raise SystemExit(main())
