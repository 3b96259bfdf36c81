// Frees a route from the lattice on which it was found.
#pragma once

#include "mmp_planner_ros/search.hpp"

namespace mmp {

/// A route between the same ends that costs no more, but for rounding, and lies close to the nearest
/// geodesic.
Route refine(const CostGrid& grid, Polyline points);

/// The rest of `route` for a robot that is now at `start`, with the way back onto it refined.
Route rejoin(const CostGrid& grid, const Polyline& route, Point start);

}  // namespace mmp
