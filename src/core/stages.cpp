#include "stages.hpp"

#include "lattice.hpp"
#include "mmp_planner_ros/trace.hpp"

namespace mmp {
namespace {

/// The bound is for 8 neighbours. Moves at finer angles can undercut those by 7.4%.
constexpr double kUndercut = 0.926;

/// The guess runs over cells, not blocks, if fewer than this many are in reach.
constexpr std::size_t kFewCells = 5'000, kFewCellsInSpeckle = 30'000;

double bucket_width(const Query& query) { return query.blocks.sample().cheap_cost / 2; }

Polyline reversed(Polyline route) {
  std::reverse(route.begin(), route.end());
  return route;
}

/// The cheapest route on a graph over `shape`, if it costs less than `limit`.
template <class Graph>
Polyline one_way(const Query& query, const Graph& graph, Shape shape, Cell start, Cell end, double limit) {
  const int goal = shape.index(end);
  Wavefront wavefront(graph, bucket_width(query), query.cancel);
  wavefront.seed(shape.index(start));
  while (wavefront.radius() < std::min(limit, wavefront.cost(goal)) && wavefront.advance()) continue;
  return wavefront.cost(goal) < limit ? reversed(wavefront.retrace(shape, goal)) : Polyline{};
}

template <int Moves, class Estimate>
Polyline over_cells(const Query& query, Estimate estimate, double limit) {
  const auto over = [&](auto lattice) {
    return one_way(query, lattice, query.grid, query.start, query.goal, limit);
  };
  return query.grid.drift ? over(Lattice<Moves, 1, Estimate>{query.grid, estimate})
                          : over(Lattice<Moves, 0, Estimate>{query.grid, estimate});
}

struct Unguided {
  double operator()(Cell) const { return 0; }
};

template <int Drift>
Polyline both_ways(const Query& query) {
  const Lattice<8, Drift, Unguided> onward{query.grid, {}};
  const Lattice<8, -Drift, Unguided> backward{query.grid, {}};
  Wavefront out(onward, bucket_width(query), query.cancel);
  Wavefront back(backward, bucket_width(query), query.cancel);
  out.seed(query.grid.index(query.start));
  back.seed(query.grid.index(query.goal));

  int meeting = -1;
  double best = kUnreached;
  // Each side takes a long turn, so that only one front at a time has to fit in the cache.
  const auto take_turn = [&](auto& side, const auto& other) {
    const std::size_t until = other.expansions() + other.expansions() / 4;
    while (side.expansions() <= until) {
      const std::vector<int>* batch = out.radius() + back.radius() < best ? side.advance() : nullptr;
      if (!batch) return false;
      for (const int node : *batch) {
        if (!other.reached(node) || out.cost(node) + back.cost(node) >= best) continue;
        best = out.cost(node) + back.cost(node);
        meeting = node;
      }
    }
    return true;
  };
  while (take_turn(out, back) && take_turn(back, out)) continue;
  if (meeting < 0) return {};

  Polyline route = reversed(out.retrace(query.grid, meeting));
  const Polyline rest = back.retrace(query.grid, meeting);
  route.insert(route.end(), rest.begin() + 1, rest.end());
  return route;
}

/// For each move, a bit mask of the moves that are worth trying next. A cheapest route does not double back,
/// and it takes a sharp turn by a short move. Any move may follow a seed.
const std::array<unsigned, 32> kOnward = [] {
  constexpr double kShortMoveCosine = -0.1, kLongMoveCosine = 0.85;  // of the sharpest turn
  std::array<unsigned, 32> onward;
  onward.fill(~0u);
  for (int last = 0; last < 24; ++last) {
    for (int next = 0; next < 24; ++next) {
      const Point a = kMoves[last].centre(), b = kMoves[next].centre();
      if (dot(a, b) / (norm(a) * norm(b)) < (next < 8 ? kShortMoveCosine : kLongMoveCosine))
        onward[last] ^= 1u << next;
    }
  }
  return onward;
}();

/// The blocks as a graph, with costs per block length. A move that meets a rough block is traced over the
/// cells instead, which keeps narrow doors and thin lanes open.
template <int Drift>
struct BlockLattice {
  Lattice<24, Drift, Unguided> open;
  const Query* query;
  const LowerBound* bound;

