// Checks of costs and drifts. Each throws `PlanError` with `Failure::BadInput`, naming the first bad cell.
#pragma once

#include <sstream>

#include "mmp_planner_ros/errors.hpp"
#include "mmp_planner_ros/grid.hpp"

namespace mmp {

/// A drift whose squared norm is below this in single precision is surely shorter than 1.
constexpr float kSafeDriftSquared = 0.9999f;

/// Throws a `PlanError` whose message is `words`, streamed in turn.
template <class... Words>
[[noreturn]] void fail(Failure failure, const Words&... words) {
  std::ostringstream message;
  (message << ... << words);
  throw PlanError(failure, message.str());
}

void check_shape(Shape shape);

/// Every cost must be above 0 and at most `highest`; `rule` says so in the message.
void check_values(const CostGrid& grid, float highest, const char* rule);

}  // namespace mmp
