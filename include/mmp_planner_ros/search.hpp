// The cheapest route over a cost grid. docs/search.md says how it works and what it guarantees.
#pragma once

#include <functional>

#include "mmp_planner_ros/errors.hpp"
#include "mmp_planner_ros/grid.hpp"

namespace mmp {

/// Polled during a search, which ends with `Failure::Cancelled` once it returns true. May be empty.
using Cancel = std::function<bool()>;

struct Route {
  Polyline points;  ///< At least two, joined by straight segments.
  double cost = 0;  ///< The line integral of cost along them.
};

/// A route at any angle, exactly from `start` to `goal`, never 1% dearer than `plan_exact`'s.
/// Throws `PlanError`.
Route plan(const CostGrid& grid, Point start, Point goal, const Cancel& cancel = {});

/// The optimum over 8 neighbours with no corner cutting, between the centres of the ends' cells.
/// Throws `PlanError`.
Route plan_exact(const CostGrid& grid, Point start, Point goal, const Cancel& cancel = {});

}  // namespace mmp
