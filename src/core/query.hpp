// What every stage of a plan is given.
#pragma once

#include "mmp_planner_ros/search.hpp"
#include "survey.hpp"

namespace mmp {

struct Query {
  CostGrid grid;
  Cell start, goal;
  Survey ground;
  const Cancel& cancel;
};

}  // namespace mmp
