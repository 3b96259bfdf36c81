import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from real_data import DATA
from scipy import ndimage, sparse
from scipy.sparse.csgraph import dijkstra

from mmp_planner_ros import MmpError, NoRouteError, plan
from mmp_planner_ros.planning.search import trace

MAPS = DATA / "maps"


def smooth(rng, shape, sigma):
    field = ndimage.gaussian_filter(rng.standard_normal(shape), sigma)
    return (field - field.min()) / max(np.ptp(field), 1e-9)


def thin_lines(rng, shape, on, off):
    """Contours of a smooth field, one cell wide and broken here and there."""
    bands = (smooth(rng, shape, 8) * 6).astype(int)
    lines = bands != ndimage.minimum_filter(bands, 2)
    return np.where(lines & (rng.random(shape) > 0.02), on, off)


TERRAINS = {
    "smooth": lambda rng, shape: 1 + 20 * smooth(rng, shape, 6),
    "white noise": lambda rng, shape: rng.uniform(1, 40, shape),
    "speckle": lambda rng, shape: 1 + 20 * smooth(rng, shape, 6) + 20 * rng.random(shape),
    "speckle and rubble": lambda rng, shape: np.where(
        rng.random(shape) < 0.05, np.inf, rng.uniform(1, 3, shape)
    ),
    "huge range": lambda rng, shape: 10 ** rng.uniform(-3, 6, shape),
    "huge smooth range": lambda rng, shape: 10 ** (9 * smooth(rng, shape, 5) - 3),
    "all of float32": lambda rng, shape: 10 ** rng.uniform(-40, 38, shape),
    "rubble": lambda rng, shape: np.where(rng.random(shape) < 0.25, np.inf, 1),
    "rocks": lambda rng, shape: np.where(smooth(rng, shape, 3) > 0.65, np.inf, 1 + smooth(rng, shape, 9)),
    "thin lanes": lambda rng, shape: thin_lines(rng, shape, 0.05, 1),
    "thin walls": lambda rng, shape: thin_lines(rng, shape, np.inf, 1),
    "thin ridges": lambda rng, shape: thin_lines(rng, shape, 100, 1),
    # The lower bound is at its tightest here, so any overestimate shows.
    "blocks": lambda rng, shape: rng.uniform(1, 2, shape).repeat(4, 0).repeat(4, 1)[: shape[0], : shape[1]],
}


def random_problem(terrain, seed, largest):
    rng = np.random.default_rng(seed)
    shape = tuple(int(n) for n in rng.integers(1, largest, 2))
    cost = TERRAINS[terrain](rng, shape).astype(np.float32)
    start, goal = (tuple(rng.integers(shape)) for _ in range(2))
    cost[start], cost[goal] = (value if value < np.inf else 1 for value in (cost[start], cost[goal]))
    drift = None
    if seed % 2 == 0:
        drift = np.stack([smooth(rng, shape, seed % 6 * 3) - 0.5 for _ in "xy"], axis=-1)
        drift = (1.414 * (np.sign(drift) / 2 if seed % 8 == 0 else drift)).astype(np.float32)
    return cost, start, goal, drift


def scipy_optimum(cost, start, goal, drift=None):
    index = np.arange(cost.size).reshape(cost.shape)
    padded = np.pad(index, 1, constant_values=-1)
    flat = np.append(cost.astype(float), np.inf)  # so that index -1 is blocked
    pull = np.zeros((cost.size + 1, 2))
    pull[:-1] = 0 if drift is None else drift.reshape(-1, 2)

    def shifted(dy, dx):
        return padded[1 + dy : 1 + dy + cost.shape[0], 1 + dx : 1 + dx + cost.shape[1]].ravel()

    edges = []
    for dy, dx in {(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)} - {(0, 0)}:
        here, there = shifted(0, 0), shifted(dy, dx)
        move = flat * (np.hypot(dx, dy) + pull @ (dx, dy))
        allowed = np.isfinite(flat[here] + flat[there] + flat[shifted(dy, 0)] + flat[shifted(0, dx)])
        edges.append(((move[here] + move[there])[allowed] / 2, here[allowed], there[allowed]))
    weights, heres, theres = map(np.concatenate, zip(*edges))
    graph = sparse.csr_matrix((weights, (heres, theres)), shape=(cost.size, cost.size))
    return dijkstra(graph, indices=index[start])[index[goal]]


