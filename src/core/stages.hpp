// The searches that a plan is made of. Each gives an empty route if it finds none.
#pragma once

#include "lower_bound.hpp"

namespace mmp {

/// The optimum over 8 neighbours, if it costs less than `limit`.
Polyline search_cells(const Query& query, const LowerBound& bound, double limit);

/// The same optimum, spreading from both ends with no bound to guide it.
Polyline search_from_both_ends(const Query& query);

/// The optimum over 24 neighbours, on blocks unless the problem is small. It chooses the way round: these
/// moves lengthen a straight line by at most 1.3%, where 8 neighbours add up to 8.2%. It is not tried where
/// blocks would hide too much.
Polyline guess(const Query& query, const LowerBound& bound);

}  // namespace mmp
