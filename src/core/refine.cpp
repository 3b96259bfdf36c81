#include "refine.hpp"

#include <array>
#include <utility>

#include "mmp_planner_ros/trace.hpp"

namespace mmp {
namespace {

/// Costs closer than this share are equal but for rounding.
constexpr double kRounding = 1e-9;

/// One pass of `bend`, on legs of about `spacing` cells.
struct Pass {
  double spacing, angle;
};

/// Long legs bow the whole route; short ones then fit its bends. Finer still would follow the cells' steps.
constexpr Pass kPasses[] = {{81, 0.025}, {27, 0.05}, {9, 0.12}, {3, 0.25}, {3, 0.08}};

/// Drops every corner whose neighbours are as well joined directly.
void straighten(const CostGrid& grid, Polyline& points) {
  struct Leg {
    double cost;         // of reaching a point from the one before
    bool tried = false;  // whether the point is known to be needed between its neighbours
  };
  std::vector<Leg> legs(points.size());
  for (std::size_t i = 1; i < points.size(); ++i) legs[i].cost = line_cost(grid, points[i - 1], points[i]);
  // A pass drops no two corners in a row, so that chords grow evenly and the passes are few.
  for (std::size_t before = 0; before != points.size();) {
    before = points.size();
    std::size_t kept = 1;
    for (std::size_t i = 1; i < before; ++i) {
      if (i + 1 < before && !std::exchange(legs[i].tried, true)) {
        const double both = legs[i].cost + legs[i + 1].cost;
        const Point in = points[i] - points[kept - 1], out = points[i + 1] - points[i];
        const bool in_line = in.x * out.y == in.y * out.x && dot(in, out) > 0;
        const double chord = in_line ? both : line_cost(grid, points[kept - 1], points[i + 1]);
        if (chord < kBlocked && chord <= both * (1 + kRounding)) {
          legs[++i] = {chord};
          legs[kept - 1].tried = false;
        }
      }
      points[kept] = points[i];
      legs[kept++] = legs[i];
    }
    points.resize(kept);
  }
}

/// The nearest point to `p`, which is in the grid, that is not on the border between two cells.
Point off_borders(Point p) {
  constexpr double kInside = 0.48;  // cells from the centre
  const Point centre = nearest_cell(p).centre();
  return {std::clamp(p.x, centre.x - kInside, centre.x + kInside),
          std::clamp(p.y, centre.y - kInside, centre.y + kInside)};
}

constexpr int kLanes = 3, kStay = 1;  // to the right, in place and to the left

/// Where one corner may move to, and the cheapest way to each of those places.
struct Station {
  std::array<Point, kLanes> place;
  std::array<double, kLanes> cost;
  std::array<int, kLanes> from;
};

/// Moves all corners sideways at once, each by a step or none, to the cheapest combination. A step turns the
/// corner's shorter leg by about `angle` radians.
void bend(const CostGrid& grid, Polyline& points, double angle) {
  const std::size_t last = points.size() - 1;
  std::vector<Station> stations(points.size());
  stations[0].place.fill(points[0]);
  stations[0].cost.fill(kBlocked);
  stations[0].cost[kStay] = 0;
  for (std::size_t i = 1; i <= last; ++i) {
    const Station& before = stations[i - 1];
    Station& here = stations[i];
    Point side;
    if (i < last) {
      const Point in = points[i] - points[i - 1], out = points[i + 1] - points[i];
      const Point along = norm(out) * in + norm(in) * out;
      side =
          (angle * std::min(norm(in), norm(out)) / std::max(norm(along), 1e-30)) * Point{-along.y, along.x};
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      here.place[lane] =
          lane == kStay ? points[i] : off_borders(grid.clamp(points[i] + (lane - kStay) * side));
      here.cost[lane] = kBlocked;
      here.from[lane] = kStay;
      if (i == last && lane != kStay) continue;
      for (int from = std::max(lane - 1, 0); from <= std::min(lane + 1, kLanes - 1); ++from) {
        if (before.cost[from] >= here.cost[lane]) continue;
        const double leg = line_cost(grid, before.place[from], here.place[lane]);
        // Staying put wins a tie.
        const double cost = before.cost[from] + leg * (lane == kStay ? 1 : 1 + 100 * kRounding);
        if (cost < here.cost[lane]) {
          here.cost[lane] = cost;
          here.from[lane] = from;
        }
      }
    }
  }
  if (stations[last].cost[kStay] == kBlocked) return;
  int lane = kStay;
  for (std::size_t i = last; i > 0; lane = stations[i--].from[lane]) points[i] = stations[i].place[lane];
}

}  // namespace

Polyline subdivide(const Polyline& points, double spacing) {
  Polyline finer = {points.front()};
  for (std::size_t i = 1; i < points.size(); ++i) {
    const Point step = points[i] - points[i - 1];
    const int parts = static_cast<int>(norm(step) / spacing + 0.5);
    for (int part = 1; part < parts; ++part) {
      // A corner that falls on a border slides along the leg, since moving it sideways could block the leg.
      for (const double slide : {0.0, 0.1, -0.23}) {
        const Point p = points[i - 1] + ((part + slide) / parts) * step;
        if (!(off_borders(p) == p)) continue;
        finer.push_back(p);
        break;
      }
    }
    finer.push_back(points[i]);
  }
  return finer;
}

Route refine(const CostGrid& grid, Polyline points) {
  const Route given = {points, line_cost(grid, points)};
  bend(grid, points, 0.25);  // from the middles of blocks onto their cheap cells
  straighten(grid, points);
  for (const Pass pass : kPasses) {
    points = subdivide(points, pass.spacing);
    bend(grid, points, pass.angle);
  }
  straighten(grid, points);
  const double cost = line_cost(grid, points);
  return cost <= given.cost * (1 + 1e-6) ? Route{points, cost} : given;
}

}  // namespace mmp
