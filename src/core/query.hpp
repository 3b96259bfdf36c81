// What every stage of a plan is given.
#pragma once

#include "mmp_planner_ros/search.hpp"
#include "cost_sample.hpp"

namespace mmp {

struct Query {
  CostGrid grid;
  Cell start, goal;
  CostSample sample;
  const Cancel& cancel;
};

}  // namespace mmp
