// ROS and Nav2 types as the search's own.
#pragma once

#include <cmath>
#include <geometry_msgs/msg/pose_stamped.hpp>
#include <nav2_costmap_2d/costmap_2d.hpp>

#include "mmp_planner_ros/geometry.hpp"

namespace mmp_planner_ros {

/// The quaternion need not be of unit length, and one left at zero gives 0.
inline double yaw_of(const geometry_msgs::msg::Quaternion& q) {
  return std::atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z);
}

inline mmp::Point point_of(const geometry_msgs::msg::PoseStamped& stamped) {
  return {stamped.pose.position.x, stamped.pose.position.y};
}

inline mmp::Geometry geometry_of(const nav2_costmap_2d::Costmap2D& costmap) {
  return {{static_cast<int>(costmap.getSizeInCellsY()), static_cast<int>(costmap.getSizeInCellsX())},
          costmap.getResolution(),
          {costmap.getOriginX(), costmap.getOriginY(), 0}};
}

}  // namespace mmp_planner_ros
