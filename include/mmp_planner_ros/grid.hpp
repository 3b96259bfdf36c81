// Points and cost grids, in cells. x is the column and y the row; a cell's centre is at whole numbers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

namespace mmp {

constexpr float kBlocked = std::numeric_limits<float>::infinity();
constexpr std::size_t kMaxCells = 100'000'000;  ///< In one grid.

struct Point {
  double x = 0, y = 0;
};

inline Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
inline Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
inline Point operator*(double k, Point a) { return {k * a.x, k * a.y}; }
inline bool operator==(Point a, Point b) { return a.x == b.x && a.y == b.y; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
inline double squared_norm(Point a) { return dot(a, a); }
inline double norm(Point a) { return std::sqrt(squared_norm(a)); }

using Polyline = std::vector<Point>;

struct Cell {
  int x = 0, y = 0;

  Point centre() const { return {static_cast<double>(x), static_cast<double>(y)}; }
};

inline Cell operator+(Cell a, Cell b) { return {a.x + b.x, a.y + b.y}; }
inline Cell operator-(Cell a, Cell b) { return {a.x - b.x, a.y - b.y}; }

/// Columns [min_x, max_x) of rows [min_y, max_y).
struct Window {
  int min_x = 0, min_y = 0, max_x = 0, max_y = 0;

  Cell first() const { return {min_x, min_y}; }
  Cell last() const { return {max_x - 1, max_y - 1}; }
};

/// The cell that holds `p`, which must be inside a grid.
inline Cell nearest_cell(Point p) { return {static_cast<int>(p.x + 0.5), static_cast<int>(p.y + 0.5)}; }

/// The extent of a row-major grid.
struct Shape {
  int rows = 0, cols = 0;

  std::size_t size() const { return static_cast<std::size_t>(rows) * static_cast<std::size_t>(cols); }
  bool contains(Cell c) const { return c.x >= 0 && c.x < cols && c.y >= 0 && c.y < rows; }
  bool contains(Point p) const { return p.x >= -0.5 && p.x + 0.5 < cols && p.y >= -0.5 && p.y + 0.5 < rows; }
  int index(Cell c) const { return c.y * cols + c.x; }
  int index(Point p) const { return index(nearest_cell(p)); }
  Cell cell(int index) const { return {index % cols, index / cols}; }

  /// The nearest point that is inside.
  Point clamp(Point p) const {
    const auto within = [](double at, int size) { return std::clamp(at, -0.5, size * (1 - 1e-15) - 0.5); };
    return {within(p.x, cols), within(p.y, rows)};
  }
};

/// A view of costs per cell length: positive, or `kBlocked`. `drift` is the directional cost: a move along
/// the unit vector h costs cost × (1 + drift · h).
struct CostGrid : Shape {
  const float* cost = nullptr;
  const float* drift = nullptr;  ///< Null, or (x, y) for each cell, with norm below 1.

  bool blocked(int cell) const { return cost[cell] == kBlocked; }
  Point drift_at(std::ptrdiff_t cell) const { return {drift[2 * cell], drift[2 * cell + 1]}; }
};

}  // namespace mmp
