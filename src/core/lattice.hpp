// A cost grid as a graph for `Wavefront`.
#pragma once

#include "wavefront.hpp"

namespace mmp {

/// Cell centres joined by the first `Moves` moves, each priced by its line integral.
/// `Drift` is 0 for a grid with none, 1 for a search along the route, and -1 for one from its end backwards.
template <int Moves, int Drift, class Estimate>
struct Lattice {
  CostGrid grid;
  Estimate to_goal;  ///< Takes a `Cell`.

  std::size_t size() const { return grid.size(); }
  double estimate(int node) const { return to_goal(grid.cell(node)); }

  template <class Relax>
  void moves(int node, Relax relax) const {
    constexpr int kReach = Moves / 8;
    const Cell at = grid.cell(node);
    if (at.x >= kReach && at.y >= kReach && at.x < grid.cols - kReach && at.y < grid.rows - kReach) {
      moves_where(node, relax, [](Cell) { return true; });
    } else {
      moves_where(node, relax, [&](Cell move) { return grid.contains(Cell{at.x + move.x, at.y + move.y}); });
    }
  }

  /// The centres from `node` back to the wavefront's seed.
  Polyline retrace(const Wavefront<Lattice>& wavefront, int node) const {
    Polyline route = {grid.cell(node).centre()};
    while (wavefront.last_move(node) != wavefront.kSeed) {
      node -= grid.index(kMoves[wavefront.last_move(node)]);
      route.push_back(grid.cell(node).centre());
    }
    return route;
  }

  template <class Relax, class Inside>
  void moves_where(int node, Relax relax, Inside inside) const {
#pragma GCC unroll 16
    for (int i = 0; i < Moves; ++i) {
      if (inside(kMoves[i])) relax(i, beside(node, kMoves[i]), price(node, kMoves[i]));
    }
  }

  std::ptrdiff_t beside(std::ptrdiff_t node, Cell move) const {
    return node + move.y * std::ptrdiff_t{grid.cols} + move.x;
  }

  double price(int node, Cell move) const {
    const double length = norm(move.centre());
    const auto cost = [&](Cell offset) -> double { return grid.cost[beside(node, offset)]; };
    const auto rate = [&](Cell offset) {
      if (Drift == 0) return cost(offset);
      return cost(offset) * (1 + dot(grid.drift_at(beside(node, offset)), (Drift / length) * move.centre()));
    };
    const double ends = rate({0, 0}) + rate(move);
    if (move.x == 0 || move.y == 0) return ends / 2;
    // 0 × infinity is NaN, which forbids cutting a blocked corner without a branch.
    if (length < 2) return ends * (length / 2) + (0 * cost({move.x, 0}) + 0 * cost({0, move.y}));
    const Cell half = {move.x / 2, move.y / 2};
    return (ends + rate(half) + rate({move.x - half.x, move.y - half.y})) * (length / 4);
  }
};

}  // namespace mmp
