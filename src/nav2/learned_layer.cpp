#include "learned_layer.hpp"

#include <algorithm>
#include <pluginlib/class_list_macros.hpp>
#include <tuple>
#include <utility>

#include "conversions.hpp"
#include "mmp_planner_ros/merge.hpp"

namespace mmp_planner_ros {
namespace {

/// Whether both give terrain outside their grids the same level.
bool same_scale(const mmp::LearnedCostmap& a, const mmp::LearnedCostmap& b) {
  return std::tie(a.neutral_cost, a.cheap_cost, a.dear_cost) ==
         std::tie(b.neutral_cost, b.cheap_cost, b.dear_cost);
}

}  // namespace

void LearnedLayer::onInitialize() {
  const auto node = node_.lock();
  // A costmap's node lives one namespace below its robot's.
  const std::string own = node->get_namespace();
  const std::string robot = own.substr(0, std::max<std::size_t>(own.rfind('/'), 1));
  // A layer can fail a plan only by a timeout, on which Nav2's stock behaviour tree spins and backs up.
  feed_ = Feed::open(node, name_, robot, /*required_by_default=*/false, callback_group_);
  switched_on_ = &feed_->parameters().flag("enabled", true, "Whether the layer adds anything");
  max_cost_ =
      &feed_->parameters().integer("max_cost", 200, /*most=*/mmp::kHighestFree - 1,
                                   "What the most expensive learned ground costs, away from obstacles");
  enabled_ = *switched_on_;
}

void LearnedLayer::activate() {
  const auto& layers = *layered_costmap_->getPlugins();
  const auto self =
      std::find_if(layers.begin(), layers.end(), [this](auto& layer) { return layer.get() == this; });
  if (self != layers.end() && self + 1 != layers.end()) {
    RCLCPP_WARN(logger_, "List %s last in `plugins`: %s comes after it and may hide it", name_.c_str(),
                layers.back()->getName().c_str());
  }
}

std::optional<Placed> LearnedLayer::wanted() {
  if (!enabled_) return std::nullopt;
  try {
    return feed_->latest(*tf_, layered_costmap_->getGlobalFrameID());
  } catch (const tf2::TransformException& error) {
    RCLCPP_WARN_THROTTLE(logger_, *clock_, kWarningPeriodMs, "Cannot place the learned costmap: %s",
                         error.what());
    return painted_;
  }
}

void LearnedLayer::updateBounds(double, double, double, double* min_x, double* min_y, double* max_x,
                                double* max_y) {
  const auto cover = [&](const mmp::Geometry& grid) {
    for (const double x : {-0.5, grid.cols - 0.5}) {
      for (const double y : {-0.5, grid.rows - 0.5}) {
        const mmp::Point corner = grid.to_metres({x, y});
        *min_x = std::min(*min_x, corner.x);
        *min_y = std::min(*min_y, corner.y);
        *max_x = std::max(*max_x, corner.x);
        *max_y = std::max(*max_y, corner.y);
      }
    }
  };
  enabled_ = *switched_on_;
  const auto before = std::exchange(painted_, wanted());
  const int max_cost_before = std::exchange(painted_max_cost_, static_cast<int>(*max_cost_));
  const bool repaint = repaint_.exchange(false) || layered_costmap_->isRolling();
  if (!before && !painted_) {
    current_ = !(enabled_ && feed_->required());  // Lyrical waits for disabled layers too
  } else if (repaint || !before || !painted_ || max_cost_before != painted_max_cost_ ||
             !same_scale(*before->costmap, *painted_->costmap)) {
    cover(geometry_of(*layered_costmap_->getCostmap()));
  } else if (!(*before == *painted_)) {
    // Only where the two grids lie: a small rolling window must not make Nav2 inflate its whole map again.
    cover(before->costmap->geometry.placed(before->frame));
    cover(painted_->costmap->geometry.placed(painted_->frame));
  }
}

void LearnedLayer::updateCosts(nav2_costmap_2d::Costmap2D& master, int min_i, int min_j, int max_i,
                               int max_j) {
  if (!painted_) return;
  mmp::blend(*painted_->costmap, painted_->frame, geometry_of(master), {min_i, min_j, max_i, max_j},
             painted_max_cost_, master.getCharMap());
  current_ = true;
}

}  // namespace mmp_planner_ros

PLUGINLIB_EXPORT_CLASS(mmp_planner_ros::LearnedLayer, nav2_costmap_2d::Layer)
