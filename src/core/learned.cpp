#include "mmp_planner_ros/learned.hpp"

#include "checks.hpp"

namespace mmp {
namespace {

/// Leaves room to multiply by Nav2's factor without reaching infinity, which would block the cell.
constexpr float kHighestCost = 1e30f;
constexpr int kMostSamples = 8;  // along each side of a target cell

}  // namespace

void validate(const Geometry& geometry) {
  check_shape(geometry);
  if (!(geometry.resolution >= 1e-6 && geometry.resolution <= 1e6)) {
    fail(Failure::BadInput, "the resolution is ", geometry.resolution,
         "; it must be from 1e-6 to 1e6 metres");
  }
  const Pose& at = geometry.origin;
  if (!(std::abs(at.x) + std::abs(at.y) + std::abs(at.yaw) < 1e12)) {
    fail(Failure::BadInput, "the origin is not finite, or absurdly far: x ", at.x, ", y ", at.y, ", yaw ",
         at.yaw);
  }
}

void validate(const LearnedCostmap& learned) {
  validate(learned.geometry);
  const std::size_t cells = learned.geometry.size();
  if (learned.cost.size != cells) {
    fail(Failure::BadInput, "there are ", learned.cost.size, " costs for ", cells, " cells");
  }
  if (learned.drift.size && learned.drift.size != 2 * cells) {
    fail(Failure::BadInput, "there are ", learned.drift.size, " drift values for ", cells,
         " cells; there must be two a cell, or none");
  }
  const char* const rule = "learned costs must be positive and at most 1e30, since they block nothing";
  check_values({learned.geometry, learned.cost.data, learned.drift.size ? learned.drift.data : nullptr},
               kHighestCost, rule);
  for (const auto& [name, cost] : {std::pair{"neutral_cost", learned.neutral_cost},
                                   {"cheap_cost", learned.cheap_cost},
                                   {"dear_cost", learned.dear_cost}}) {
    if (!(cost > 0 && cost <= kHighestCost)) fail(Failure::BadInput, name, " is ", cost, "; ", rule);
  }
  if (learned.cheap_cost > learned.dear_cost) {
    fail(Failure::BadInput, "cheap_cost is ", learned.cheap_cost, ", above dear_cost, ", learned.dear_cost);
  }
}

Resampler::Resampler(const LearnedCostmap& learned, Pose learned_frame, const Geometry& target)
    : learned_(learned) {
  const Geometry source = learned.geometry.placed(learned_frame);
  validate(source);
  validate(target);
  const double scale = target.resolution / source.resolution, turn = target.origin.yaw - source.origin.yaw;
  samples_ = static_cast<int>(std::clamp<double>(std::round(scale), 1, kMostSamples));
  // Grids offset by half a cell put every centre on a border, where rounding would pick a side at random.
  first_ = source.to_cells(target.to_metres({0, 0})) + Point{1e-3, 1e-3};
  across_ = rotate({scale, 0}, turn);
  up_ = rotate({0, scale}, turn);
  // A little short, so that rounding never lifts a drift's norm to 1.
  heading_ = rotate({1 - 1e-6, 0}, -turn);
}

void Resampler::read(Cell first, int count, float* cost, float* drift) const {
  const Point origin = first_ + first.y * up_;
  if (samples_ == 1) return read_line(origin, first.x, count, cost, drift);

  // Cost × drift is what adds up along a route, so the mean drift is weighted by cost.
  std::vector<float> sample_cost(count), sample_drift(2 * count);
  std::vector<double> total(count), pull(2 * count);
  const auto offset = [&](int sample) { return (sample + 0.5) / samples_ - 0.5; };
  for (int i = 0; i < samples_ * samples_; ++i) {
    read_line(origin + offset(i / samples_) * up_ + offset(i % samples_) * across_, first.x, count,
              sample_cost.data(), drift ? sample_drift.data() : nullptr);
    for (int x = 0; x < count; ++x) total[x] += sample_cost[x];
    for (int x = 0; drift && x < 2 * count; ++x) pull[x] += double{sample_cost[x / 2]} * sample_drift[x];
  }
  for (int x = 0; x < count; ++x) cost[x] = static_cast<float>(total[x] / (samples_ * samples_));
  for (int x = 0; drift && x < 2 * count; ++x) drift[x] = static_cast<float>(pull[x] / total[x / 2]);
}

void Resampler::read_line(Point origin, int skip, int count, float* cost, float* drift) const {
  const Shape shape = learned_.geometry;
  const auto read = [&, costs = learned_.cost.data, drifts = learned_.drift.data,
                     cos = static_cast<float>(heading_.x),
                     sin = static_cast<float>(heading_.y)](int x, std::ptrdiff_t cell) {
    cost[x] = costs[cell];
    if (!drift) return;
    const float u = drifts[2 * cell], v = drifts[2 * cell + 1];
    drift[2 * x] = cos * u - sin * v;
    drift[2 * x + 1] = sin * u + cos * v;
  };
  // Usually both grids are the same map's, and the line is part of one row.
  const Point first = origin + skip * across_, last = origin + (skip + count - 1) * across_;
  if (across_.y == 0 && shape.contains(first) && shape.contains(last) &&
      std::abs(across_.x - 1) * count < 1 && shape.index(last) - shape.index(first) == count - 1) {
    for (int x = 0, begin = shape.index(first); x < count; ++x) read(x, begin + x);
    return;
  }
  std::fill_n(cost, count, learned_.neutral_cost);
  if (drift) std::fill_n(drift, 2 * count, 0.0f);
  for (int x = 0; x < count; ++x) {
    if (const Point p = origin + (skip + x) * across_; shape.contains(p)) read(x, shape.index(p));
  }
}

}  // namespace mmp
