// A lower bound on the cost from each cell to the goal, from a search of the blocks.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "query.hpp"

namespace mmp {

/// The blocks' corners are searched from the goal, with each move at its block's rate. No route over 8
/// neighbours costs less than the result.
///
/// Proof. It is enough that the bound is continuous, is zero at the goal, and falls no faster than the
/// `Rates` within each block. (A side's rate is capped at that of a zigzag of two diagonals.)
///  1. The search gives values that obey the rates between any two corners of a block. A side that two blocks
///     share takes the lower rate, and the corners of the goal's block start at zero.
///  2. Interpolated linearly along the sides, they obey the rates between any two points of the outline.
///  3. Inside, the bound is the lower convex envelope of the four values: two triangles. A triangle can be
///     too steep only uphill along a diagonal. Sliding the higher of two points that way to the outline only
///     worsens any violation, and on the outline there is none.
class LowerBound {
public:
  explicit LowerBound(const Query& query);

  /// Makes the bound hold again after costs have fallen in some windows. Where they rise, it still holds.
  void repair(const Query& query, const std::vector<Window>& cheaper);

  /// False if even the blocks leave no way from the start to the goal.
  bool connected() const { return connected_; }

  /// About how many cells are nearer to the goal than the start is: the size of the problem.
  std::size_t cells_in_reach() const { return cells_in_reach_; }

  /// The lower convex envelope of the four corners round the cell. Bilinear weights would overestimate.
  double at(Cell cell) const {
    const unsigned col = cell.x, row = cell.y;
    const double* const above =
        &to_goal_[(row / kBlock + kBorder) * shape_.cols + col / kBlock + kBorder - 1];
    const double* const below = above - shape_.cols;
    const Weights& w = kWeights[row % kBlock * kBlock + col % kBlock];
    const double twist = (above[1] - above[0]) - (below[1] - below[0]);
    return below[0] + w.x * (below[1] - below[0]) + w.y * (above[0] - below[0]) +
           std::min(twist * w.rising, twist * w.falling);
  }

  /// The same at the middle of a block.
  double at_block(int block) const {
    const double* const above = &to_goal_[block - 1];
    const double* const below = above - shape_.cols;
    return std::min(below[0] + above[1], below[1] + above[0]) / 2;
  }

private:
  /// A cell's position in its block, and the far corner's weight when the block is split along either
  /// diagonal.
  struct Weights {
    double x, y, rising, falling;
  };
  static const std::array<Weights, kBlock * kBlock> kWeights;

  std::array<int, 4> corners_of(Cell block) const {
    const int last = shape_.index(block);
    return {last - shape_.cols - 1, last - shape_.cols, last - 1, last};
  }

  Shape shape_;  // of the blocks
  bool connected_ = false;
  std::size_t cells_in_reach_ = 0;
  Buffer<double> to_goal_;  // from each corner
};

}  // namespace mmp
