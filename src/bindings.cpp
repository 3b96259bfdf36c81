// The Python module `mmp_planner_ros._core`. planning/search.py and planning/navigate.py are its public face.
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <chrono>
#include <optional>

#include "mmp_planner_ros/navigator.hpp"
#include "mmp_planner_ros/trace.hpp"

namespace py = pybind11;
using namespace pybind11::literals;

namespace {

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;
using Pair = std::array<double, 2>;
using Triple = std::array<double, 3>;

void require(bool condition, const char* why) {
  if (!condition) throw mmp::PlanError(mmp::Failure::BadInput, why);
}

/// Raises the package's own errors, each with the name of its `Failure`. `kNames` follows that enum's order.
void translate(std::exception_ptr thrown) {
  static const char* const kNames[] = {"bad_input",    "start_outside", "goal_outside", "start_blocked",
                                       "goal_blocked", "no_route",      "cancelled"};
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const mmp::PlanError& error) {
    const bool bad_input = error.failure <= mmp::Failure::GoalOutside;
    const py::object type =
        py::module_::import("mmp_planner_ros.errors").attr(bad_input ? "MmpError" : "NoRouteError");
    const py::object raised = type(error.what());
    raised.attr("failure") = kNames[static_cast<int>(error.failure)];
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

/// Asks `is_set` at once and then every 20 ms, since each question may have to wait for the GIL.
mmp::Cancel poll(const py::object& is_set) {
  if (is_set.is_none()) return {};
  using Clock = std::chrono::steady_clock;
  return [&is_set, due = Clock::time_point::min()]() mutable {
    if (Clock::now() < due) return false;
    const py::gil_scoped_acquire gil;
    due = Clock::now() + std::chrono::milliseconds(20);
    return static_cast<bool>(py::bool_(is_set()));
  };
}

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

/// An array with one entry of shape `row_shape` for each item.
template <class T, class Item, class Row>
Array<T> to_array(const std::vector<Item>& items, std::vector<py::ssize_t> row_shape, Row row) {
  row_shape.insert(row_shape.begin(), static_cast<py::ssize_t>(items.size()));
  Array<T> array(row_shape);
  T* out = array.mutable_data();
  for (const Item& item : items) {
    for (const T value : row(item)) *out++ = value;
  }
  return array;
}

mmp::Point from_xy(Pair p) { return {p[0], p[1]}; }
mmp::Point from_row_col(Pair p) { return {p[1], p[0]}; }
Pair to_xy(mmp::Point p) { return {p.x, p.y}; }
Pair to_row_col(mmp::Point p) { return {p.y, p.x}; }
mmp::Pose to_pose(Triple p) { return {p[0], p[1], p[2]}; }

mmp::Polyline to_polyline(const Array<double>& points, mmp::Point (*read)(Pair)) {
  mmp::Polyline polyline;
  for (py::ssize_t i = 0; i < points.shape(0); ++i) {
    polyline.push_back(read({points.at(i, 0), points.at(i, 1)}));
    require(mmp::norm(polyline.back()) < 1e15, "points must be finite, and below 1e15");
  }
  return polyline;
}

mmp::Shape to_shape(py::ssize_t rows, py::ssize_t cols) {
  constexpr double kFitsInt = 2e9;
  require(rows >= 0 && cols >= 0 && rows * 1.0 * cols < kFitsInt && rows + cols < kFitsInt,
          "the grid's shape is impossible");
  return {static_cast<int>(rows), static_cast<int>(cols)};
}

/// From a `mmp_planner_ros.grids.Geometry`.
mmp::Geometry to_geometry(const py::object& geometry) {
  const auto [rows, cols] = geometry.attr("shape").cast<std::array<py::ssize_t, 2>>();
  return {to_shape(rows, cols), geometry.attr("resolution").cast<double>(),
          to_pose(geometry.attr("origin").cast<Triple>())};
}

py::tuple plan(const Array<float>& cost, const std::optional<Array<float>>& drift, Pair start, Pair goal,
               bool any_angle, const py::object& is_set) {
  const mmp::CostGrid grid{to_shape(cost.shape(0), cost.shape(1)), cost.data(),
                           drift ? drift->data() : nullptr};
  require(!drift || drift->size() == 2 * cost.size(), "drift must have two values a cell");
  const mmp::Cancel cancel = poll(is_set);
  const mmp::Route route = without_gil([&] {
    const auto method = any_angle ? &mmp::Planner::plan : &mmp::Planner::plan_exact;
    return (mmp::Planner(grid).*method)(from_row_col(start), from_row_col(goal), cancel);
  });
  return py::make_tuple(to_array<double>(route.points, {2}, to_row_col), route.cost);
}

py::tuple trace(const Array<double>& points, py::ssize_t rows, py::ssize_t cols) {
  const mmp::Shape shape = to_shape(rows, cols);
  require(shape.size() > 0, "the grid is empty");
  const std::vector<mmp::Piece> pieces = mmp::trace(shape, to_polyline(points, from_row_col));
  return py::make_tuple(
      to_array<std::int64_t>(pieces, {}, [](auto& piece) { return std::array{piece.cell}; }),
      to_array<double>(pieces, {}, [](auto& piece) { return std::array{piece.length}; }),
      to_array<double>(pieces, {2}, [](auto& piece) { return to_xy(piece.heading); }));
}

Array<float> nav2_factors(bool allow_unknown) {
  const auto factors = mmp::nav2_factors(allow_unknown);
  return Array<float>(factors.size(), factors.data());
}

/// A learned costmap that keeps its arrays alive.
struct Learned : mmp::LearnedCostmap {
  Array<float> cost_array, drift_array;
};

Learned make_learned(const py::object& geometry, const Array<float>& cost,
                     const std::optional<Array<float>>& drift, float neutral, float cheap, float expensive) {
  const auto view = [](const Array<float>& array) {
    return mmp::Floats{array.data(), std::size_t(array.size())};
  };
  const Array<float> drifts = drift.value_or(Array<float>());
  Learned learned{{to_geometry(geometry), view(cost), view(drifts), neutral, cheap, expensive}, cost, drifts};
  without_gil([&] { mmp::validate(learned); });
  return learned;
}

void require_filled(const Array<std::uint8_t>& nav2_cost, mmp::Shape shape) {
  require(static_cast<std::size_t>(nav2_cost.size()) == shape.size(), "nav2_cost must have one value a cell");
}

mmp::Geometry geometry_of(const Array<std::uint8_t>& nav2_cost, const py::object& geometry) {
  const mmp::Geometry result = to_geometry(geometry);
  require_filled(nav2_cost, result);
  return result;
}

mmp::Navigator make_navigator(const Learned& learned, const py::object& geometry,
                              const Array<std::uint8_t>& nav2_cost, Triple frame, double tolerance,
                              bool allow_unknown) {
  const mmp::Geometry target = geometry_of(nav2_cost, geometry);
  return without_gil([&] {
    return mmp::Navigator(learned, to_pose(frame), target, nav2_cost.data(), {tolerance, allow_unknown});
  });
}

Array<double> route(const mmp::Navigator& navigator, Pair start, Pair goal, const py::object& is_set) {
  const mmp::Cancel cancel = poll(is_set);
  return to_array<double>(without_gil([&] { return navigator.route(from_xy(start), from_xy(goal), cancel); }),
                          {2}, to_xy);
}

/// As the plugin plans. It keeps the GIL, since it changes the navigator.
Array<double> replan(mmp::Navigator& navigator, const Array<std::uint8_t>& nav2_cost, Pair start, Pair goal) {
  require_filled(nav2_cost, navigator.geometry());
  navigator.update(nav2_cost.data());
  return to_array<double>(navigator.replan(from_xy(start), from_xy(goal)), {2}, to_xy);
}

Array<double> poses(const mmp::Navigator& navigator, const Array<double>& route, double goal_yaw,
                    double spacing) {
  return to_array<double>(navigator.poses(to_polyline(route, from_xy), goal_yaw, spacing), {3},
                          [](mmp::Pose p) { return Triple{p.x, p.y, p.yaw}; });
}

Array<std::uint8_t> blend(const Learned& learned, const py::object& geometry,
                          const Array<std::uint8_t>& nav2_cost, int max_level, std::array<int, 4> window,
                          Triple frame) {
  const mmp::Geometry target = geometry_of(nav2_cost, geometry);
  Array<std::uint8_t> blended({target.rows, target.cols}, nav2_cost.data());
  mmp::blend(learned, to_pose(frame), target, {window[0], window[1], window[2], window[3]}, max_level,
             blended.mutable_data());
  return blended;
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate);
  module.def("plan", plan);
  module.def("trace", trace);
  module.def("nav2_factors", nav2_factors, "allow_unknown"_a);
  py::class_<Learned>(module, "LearnedCostmap")
      .def(py::init(&make_learned), "geometry"_a, "cost"_a, "drift"_a = py::none(), "neutral"_a = 1,
           "cheap"_a = 1, "expensive"_a = 1);
  py::class_<mmp::Navigator>(module, "Navigator")
      .def(py::init(&make_navigator), "learned"_a, "geometry"_a, "nav2_cost"_a, "frame"_a, "tolerance"_a,
           "allow_unknown"_a, py::keep_alive<1, 2>())
      .def("replan", replan, "nav2_cost"_a, "start"_a, "goal"_a)
      .def("route", route, "start"_a, "goal"_a, "is_set"_a = py::none())
      .def("poses", poses, "route"_a, "goal_yaw"_a, "spacing"_a);
  module.def("blend", blend, "learned"_a, "geometry"_a, "nav2_cost"_a, "max_level"_a, "window"_a, "frame"_a);
}
