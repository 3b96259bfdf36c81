// Coarser grids, with one cell for each square block of a finer one.
#pragma once

#include <vector>

#include "mmp_planner_ros/grid.hpp"

namespace mmp {

struct Blocks {
  Shape shape;
  std::vector<float> cost, drift;

  CostGrid grid() const { return {shape, cost.data(), drift.empty() ? nullptr : drift.data()}; }
};

/// The mean cost and drift of each block. A block with a blocked cell is blocked. `Side` is 1, 2 or 4.
template <int Side>
Blocks pool_means(const CostGrid& grid);

constexpr int kBlock = 4;   ///< The side of the blocks of `pool_minima`,
constexpr int kBorder = 2;  ///< and how many blocked ones it lays round them.

/// Blocks that cost no more than any of their cells, whatever the heading.
Blocks pool_minima(const CostGrid& grid);

}  // namespace mmp
