#include "stages.hpp"

#include "lattice.hpp"

namespace mmp {
namespace {

Polyline reversed(Polyline route) {
  std::reverse(route.begin(), route.end());
  return route;
}

template <int Moves, int Drift, class Estimate>
Polyline one_way(const Query& query, Estimate estimate, double limit) {
  const Lattice<Moves, Drift, Estimate> lattice{query.grid, estimate};
  const int goal = query.grid.index(query.goal);
  Wavefront wavefront(lattice, query.sample.cheap_cost / 2, query.cancel);
  wavefront.seed(query.grid.index(query.start));
  while (wavefront.radius() < std::min(limit, wavefront.cost(goal)) && wavefront.advance()) continue;
  return wavefront.cost(goal) < limit ? reversed(lattice.retrace(wavefront, goal)) : Polyline{};
}

template <int Moves, class Estimate>
Polyline search(const Query& query, Estimate estimate, double limit) {
  if (query.grid.drift) return one_way<Moves, 1>(query, estimate, limit);
  return one_way<Moves, 0>(query, estimate, limit);
}

struct Unguided {
  double operator()(Cell) const { return 0; }
};

template <int Drift>
Polyline both_ways(const Query& query) {
  const Lattice<8, Drift, Unguided> onward{query.grid, {}};
  const Lattice<8, -Drift, Unguided> backward{query.grid, {}};
  Wavefront out(onward, query.sample.cheap_cost / 2, query.cancel);
  Wavefront back(backward, query.sample.cheap_cost / 2, query.cancel);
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

  Polyline route = reversed(onward.retrace(out, meeting));
  const Polyline rest = backward.retrace(back, meeting);
  route.insert(route.end(), rest.begin() + 1, rest.end());
  return route;
}

template <int Block>
Polyline search_pooled(const Query& query, const LowerBound& bound) {
  const CostGrid& grid = query.grid;
  Blocks blocks = pool_means<Block>(grid);
  const auto open_block_of = [&](Cell end) {
    const Cell block = {end.x / Block, end.y / Block};
    float& cost = blocks.cost[blocks.shape.index(block)];
    if (cost == kBlocked) cost = grid.cost[grid.index(end)];
    return block;
  };
  const Query pooled = {blocks.grid(), open_block_of(query.start), open_block_of(query.goal), query.sample,
                        query.cancel};
  // The bound is for 8 neighbours. Knight's moves can undercut those by 7.4%.
  const auto estimate = [&](Cell block) {
    return 0.926 / Block * bound.at({block.x * Block + Block / 2, block.y * Block + Block / 2});
  };
  Polyline route = search<16>(pooled, estimate, kUnreached);
  for (Point& p : route) {
    p = Block * p + (Block - 1) * Point{0.52, 0.52};  // the block's middle, but off the borders of its cells
    p = {std::min(p.x, grid.cols - 1.0), std::min(p.y, grid.rows - 1.0)};
  }
  return route;
}

}  // namespace

Polyline search_cells(const Query& query, const LowerBound& bound, double limit) {
  if (bound.at(query.start) >= limit) return {};
  return search<8>(query, [&](Cell cell) { return bound.at(cell); }, limit);
}

Polyline search_from_both_ends(const Query& query) {
  return query.grid.drift ? both_ways<1>(query) : both_ways<0>(query);
}

Polyline search_blocks(const Query& query, const LowerBound& bound) {
  // Small problems can afford more detail. Speckle is detail that larger blocks would average away.
  const double speckle = query.sample.speckle;
  if (bound.cells_in_reach() < 15'000) return search_pooled<1>(query, bound);
  if (bound.cells_in_reach() < 100'000) return speckle < 1.4 ? search_pooled<2>(query, bound) : Polyline{};
  return speckle < 1.2 ? search_pooled<4>(query, bound) : Polyline{};
}

}  // namespace mmp
