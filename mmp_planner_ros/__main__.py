"""`python -m mmp_planner_ros` is the `mmp` command."""

from .cli import main

raise SystemExit(main())
