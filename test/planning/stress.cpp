// Drives the ROS-free C++ with seeded costmaps of changing size, some malformed. See test_sanitizers.py.
#include <cstdio>
#include <random>

#include "mmp_planner_ros/navigator.hpp"
#include "mmp_planner_ros/trace.hpp"

namespace {

using namespace mmp;

std::mt19937 engine(0);

double uniform(double low, double high) { return low + (high - low) * (engine() / 4294967296.0); }
bool chance(double share) { return uniform(0, 1) < share; }

/// Now and then, a number that nobody should send.
double spoilt(double value) {
  const double bad[] = {NAN, INFINITY, -INFINITY, 0, -1, 1e38, 1e-44};
  return chance(0.01) ? bad[engine() % std::size(bad)] : value;
}

Geometry random_geometry() {
  const double largest = chance(0.05) ? 450 : chance(0.3) ? 6 : 70;
  return {{static_cast<int>(uniform(1, largest)), static_cast<int>(uniform(1, largest))},
          spoilt(chance(0.5) ? 0.1 : uniform(0.02, 0.5)),
          chance(0.5) ? Pose{} : Pose{spoilt(uniform(-2, 2)), uniform(-2, 2), spoilt(uniform(-4, 4))}};
}

/// A view of `costs` and `drifts`, which it fills.
LearnedCostmap random_learned(const Geometry& geometry, std::vector<float>& costs, std::vector<float>& drifts) {
  costs.resize(geometry.size() + chance(0.02));
  const double decades = chance(0.5) ? uniform(0, 0.3) : chance(0.8) ? 1 : 29;
  for (float& cost : costs) cost = static_cast<float>(std::pow(10, uniform(-decades, decades)));
  costs.back() = static_cast<float>(spoilt(1));
  if (chance(0.4)) {
    drifts.resize(2 * geometry.size() - chance(0.05));
    for (float& drift : drifts) drift = static_cast<float>(uniform(-0.707, 0.707));
    drifts.back() = static_cast<float>(spoilt(0));
  }
  const float neutral = static_cast<float>(spoilt(1));
  return {geometry, {costs.data(), costs.size()}, {drifts.data(), drifts.size()}, neutral, 0.5, 4};
}

std::vector<std::uint8_t> random_nav2_cost(Shape shape) {
  std::vector<std::uint8_t> costs(shape.size());
  const double blocked = chance(0.5) ? 0.002 : uniform(0, 0.5);
  for (std::uint8_t& cost : costs) cost = chance(blocked) ? kInscribed + engine() % 3 : engine() % 8;
  return costs;
}

/// Plans and replans, and says whether the poses keep off lethal cells. Throws if the input or the query is refused.
bool plans_safely() {
  const Geometry geometry = random_geometry();
  std::vector<float> costs, drifts;
  const LearnedCostmap learned = random_learned(chance(0.5) ? geometry : random_geometry(), costs, drifts);
  const Pose frame = chance(0.5) ? Pose{} : Pose{spoilt(1), -1, uniform(-4, 4)};
  std::vector<std::uint8_t> nav2_cost = random_nav2_cost(geometry);
  validate(learned);
  blend(learned, frame, geometry, {-3, 1, 40, 1000}, chance(0.2) ? 200 : 0, nav2_cost.data());

  const auto somewhere = [&] {
    return geometry.to_metres({spoilt(uniform(-0.6, geometry.cols - 0.4)), uniform(-0.6, geometry.rows - 0.4)});
  };
  Navigator navigator(learned, frame, geometry, nav2_cost.data(), {spoilt(0.5), chance(0.5), spoilt(0.5)});
  Point start = somewhere();
  const Point goal = somewhere();
  const Polyline first = navigator.replan(start, goal);
  start = start + uniform(0, 1) * (first[1] - start);
  for (int i = 0; i < 4; ++i) nav2_cost[engine() % nav2_cost.size()] = chance(0.5) ? kLethal : 0;
  navigator.update(nav2_cost.data());
  Polyline cells;
  for (const Pose& pose : navigator.poses(navigator.replan(start, goal), 0, spoilt(0.1))) {
    cells.push_back(geometry.to_cells({pose.x, pose.y}));
  }
  for (const Piece& piece : trace(geometry, cells)) {
    if (nav2_cost[piece.cell] == kLethal) return false;
  }
  return true;
}

}  // namespace

int main() {
  int planned = 0, refused = 0;
  while (planned < 1000) {
    try {
      if (!plans_safely()) {
        std::printf("plan %d crosses a lethal cell\n", planned);
        return 1;
      }
      ++planned;
    } catch (const PlanError&) {
      ++refused;
    }
  }
  std::printf("%d planned, %d refused\n", planned, refused);
}
