#include "mmp_planner_ros/search.hpp"

#include "checks.hpp"
#include "mmp_planner_ros/trace.hpp"
#include "refine.hpp"
#include "stages.hpp"

namespace mmp {
namespace {

/// How much dearer than the optimum over 8 neighbours a route may be: 1%, less room for rounding.
constexpr double kAllowance = 1.0099;

void check_end(const CostGrid& grid, Point p, const char* name, Failure outside, Failure blocked) {
  if (!grid.contains(p)) {
    fail(outside, "the ", name, " (row ", p.y, ", column ", p.x, ") is outside the grid of ", grid.rows,
         " rows and ", grid.cols, " columns");
  }
  if (grid.blocked(grid.index(p))) {
    fail(blocked, "the ", name, " (row ", p.y, ", column ", p.x, ") is blocked");
  }
}

[[noreturn]] void fail_to_connect() {
  fail(Failure::NoRoute, "no route: blocked cells separate the start from the goal");
}

Query checked_query(const CostGrid& grid, Point start, Point goal, const Cancel& cancel) {
  check_shape(grid);
  check_values(grid, kBlocked, "costs must be positive, or infinite where blocked");
  check_end(grid, start, "start", Failure::StartOutside, Failure::StartBlocked);
  check_end(grid, goal, "goal", Failure::GoalOutside, Failure::GoalBlocked);
  return {grid, nearest_cell(start), nearest_cell(goal), sample_costs(grid), cancel};
}

/// Where cost leaps from cell to cell, the bound is too weak to repay its price in a long search.
bool bound_is_useless(const Query& query) {
  return query.sample.speckle > 3 && norm(query.goal.centre() - query.start.centre()) > 100;
}

}  // namespace

Route plan(const CostGrid& grid, Point start, Point goal, const Cancel& cancel) {
  const Query query = checked_query(grid, start, goal, cancel);
  Route best = {{}, kBlocked};
  const auto consider = [&](Polyline via) {
    via.insert(via.begin(), start);
    via.push_back(goal);
    Route route = refine(grid, std::move(via));
    if (route.cost < best.cost) best = std::move(route);
  };
  const auto consider_if_found = [&](Polyline found) {
    if (!found.empty()) consider(std::move(found));
  };

  if (bound_is_useless(query)) {
    consider_if_found(search_from_both_ends(query));
  } else if (const LowerBound bound(query); bound.connected()) {
    consider_if_found(search_blocks(query, bound));
    // Usually this finds nothing, and so proves that the first route is good enough.
    consider_if_found(search_cells(query, bound, best.cost / kAllowance));
  }
  if (price(grid, start, goal) < best.cost) consider({});  // a line of sight that no lattice could follow
  if (best.points.empty()) fail_to_connect();
  return best;
}

Route plan_exact(const CostGrid& grid, Point start, Point goal, const Cancel& cancel) {
  const Query query = checked_query(grid, start, goal, cancel);
  Polyline points;
  if (bound_is_useless(query)) {
    points = search_from_both_ends(query);
  } else if (const LowerBound bound(query); bound.connected()) {
    points = search_cells(query, bound, kBlocked);
  }
  if (points.empty()) fail_to_connect();
  if (points.size() == 1) points.push_back(points.front());
  return {points, price(grid, points)};
}

}  // namespace mmp