def touches_blocked(cost, points):
    """Whether the route meets the closed square of any blocked cell, by separating axes."""
    blocked = np.argwhere(np.isinf(cost))
    for a, b in pairwise(points):
        near = blocked[
            ((blocked >= np.minimum(a, b) - 0.5) & (blocked <= np.maximum(a, b) + 0.5)).all(axis=1)
        ]
        normal = np.array([a[1] - b[1], b[0] - a[0]])
        if (np.abs((near - a) @ normal) <= np.abs(normal).sum() / 2).any():
            return True
    return False


def check_against_scipy(cost, start, goal, drift):
    optimum = scipy_optimum(cost, start, goal, drift)
    if np.isinf(optimum):
        for any_angle in (False, True):
            with pytest.raises(NoRouteError, match="separate"):
                plan(cost, start, goal, drift=drift, any_angle=any_angle)
        return
    exact, free = (plan(cost, start, goal, drift=drift, any_angle=any_angle) for any_angle in (False, True))
    assert exact.cost == pytest.approx(optimum, rel=1e-9, abs=0)
    assert np.abs(np.diff(exact.points, axis=0)).max() <= 1
    assert free.cost <= 1.01 * optimum
    for route in (exact, free):
        assert route.points[[0, -1]].tolist() == [list(start), list(goal)]
        assert not touches_blocked(cost, route.points)
        pieces = trace(route.points, cost.shape)
        pull = 0 if drift is None else (drift.reshape(-1, 2)[pieces.cells] * pieces.headings).sum(axis=1)
        assert route.cost == pytest.approx(
            cost.ravel()[pieces.cells] @ (pieces.lengths * (1 + pull)), rel=1e-9
        )


@pytest.mark.parametrize("terrain", TERRAINS)
@pytest.mark.parametrize(("largest", "seeds"), [(7, 15), (70, 24), (420, 5)])
def test_exact_is_scipys_optimum_and_any_angle_is_within_a_percent(terrain, largest, seeds):
    for seed in range(seeds):
        check_against_scipy(*random_problem(terrain, seed, largest))


