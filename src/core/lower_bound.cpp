#include "lower_bound.hpp"

#include "wavefront.hpp"

namespace mmp {
namespace {

/// The search goes on a little past the start, so that the bound also slopes up behind it.
constexpr double kReach = 1.02, kReachInSpeckle = 1.15;

/// The corners of blocks, joined along the blocks' sides and diagonals, for a search backwards from the goal.
/// A corner has the index of the block below it and to its left.
template <bool ByMove>
struct Corners {
  Shape shape;
  const float* lowest;
  const Rates* rates;

  std::size_t size() const { return shape.size(); }

  /// Called as a corner is queued, which is a good time to ask for the memory that its moves will read.
  double estimate(int corner) const {
    if (ByMove) {
      for (const int block : {corner, corner + shape.cols}) {
        __builtin_prefetch(rates + block);
        __builtin_prefetch(rates + block + 1);
      }
    }
    return 0;
  }

  template <class Relax>
  void moves(std::ptrdiff_t corner, int /*last_move*/, Relax relax) const {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) {
      const Cell move = kMoves[i];
      const auto rate = [&](bool right, bool above) {
        const std::ptrdiff_t block = corner + above * std::ptrdiff_t{shape.cols} + right;
        return ByMove ? rates[block][i ^ 1] : lowest[block];
      };
      // For a diagonal these are one block; for a side, the two that share it.
      const double least = std::min(rate(move.x > 0, move.y > 0), rate(move.x >= 0, move.y >= 0));
      relax(i, corner + shape.index(move), least * (ByMove ? kBlock : kBlock * norm(move.centre())));
    }
  }
};

/// Calls `use` with a wavefront that lowers the values in `to_goal`.
template <class Use>
void with_wavefront(const Query& query, double* to_goal, Use use) {
  const Blocks& blocks = query.blocks;
  const auto over = [&](auto corners) {
    use(Wavefront(corners, kBlock * query.blocks.sample().cheap_cost, query.cancel, to_goal));
  };
  if (blocks.rates()) {
    over(Corners<true>{blocks, nullptr, blocks.rates()});
  } else {
    over(Corners<false>{blocks, blocks.lowest(), nullptr});
  }
}

}  // namespace

const std::array<LowerBound::Weights, kBlock * kBlock> LowerBound::kWeights = [] {
  std::array<Weights, kBlock * kBlock> weights{};
  for (int i = 0; i < kBlock * kBlock; ++i) {
    const double x = (i % kBlock + 0.5) / kBlock, y = (i / kBlock + 0.5) / kBlock;
    weights[i] = {x, y, std::min(x, y), std::max(x + y - 1, 0.0)};
  }
  return weights;
}();

LowerBound::LowerBound(const Query& query)
    : shape_(query.blocks), to_goal_(allocate(shape_.size(), kUnreached)) {
  const double reach = query.blocks.sample().speckled() ? kReachInSpeckle : kReach;
  const auto to_start = [&, corners = corners_of(Blocks::of(query.start))] {
    double farthest = 0;
    for (const int corner : corners) farthest = std::max(farthest, to_goal_[corner]);
    return farthest;
  };
  with_wavefront(query, to_goal_.get(), [&](auto wavefront) {
    for (const int corner : corners_of(Blocks::of(query.goal))) wavefront.seed(corner);
    while (wavefront.radius() < reach * to_start() && wavefront.advance()) continue;
    cells_in_reach_ = wavefront.expansions() * kBlock * kBlock;
  });
  const double cap = reach * to_start();  // what lies farther has not been settled
  connected_ = cap < kUnreached;
  for (std::size_t i = 0; i < shape_.size(); ++i) to_goal_[i] = std::min(to_goal_[i], cap);
}

void LowerBound::repair(const Query& query, const std::vector<Window>& cheaper) {
  if (cheaper.empty()) return;
  with_wavefront(query, to_goal_.get(), [&](auto wavefront) {
    for (const Window& window : cheaper) {
      const Cell low = Blocks::of(window.first()), high = Blocks::of(window.last());
      for (int y = low.y - 1; y <= high.y; ++y) {
        for (int x = low.x - 1; x <= high.x; ++x) {
          wavefront.seed(shape_.index(Cell{x, y}), to_goal_[shape_.index(Cell{x, y})]);
        }
      }
    }
    while (wavefront.advance()) continue;
  });
}

}  // namespace mmp
