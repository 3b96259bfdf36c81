// Planning by the plugin's rules, in metres.
#pragma once

#include <cstdint>
#include <vector>

#include "mmp_planner_ros/merge.hpp"
#include "mmp_planner_ros/search.hpp"

namespace mmp {

struct Rules {
  double tolerance = 0.5;     ///< How far a blocked goal may move, in metres.
  bool allow_unknown = true;  ///< Whether unknown cells may be crossed.
  double way_out = 0.5;       ///< How far a start in inscribed cost may be from free ground, in metres.
};

/// One snapshot of the merged costs. It keeps no reference to its inputs, and its methods may run in
/// parallel.
class Navigator {
public:
  /// `learned_frame` is the pose of the learned costmap's frame in Nav2's. `nav2_cost` fills `geometry`.
  Navigator(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
            const std::uint8_t* nav2_cost, Rules rules);

  /// The corners of the cheapest route, from `start` to `goal` itself or, if that is blocked, to the nearest
  /// cell within tolerance that can be reached. Throws `PlanError`.
  Polyline route(Point start, Point goal, const Cancel& cancel = {}) const;

  /// Poses at even steps of at most `spacing` metres along a route, with a corner added wherever a step would
  /// cut through a blocked cell. The last has `goal_yaw`, and the others face the next.
  std::vector<Pose> poses(const Polyline& route, double goal_yaw, double spacing) const;

private:
  Polyline departures(Point start) const;
  Polyline arrivals(Point goal) const;
  Polyline free_cells_near(Point p, double radius) const;
  Polyline connect(const Polyline& departures, const Polyline& arrivals, const Cancel& cancel) const;
  double way_out_cells() const;

  Geometry geometry_;
  Rules rules_;
  MergedCosts merged_;
  std::vector<std::uint8_t> nav2_cost_;
};

}  // namespace mmp
