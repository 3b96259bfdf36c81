// Merging learned costs with Nav2's: as floats for our search, and in 8 bits for other planners.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "mmp_planner_ros/buffer.hpp"
#include "mmp_planner_ros/learned.hpp"

namespace mmp {

constexpr std::uint8_t kHighestFree = 252, kInscribed = 253, kLethal = 254, kUnknown = 255;
constexpr float kNav2Weight = 4;  ///< The costliest free cell costs 1 + this times the cheapest.

/// What Nav2's cost multiplies the learned cost by. An unknown cell counts as the costliest free one.
constexpr float nav2_factor(std::uint8_t cost, bool allow_unknown) {
  if (cost > kHighestFree && !(cost == kUnknown && allow_unknown)) return kBlocked;
  return 1 + kNav2Weight * (cost < kHighestFree ? cost : kHighestFree) / kHighestFree;
}

/// `nav2_factor` for each of Nav2's costs.
std::array<float, 256> nav2_factors(bool allow_unknown);

/// Learned cost times `nav2_factor`, on Nav2's cells.
class MergedCosts {
public:
  /// `learned_frame` is the pose of the learned costmap's frame in Nav2's. `nav2_cost` fills `geometry`.
  MergedCosts(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
              const std::uint8_t* nav2_cost, bool allow_unknown);

  /// Merges again the cells whose `nav2_cost` has changed. Calls `changed` for each window of such cells,
  /// saying whether any got cheaper. The learned costmap's floats must still be alive.
  void update(const std::uint8_t* nav2_cost, const std::function<void(Window, bool fell)>& changed);

  CostGrid grid() const { return {shape_, cost_.get(), drift_.get()}; }
  std::uint8_t nav2_cost(int cell) const { return nav2_cost_[cell]; }

private:
  void merge(Cell first, int count, const std::uint8_t* nav2_cost, bool with_drift);

  Shape shape_;
  Resampler resampler_;
  std::array<float, 256> factors_;
  Buffer<std::uint8_t> nav2_cost_;
  Buffer<float> cost_, drift_;
};

/// Raises the free cells of `nav2_cost` inside `window` by the learned cost.
///
/// A cell's level runs from 0 at `cheap_cost` to `max_level` at `dear_cost`, by the logarithm of its cost.
/// Nav2's 0..252 is squeezed into level..252, so inflation keeps a slope while `max_level` is below 252.
void blend(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry, Window window,
           int max_level, std::uint8_t* nav2_cost);

}  // namespace mmp
