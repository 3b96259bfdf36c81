// Line integrals over a grid whose cost is constant within each cell.
#pragma once

#include <functional>
#include <vector>

#include "mmp_planner_ros/grid.hpp"

namespace mmp {

/// The part of a route that lies in one cell.
struct Piece {
  int cell;
  double length;
  Point heading;  ///< A unit vector.
};

/// A route cut at cell borders, in order. What lies outside the grid is left out.
std::vector<Piece> trace(Shape shape, const Polyline& route);

/// The cost of the straight way between two points of the grid. It is infinite through a blocked cell, and
/// past the very corner of one.
double line_cost(const CostGrid& grid, Point from, Point to);
double line_cost(const CostGrid& grid, const Polyline& route);

/// Whether the straight way between two points of the grid meets a `solid` cell, by the rule of `line_cost`.
bool touches(Shape shape, Point from, Point to, const std::function<bool(int cell)>& solid);

}  // namespace mmp
