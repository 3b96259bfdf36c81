// The two ways in which learned costs meet Nav2's: as floats for our search, and in 8 bits for other
// planners.
#pragma once

#include <cstdint>

#include "mmp_planner_ros/buffer.hpp"
#include "mmp_planner_ros/learned.hpp"

namespace mmp {

constexpr std::uint8_t kDearestFree = 252, kInscribed = 253, kLethal = 254, kUnknown = 255;

/// What Nav2's cost multiplies the learned cost by. Unknown ground is priced as the dearest free ground.
constexpr float nav2_factor(std::uint8_t cost, bool allow_unknown) {
  if (cost > kDearestFree && !(cost == kUnknown && allow_unknown)) return kBlocked;
  return 1 + 4.0f * (cost < kDearestFree ? cost : kDearestFree) / kDearestFree;
}

/// Learned cost times `nav2_factor`, on Nav2's cells.
struct MergedCosts {
  Shape shape;
  Buffer<float> cost, drift;

  CostGrid grid() const { return {shape, cost.get(), drift.get()}; }
};

/// `learned_frame` is the pose of the learned costmap's frame in Nav2's. `nav2_cost` fills `geometry`.
MergedCosts merge(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
                  const std::uint8_t* nav2_cost, bool allow_unknown);

/// Columns [min_x, max_x) of rows [min_y, max_y), as a costmap layer is given them.
struct Window {
  int min_x = 0, min_y = 0, max_x = 0, max_y = 0;
};

/// Raises the free cells of `nav2_cost` inside `window` by the learned cost.
///
/// A cell's level runs from 0 at `cheap_cost` to `max_level` at `dear_cost`, by the logarithm of its cost.
/// Nav2's 0..252 is squeezed into level..252, so inflation keeps a slope while `max_level` is below 252.
void blend(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry, Window window,
           int max_level, std::uint8_t* nav2_cost);

}  // namespace mmp