@pytest.mark.parametrize("name", ["Boston_0_512", "Boston_0_1024", "maze512-32-9"])
def test_moving_ai_lengths(name):
    if not MAPS.is_dir():
        pytest.skip("the Moving AI maps are not under MMP_DATA")
    rows = (MAPS / f"{name}.map").read_text().splitlines()[4:]
    cost = np.where(np.array([list(row) for row in rows]) == ".", 1, np.inf).astype(np.float32)
    queries = np.loadtxt(MAPS / f"{name}.map.scen", skiprows=1, usecols=range(4, 9))
    for x0, y0, x1, y1, length in queries[:: len(queries) // 40]:
        assert plan(cost, (y0, x0), (y1, x1), any_angle=False).cost == pytest.approx(length, rel=1e-7)
        route = plan(cost, (y0, x0), (y1, x1))
        assert route.cost <= 1.01 * length
        assert not touches_blocked(cost, route.points)


@pytest.mark.parametrize("size", [5, 60, 700])
def test_uniform_ground_gives_a_straight_line_between_the_points_asked_for(size):
    cost = np.full((size, size + 3), 2.0)
    for start, goal in np.random.default_rng(size).uniform(-0.5, size - 0.5, (20, 2, 2)):
        route = plan(cost, start, goal)
        assert route.points.tolist() == [start.tolist(), goal.tolist()]
        assert route.cost == pytest.approx(2 * np.linalg.norm(goal - start))


def test_a_clear_line_of_sight_is_taken_however_narrow():
    for seed in range(10):
        rng = np.random.default_rng(seed)
        start, goal = rng.uniform(0, 50, 2), rng.uniform(200, 399, 2)
        line = np.zeros((400, 400), bool)
        line.flat[trace([start, goal], line.shape).cells] = True
        rubble = (rng.random(line.shape) < 0.01) & ~ndimage.binary_dilation(line)
        assert len(plan(np.where(rubble, np.inf, 1), start, goal).points) == 2


@pytest.mark.parametrize("radius", [40, 150, 500])
def test_graded_ground_gives_the_geodesic(radius):
    """Where cost is 1 / height, as in the hyperbolic plane, the cheapest routes are arcs of circles."""
    height = np.arange(1, radius * 1.2)
    cost = np.tile(1 / height[:, None], 2 * radius)
    centre = np.array([-1, radius])
    start, goal = (centre + radius * np.array([np.sin(angle), np.cos(angle)]) for angle in (0.5, 2.4))
    route = plan(cost, start, goal)
    assert route.cost == pytest.approx(np.log(np.tan(1.2) / np.tan(0.25)), rel=2e-3)
    assert np.abs(np.linalg.norm(route.points - centre, axis=1) - radius).max() < 1 + 0.01 * radius


@pytest.mark.parametrize("degrees", [0, 10, 22, 33, 45, 70])
def test_a_route_keeps_to_the_middle_of_a_shallow_valley(degrees):
    along = np.array([np.sin(np.radians(degrees)), np.cos(np.radians(degrees))])
    across = np.array([along[1], -along[0]])
    offset = (np.moveaxis(np.indices((260, 260)), 0, -1) - 20) @ across
    route = plan(1 + 0.1 * (offset / 10) ** 2, 20 + 6 * across, 20 + 6 * across + 220 * along)
    middle = np.interp(np.arange(80, 140), (route.points - 20) @ along, (route.points - 20) @ across)
    assert np.abs(middle).max() < 1


def test_drift_sends_the_two_directions_down_different_sides():
    drift = np.zeros((21, 100, 2))
    drift[:10, :, 0], drift[11:, :, 0] = -0.4, 0.4  # going +x is cheap in the low rows
    there = plan(np.ones((21, 100)), (10, 0), (10, 99), drift=drift)
    back = plan(np.ones((21, 100)), (10, 99), (10, 0), drift=drift)
    assert there.points[1:-1, 0].max() < 10 < back.points[1:-1, 0].min()
    assert max(there.cost, back.cost) < 0.62 * 99


@pytest.mark.parametrize("any_angle", [False, True])
def test_no_route_passes_between_cells_that_touch_at_a_corner(any_angle):
    with pytest.raises(NoRouteError):
        plan(np.where(np.eye(9), np.inf, 1), (8, 0), (0, 8), any_angle=any_angle)


def test_start_and_goal_may_coincide():
    route = plan([[3.0]], (0.2, 0), (0.2, 0))
    assert route.points.tolist() == [[0.2, 0], [0.2, 0]]
    assert route.cost == 0


def test_any_array_like_will_do():
    cost = np.random.default_rng(0).integers(1, 9, (12, 17))
    expected = plan(cost.astype(np.float32), (0, 0), (11, 16)).cost
    for same in (cost, cost.tolist(), np.asfortranarray(cost), cost.repeat(2, 1)[:, ::2], cost.astype(">f4")):
        assert plan(same, [0, 0], np.array([11, 16])).cost == expected


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"cost": [[1, 1], [np.nan, 1]]}, MmpError, "row 1, column 0 is nan"),
        ({"cost": [[1, 0], [1, 1]]}, MmpError, "row 0, column 1 is 0; costs must be positive"),
        ({"cost": [[1, -np.inf], [1, 1]]}, MmpError, "is -inf"),
        ({"cost": [1, 1]}, MmpError, r"shape \(rows, cols\)"),
        ({"cost": np.ones((0, 2))}, MmpError, "empty"),
        ({"cost": [["a"]]}, MmpError, "numbers"),
        ({"cost": np.broadcast_to(1.0, (10**6, 10**6))}, MmpError, "too many"),
        ({"drift": np.zeros((2, 2))}, MmpError, r"drift must have shape \(2, 2, 2\)"),
        ({"drift": np.full((2, 2, 2), 0.8)}, MmpError, "norm 1.13"),
        ({"drift": np.full((2, 2, 2), np.nan)}, MmpError, "drift at row 0"),
        ({"start": (0, 0, 0)}, MmpError, "start must have shape"),
        ({"start": (-1, 0)}, MmpError, "start .* outside"),
        ({"goal": (1.5, 0)}, MmpError, "goal .* outside"),
        ({"goal": (np.nan, 0)}, MmpError, "goal .* outside"),
        ({"cost": [[np.inf, 1], [1, 1]]}, NoRouteError, "start .* blocked"),
        ({"cost": [[1, 1], [1, np.inf]]}, NoRouteError, "goal .* blocked"),
    ],
)
def test_failures_name_their_cause(change, error, message):
    with pytest.raises(MmpError, match=message) as caught:
        plan(**{"cost": np.ones((2, 2)), "start": (0, 0), "goal": (1, 1)} | change)
    assert caught.type is error


