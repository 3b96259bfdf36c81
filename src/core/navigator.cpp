#include "mmp_planner_ros/navigator.hpp"

#include <iomanip>

#include "checks.hpp"
#include "mmp_planner_ros/trace.hpp"

namespace mmp {
namespace {

constexpr double kMostPoses = 1e7;
constexpr double kLeastWayOut = 1.5;  ///< Cells, so that on a coarse grid it still reaches the neighbours.

/// Marks every cell that can be reached from `seed` with `label`, and counts them. Sides suffice, since no
/// route passes between cells that meet only at a corner.
std::size_t flood(const CostGrid& grid, Cell seed, int label, std::vector<int>& labels) {
  std::size_t count = 0;
  for (std::vector<Cell> stack = {seed}; !stack.empty();) {
    const Cell c = stack.back();
    stack.pop_back();
    if (!grid.contains(c) || labels[grid.index(c)] || grid.blocked(grid.index(c))) continue;
    labels[grid.index(c)] = label;
    ++count;
    stack.insert(stack.end(), {{c.x, c.y - 1}, {c.x, c.y + 1}, {c.x - 1, c.y}, {c.x + 1, c.y}});
  }
  return count;
}

const char* describe(std::uint8_t nav2_cost) {
  if (nav2_cost == kUnknown) return "on unknown ground, which allow_unknown forbids";
  return nav2_cost == kLethal ? "in an obstacle" : "within the robot's radius of an obstacle";
}

std::string name(const char* end, Point metres) {
  std::ostringstream text;
  text << "the " << end << " (" << std::fixed << std::setprecision(2) << metres.x << ", " << metres.y << ")";
  return text.str();
}

/// Each pose faces the next, and the last has `goal_yaw`.
std::vector<Pose> facing_onward(const Polyline& points, double goal_yaw) {
  std::vector<Pose> poses(points.size());
  Point heading;
  double yaw = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Point ahead = i + 1 < points.size() ? points[i + 1] - points[i] : Point{};
    // Most steps repeat the last, and atan2 is slow.
    if (!(squared_norm(ahead - heading) < 1e-18 * squared_norm(ahead))) {
      heading = ahead;
      yaw = ahead == Point{} ? goal_yaw : std::atan2(ahead.y, ahead.x);
    }
    poses[i] = {points[i].x, points[i].y, yaw};
  }
  return poses;
}

}  // namespace

Navigator::Navigator(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
                     const std::uint8_t* nav2_cost, Rules rules)
    : geometry_(geometry),
      rules_(rules),
      merged_(learned, learned_frame, geometry, nav2_cost, rules.allow_unknown),
      planner_(merged_.grid()) {
  if (!(rules.tolerance >= 0)) fail(Failure::BadInput, "tolerance must be 0 or more, not ", rules.tolerance);
  if (!(rules.way_out >= 0)) fail(Failure::BadInput, "way_out must be 0 or more, not ", rules.way_out);
}

Polyline Navigator::route(Point start, Point goal, const Cancel& cancel) const {
  return navigate(start, goal, [&](Point from, Point to) { return planner_.plan(from, to, cancel); });
}

Polyline Navigator::replan(Point start, Point goal, const Cancel& cancel) {
  return navigate(start, goal, [&](Point from, Point to) { return planner_.replan(from, to, cancel); });
}

void Navigator::update(const std::uint8_t* nav2_cost) {
  merged_.update(nav2_cost, [&](Window window, bool fell) { planner_.update(window, fell); });
}

Polyline Navigator::navigate(Point start, Point goal, const Search& search) const {
  const Point from = geometry_.to_cells(start), to = geometry_.to_cells(goal);
  if (!geometry_.contains(from)) fail(Failure::StartOutside, name("start", start), " is outside the map");
  if (!geometry_.contains(to)) fail(Failure::GoalOutside, name("goal", goal), " is outside the map");

  const Polyline firsts = departures(from), lasts = arrivals(to);
  Polyline route = connect(firsts, lasts, search);
  if (route.empty()) {
    fail(Failure::NoRoute, "no route: obstacles separate ", name("start", start), " from ",
         name("goal", goal));
  }
  if (!(route.front() == from)) route.insert(route.begin(), from);
  for (Point& p : route) p = p == to ? goal : geometry_.to_metres(p);
  route.front() = start;
  return route;
}

