#include "refine.hpp"

#include <array>

#include "mmp_planner_ros/trace.hpp"

namespace mmp {
namespace {

/// Costs closer than this share are equal but for rounding.
constexpr double kRounding = 1e-9;
constexpr double kFinestSpacing = 3;  // cells

/// Drops every corner whose neighbours are as well joined directly.
void straighten(const CostGrid& grid, Polyline& points) {
  std::vector<double> legs(points.size());  // the cost of reaching each point from the one before
  for (std::size_t i = 1; i < points.size(); ++i) legs[i] = price(grid, points[i - 1], points[i]);
  // A pass drops no two corners in a row, so that chords grow evenly and the passes are few.
  for (std::size_t before = 0; before != points.size();) {
    before = points.size();
    std::size_t kept = 1;
    for (std::size_t i = 1; i < before; ++i) {
      if (i + 1 < before) {
        const double chord = price(grid, points[kept - 1], points[i + 1]);
        if (chord < kBlocked && chord <= (legs[i] + legs[i + 1]) * (1 + kRounding)) legs[++i] = chord;
      }
      points[kept] = points[i];
      legs[kept++] = legs[i];
    }
    points.resize(kept);
  }
}

/// The nearest point that is in the grid and not on the border between two cells.
Point settle(Shape shape, Point p) {
  const Point centre = nearest_cell(shape.clamp(p)).centre();
  return {std::clamp(p.x, centre.x - 0.48, centre.x + 0.48),
          std::clamp(p.y, centre.y - 0.48, centre.y + 0.48)};
}

/// Adds corners about `spacing` cells apart, without changing the route.
Polyline subdivide(Shape shape, const Polyline& points, double spacing) {
  Polyline finer = {points.front()};
  for (std::size_t i = 1; i < points.size(); ++i) {
    const Point step = points[i] - points[i - 1];
    const int parts = static_cast<int>(norm(step) / spacing + 0.5);
    for (int part = 1; part < parts; ++part) {
      // A corner that falls on a border slides along the leg, since moving it sideways could block the leg.
      for (const double slide : {0.0, 0.1, -0.23}) {
        const Point p = points[i - 1] + ((part + slide) / parts) * step;
        if (!(settle(shape, p) == p)) continue;
        finer.push_back(p);
        break;
      }
    }
    finer.push_back(points[i]);
  }
  return finer;
}

constexpr int kSide = 2, kLanes = 2 * kSide + 1;

/// Where one corner may move to, and the cheapest way to each of those places.
struct Station {
  std::array<Point, kLanes> place;
  std::array<double, kLanes> cost;
  std::array<int, kLanes> from;
};

/// Moves all corners sideways at once, each by a few steps, to the cheapest combination. A step turns the
/// corner's shorter leg by about `angle` radians.
void bend(const CostGrid& grid, Polyline& points, double angle) {
  const std::size_t last = points.size() - 1;
  std::vector<Station> stations(points.size());
  stations[0].place.fill(points[0]);
  stations[0].cost.fill(kBlocked);
  stations[0].cost[kSide] = 0;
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
      here.place[lane] = lane == kSide ? points[i] : settle(grid, points[i] + (lane - kSide) * side);
      here.cost[lane] = kBlocked;
      here.from[lane] = kSide;
      if (i == last && lane != kSide) continue;
      for (int from = std::max(lane - 1, 0); from <= std::min(lane + 1, kLanes - 1); ++from) {
        if (before.cost[from] >= here.cost[lane]) continue;
        const double leg = price(grid, before.place[from], here.place[lane]);
        // Staying put wins a tie.
        const double cost = before.cost[from] + leg * (lane == kSide ? 1 : 1 + 100 * kRounding);
        if (cost < here.cost[lane]) here.cost[lane] = cost, here.from[lane] = from;
      }
    }
  }
  if (stations[last].cost[kSide] == kBlocked) return;
  int lane = kSide;
  for (std::size_t i = last; i > 0; lane = stations[i--].from[lane]) points[i] = stations[i].place[lane];
}

}  // namespace

Route refine(const CostGrid& grid, Polyline points) {
  const Route given = {points, price(grid, points)};
  straighten(grid, points);
  // Long legs bow the whole route; short ones then fit its bends. Finer still would follow the cells' steps.
  for (double spacing = 16 * kFinestSpacing; spacing >= kFinestSpacing; spacing /= 2) {
    const std::size_t corners = points.size();
    points = subdivide(grid, points, spacing);
    if (points.size() == corners && spacing > kFinestSpacing) continue;
    for (const double angle : {0.15, 0.05}) bend(grid, points, angle);
    straighten(grid, points);
  }
  const double cost = price(grid, points);
  return cost <= given.cost * (1 + 1e-6) ? Route{points, cost} : given;
}

}  // namespace mmp
