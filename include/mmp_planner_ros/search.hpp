// The cheapest route over a cost grid. docs/search.md says how it works and what it guarantees.
#pragma once

#include <functional>
#include <memory>

#include "mmp_planner_ros/errors.hpp"
#include "mmp_planner_ros/grid.hpp"

namespace mmp {

/// Polled during a search, which ends with `Failure::Cancelled` once it returns true. May be empty.
using Cancel = std::function<bool()>;

struct Route {
  Polyline points;         ///< At least two, joined by straight segments.
  double cost = kBlocked;  ///< The line integral of cost along them.
};

class Blocks;
struct Query;

/// Routes over one cost grid, which must outlive it. Its `const` methods may run in parallel. All throw
/// `PlanError`.
class Planner {
public:
  explicit Planner(const CostGrid& grid);
  Planner(Planner&&) noexcept;
  ~Planner();

  /// A route at any angle, exactly from `start` to `goal`, never 1% more expensive than `plan_exact`'s.
  Route plan(Point start, Point goal, const Cancel& cancel = {}) const;

  /// The optimum over 8 neighbours with no corner cutting, between the centres of the ends' cells.
  Route plan_exact(Point start, Point goal, const Cancel& cancel = {}) const;

  /// As `plan`, with the same guarantees, but it builds on the last `replan` if that had the same goal.
  Route replan(Point start, Point goal, const Cancel& cancel = {});

  /// Must be called after the costs in `window` have changed. `fell` says whether any is now lower.
  void update(Window window, bool fell);

private:
  struct Memory;

  Query checked_query(Point start, Point goal, const Cancel& cancel) const;
  Route plan_from(Memory& memory, Point start, Point goal, const Cancel& cancel) const;

  CostGrid grid_;
  std::unique_ptr<Blocks> blocks_;
  std::unique_ptr<Memory> memory_;
};

}  // namespace mmp
