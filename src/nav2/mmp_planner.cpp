// The Nav2 global planner that searches the learned cost, merged with Nav2's own.
#include <memory>
#include <mutex>
#include <optional>
#include <pluginlib/class_list_macros.hpp>
#include <string>
#include <tuple>
#include <vector>

#include "compat.hpp"
#include "conversions.hpp"
#include "feed.hpp"
#include "learned_layer.hpp"
#include "mmp_planner_ros/navigator.hpp"

namespace mmp_planner_ros {
namespace {

/// Nav2's stock behaviour tree clears the costmaps, spins and backs up on NO_VALID_PATH, TIMEOUT and UNKNOWN,
/// and aborts on any other code. So whatever an obstacle causes is NO_VALID_PATH, as with NavFn, and what no
/// recovery can mend is INVALID_PLANNER.
[[noreturn]] void throw_for_nav2(const mmp::PlanError& error) {
  switch (error.failure) {
    case mmp::Failure::StartOutside:
      throw compat::StartOutsideMapBounds(error.what());
    case mmp::Failure::GoalOutside:
      throw compat::GoalOutsideMapBounds(error.what());
    case mmp::Failure::StartBlocked:
    case mmp::Failure::GoalBlocked:
    case mmp::Failure::NoRoute:
      throw compat::NoValidPathCouldBeFound(error.what());
    case mmp::Failure::Cancelled:
      throw compat::PlannerCancelled(error.what());
    case mmp::Failure::BadInput:
      break;
  }
  throw compat::InvalidPlanner(error.what());
}

nav_msgs::msg::Path path_of(const std::vector<mmp::Pose>& poses, const std_msgs::msg::Header& header) {
  nav_msgs::msg::Path path;
  path.header = header;
  path.poses.reserve(poses.size());
  for (const mmp::Pose& pose : poses) {
    auto& stamped = path.poses.emplace_back();
    stamped.header = header;
    stamped.pose.position.x = pose.x;
    stamped.pose.position.y = pose.y;
    stamped.pose.orientation.z = std::sin(pose.yaw / 2);
    stamped.pose.orientation.w = std::cos(pose.yaw / 2);
  }
  return path;
}

}  // namespace

class MmpPlanner : public compat::GlobalPlanner {
public:
  void configure(const compat::ParentNode::WeakPtr& parent, std::string name,
                 std::shared_ptr<tf2_ros::Buffer> tf,
                 std::shared_ptr<nav2_costmap_2d::Costmap2DROS> costmap_ros) override {
    const auto node = parent.lock();
    tf_ = std::move(tf);
    nav2_ = std::move(costmap_ros);
    clock_ = node->get_clock();
    feed_ = Feed::open(node, name, node->get_namespace(), /*required_by_default=*/true);

    const mmp::Rules defaults;
    Parameters& parameters = feed_->parameters();
    tolerance_ = &parameters.number("tolerance", defaults.tolerance, /*most=*/100.0,
                                    "Metres that a blocked goal may move");
    way_out_ = &parameters.number("way_out", defaults.way_out, /*most=*/10.0,
                                  "Metres that a start in inscribed cost may be from free ground");
    allow_unknown_ =
        &parameters.flag("allow_unknown", defaults.allow_unknown, "Whether to cross unknown cells");

    for (const auto& layer : *nav2_->getLayeredCostmap()->getPlugins()) {
      if (!dynamic_cast<LearnedLayer*>(layer.get())) continue;
      RCLCPP_WARN(node->get_logger(), "%s and the layer %s both add the learned cost, so it counts twice",
                  name.c_str(), layer->getName().c_str());
    }
  }

  void cleanup() override {
    navigator_.reset();
    inputs_ = {};
    feed_.reset();
    nav2_.reset();
    tf_.reset();
  }

  void activate() override {}
  void deactivate() override {}

private:
  Path plan(const Pose& start, const std::vector<Pose>& via, const Pose& goal,
            const mmp::Cancel& cancel) override try {
    mmp::Navigator& navigator = updated_navigator();
    mmp::Polyline route{point_of(start)};
    const auto go_on_to = [&](const Pose& stop) {
      const mmp::Polyline leg = navigator.replan(route.back(), point_of(stop), cancel);
      route.insert(route.end(), leg.begin() + 1, leg.end());
    };
    for (const Pose& stop : via) go_on_to(stop);
    go_on_to(goal);

    std_msgs::msg::Header header;
    header.frame_id = nav2_->getGlobalFrameID();
    header.stamp = clock_->now();
    return path_of(navigator.poses(route, yaw_of(goal.pose.orientation), navigator.geometry().resolution),
                   header);
  } catch (const mmp::PlanError& error) {
    throw_for_nav2(error);
  } catch (const tf2::TransformException& error) {
    throw compat::PlannerTFError(std::string("cannot place the learned costmap: ") + error.what());
  }

  Placed learned() const {
    if (const auto latest = feed_->latest(*tf_, nav2_->getGlobalFrameID())) return *latest;
    if (feed_->required()) throw compat::InvalidPlanner(feed_->absence());
    // One cell that costs what all outside it does, so that Nav2's costs alone decide.
    static const float kOne = 1;
    static const auto kUniform =
        std::make_shared<mmp::LearnedCostmap>(mmp::LearnedCostmap{{{1, 1}, 1, {}}, {&kOne, 1}, {}});
    return {kUniform, {}};
  }

  /// Usually only some of Nav2's costs have changed since the last plan. Its costmap is locked for the merge
  /// only, not for the search.
  mmp::Navigator& updated_navigator() {
    const Placed placed = learned();
    const mmp::Rules rules{*tolerance_, *allow_unknown_, *way_out_};
    nav2_costmap_2d::Costmap2D& costmap = *nav2_->getCostmap();
    const std::lock_guard lock(*costmap.getMutex());
    const mmp::Geometry grid = geometry_of(costmap);
    const Inputs inputs{placed,      grid.rows,       grid.cols,           grid.resolution,
                        grid.origin, rules.tolerance, rules.allow_unknown, rules.way_out};
    if (navigator_ && inputs == inputs_) {
      navigator_->update(costmap.getCharMap());
    } else {
      inputs_ = inputs;
      navigator_.emplace(*placed.costmap, placed.frame, grid, costmap.getCharMap(), rules);
    }
    return *navigator_;
  }

  /// All that a navigator is made from, but Nav2's costs.
  using Inputs = std::tuple<Placed, int, int, double, mmp::Pose, double, bool, double>;

  // The planner server makes one plan at a time.
  Inputs inputs_;
  std::optional<mmp::Navigator> navigator_;

  std::shared_ptr<tf2_ros::Buffer> tf_;
  std::shared_ptr<nav2_costmap_2d::Costmap2DROS> nav2_;
  rclcpp::Clock::SharedPtr clock_;
  std::shared_ptr<Feed> feed_;
  const std::atomic<double>* tolerance_ = nullptr;
  const std::atomic<double>* way_out_ = nullptr;
  const std::atomic<bool>* allow_unknown_ = nullptr;
};

}  // namespace mmp_planner_ros

PLUGINLIB_EXPORT_CLASS(mmp_planner_ros::MmpPlanner, nav2_core::GlobalPlanner)
