// The two ways in which learned costs meet Nav2's: as floats for our search, and in 8 bits for other
// planners.
#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "mmp_planner_ros/buffer.hpp"
#include "mmp_planner_ros/learned.hpp"

namespace mmp {

constexpr std::uint8_t kHighestFree = 252, kInscribed = 253, kLethal = 254, kUnknown = 255;

/// What Nav2's cost multiplies the learned cost by. Unknown ground counts as the costliest free ground.
constexpr float nav2_factor(std::uint8_t cost, bool allow_unknown) {
  if (cost > kHighestFree && !(cost == kUnknown && allow_unknown)) return kBlocked;
  return 1 + 4.0f * (cost < kHighestFree ? cost : kHighestFree) / kHighestFree;
}

/// Learned cost times `nav2_factor`, on Nav2's cells.
class MergedCosts {
public:
  /// `learned_frame` is the pose of the learned costmap's frame in Nav2's. `nav2_cost` fills `geometry`.
  MergedCosts(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
              const std::uint8_t* nav2_cost, bool allow_unknown);

  /// Merges again wherever `nav2_cost` differs from the last, and calls `changed` with windows that hold
  /// those cells and with whether any got cheaper. The learned costmap's floats must still be there.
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
