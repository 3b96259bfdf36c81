#include "cost_sample.hpp"

#include <algorithm>
#include <vector>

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
  constexpr double kGoldenRatio = 0.6180339887;
  constexpr double kWallRatio = 3;  // a blocked cell counts as this many times the sampled one
  std::vector<double> costs, speckles;
  for (int i = 0; i < kSamples; ++i) {
    // The golden ratio spreads the samples evenly, and out of step with any pattern in the map.
    const double across = i * kGoldenRatio - static_cast<int>(i * kGoldenRatio), up = (i + 0.5) / kSamples;
    const Cell corner = {static_cast<int>(across * grid.cols), static_cast<int>(up * grid.rows)};
    const float cost = grid.cost[grid.index(corner)];
    if (!(cost > 0 && cost < kBlocked)) continue;  // the costs have yet to be checked
    costs.push_back(cost);
    const auto at = [&](int x, int y) {
      const int cell =
          grid.index(Cell{std::min(corner.x + x, grid.cols - 1), std::min(corner.y + y, grid.rows - 1)});
      return grid.cost[cell] > 0 && !grid.blocked(cell) ? grid.cost[cell] : kWallRatio * cost;
    };
    double twist = 0, sum = 0;
    for (int x = 0; x < 8; x += 2) {
      const double rising = at(x, 0) + at(x + 1, 1), falling = at(x + 1, 0) + at(x, 1);
      twist += std::abs(rising - falling);
      sum += (rising + falling) / 4;
    }
    speckles.push_back(twist / sum);
  }
  if (costs.empty()) return {};
  return {quantile(costs, 0.25), quantile(speckles, 0.5)};
}

}  // namespace mmp
