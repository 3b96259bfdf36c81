#include "mmp_planner_ros/merge.hpp"

#include <array>

namespace mmp {

MergedCosts merge(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
                  const std::uint8_t* nav2_cost, bool allow_unknown) {
  const Resampler resampler(learned, learned_frame, geometry);
  std::array<float, 256> factors;
  for (int c = 0; c < 256; ++c) factors[c] = nav2_factor(static_cast<std::uint8_t>(c), allow_unknown);

  MergedCosts merged{geometry, allocate<float>(geometry.size()), nullptr};
  if (!learned.drift.empty()) merged.drift = allocate<float>(2 * geometry.size());
  for (int row = 0; row < geometry.rows; ++row) {
    const int first = geometry.index(Cell{0, row});
    float* const cost = &merged.cost[first];
    resampler.read_row(row, cost, merged.drift ? &merged.drift[2 * first] : nullptr);
    for (int x = 0; x < geometry.cols; ++x) cost[x] *= factors[nav2_cost[first + x]];
  }
  return merged;
}

void blend(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry, Window window,
           int max_level, std::uint8_t* nav2_cost) {
  const Resampler resampler(learned, learned_frame, geometry);
  const float log_cheap = std::log(learned.cheap_cost), log_range = std::log(learned.dear_cost) - log_cheap;
  if (!(log_range > 0)) return;  // nothing is preferred
  const float top = static_cast<float>(std::clamp<int>(max_level, 0, kDearestFree));

  std::vector<float> cost(geometry.cols);
  for (int row = std::max(window.min_y, 0); row < std::min(window.max_y, geometry.rows); ++row) {
    resampler.read_row(row, cost.data(), nullptr);
    for (int x = std::max(window.min_x, 0); x < std::min(window.max_x, geometry.cols); ++x) {
      std::uint8_t& cell = nav2_cost[geometry.index(Cell{x, row})];
      if (cell >= kDearestFree) continue;
      const float level = top * std::clamp((std::log(cost[x]) - log_cheap) / log_range, 0.0f, 1.0f);
      cell = static_cast<std::uint8_t>(cell + level * (kDearestFree - cell) / kDearestFree + 0.5f);
    }
  }
}

}  // namespace mmp
