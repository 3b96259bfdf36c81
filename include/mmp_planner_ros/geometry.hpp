// Where a grid lies in the world: metres to cells and back.
#pragma once

#include "mmp_planner_ros/grid.hpp"

namespace mmp {

/// A pose in the plane, in metres and radians; also the transform from its own frame to its parent's.
struct Pose {
  double x = 0, y = 0, yaw = 0;
};

inline bool operator==(Pose a, Pose b) { return a.x == b.x && a.y == b.y && a.yaw == b.yaw; }

inline Point rotate(Point p, double yaw) {
  if (yaw == 0) return p;
  const double c = std::cos(yaw), s = std::sin(yaw);
  return {c * p.x - s * p.y, s * p.x + c * p.y};
}

/// A grid's size and pose, as in `nav_msgs/MapMetaData`.
struct Geometry : Shape {
  double resolution = 1;  ///< Metres per cell.
  Pose origin;            ///< The outer corner of cell (0, 0).

  Point to_cells(Point metres) const {
    const Point local = rotate(metres - Point{origin.x, origin.y}, -origin.yaw);
    return {local.x / resolution - 0.5, local.y / resolution - 0.5};
  }

  Point to_metres(Point cells) const {
    return Point{origin.x, origin.y} + rotate(resolution * (cells + Point{0.5, 0.5}), origin.yaw);
  }

  /// The same grid as seen from another frame, in which its own frame has the pose `frame`.
  Geometry placed(Pose frame) const {
    const Point corner = Point{frame.x, frame.y} + rotate({origin.x, origin.y}, frame.yaw);
    return {{rows, cols}, resolution, {corner.x, corner.y, origin.yaw + frame.yaw}};
  }
};

}  // namespace mmp
