#include "checks.hpp"

namespace mmp {
namespace {

/// The first cell for which `good` is false, or -1. The usual pass has no branch, so that it is vectorised.
template <class Good>
int first_bad(Shape shape, Good good) {
  const int size = static_cast<int>(shape.size());
  int count = 0;
  for (int cell = 0; cell < size; ++cell) count += good(cell);
  if (count == size) return -1;
  int cell = 0;
  while (cell < size - 1 && good(cell)) ++cell;
  return cell;
}

}  // namespace

void check_shape(Shape shape) {
  if (shape.rows < 1 || shape.cols < 1) {
    fail(Failure::BadInput, "the grid is empty: it has ", shape.rows, " rows and ", shape.cols, " columns");
  }
  if (shape.size() > kMaxCells) {
    fail(Failure::BadInput, "too many cells to search: ", shape.size(), ", and the limit is ", kMaxCells);
  }
}

void check_values(const CostGrid& grid, float highest, const char* rule) {
  int bad = first_bad(grid, [&](int cell) { return (grid.cost[cell] > 0) & (grid.cost[cell] <= highest); });
  if (bad >= 0) {
    const Cell at = grid.cell(bad);
    fail(Failure::BadInput, "the cost at row ", at.y, ", column ", at.x, " is ", grid.cost[bad], "; ", rule);
  }
  if (!grid.drift) return;
  // Single precision is quicker, and settles all but the drifts that are close to the limit.
  const auto well_within = [&](int cell) {
    const float x = grid.drift[2 * cell], y = grid.drift[2 * cell + 1];
    return x * x + y * y < kSafeDriftSquared;
  };
  if (first_bad(grid, well_within) < 0) return;
  bad = first_bad(grid, [&](int cell) { return squared_norm(grid.drift_at(cell)) < 1; });
  if (bad >= 0) {
    const Cell at = grid.cell(bad);
    fail(Failure::BadInput, "the drift at row ", at.y, ", column ", at.x, " has norm ",
         norm(grid.drift_at(bad)), "; it must be below 1");
  }
}

}  // namespace mmp
