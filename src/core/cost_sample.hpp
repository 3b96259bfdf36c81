// What a sample of a grid says about how best to search it.
#pragma once

#include "mmp_planner_ros/grid.hpp"

namespace mmp {

struct CostSample {
  double cheap_cost = 1;  ///< The lower quartile of costs, which sizes the queue's buckets.

  /// How far the two diagonals of 2 × 2 cells typically differ, over their mean cost: 0 on any even slope,
  /// such as inflation's, and about 0.9 in white noise.
  double speckle = 0;

  /// Whether blocks hide too much for a guess on them.
  bool speckled() const { return speckle > 0.17; }

  /// Whether the lower bound is too weak to be of use in a long search.
  bool noisy() const { return speckle > 0.68; }
};

CostSample sample_costs(const CostGrid& grid);

}  // namespace mmp
