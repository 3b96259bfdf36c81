// A lower bound on the cost from each cell to the goal, from a search of a grid 16 times smaller.
#pragma once

#include <algorithm>
#include <array>

#include "mmp_planner_ros/buffer.hpp"
#include "pool.hpp"
#include "query.hpp"

namespace mmp {

/// Each block of 4 × 4 cells is priced as its cheapest cell, and the blocks' corners are searched from the
/// goal. No route over 8 neighbours costs less than the result; docs/search.md has the argument.
class LowerBound {
public:
  explicit LowerBound(const Query& query);

  /// False if even the blocks leave no way from the start to the goal. Nothing else may then be asked.
  bool connected() const { return to_goal_ != nullptr; }

  /// About how many cells are nearer to the goal than the start is: the size of the problem.
  std::size_t cells_in_reach() const { return cells_in_reach_; }

  /// The lower convex envelope of the four corners round the cell. Bilinear weights would overestimate.
  double at(Cell cell) const {
    const unsigned col = cell.x, row = cell.y;
    const double* const below = &to_goal_[first_corner(cell)];
    const double* const above = below + shape_.cols;
    const Weights& w = kWeights[row % kBlock * kBlock + col % kBlock];
    const double twist = (above[1] - above[0]) - (below[1] - below[0]);
    return below[0] + w.x * (below[1] - below[0]) + w.y * (above[0] - below[0]) +
           std::min(twist * w.rising, twist * w.falling);
  }

private:
  /// A cell's place in its block, and the far corner's weight when the block is split along either diagonal.
  struct Weights {
    double x, y, rising, falling;
  };
  static const std::array<Weights, kBlock * kBlock> kWeights;

  template <class Graph>
  void spread(const Graph& corners, const Query& query);

  /// The index of the lower left corner of the cell's block.
  int first_corner(Cell cell) const {
    return (unsigned(cell.y) / kBlock + kBorder - 1) * shape_.cols + unsigned(cell.x) / kBlock + kBorder - 1;
  }

  Shape shape_;  // of the blocks with their border
  std::size_t cells_in_reach_ = 0;
  Buffer<double> to_goal_;  // from each corner
};

}  // namespace mmp