def test_another_thread_can_cancel_a_search_under_way():
    class SetOnceAsked(threading.Event):
        asked = threading.Event()

        def is_set(self):
            answer = super().is_set()
            self.asked.set()
            return answer

    cost = np.random.default_rng(0).random((3000, 3000), dtype=np.float32) + 0.01
    cancel = SetOnceAsked()
    with ThreadPoolExecutor() as pool:
        search = pool.submit(plan, cost, (0, 0), (2999, 2999), cancel=cancel)
        cancel.asked.wait()
        cancel.set()  # can run before the search ends only if the GIL was released
        with pytest.raises(NoRouteError, match="cancelled"):
            search.result()


def test_threads_get_the_same_routes():
    problems = [
        random_problem(terrain, 1, 200)[:3] for terrain in ("smooth", "white noise", "thin lanes")
    ] * 8
    with ThreadPoolExecutor(6) as pool:
        routes = list(pool.map(lambda problem: plan(*problem), problems))
    for problem, route in zip(problems, routes):
        assert np.array_equal(route.points, plan(*problem).points)


def test_trace_worked_out_on_paper():
    pieces = trace([(0, 0), (1, 2), (1, 2), (0, 3)], (2, 4))
    assert pieces.cells.tolist() == [0, 1, 5, 6, 6, 3]
    assert pieces.lengths == pytest.approx([5**0.5 / 4] * 4 + [2**0.5 / 2] * 2)
    assert pieces.headings[[0, -1]] == pytest.approx(np.array([[2, 1] / np.sqrt(5), [1, -1] / np.sqrt(2)]))


def test_trace_agrees_with_dense_sampling_and_leaves_out_what_is_outside():
    for a, b in np.random.default_rng(0).uniform(-6, 14, (100, 2, 2)):
        cells = np.floor(a + np.linspace(0, 1, 20_000)[:, None] * (b - a) + 0.5).astype(int)
        inside = cells[((cells >= 0) & (cells < (7, 9))).all(axis=1)]
        sampled = np.bincount(inside @ (9, 1), minlength=63) * np.linalg.norm(b - a) / 20_000
        pieces = trace([a, b], (7, 9))
        assert np.bincount(pieces.cells, pieces.lengths, 63) == pytest.approx(sampled, abs=0.01)


def test_trace_of_odd_routes():
    assert len(trace([(1, 1)], (3, 3)).cells) == len(trace(np.empty((0, 2)), (3, 3)).cells) == 0
    assert trace([(1, -1e9), (1, 1e9)], (3, 3)).lengths == pytest.approx([1, 1, 1], abs=1e-5)
    with pytest.raises(MmpError, match="finite"):
        trace([(0, 0), (np.nan, 1)], (3, 3))
