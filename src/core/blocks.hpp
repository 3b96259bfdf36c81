// A grid 16 times smaller than the costs, on which most of the searching is done.
#pragma once

#include <array>

#include "cost_sample.hpp"
#include "mmp_planner_ros/buffer.hpp"
#include "mmp_planner_ros/grid.hpp"

namespace mmp {

constexpr int kBlock = 4;   ///< The side of a block, in cells.
constexpr int kBorder = 3;  ///< How many blocked blocks lie round the grid, so that no move leaves it.

/// A block's rates: for each of the first 8 of `kMoves`, a lower bound on what it costs in the block.
using Rates = std::array<float, 8>;

class Blocks : public Shape {
public:
  /// Reads every cost and drift, so it checks them too. Throws `PlanError`.
  explicit Blocks(const CostGrid& grid);

  /// Reads the blocks that hold the cells of `window` again. They depend on a rim of one cell round them.
  void update(const CostGrid& grid, Window window);

  static Cell of(Cell cell) { return {cell.x / kBlock + kBorder, cell.y / kBlock + kBorder}; }
  static Cell first_cell(Cell block) { return {(block.x - kBorder) * kBlock, (block.y - kBorder) * kBlock}; }

  /// The cost of a block's cheapest cell.
  const float* lowest() const { return lowest_.get(); }

  /// Null if there is no drift or speckle. Each rate is then `lowest` times the move's length.
  const Rates* rates() const { return rates_.get(); }

  /// About what a good route pays in each block. A rough block, which is partly blocked or holds
  /// very unlike costs, has no such cost and is blocked here.
  CostGrid typical() const { return {*this, typical_.get(), drift_.get()}; }

  /// A sample of the costs as they were when the blocks were first made.
  CostSample sample() const { return sample_; }

private:
  bool by_moves() const { return sample_.speckled() && !sample_.noisy(); }

  CostSample sample_;
  Buffer<float> lowest_, typical_, drift_;
  Buffer<Rates> rates_;
};

}  // namespace mmp
