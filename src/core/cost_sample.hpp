// What a sample of a grid says about how best to search it. Only speed depends on it.
#pragma once

#include "mmp_planner_ros/grid.hpp"

namespace mmp {

struct CostSample {
  double cheap_cost = 1;  ///< The lower quartile of costs, which sizes the queue's buckets.
  double speckle = 1;     ///< The median ratio of a block's mean cost to its lowest.
};

CostSample sample_costs(const CostGrid& grid);

}  // namespace mmp
