#include "mend.hpp"

#include <optional>
#include <utility>

#include "mmp_planner_ros/trace.hpp"
#include "refine.hpp"

namespace mmp {
namespace {

constexpr double kBeside = 7;   // cells within which a guess runs beside the old route
constexpr double kMargin = 24;  // cells that are refined on either side of a difference

/// A point on the leg of a route that ends at `corner`.
struct Spot {
  std::size_t corner;
  Point point;
};

/// The first spot on `route`, from the leg that ends at `corner`, that is beside `p` and level with it.
std::optional<Spot> spot_beside(Point p, const Polyline& route, std::size_t corner) {
  for (; corner < route.size(); ++corner) {
    const Point from = route[corner - 1], leg = route[corner] - from;
    const double share = dot(p - from, leg) / squared_norm(leg);
    if (!(share < 1)) continue;
    const Point point = from + std::max(share, 0.0) * leg;
    if (squared_norm(p - point) < kBeside * kBeside) return Spot{corner, point};
  }
  return std::nullopt;
}

bool near(Point p, const Window& window) {
  return (p.x > window.min_x - kBeside) & (p.x < window.max_x + kBeside) & (p.y > window.min_y - kBeside) &
         (p.y < window.max_y + kBeside);
}

/// For each point of the guess, the spot on the old route that can stand for it, if any.
std::vector<std::optional<Spot>> match(const Polyline& guess, const Polyline& old,
                                       const std::vector<Window>& changed) {
  std::vector<std::optional<Spot>> spots(guess.size());
  std::vector<std::size_t> differences = {0};
  std::size_t corner = 1;
  for (std::size_t i = 1; i < guess.size(); ++i) {
    const bool at_goal = norm(guess[i] - old.back()) < kBeside;
    spots[i] = at_goal ? Spot{old.size() - 1, old.back()} : spot_beside(guess[i], old, corner);
    if (spots[i]) corner = spots[i]->corner;
    const auto touched = [&](const Window& window) { return near(guess[i], window); };
    if (!spots[i] || std::any_of(changed.begin(), changed.end(), touched)) differences.push_back(i);
  }
  for (const std::size_t i : differences) {
    const auto within_margin = [&](std::size_t j) {
      return j < guess.size() && norm(guess[j] - guess[i]) < kMargin;
    };
    for (std::size_t j = i; within_margin(j); ++j) spots[j].reset();
    for (std::size_t j = i; within_margin(j); --j) spots[j].reset();
  }
  return spots;
}

}  // namespace

Route mend(const CostGrid& grid, const Polyline& guess, const Polyline& old,
           const std::vector<Window>& changed) {
  const auto spots = match(guess, old, changed);
  Polyline points, stretch;  // what is done, and what has yet to be refined
  const auto finish_stretch = [&] {
    const Polyline refined = refine(grid, std::exchange(stretch, {})).points;
    points.insert(points.end(), refined.begin(), refined.end());
  };
  for (std::size_t i = 0; i < guess.size(); ++i) {
    if (!spots[i]) {
      if (i > 0 && spots[i - 1]) stretch = {spots[i - 1]->point};
      stretch.push_back(guess[i]);
    } else if (spots[i - 1]) {
      points.insert(points.end(), &old[spots[i - 1]->corner], &old[spots[i]->corner]);
    } else {
      stretch.push_back(spots[i]->point);
      finish_stretch();
    }
  }
  if (stretch.empty()) {
    points.push_back(guess.back());
  } else {
    finish_stretch();
  }
  const double cost = line_cost(grid, points);
  return cost < kBlocked ? Route{points, cost} : refine(grid, guess);  // a join can cut a corner
}

Polyline ahead_of(Point here, const Polyline& route) {
  Polyline points = subdivide(route, kBeside);
  const auto nearer = [&](Point a, Point b) { return squared_norm(a - here) < squared_norm(b - here); };
  points.erase(points.begin(), std::min_element(points.begin(), points.end() - 1, nearer) + 1);
  return points;
}

}  // namespace mmp
