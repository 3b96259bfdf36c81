#include "pool.hpp"

// The loops here run along whole rows with no branch, so that they are vectorised.

namespace mmp {
namespace {

Shape in_blocks(Shape shape, int side) {
  return {(shape.rows + side - 1) / side, (shape.cols + side - 1) / side};
}

/// Block means of an array with `Channels` values a cell. The last row and column repeat to fill their
/// blocks.
template <int Side, int Channels>
std::vector<float> means_of(const float* values, Shape shape) {
  const Shape pooled = in_blocks(shape, Side);
  const int width = shape.cols * Channels;
  std::vector<float> means(pooled.size() * Channels), sums;
  for (int y = 0; y < pooled.rows; ++y) {
    sums.assign(pooled.cols * Side * Channels, 0);
    for (int i = 0; i < Side; ++i) {
      const float* const row = values + std::min(y * Side + i, shape.rows - 1) * width;
      for (int x = 0; x < width; ++x) sums[x] += row[x] / (Side * Side);
    }
    for (std::size_t x = width; x < sums.size(); ++x) sums[x] = sums[x - Channels];
    float* const out = &means[y * pooled.cols * Channels];
    for (int x = 0; x < pooled.cols; ++x) {
      for (int i = 0; i < Side * Channels; ++i)
        out[x * Channels + i % Channels] += sums[x * Side * Channels + i];
    }
  }
  return means;
}

/// The largest k, rounded down, with 1 + b·h ≥ k (1 + a·h) for every heading h: a root of 1 − k = |b − k a|.
float share_kept(float ax, float ay, float bx, float by) {
  const float aa = 1 - (ax * ax + ay * ay), ab = 1 - (ax * bx + ay * by),
              bb = 0.999999f - (bx * bx + by * by);
  return std::max(bb / (ab + std::sqrt(std::max(ab * ab - aa * bb, 0.0f) + 1e-6f)),
                  1e-30f);  // no 0 × infinity
}

/// Takes each block's drift from a cell near its middle, and repeats it for each of its columns in `spread`.
void choose_drifts(const CostGrid& grid, int first_row, float* drifts, std::vector<float>& spread) {
  const int row = std::min(first_row + 1, grid.rows - 1);
  for (int first = 0; first < grid.cols; first += kBlock) {
    const int cell = grid.index(Cell{std::min(first + 1, grid.cols - 1), row});
    for (int axis = 0; axis < 2; ++axis) {
      const float drift = *drifts++ = 0.999f * grid.drift[2 * cell + axis];
      for (int i = 0; i < kBlock; ++i) spread[2 * (first + i) + axis] = drift;
    }
  }
}

void lower_to_row(const CostGrid& grid, int row, const float* block_drift, float* lowest) {
  const float* const cost = grid.cost + grid.index(Cell{0, row});
  if (!grid.drift) {
    for (int x = 0; x < grid.cols; ++x) lowest[x] = std::min(lowest[x], cost[x]);
    return;
  }
  const float* const drift = grid.drift + 2 * grid.index(Cell{0, row});
  for (int x = 0; x < grid.cols; ++x) {
    const float share =
        share_kept(block_drift[2 * x], block_drift[2 * x + 1], drift[2 * x], drift[2 * x + 1]);
    lowest[x] = std::min(lowest[x], cost[x] * std::min(share, 1.0f));  // above 1, it could overflow
  }
}

}  // namespace

template <int Side>
Blocks pool_means(const CostGrid& grid) {
  return {in_blocks(grid, Side), means_of<Side, 1>(grid.cost, grid),
          grid.drift ? means_of<Side, 2>(grid.drift, grid) : std::vector<float>{}};
}
template Blocks pool_means<1>(const CostGrid&);
template Blocks pool_means<2>(const CostGrid&);
template Blocks pool_means<4>(const CostGrid&);

Blocks pool_minima(const CostGrid& grid) {
  const Shape inner = in_blocks(grid, kBlock), shape = {inner.rows + 2 * kBorder, inner.cols + 2 * kBorder};
  Blocks blocks = {shape, std::vector<float>(shape.size(), kBlocked),
                   std::vector<float>(grid.drift ? 2 * shape.size() : 0)};
  std::vector<float> lowest, block_drift(2 * kBlock * inner.cols);
  for (int y = 0; y < inner.rows; ++y) {
    const int first = shape.index(Cell{kBorder, kBorder + y});
    if (grid.drift) choose_drifts(grid, y * kBlock, &blocks.drift[2 * first], block_drift);
    lowest.assign(kBlock * inner.cols, kBlocked);
    for (int row = y * kBlock; row < std::min((y + 1) * kBlock, grid.rows); ++row) {
      lower_to_row(grid, row, block_drift.data(), lowest.data());
    }
    for (int x = 0; x < inner.cols; ++x) {
      const float* const four = &lowest[x * kBlock];
      blocks.cost[first + x] = std::min(std::min(four[0], four[1]), std::min(four[2], four[3]));
    }
  }
  return blocks;
}

}  // namespace mmp
