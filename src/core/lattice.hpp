// A cost grid as a graph for `Wavefront`.
#pragma once

#include "wavefront.hpp"

namespace mmp {

/// Cell centres joined by the first `Moves` moves, each costing its line integral.
/// `Drift` is 0 for a grid with none, 1 for a search along the route, and -1 for one from its end backwards.
template <int Moves, int Drift, class Estimate>
struct Lattice {
  CostGrid grid;
  Estimate to_goal;  ///< Takes a `Cell`.

  std::size_t size() const { return grid.size(); }
  double estimate(int node) const { return to_goal(grid.cell(node)); }

  template <class Relax>
  void moves(int node, int /*last_move*/, Relax relax) const {
    constexpr int kReach = Moves / 8;
    const Cell at = grid.cell(node);
    if (at.x >= kReach && at.y >= kReach && at.x < grid.cols - kReach && at.y < grid.rows - kReach) {
#pragma GCC unroll 24
      for (int i = 0; i < Moves; ++i) relax(i, beside(node, kMoves[i]), move_cost(node, kMoves[i]));
    } else {
      moves_at_edge(node, relax);
    }
  }

  template <class Relax>
  void moves_at_edge(int node, Relax relax) const {
#pragma GCC unroll 8
    for (int i = 0; i < Moves; ++i) {
      if (grid.contains(grid.cell(node) + kMoves[i]))
        relax(i, beside(node, kMoves[i]), move_cost(node, kMoves[i]));
    }
  }

  std::ptrdiff_t beside(std::ptrdiff_t node, Cell move) const {
    return node + move.y * std::ptrdiff_t{grid.cols} + move.x;
  }

  double move_cost(int node, Cell move) const {
    const double length = norm(move.centre());
    const auto cost = [&](Cell offset) -> double { return grid.cost[beside(node, offset)]; };
    // The cost in two cells, at `offset` from either end of the move, that each hold `share` of its length.
    const auto pair = [&](Cell offset, double share) {
      const Cell mirror = move - offset;
      const double plain = (cost(offset) + cost(mirror)) * (share * length);
      if (Drift == 0) return plain;
      const Point pull = cost(offset) * grid.drift_at(beside(node, offset)) +
                         cost(mirror) * grid.drift_at(beside(node, mirror));
      const Point step = (Drift * share) * move.centre();
      if (move.y == 0) return plain + pull.x * step.x;
      if (move.x == 0) return plain + pull.y * step.y;
      return plain + dot(pull, step);
    };
    // 0 × infinity is NaN, which forbids touching the corner of a blocked cell without a branch.
    const auto corner = [&](Cell offset) { return 0 * cost(offset) + 0 * cost(move - offset); };
    if (move.x == 0 || move.y == 0) return pair({0, 0}, 0.5);
    if (length < 2) return pair({0, 0}, 0.5) + corner({move.x, 0});
    if (length < 3) return pair({0, 0}, 0.25) + pair({move.x / 2, move.y / 2}, 0.25);
    const Cell ahead = {move.x / 3, move.y / 3};
    return pair({0, 0}, 1.0 / 6) + pair(ahead, 1.0 / 3) + corner(ahead + ahead);
  }
};

}  // namespace mmp
