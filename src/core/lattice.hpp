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
  double per_col = 1.0 / grid.cols;

  std::size_t size() const { return grid.size(); }
  double estimate(int node) const { return to_goal(cell(node)); }

  template <class Relax>
  void moves(int node, int /*last_move*/, Relax relax) const {
    constexpr int kReach = Moves / 8;
    const Cell at = cell(node);
    if (at.x >= kReach && at.y >= kReach && at.x < grid.cols - kReach && at.y < grid.rows - kReach) {
#pragma GCC unroll 24
      for (int i = 0; i < Moves; ++i) relax(i, beside(node, kMoves[i]), move_cost(node, kMoves[i]));
    } else {
      for (int i = 0; i < Moves; ++i) {
        if (grid.contains(at + kMoves[i])) relax(i, beside(node, kMoves[i]), move_cost(node, kMoves[i]));
      }
    }
  }

  /// `grid.cell`, with no division.
  Cell cell(int node) const {
    const int row = static_cast<int>((node + 0.5) * per_col);
    return {node - row * grid.cols, row};
  }

  std::ptrdiff_t beside(std::ptrdiff_t node, Cell move) const {
    return node + move.y * std::ptrdiff_t{grid.cols} + move.x;
  }

  double move_cost(int node, Cell move) const {
    const double length = norm(move.centre());
    const auto cost = [&](Cell offset) -> double { return grid.cost[beside(node, offset)]; };
    const auto pair = [&](Cell offset) {  // two cells that the move crosses for equal lengths
      const Cell mirror = move - offset;
      const double plain = (cost(offset) + cost(mirror)) * length;
      if (Drift == 0) return plain;
      const Point pull = cost(offset) * grid.drift_at(beside(node, offset)) +
                         cost(mirror) * grid.drift_at(beside(node, mirror));
      return plain + Drift * ((move.x ? pull.x * move.x : -0.0) + (move.y ? pull.y * move.y : -0.0));
    };
    // 0 × infinity is NaN, which forbids touching the corner of a blocked cell without a branch.
    const auto corner = [&](Cell offset) { return 0 * (cost(offset) + cost(move - offset)); };
    if (move.x == 0 || move.y == 0) return pair({0, 0}) / 2;
    if (length < 2) return pair({0, 0}) / 2 + corner({move.x, 0});
    if (length < 3) return (pair({0, 0}) + pair({move.x / 2, move.y / 2})) / 4;
    const Cell ahead = {move.x / 3, move.y / 3};
    return (pair({0, 0}) + 2 * pair(ahead)) * (1.0 / 6) + corner(ahead + ahead);
  }
};

}  // namespace mmp
