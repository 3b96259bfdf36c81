#include "mmp_planner_ros/search.hpp"

#include <optional>
#include <utility>

#include "checks.hpp"
#include "mmp_planner_ros/trace.hpp"
#include "refine.hpp"
#include "stages.hpp"

namespace mmp {
namespace {

/// How much more than the optimum over 8 neighbours a route may cost: 1%, less room for rounding.
constexpr double kAllowance = 1.0099;

/// The last route is kept while it costs at most this many times what a fresh plan could.
constexpr double kKeepWithin = 1.005;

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

/// Where cost leaps from cell to cell, the bound is too weak to repay its time in a long search.
bool bound_is_useless(const Query& query) {
  return query.sample.speckle > 0.68 && norm(query.goal.centre() - query.start.centre()) > 100;
}

/// The cheapest of the routes between two points that it has been offered.
struct Best {
  CostGrid grid;
  Point start, goal;
  Route route = {};

  void offer(Polyline via) {
    if (via.empty()) return;
    via.insert(via.begin(), start);
    via.push_back(goal);
    Route refined = refine(grid, std::move(via));
    if (refined.cost < route.cost) route = std::move(refined);
  }

  /// Usually this finds nothing, and so proves that the route is good enough.
  void prove(const Query& query, const LowerBound& bound) {
    offer(search_cells(query, bound, route.cost / kAllowance));
  }

  Route finish() {
    if (line_cost(grid, start, goal) < route.cost)
      offer({start});  // a line of sight that no lattice could follow
    if (route.points.empty()) fail_to_connect();
    return route;
  }
};

/// A plan from nothing. It leaves the bound that it used, if any, in `bound`.
Route plan_afresh(const Query& query, Best best, std::optional<LowerBound>& bound) {
  if (bound_is_useless(query)) {
    best.offer(search_from_both_ends(query));
  } else if (bound.emplace(query).connected()) {
    best.offer(guess(query, *bound));
    best.prove(query, *bound);
  }
  return best.finish();
}

}  // namespace

/// What the last `replan` leaves for the next.
struct Planner::Memory {
  std::optional<LowerBound> bound;
  Polyline route;
  double least_cost = 0;        // that a fresh plan from the route's start could be expected to have,
  std::vector<Window> cheaper;  // but for these windows, where costs have fallen since
};

Planner::Planner(const CostGrid& grid) : grid_(grid), blocks_(std::make_unique<Blocks>(grid)) {}
Planner::Planner(Planner&&) noexcept = default;
Planner::~Planner() = default;

Query Planner::checked_query(Point start, Point goal, const Cancel& cancel) const {
  check_end(grid_, start, "start", Failure::StartOutside, Failure::StartBlocked);
  check_end(grid_, goal, "goal", Failure::GoalOutside, Failure::GoalBlocked);
  return {grid_, *blocks_, nearest_cell(start), nearest_cell(goal), sample_costs(grid_), cancel};
}

Route Planner::plan(Point start, Point goal, const Cancel& cancel) const {
  std::optional<LowerBound> bound;
  return plan_afresh(checked_query(start, goal, cancel), {grid_, start, goal}, bound);
}

Route Planner::plan_exact(Point start, Point goal, const Cancel& cancel) const {
  const Query query = checked_query(start, goal, cancel);
  Polyline points;
  if (bound_is_useless(query)) {
    points = search_from_both_ends(query);
  } else if (const LowerBound bound(query); bound.connected()) {
    points = search_cells(query, bound, kBlocked);
  }
  if (points.empty()) fail_to_connect();
  if (points.size() == 1) points.push_back(points.front());
  return {points, line_cost(grid_, points)};
}

Route Planner::replan(Point start, Point goal, const Cancel& cancel) {
  std::unique_ptr<Memory> memory = std::move(memory_);  // so that a failure leaves none
  const Query query = checked_query(start, goal, cancel);
  if (cancel && cancel()) fail(Failure::Cancelled, "planning was cancelled");
  Best best{grid_, start, goal};
  if (memory && memory->bound && memory->route.back() == goal) {
    // No route from here is cheaper than the best from the last start, less the way from there to here.
    memory->least_cost -= line_cost(grid_, memory->route.front(), start);
    best.route = rejoin(grid_, memory->route, start);
  }
  if (memory && best.route.cost <= kKeepWithin * memory->least_cost) {
    if (!memory->cheaper.empty()) {
      memory->bound->repair(query, std::exchange(memory->cheaper, {}));
      best.offer(guess(query, *memory->bound));
      memory->least_cost = best.route.cost;
    }
    best.prove(query, *memory->bound);
    best.finish();
  } else {
    memory = std::make_unique<Memory>();
    best.route = plan_afresh(query, {grid_, start, goal}, memory->bound);
    memory->least_cost = best.route.cost;
  }
  memory->least_cost = std::min(memory->least_cost, best.route.cost);
  memory->route = best.route.points;
  memory_ = std::move(memory);
  return best.route;
}

void Planner::update(Window window, bool fell) {
  blocks_->update(grid_, window);
  if (memory_ && fell) memory_->cheaper.push_back(window);
}

}  // namespace mmp
