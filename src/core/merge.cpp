#include "mmp_planner_ros/merge.hpp"

#include <cstring>
#include <vector>

namespace mmp {

std::array<float, 256> nav2_factors(bool allow_unknown) {
  std::array<float, 256> factors;
  for (int c = 0; c < 256; ++c) factors[c] = nav2_factor(static_cast<std::uint8_t>(c), allow_unknown);
  return factors;
}

MergedCosts::MergedCosts(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
                         const std::uint8_t* nav2_cost, bool allow_unknown)
    : shape_(geometry),
      resampler_(learned, learned_frame, geometry),
      factors_(nav2_factors(allow_unknown)),
      nav2_cost_(allocate<std::uint8_t>(shape_.size())),
      cost_(allocate<float>(shape_.size())),
      drift_(learned.drift.size ? allocate<float>(2 * shape_.size()) : nullptr) {
  for (int row = 0; row < shape_.rows; ++row) merge({0, row}, shape_.cols, nav2_cost, drift_ != nullptr);
}

void MergedCosts::merge(Cell first, int count, const std::uint8_t* nav2_cost, bool with_drift) {
  const int begin = shape_.index(first);
  resampler_.read(first, count, &cost_[begin], with_drift ? &drift_[2 * begin] : nullptr);
  for (int cell = begin; cell < begin + count; ++cell) cost_[cell] *= factors_[nav2_cost[cell]];
  std::copy_n(nav2_cost + begin, count, &nav2_cost_[begin]);
}

void MergedCosts::update(const std::uint8_t* nav2_cost, const std::function<void(Window, bool)>& changed) {
  constexpr int kTileRows = 4, kTileCols = 32;
  const auto differ = [&](Cell first, int count) {
    return std::memcmp(nav2_cost + shape_.index(first), &nav2_cost_[shape_.index(first)], count) != 0;
  };
  for (int y = 0; y < shape_.rows; y += kTileRows) {
    const int rows = std::min(kTileRows, shape_.rows - y);
    if (!differ({0, y}, rows * shape_.cols)) continue;
    for (int x = 0; x < shape_.cols; x += kTileCols) {
      const int cols = std::min(kTileCols, shape_.cols - x);
      bool any = false, fell = false;
      for (Cell first{x, y}; first.y < y + rows; ++first.y) {
        if (!differ(first, cols)) continue;
        for (int cell = shape_.index(first), end = cell + cols; cell < end; ++cell) {
          fell |= factors_[nav2_cost[cell]] < factors_[nav2_cost_[cell]];
        }
        merge(first, cols, nav2_cost, false);
        any = true;
      }
      if (any) changed({x, y, x + cols, y + rows}, fell);
    }
  }
}

void blend(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry, Window window,
           int max_level, std::uint8_t* nav2_cost) {
  const Resampler resampler(learned, learned_frame, geometry);
  const float log_cheap = std::log(learned.cheap_cost), log_range = std::log(learned.dear_cost) - log_cheap;
  if (!(log_range > 0)) return;  // nothing is preferred
  const float top = static_cast<float>(std::clamp<int>(max_level, 0, kHighestFree));

  std::vector<float> cost(geometry.cols);
  for (int row = std::max(window.min_y, 0); row < std::min(window.max_y, geometry.rows); ++row) {
    resampler.read({0, row}, geometry.cols, cost.data(), nullptr);
    for (int x = std::max(window.min_x, 0); x < std::min(window.max_x, geometry.cols); ++x) {
      std::uint8_t& cell = nav2_cost[geometry.index(Cell{x, row})];
      if (cell >= kHighestFree) continue;
      const float level = top * std::clamp((std::log(cost[x]) - log_cheap) / log_range, 0.0f, 1.0f);
      cell = static_cast<std::uint8_t>(cell + level * (kHighestFree - cell) / kHighestFree + 0.5f);
    }
  }
}

}  // namespace mmp
