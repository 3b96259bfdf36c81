#include "cost_sample.hpp"

#include <algorithm>
#include <vector>

#include "pool.hpp"

namespace mmp {
namespace {

double quantile(std::vector<double>& values, double share) {
  const auto nth = values.begin() + static_cast<int>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

}  // namespace

CostSample sample_costs(const CostGrid& grid) {
  constexpr int kSamples = 128;
  std::vector<double> costs, ratios;
  for (int i = 0; i < kSamples; ++i) {
    // The golden ratio spreads the samples evenly, and in step with no pattern of the map's.
    const double across = i * 0.6180339887 - static_cast<int>(i * 0.6180339887), up = (i + 0.5) / kSamples;
    const Cell corner = {static_cast<int>(across * grid.cols), static_cast<int>(up * grid.rows)};
    if (grid.blocked(grid.index(corner))) continue;
    double lowest = kBlocked, sum = 0, count = 0;
    for (int y = corner.y; y < std::min(corner.y + kBlock, grid.rows); ++y) {
      for (int x = corner.x; x < std::min(corner.x + kBlock, grid.cols); ++x) {
        const double cost = grid.cost[grid.index(Cell{x, y})];
        lowest = std::min(lowest, cost), sum += cost, ++count;
      }
    }
    costs.push_back(grid.cost[grid.index(corner)]);
    ratios.push_back(sum / count / lowest);
  }
  if (costs.empty()) return {};
  return {quantile(costs, 0.25), quantile(ratios, 0.5)};
}

}  // namespace mmp
