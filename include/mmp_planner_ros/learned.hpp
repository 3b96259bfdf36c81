// The learned costmap, and how it is read on the cells of another grid.
#pragma once

#include "mmp_planner_ros/errors.hpp"
#include "mmp_planner_ros/geometry.hpp"

namespace mmp {

/// Floats that something else owns.
struct Floats {
  const float* data = nullptr;
  std::size_t size = 0;
};

/// A view of the costmap node's message, free of ROS.
struct LearnedCostmap {
  Geometry geometry;
  Floats cost;             ///< Per metre, row-major: positive and finite.
  Floats drift;            ///< Empty, or (x, y) along the grid's axes for each cell, with norm below 1.
  float neutral_cost = 1;  ///< The cost of terrain outside the grid.
  float cheap_cost = 1;    ///< The cost that 8-bit views show at their lowest level.
  float dear_cost = 1;     ///< The cost that they show at their highest level.
};

/// Throws `PlanError` with `Failure::BadInput`, naming the fault. All else expects a valid costmap.
void validate(const LearnedCostmap& learned);
void validate(const Geometry& geometry);

/// Reads a learned costmap on the cells of `target`, a row at a time. The costmap's floats must outlive it.
/// A cell takes the value at its centre, or the mean of several where the learned grid is the finer.
class Resampler {
public:
  /// `learned_frame` is the pose of the costmap's frame in the target's frame.
  Resampler(const LearnedCostmap& learned, Pose learned_frame, const Geometry& target);

  /// Writes the costs of `count` cells from `first` along its row and, unless `drift` is null, their drifts
  /// along the target's axes.
  void read(Cell first, int count, float* cost, float* drift) const;

private:
  /// The values at `count` steps of `across_` from `origin`, in learned cells, leaving out the first `skip`.
  void read_line(Point origin, int skip, int count, float* cost, float* drift) const;

  LearnedCostmap learned_;
  int samples_;                // along each side of a target cell
  Point first_, across_, up_;  // the target's cell (0, 0) and its two axes, in learned cells
  Point heading_;              // the learned grid's x axis, along the target's axes
};

}  // namespace mmp
