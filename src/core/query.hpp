// What every stage of a plan is given.
#pragma once

#include "blocks.hpp"
#include "mmp_planner_ros/search.hpp"

namespace mmp {

struct Query {
  CostGrid grid;
  const Blocks& blocks;
  Cell start, goal;
  const Cancel& cancel;
};

}  // namespace mmp
