#include "blocks.hpp"

#include <cfloat>
#include <vector>

#include "checks.hpp"
#include "wavefront.hpp"

// This file makes the one pass over every cell. Its loops have no branch, so that they are vectorised.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define MMP_WIDE_VECTORS [[gnu::target_clones("avx512f", "avx2", "default")]]
#else
#define MMP_WIDE_VECTORS
#endif

namespace mmp {
namespace {

constexpr int kRun = 64;  // blocks that are read at a time
constexpr int kWidth = kRun * kBlock;
constexpr float kRoot2 = 1.41421356f;
constexpr float kShort = 0.999999f;  // takes off more than rounding can add, so that rates stay lower bounds
constexpr float kHighest = 1e37f;    // the highest cost whose rates do not overflow

/// A block is rough if its mean cost is this many times its lowest. A thin lane between inflation is not.
constexpr float kRough = 2.7f;

/// The share of a block's mean in its typical cost; the rest is its lowest. A route seeks out the cheap
/// cells, such as the middle of a corridor.
constexpr float kMeanShare = 0.02f;

constexpr float kMostTypicalDrift = 0.7f;  // along each axis, which keeps the norm below 1

/// The rows of a run of blocks.
using Rows = std::array<const float*, kBlock>;

inline float least(float a, float b) { return a < b ? a : b; }
inline float least_of_four(const float* v) { return least(least(v[0], v[1]), least(v[2], v[3])); }

/// A side can also be followed by a zigzag of two diagonals. The indices are those of `kMoves`.
inline void allow_zigzags(Rates& r) {
  r[0] = least(r[0], (r[4] + r[6]) * (kShort / 2));
  r[1] = least(r[1], (r[5] + r[7]) * (kShort / 2));
  r[2] = least(r[2], (r[4] + r[7]) * (kShort / 2));
  r[3] = least(r[3], (r[5] + r[6]) * (kShort / 2));
}

/// False if a cost is not above zero.
MMP_WIDE_VECTORS bool pool_costs(Rows cost, int blocks, float* __restrict lowest, float* __restrict typical) {
  float lows[kWidth], sums[kWidth];
  for (int x = 0; x < blocks * kBlock; ++x) {
    lows[x] = least(least(cost[0][x], cost[1][x]), least(cost[2][x], cost[3][x]));
    sums[x] = (cost[0][x] + cost[1][x]) + (cost[2][x] + cost[3][x]);
  }
  int good = 0;
  for (int b = 0; b < blocks; ++b) {
    const float* const sum = &sums[b * kBlock];
    const float mean = ((sum[0] + sum[1]) + (sum[2] + sum[3])) / (kBlock * kBlock);
    lowest[b] = least_of_four(&lows[b * kBlock]);
    typical[b] = mean > kRough * lowest[b] ? kBlocked : (1 - kMeanShare) * lowest[b] + kMeanShare * mean;
    good += (lowest[b] > 0) & (mean == mean);  // the second is false for NaN
  }
  return good == blocks;
}

MMP_WIDE_VECTORS bool all_zero(Rows drift, int blocks) {
  int any = 0;
  for (int x = 0; x < 2 * blocks * kBlock; ++x) {
    any |= (drift[0][x] != 0) | (drift[1][x] != 0) | (drift[2][x] != 0) | (drift[3][x] != 0);
  }
  return !any;
}

/// False if a drift's norm is not well below 1.
MMP_WIDE_VECTORS bool pool_drifts(Rows cost, Rows drift, int blocks, const float* lowest,
                                  Rates* __restrict rates, float* __restrict typical_drift) {
  if (all_zero(drift, blocks)) {
    for (int b = 0; b < blocks; ++b) {
      const float side = lowest[b],
                  diagonal = side < kHighest ? std::max(side * (kShort * kRoot2) - FLT_MIN, side) : side;
      rates[b] = {side, side, side, side, diagonal, diagonal, diagonal, diagonal};
      typical_drift[2 * b] = typical_drift[2 * b + 1] = 0;
    }
    return true;
  }
  float lows[8][kWidth];
  int bad = 0;
  for (int x = 0; x < blocks * kBlock; ++x) {
    Rates low;
#pragma GCC unroll 4
    for (int y = 0; y < kBlock; ++y) {
      const float c = least(cost[y][x], kHighest), u = drift[y][2 * x], v = drift[y][2 * x + 1];
      const float px = c * u, py = c * v, rising = px + py, falling = px - py;
      const float side = c * kShort, diagonal = c * (kShort * kRoot2);
      const Rates here = {side + px,         side - px,         side + py,          side - py,
                          diagonal + rising, diagonal - rising, diagonal + falling, diagonal - falling};
#pragma GCC unroll 8
      for (int i = 0; i < 8; ++i) low[i] = y ? least(low[i], here[i]) : here[i];
      bad |= !(u * u + v * v < kSafeDriftSquared);
    }
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) lows[i][x] = low[i];
  }
  for (int b = 0; b < blocks; ++b) {
    Rates r;
    const float floor = lowest[b] < kBlocked ? 0 : kBlocked;
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) r[i] = std::max(least_of_four(&lows[i][b * kBlock]) - FLT_MIN, floor);
    const float per_cost = 1 / (std::max(r[0] + r[1], r[2] + r[3]) * 1.0001f + FLT_MIN);
    typical_drift[2 * b] = std::clamp((r[0] - r[1]) * per_cost, -kMostTypicalDrift, kMostTypicalDrift);
    typical_drift[2 * b + 1] = std::clamp((r[2] - r[3]) * per_cost, -kMostTypicalDrift, kMostTypicalDrift);
    allow_zigzags(r);
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i) rates[b][i] = r[i];
  }
  return !bad;
}

