// The ways in which planning fails.
#pragma once

#include <stdexcept>
#include <string>

namespace mmp {

enum class Failure { BadInput, StartOutside, GoalOutside, StartBlocked, GoalBlocked, NoRoute, Cancelled };

/// `what()` is one sentence for the user; `failure` maps onto Nav2's error codes.
struct PlanError : std::runtime_error {
  PlanError(Failure kind, const std::string& why) : std::runtime_error(why), failure(kind) {}
  Failure failure;
};

}  // namespace mmp
