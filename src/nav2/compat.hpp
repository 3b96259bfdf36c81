// All that differs between Nav2's releases. NAV2_MINOR is 1 for Humble, 3 Jazzy, 4 Kilted and 5 Lyrical.
#pragma once

#include <nav2_core/global_planner.hpp>
#include <vector>

#include "mmp_planner_ros/search.hpp"

#if NAV2_MINOR == 1
#include <nav2_core/exceptions.hpp>
#else
#include <nav2_core/planner_exceptions.hpp>
#endif

namespace mmp_planner_ros::compat {

#if NAV2_MINOR >= 5
using ParentNode = nav2::LifecycleNode;
#else
using ParentNode = rclcpp_lifecycle::LifecycleNode;
#endif

#if NAV2_MINOR == 1
using nav2_core::PlannerException;
using InvalidPlanner = PlannerException;
using StartOutsideMapBounds = PlannerException;
using GoalOutsideMapBounds = PlannerException;
using NoValidPathCouldBeFound = PlannerException;
using PlannerCancelled = PlannerException;
using PlannerTFError = PlannerException;
#else
using nav2_core::GoalOutsideMapBounds, nav2_core::InvalidPlanner, nav2_core::NoValidPathCouldBeFound,
    nav2_core::PlannerCancelled, nav2_core::PlannerTFError, nav2_core::StartOutsideMapBounds;
#endif

/// Turns each release's `createPlan` into one `plan`.
class GlobalPlanner : public nav2_core::GlobalPlanner {
public:
  using Pose = geometry_msgs::msg::PoseStamped;
  using Path = nav_msgs::msg::Path;

#if NAV2_MINOR >= 5
  Path createPlan(const Pose& start, const Pose& goal, const std::vector<Pose>& via,
                  mmp::Cancel cancel) final {
    return plan(start, via, goal, cancel);
  }
#elif NAV2_MINOR >= 3
  Path createPlan(const Pose& start, const Pose& goal, mmp::Cancel cancel) final {
    return plan(start, {}, goal, cancel);
  }
#else
  Path createPlan(const Pose& start, const Pose& goal) final { return plan(start, {}, goal, {}); }
#endif

private:
  virtual Path plan(const Pose& start, const std::vector<Pose>& via, const Pose& goal,
                    const mmp::Cancel& cancel) = 0;
};

}  // namespace mmp_planner_ros::compat
