"""Both plugins under a stream of changing and malformed costmaps. docs/contributing.md runs it sanitised."""

import math

import numpy as np
from stack import LAYER, LEARNED, MMP, floats, learned_costmap, occupancy_grid
from worlds import RESOLUTION, block

FAULTS = [
    lambda m: m.cost.pop(),
    lambda m: m.cost.append(1.0),
    lambda m: m.cost.__setitem__(-1, math.nan),
    lambda m: m.cost.__setitem__(0, math.inf),
    lambda m: m.cost.__setitem__(0, 0.0),
    lambda m: m.cost.__setitem__(-1, -1.0),
    lambda m: setattr(m, "drift", floats([0.1])),
    lambda m: setattr(m, "drift", floats(np.ones(2 * len(m.cost)))),
    lambda m: setattr(m, "neutral_cost", 0.0),
    lambda m: setattr(m, "dear_cost", math.nan),
    lambda m: setattr(m.info, "width", 0),
    lambda m: setattr(m.info, "height", 2**32 - 1),
    lambda m: setattr(m.info, "resolution", 0.0),
    lambda m: setattr(m.info.origin.position, "x", math.nan),
    lambda m: setattr(m.info.origin.orientation, "w", math.nan),
    lambda m: setattr(m.header, "frame_id", ""),
]


def random_costmap(rng):
    shape = rng.integers(1, 150, 2)
    drift = rng.uniform(-0.6, 0.6, (*shape, 2)) if rng.random() < 0.3 else ()
    cost = rng.uniform(1, 20, shape) * 10.0 ** rng.integers(-6, 7)
    return learned_costmap(cost, rng.uniform(0.02, 0.5), rng.uniform(-4, 4, 3), drift=drift)


def random_map(rng):
    """At least 8 m square, with a wall between the routes' ends that leaves a way round."""
    return occupancy_grid(block(np.zeros(rng.integers(80, 140, 2)), x=(4, 4.2), y=(0, 5)), RESOLUTION)


def test_a_thousand_plans_all_succeed(stack):
    rng = np.random.default_rng(0)
    stack.fix("map", "base_link")
    stack.latch("map", random_map(rng))
    stack.start_planner({"GridBased": MMP}, **LAYER, update_frequency=200.0)
    stack.give_learned(random_costmap(rng))
    stack.give_map(random_map(rng))

    def disturb():
        message = random_costmap(rng)
        if number % 2:
            FAULTS[number // 2 % len(FAULTS)](message)
        stack.latch(LEARNED, message)
        if number % 10 == 0:
            stack.latch("map", random_map(rng))

    for number in range(1000):
        start, goal = rng.uniform((0.5, 0.5), (3, 7.5)), rng.uniform((5, 0.5), (7.5, 7.5))
        points = stack.plan(start, goal, meanwhile=disturb).points
        assert np.allclose(points[[0, -1]], [start, goal])
        assert points[:, 1].max() > 5, f"plan {number} went through the wall"

    server = stack.server
    assert server.stop() == 0
    assert "Refused a learned costmap" in server.output
    assert "Sanitizer" not in server.output
    assert "runtime error" not in server.output
