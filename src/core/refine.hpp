// Frees a route from the lattice on which it was found.
#pragma once

#include "mmp_planner_ros/search.hpp"

namespace mmp {

/// A route between the same ends that is close to a local optimum. It costs no more, but for rounding.
Route refine(const CostGrid& grid, Polyline points);

/// Adds corners about `spacing` cells apart, without changing the route.
Polyline subdivide(const Polyline& points, double spacing);

}  // namespace mmp
