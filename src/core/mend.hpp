// Spares a replan most of its refinement, and keeps the route steady.
#pragma once

#include "mmp_planner_ros/search.hpp"

namespace mmp {

/// Like `refine(grid, guess)`, but where the guess runs beside the `old` route to the same goal, over costs
/// that have not `changed`, it takes that stretch of the old route as it is.
Route mend(const CostGrid& grid, const Polyline& guess, const Polyline& old,
           const std::vector<Window>& changed);

/// The part of `route` after its nearest point to `here`, in short legs like those of a guess.
Polyline ahead_of(Point here, const Polyline& route);

}  // namespace mmp