/// Where the search may begin, best first: the start, or the free cells that an inscribed one can leave by.
Polyline Navigator::departures(Point start) const {
  if (!merged_.grid().blocked(geometry_.index(start))) return {start};
  const std::uint8_t cost = merged_.nav2_cost(geometry_.index(start));
  const std::string where = name("start", geometry_.to_metres(start));
  if (cost != kInscribed) fail(Failure::StartBlocked, where, " is ", describe(cost));

  const auto solid = [&](int cell) {
    return merged_.grid().blocked(cell) && merged_.nav2_cost(cell) != kInscribed;
  };
  Polyline exits;
  for (const Point exit : free_cells_near(start, way_out_cells())) {
    if (!touches(geometry_, start, exit, solid)) exits.push_back(exit);
  }
  if (exits.empty()) {
    fail(Failure::StartBlocked, where, " is ", describe(cost), ", with no way out within ", rules_.way_out,
         " m");
  }
  return exits;
}

/// Where the search may end, best first: the goal, or the free cells within tolerance of a blocked one.
Polyline Navigator::arrivals(Point goal) const {
  if (!merged_.grid().blocked(geometry_.index(goal))) return {goal};
  Polyline near = free_cells_near(goal, rules_.tolerance / geometry_.resolution);
  if (near.empty()) {
    fail(Failure::GoalBlocked, name("goal", geometry_.to_metres(goal)), " is ",
         describe(merged_.nav2_cost(geometry_.index(goal))), ", with no free ground within ",
         rules_.tolerance, " m");
  }
  return near;
}

/// The centres of the free cells within `radius` cells, nearest first.
Polyline Navigator::free_cells_near(Point p, double radius) const {
  const Point reach = {radius, radius};
  const Cell low = nearest_cell(geometry_.clamp(p - reach)), high = nearest_cell(geometry_.clamp(p + reach));
  Polyline centres;
  for (Cell c = low; c.y <= high.y; ++c.y) {
    for (c.x = low.x; c.x <= high.x; ++c.x) {
      const bool free = !merged_.grid().blocked(geometry_.index(c));
      if (free && norm(c.centre() - p) <= radius + 1e-6) centres.push_back(c.centre());
    }
  }
  std::stable_sort(centres.begin(), centres.end(),
                   [&](Point a, Point b) { return squared_norm(a - p) < squared_norm(b - p); });
  return centres;
}

/// The route between the best departure and arrival that are connected, or nothing.
Polyline Navigator::connect(const Polyline& departures, const Polyline& arrivals,
                            const Search& search) const {
  const CostGrid grid = merged_.grid();
  try {
    return search(departures.front(), arrivals.front()).points;
  } catch (const PlanError& error) {
    if (error.failure != Failure::NoRoute) throw;
  }
  if (departures.size() == 1 && arrivals.size() == 1) return {};

  std::vector<int> labels(grid.size());
  int label = 0;
  for (const Point departure : departures) {
    if (labels[grid.index(departure)]) continue;
    const double area = static_cast<double>(flood(grid, nearest_cell(departure), ++label, labels));
    for (const Point arrival : arrivals) {
      if (labels[grid.index(arrival)] == label) return search(departure, arrival).points;
    }
    // Only a small pocket is passed over. Leaving a room by another exit would squeeze through a narrow gap.
    if (area > way_out_cells() * way_out_cells()) break;
  }
  return {};
}

double Navigator::way_out_cells() const {
  return std::max(rules_.way_out / geometry_.resolution, kLeastWayOut);
}

std::vector<Pose> Navigator::poses(const Polyline& route, double goal_yaw, double spacing) const {
  if (route.empty()) return {};
  std::vector<double> along = {0};
  for (std::size_t i = 1; i < route.size(); ++i)
    along.push_back(along.back() + norm(route[i] - route[i - 1]));
  const double steps = std::max(std::ceil(along.back() / spacing - 1e-9), 1.0);
  if (!(spacing > 0 && steps <= kMostPoses))
    fail(Failure::BadInput, "a spacing of ", spacing, " m gives too many poses");

  const auto blocked = [&](Point from, Point to) {
    const auto in_cells = [&](Point p) { return geometry_.clamp(geometry_.to_cells(p)); };
    return line_cost(merged_.grid(), in_cells(from), in_cells(to)) == kBlocked;
  };
  Polyline points = {route.front()};
  std::size_t next = 1;  // the first corner not yet passed
  for (double step = 1; step <= steps && route.size() > 1; ++step) {
    const double distance = along.back() * step / steps;
    const std::size_t first_passed = next;
    while (next + 1 < route.size() && along[next] < distance) ++next;
    const double short_by = step < steps ? (along[next] - distance) / (along[next] - along[next - 1]) : 0;
    const Point point = route[next] + short_by * (route[next - 1] - route[next]);
    if (next > first_passed && blocked(points.back(), point)) {
      for (std::size_t i = first_passed; i < next; ++i) {
        if (norm(route[i] - points.back()) > 1e-6 * geometry_.resolution) points.push_back(route[i]);
      }
    }
    points.push_back(point);
  }

  return facing_onward(points, goal_yaw);
}

}  // namespace mmp
