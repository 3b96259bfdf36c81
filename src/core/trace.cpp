#include "mmp_planner_ros/trace.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

namespace mmp {
namespace {

/// How near to a cell's corner, in cells, counts as touching it. It dwarfs the rounding of cells to metres.
constexpr double kGraze = 0.01;

/// Calls `cross(cell, share of the segment)` for each cell from `from` to `to`, both inside the grid, and
/// `graze(cell)` for the cells on either side of a corner that the segment all but touches.
template <class Cross, class Graze>
void walk(Shape shape, Point from, Point to, Cross cross, Graze graze) {
  const Cell first = nearest_cell(from), last = nearest_cell(to);
  const Point step = to - from;
  const int step_x = step.x < 0 ? -1 : 1, step_y = step.y < 0 ? -1 : 1, row_step = step_y * shape.cols;
  const double per_x = 1 / std::max(std::abs(step.x), 1e-100), per_y = 1 / std::max(std::abs(step.y), 1e-100);
  const double near = kGraze * norm(step) * per_x * per_y;
  double next_x = (0.5 + step_x * (first.x - from.x)) * per_x;  // the share at which the next column begins
  double next_y = (0.5 + step_y * (first.y - from.y)) * per_y;
  int left_x = std::abs(last.x - first.x), left_y = std::abs(last.y - first.y);
  int cell = shape.index(first);
  double done = 0;
  const auto advance = [&](double& next, double per, int& left, int stride) {
    cross(cell, next - done);
    done = next;
    next += per;
    cell += stride;
    --left;
  };
  while (left_x && left_y) {
    if (std::abs(next_x - next_y) < near) {
      graze(cell + step_x);
      graze(cell + row_step);
    }
    if (next_x < next_y) {
      advance(next_x, per_x, left_x, step_x);
    } else {
      advance(next_y, per_y, left_y, row_step);
    }
  }
  while (left_x) advance(next_x, per_x, left_x, step_x);
  while (left_y) advance(next_y, per_y, left_y, row_step);
  cross(cell, 1 - done);
}

/// A share this small is rounding: the segment went through a corner, not through the cell beside it.
constexpr double kNoShare = 1e-12;

/// The part of a segment that is inside the grid.
std::optional<std::pair<Point, Point>> clip(Shape shape, Point from, Point to) {
  if (shape.contains(from) && shape.contains(to)) return {{from, to}};
  const Point step = to - from;
  double enter = 0, leave = 1;
  const auto narrow = [&](double at, double by, int size) {
    if (by == 0) {
      if (at < -0.5 || at >= size - 0.5) leave = 0;
      return;
    }
    const double low = (-0.5 - at) / by, high = (size - 0.5 - at) / by;
    enter = std::max(enter, std::min(low, high));
    leave = std::min(leave, std::max(low, high));
  };
  narrow(from.x, step.x, shape.cols);
  narrow(from.y, step.y, shape.rows);
  if (!(enter < leave)) return std::nullopt;
  return {{shape.clamp(from + enter * step), shape.clamp(from + leave * step)}};
}

}  // namespace

std::vector<Piece> trace(Shape shape, const Polyline& route) {
  std::vector<Piece> pieces;
  for (std::size_t i = 1; i < route.size(); ++i) {
    const auto inside = clip(shape, route[i - 1], route[i]);
    if (!inside) continue;
    const Point step = inside->second - inside->first;
    const double length = norm(step);
    if (length == 0) continue;
    const auto cross = [&](int cell, double share) {
      if (share > kNoShare) pieces.push_back({cell, share * length, (1 / length) * step});
    };
    walk(shape, inside->first, inside->second, cross, [](int) {});
  }
  return pieces;
}

double line_cost(const CostGrid& grid, Point from, Point to) {
  double mean = 0;
  Point pull;                                                         // the mean of cost × drift
  const auto graze = [&](int cell) { mean += 0 * grid.cost[cell]; };  // NaN if it is blocked
  const auto plain = [&](int cell, double share) {
    mean += (share > kNoShare ? share : 0) * grid.cost[cell];
  };
  const auto drifting = [&](int cell, double share) {
    const double cost = (share > kNoShare ? share : 0) * grid.cost[cell];
    mean += cost;
    pull = pull + cost * grid.drift_at(cell);
  };
  grid.drift ? walk(grid, from, to, drifting, graze) : walk(grid, from, to, plain, graze);
  return mean < kBlocked ? mean * norm(to - from) + dot(pull, to - from) : kBlocked;
}

double line_cost(const CostGrid& grid, const Polyline& route) {
  double total = 0;
  for (std::size_t i = 1; i < route.size(); ++i) total += line_cost(grid, route[i - 1], route[i]);
  return total;
}

bool touches(Shape shape, Point from, Point to, const std::function<bool(int)>& solid) {
  bool touched = false;
  const auto meet = [&](int cell, double = 0) { touched = touched || solid(cell); };
  walk(shape, from, to, meet, meet);
  return touched;
}

}  // namespace mmp