/// For each block of the run that begins at `first`, the least that `move` costs to or from any of its cells.
MMP_WIDE_VECTORS void pool_moves(const CostGrid& grid, Cell first, int blocks, Cell move,
                                 float* __restrict least_move) {
  // Half of what the move costs in each cell, with a rim of one cell. Past the grid's edges, cells repeat.
  float half[kBlock + 2][kWidth + 2], lows[kWidth];
  const int width = blocks * kBlock, begin = first.x > 0 ? 0 : 1,
            end = std::min(width + 2, grid.cols - first.x + 1);
  const float length = static_cast<float>(norm(move.centre())) * kShort / 2, dx = move.x / 2.0f,
              dy = move.y / 2.0f;
  for (int y = 0; y < kBlock + 2; ++y) {
    const std::ptrdiff_t row = grid.index(Cell{first.x - 1, std::clamp(first.y + y - 1, 0, grid.rows - 1)});
    for (int x = begin; x < end; ++x) {
      const float pull = grid.drift ? dx * grid.drift[2 * (row + x)] + dy * grid.drift[2 * (row + x) + 1] : 0;
      half[y][x] = least(grid.cost[row + x], kHighest) * (length + pull);
    }
    half[y][0] = half[y][begin];
    std::fill(half[y] + end, half[y] + width + 2, half[y][end - 1]);
  }
  for (int x = 1; x <= width; ++x) {
    float low = kBlocked;
#pragma GCC unroll 4
    for (int y = 1; y <= kBlock; ++y) {
      low = least(low, half[y][x] + least(half[y + move.y][x + move.x], half[y - move.y][x - move.x]));
    }
    lows[x - 1] = low;
  }
  for (int b = 0; b < blocks; ++b) least_move[b] = std::max(least_of_four(&lows[b * kBlock]) - FLT_MIN, 0.0f);
}

/// In speckle a route cannot stay on the cheapest cells, so the cheapest moves give a much tighter bound.
/// Each of a move's two cells is charged half of it.
void pool_speckle(const CostGrid& grid, Cell first, int blocks, const float* lowest, Rates* rates) {
  float moves[8][kRun];
  for (int i = 0; i < 8; i += grid.drift ? 1 : 2) pool_moves(grid, first, blocks, kMoves[i], moves[i]);
  for (int b = 0; b < blocks; ++b) {
    // The bound needs all of a block's rates to be finite, or none.
    const float ceiling = 8 * least(lowest[b], kHighest), floor = lowest[b] < kBlocked ? 0 : kBlocked;
    for (int i = 0; i < 8; ++i)
      rates[b][i] = std::max(least(moves[grid.drift ? i : i & ~1][b], ceiling), floor);
    allow_zigzags(rates[b]);
  }
}

/// The rows of the run that begins at `first`. Past the grid's edges, the last row and column repeat.
template <int Channels>
Rows rows_at(const float* values, Shape shape, Cell first, int blocks,
             float (&spare)[kBlock][Channels * kWidth]) {
  Rows rows;
  const int inside = Channels * (shape.cols - first.x), wanted = Channels * blocks * kBlock;
  for (int y = 0; y < kBlock; ++y) {
    rows[y] = values + Channels * shape.index(Cell{first.x, std::min(first.y + y, shape.rows - 1)});
    if (inside >= wanted) continue;
    std::copy_n(rows[y], inside, spare[y]);
    for (int x = inside; x < wanted; ++x) spare[y][x] = spare[y][x - Channels];
    rows[y] = spare[y];
  }
  return rows;
}

}  // namespace

Blocks::Blocks(const CostGrid& grid) {
  check_shape(grid);
  sample_ = sample_costs(grid);
  const Cell last = of({grid.cols - 1, grid.rows - 1});
  rows = last.y + 1 + kBorder, cols = last.x + 1 + kBorder;
  lowest_ = allocate<float>(size()), typical_ = allocate<float>(size());
  if (grid.drift) drift_ = allocate<float>(2 * size());
  if (grid.drift || by_moves()) rates_ = allocate<Rates>(size());
  // Only the border is filled here. `update` fills the rest.
  for (Cell block; block.y < rows; ++block.y) {
    for (block.x = 0; block.x < cols; ++block.x) {
      if (block.x == kBorder && block.y >= kBorder && block.y <= last.y) block.x = last.x + 1;
      const int b = index(block);
      lowest_[b] = typical_[b] = kBlocked;
      if (grid.drift) drift_[2 * b] = drift_[2 * b + 1] = 0;
      if (rates_) rates_[b].fill(kBlocked);
    }
  }
  update(grid, {0, 0, grid.cols, grid.rows});
}

void Blocks::update(const CostGrid& grid, Window window) {
  const Cell low = of(window.first()), high = of(window.last());
  float spare_costs[kBlock][kWidth], spare_drifts[kBlock][2 * kWidth];
  bool sound = true;
  for (Cell block = low; block.y <= high.y; ++block.y) {
    for (block.x = low.x; block.x <= high.x; block.x += kRun) {
      const int first = index(block), count = std::min(kRun, high.x + 1 - block.x);
      const Rows cost = rows_at<1>(grid.cost, grid, first_cell(block), count, spare_costs);
      sound &= pool_costs(cost, count, &lowest_[first], &typical_[first]);
      if (grid.drift) {
        const Rows drift = rows_at<2>(grid.drift, grid, first_cell(block), count, spare_drifts);
        sound &= pool_drifts(cost, drift, count, &lowest_[first], &rates_[first], &drift_[2 * first]);
      }
      if (by_moves()) pool_speckle(grid, first_cell(block), count, &lowest_[first], &rates_[first]);
    }
  }
  if (!sound) check_values(grid, kBlocked, "costs must be positive, or infinite where blocked");
}

}  // namespace mmp
