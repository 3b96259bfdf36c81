// The searches that a plan is made of. Each gives an empty route if it finds none.
#pragma once

#include "lower_bound.hpp"

namespace mmp {

/// The optimum over 8 neighbours, if it costs less than `limit`.
Polyline search_cells(const Query& query, const LowerBound& bound, double limit);

/// The same optimum, spreading from both ends with no bound to guide it.
Polyline search_from_both_ends(const Query& query);

/// A rough route, quickly: the optimum over 16 neighbours among blocks of cells, each priced at its mean.
/// It misses gaps narrower than a block, and may touch blocked cells that share one with an end.
/// It is not tried where blocks would hide too much.
Polyline search_blocks(const Query& query, const LowerBound& bound);

}  // namespace mmp
