#include "lower_bound.hpp"

#include "wavefront.hpp"

namespace mmp {
namespace {

/// The corners of blocks, joined along the blocks' sides and diagonals, for a search backwards from the goal.
/// A corner has the index of the block below it and to its left.
template <bool Drifts>
struct Corners {
  CostGrid blocks;

  std::size_t size() const { return blocks.size(); }
  double estimate(int) const { return 0; }

  template <class Relax>
  void moves(int corner, Relax relax) const {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const Cell move = kMoves[i];
      const Point back = -kBlock * move.centre();
      const auto through = [&](bool right, bool above) {
        const int block = corner + blocks.index(Cell{right, above});
        return Drifts ? blocks.price(block, back, norm(back)) : blocks.cost[block] * norm(back);
      };
      // For a diagonal these are one block; for a side, the two that share it.
      relax(i, corner + blocks.index(move),
            std::min(through(move.x > 0, move.y > 0), through(move.x >= 0, move.y >= 0)));
    }
  }
};

}  // namespace

const std::array<LowerBound::Weights, kBlock * kBlock> LowerBound::kWeights = [] {
  std::array<Weights, kBlock * kBlock> weights{};
  for (int i = 0; i < kBlock * kBlock; ++i) {
    const double x = (i % kBlock + 0.5) / kBlock, y = (i / kBlock + 0.5) / kBlock;
    weights[i] = {x, y, std::min(x, y), std::max(x + y - 1, 0.0)};
  }
  return weights;
}();

LowerBound::LowerBound(const Query& query) {
  const Blocks blocks = pool_minima(query.grid);
  shape_ = blocks.shape;
  query.grid.drift ? spread(Corners<true>{blocks.grid()}, query)
                   : spread(Corners<false>{blocks.grid()}, query);
}

template <class Graph>
void LowerBound::spread(const Graph& corners, const Query& query) {
  const std::array<int, 4> offsets = {0, 1, shape_.cols, shape_.cols + 1};
  Wavefront wavefront(corners, kBlock * query.sample.cheap_cost, query.cancel);
  for (const int offset : offsets) wavefront.seed(first_corner(query.goal) + offset);
  const auto to_start = [&] {
    double farthest = 0;
    for (const int offset : offsets)
      farthest = std::max(farthest, wavefront.cost(first_corner(query.start) + offset));
    return farthest;
  };
  while (wavefront.radius() < to_start() && wavefront.advance()) continue;
  const double cap = to_start();  // what lies farther has not been settled
  if (cap == kUnreached) return;

  cells_in_reach_ = wavefront.expansions() * kBlock * kBlock;
  to_goal_ = allocate<double>(shape_.size());
  for (int i = 0; i < static_cast<int>(shape_.size()); ++i) to_goal_[i] = std::min(wavefront.cost(i), cap);
}

}  // namespace mmp
