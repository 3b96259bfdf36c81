#include "mmp_planner_ros/search.hpp"

#include <optional>

#include "checks.hpp"
#include "mend.hpp"
#include "mmp_planner_ros/trace.hpp"
#include "refine.hpp"
#include "stages.hpp"

namespace mmp {
namespace {

/// How much more than the optimum over 8 neighbours a route may cost: 1%, less room for rounding.
constexpr double kAllowance = 1.0099;

/// The last route is kept while it costs at most this many times what a fresh plan could.
constexpr double kKeepWithin = 1.005;

/// The bound is made again once its gap to the route's cost has widened by this share of that cost.
constexpr double kStale = 0.02;
constexpr std::size_t kMostChanges = 4000;  ///< Changed windows, past which a fresh plan is quicker.
constexpr double kLongSearch = 100;         ///< Cells between the ends.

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
  return query.blocks.sample().noisy() && norm(query.goal.centre() - query.start.centre()) > kLongSearch;
}

}  // namespace

/// What a plan leaves for the next to the same goal.
struct Planner::Memory {
  std::optional<LowerBound> bound;
  double gap = 0;  ///< By how much the route's cost exceeded the bound, when that was made.
  Polyline route;
  double least_cost = 0;        ///< The least that a fresh plan from the route's start could have cost.
  std::vector<Window> changed;  ///< Where costs have changed since.
  std::vector<Window> cheaper;  ///< Those of them where a cost fell.
};

Planner::Planner(const CostGrid& grid) : grid_(grid), blocks_(std::make_unique<Blocks>(grid)) {}
Planner::Planner(Planner&&) noexcept = default;
Planner::~Planner() = default;

Query Planner::checked_query(Point start, Point goal, const Cancel& cancel) const {
  check_end(grid_, start, "start", Failure::StartOutside, Failure::StartBlocked);
  check_end(grid_, goal, "goal", Failure::GoalOutside, Failure::GoalBlocked);
  return {grid_, *blocks_, nearest_cell(start), nearest_cell(goal), cancel};
}

Route Planner::plan(Point start, Point goal, const Cancel& cancel) const {
  Memory none;
  return plan_from(none, start, goal, cancel);
}

Route Planner::replan(Point start, Point goal, const Cancel& cancel) {
  std::unique_ptr<Memory> memory = std::move(memory_);  // so that a failure leaves none
  if (!memory || !(memory->route.back() == goal)) memory = std::make_unique<Memory>();
  Route route = plan_from(*memory, start, goal, cancel);
  memory->route = route.points;
  if (memory->gap == kBlocked) memory->bound.reset();  // there was no guess to build on
  memory->least_cost = std::min(memory->least_cost, route.cost);
  memory->changed.clear();
  memory->cheaper.clear();
  memory_ = std::move(memory);
  return route;
}

Route Planner::plan_from(Memory& memory, Point start, Point goal, const Cancel& cancel) const {
  const Query query = checked_query(start, goal, cancel);
  Route best;
  const auto consider = [&](Polyline via, bool beside_last_route = false) {
    if (via.empty()) return;
    via.insert(via.begin(), start);
    via.push_back(goal);
    Route route =
        beside_last_route ? mend(grid_, via, memory.route, memory.changed) : refine(grid_, std::move(via));
    if (route.cost < best.cost) best = std::move(route);
  };

  std::optional<LowerBound>& bound = memory.bound;
  const auto gap = [&] { return best.cost - bound->at(query.start); };
  if (bound) {
    // Unless a cost fell, no route from here beats the best from the last start, less the way here.
    memory.least_cost -= line_cost(grid_, memory.route.front(), start);
    if (memory.cheaper.empty()) consider(ahead_of(start, memory.route), true);
    if (!(best.cost <= kKeepWithin * memory.least_cost)) {
      bound->repair(query, memory.cheaper);
      consider(guess(query, *bound), true);
      memory.least_cost = best.cost;
    }
    if (!(gap() - memory.gap < kStale * best.cost)) bound.reset();
  }
  if (!bound && bound_is_useless(query)) {
    consider(search_from_both_ends(query));
  } else if (!bound && bound.emplace(query).connected()) {
    if (best.points.empty()) consider(guess(query, *bound));
    memory.gap = gap();
    memory.least_cost = best.cost;
  }
  // Usually this finds nothing, and so proves that the guess is good enough.
  if (bound && bound->connected()) consider(search_cells(query, *bound, best.cost / kAllowance));
  // There may be a line of sight that no lattice could follow.
  if (line_cost(grid_, start, goal) < best.cost) consider({start});
  if (best.points.empty()) fail_to_connect();
  return best;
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

void Planner::update(Window window, bool fell) {
  // The blocks beside the window read its outermost cells too.
  window = {std::max(window.min_x - 1, 0), std::max(window.min_y - 1, 0),
            std::min(window.max_x + 1, grid_.cols), std::min(window.max_y + 1, grid_.rows)};
  blocks_->update(grid_, window);
  if (!memory_) return;
  memory_->changed.push_back(window);
  if (fell) memory_->cheaper.push_back(window);
  if (memory_->changed.size() > kMostChanges) memory_.reset();
}

}  // namespace mmp