  std::size_t size() const { return open.size(); }
  double estimate(int block) const { return kUndercut / kBlock * bound->at_block(block); }

  template <class Relax>
  void moves(int block, int last_move, Relax relax) const {
    const unsigned onward = kOnward[last_move];
    unsigned closed = 0;
#pragma GCC unroll 24
    for (int i = 0; i < 24; ++i) {
      if (!(onward >> i & 1)) continue;
      const double cost = open.move_cost(block, kMoves[i]);
      relax(i, open.beside(block, kMoves[i]), cost);
      if (i < 8) closed |= !(cost < kBlocked) << i;
    }
    if (!closed) return;
    const Cell at = open.grid.cell(block);
    const Point from = waypoint(at);
    for (int i = 0; i < 8; ++i) {
      const std::ptrdiff_t next = open.beside(block, kMoves[i]);
      if (!(closed >> i & 1) || query->blocks.lowest()[next] == kBlocked) continue;
      relax(i, next, traced(from, at + kMoves[i]));
    }
  }

  [[gnu::noinline]] double traced(Point from, Cell block) const {
    return line_cost(query->grid, from, waypoint(block)) / kBlock;
  }

  /// Where a route crosses a block: near its middle or, if it is rough, on an end or its cheapest cell.
  Point waypoint(Cell block) const {
    const CostGrid& grid = query->grid;
    const Cell first = Blocks::first_cell(block);
    const auto inside = [&](Cell offset) {
      return Cell{std::min(first.x + offset.x, grid.cols - 1), std::min(first.y + offset.y, grid.rows - 1)};
    };
    const int index = open.grid.index(block);
    if (!open.grid.blocked(index)) return inside({2, 2}).centre() - Point{0.44, 0.44};  // off cell borders
    for (const Cell end : {query->start, query->goal}) {
      if (open.grid.index(Blocks::of(end)) == index) return end.centre();
    }
    constexpr Cell kOutwards[] = {{1, 1}, {2, 2}, {2, 1}, {1, 2}, {0, 1}, {3, 2}, {1, 0}, {2, 3},
                                  {0, 2}, {3, 1}, {2, 0}, {1, 3}, {0, 0}, {3, 3}, {3, 0}, {0, 3}};
    const Cell* offset = kOutwards;
    while (grid.cost[grid.index(inside(*offset))] != query->blocks.lowest()[index]) ++offset;
    return inside(*offset).centre();
  }
};

template <int Drift>
Polyline over_blocks(const Query& query, const LowerBound& bound) {
  const BlockLattice<Drift> graph{{query.blocks.typical(), {}}, &query, &bound};
  Polyline route =
      one_way(query, graph, query.blocks, Blocks::of(query.start), Blocks::of(query.goal), kUnreached);
  for (Point& p : route) p = graph.waypoint(nearest_cell(p));
  return route;
}

}  // namespace

Polyline search_cells(const Query& query, const LowerBound& bound, double limit) {
  if (bound.at(query.start) >= limit) return {};
  return over_cells<8>(query, [&](Cell cell) { return bound.at(cell); }, limit);
}

Polyline search_from_both_ends(const Query& query) {
  return query.grid.drift ? both_ways<1>(query) : both_ways<0>(query);
}

Polyline guess(const Query& query, const LowerBound& bound) {
  // Small problems can afford more detail. Speckle is detail that blocks would hide.
  const bool speckled = query.blocks.sample().speckled();
  if (bound.cells_in_reach() < (speckled ? kFewCellsInSpeckle : kFewCells)) {
    return over_cells<24>(query, [&](Cell cell) { return kUndercut * bound.at(cell); }, kUnreached);
  }
  if (speckled) return {};
  return query.grid.drift ? over_blocks<1>(query, bound) : over_blocks<0>(query, bound);
}

}  // namespace mmp
