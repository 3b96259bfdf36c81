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

/// The merged costs, ready to search. Its `const` methods may run in parallel. Only `update` reads the
/// learned costmap's floats again.
class Navigator {
public:
  /// `learned_frame` is the pose of the learned costmap's frame in Nav2's. `nav2_cost` fills `geometry`.
  Navigator(const LearnedCostmap& learned, Pose learned_frame, const Geometry& geometry,
            const std::uint8_t* nav2_cost, Rules rules);

  /// The corners of the cheapest route, from `start` to `goal` itself or, if that is blocked, to the nearest
  /// cell within tolerance that can be reached. Throws `PlanError`.
  Polyline route(Point start, Point goal, const Cancel& cancel = {}) const;

  /// As `route`, but quicker if the last `replan` had the same goal.
  Polyline replan(Point start, Point goal, const Cancel& cancel = {});

  /// Takes Nav2's newest costs, on the same geometry. Only the cells that differ take time.
  void update(const std::uint8_t* nav2_cost);

  /// Poses at even steps of at most `spacing` metres along a route, with a corner added wherever a step would
  /// cut through a blocked cell. The last has `goal_yaw`, and the others face the next.
  std::vector<Pose> poses(const Polyline& route, double goal_yaw, double spacing) const;

  const Geometry& geometry() const { return geometry_; }

private:
  using Search = std::function<Route(Point from, Point to)>;

  Polyline navigate(Point start, Point goal, const Search& search) const;
  Polyline departures(Point start) const;
  Polyline arrivals(Point goal) const;
  Polyline free_cells_near(Point p, double radius) const;
  Polyline connect(const Polyline& departures, const Polyline& arrivals, const Search& search) const;
  double way_out_cells() const;

  Geometry geometry_;
  Rules rules_;
  MergedCosts merged_;
  Planner planner_;
};

}  // namespace mmp
