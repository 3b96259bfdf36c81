// The learned costmap, and how it is read on the cells of another grid.
#pragma once

#include <vector>

#include "mmp_planner_ros/errors.hpp"
#include "mmp_planner_ros/geometry.hpp"

namespace mmp {

/// The costmap node's message, free of ROS.
struct LearnedCostmap {
  Geometry geometry;
  std::vector<float> cost;   ///< Per metre, row-major: positive and finite.
  std::vector<float> drift;  ///< Empty, or (x, y) along the grid's axes for each cell, with norm below 1.
  float neutral_cost = 1;    ///< The cost of ground outside the grid.
  float cheap_cost = 1;      ///< The cost that 8-bit views show at their lowest level,
  float dear_cost = 1;       ///< and at their highest.

  /// Neutral everywhere, for planning on Nav2's costs alone.
  static LearnedCostmap uniform() { return {{{1, 1}, 1, {}}, {1}, {}}; }
};

/// Throws `PlanError` with `Failure::BadInput`, naming the fault. Whatever takes a costmap expects a valid
/// one.
void validate(const LearnedCostmap& learned);
void validate(const Geometry& geometry);

/// Reads a learned costmap on the cells of `target`, a row at a time. It holds a reference to the costmap.
/// A cell takes the value at its centre, or the mean of several where the learned grid is the finer.
class Resampler {
public:
  /// `learned_frame` is the pose of the costmap's frame in the target's frame.
  Resampler(const LearnedCostmap& learned, Pose learned_frame, const Geometry& target);

  /// Writes `target.cols` costs and, unless `drift` is null, as many drifts along the target's axes.
  void read_row(int row, float* cost, float* drift) const;

private:
  /// The values at `first`, in learned cells, and at each step of `across_` from there.
  void read_line(Point first, float* cost, float* drift) const;

  const LearnedCostmap& learned_;
  int cols_;
  int samples_;                // along each side of a target cell
  Point first_, across_, up_;  // the target's cell (0, 0) and its two axes, in learned cells
  Point heading_;              // the learned grid's x axis, along the target's axes
};

}  // namespace mmp
