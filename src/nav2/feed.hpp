// The learned costmap as both plugins receive it.
#pragma once

#include <diagnostic_msgs/msg/diagnostic_array.hpp>
#include <memory>
#include <mutex>
#include <nav2_costmap_2d/layer.hpp>
#include <optional>
#include <string>

#include "mmp_planner_ros/learned.hpp"
#include "mmp_planner_ros/msg/learned_costmap.hpp"
#include "parameters.hpp"

namespace mmp_planner_ros {

/// A learned costmap, and the pose of its frame in Nav2's.
struct Placed {
  std::shared_ptr<const mmp::LearnedCostmap> costmap;
  mmp::Pose frame;

  bool operator==(const Placed& other) const { return costmap == other.costmap && frame == other.frame; }
};

constexpr int kWarningPeriodMs = 5000;

/// Keeps the last good costmap, and says on /diagnostics when there is none, or no newer one to be had.
class Feed {
public:
  /// A relative topic is taken under `robot_namespace`. Callbacks run in `group`, or the node's default one.
  static std::shared_ptr<Feed> open(const rclcpp_lifecycle::LifecycleNode::SharedPtr& node,
                                    const std::string& plugin, const std::string& robot_namespace,
                                    bool required_by_default,
                                    const rclcpp::CallbackGroup::SharedPtr& group = nullptr);

  /// Nothing if no good costmap has come. Throws `tf2::TransformException` if `frame` cannot be reached.
  std::optional<Placed> latest(const tf2_ros::Buffer& tf, const std::string& frame) const;

  /// Whether planning must wait for a learned costmap.
  bool required() const { return required_; }

  /// Why `latest` gives nothing.
  std::string absence() const;

  Parameters& parameters() { return parameters_; }

private:
  using Status = diagnostic_msgs::msg::DiagnosticStatus;

  struct State {
    std::shared_ptr<const mmp::LearnedCostmap> costmap;
    std::string frame;
    rclcpp::Time received;
    std::string fault;  // of the newest message, if it was refused
  };

  Feed(const rclcpp_lifecycle::LifecycleNode::SharedPtr& node, const std::string& plugin,
       bool required_by_default);

  State state() const;
  void receive(msg::LearnedCostmap& message);
  std::pair<std::uint8_t, std::string> health() const;
  void report();

  Parameters parameters_;
  const std::atomic<bool>& required_;
  const std::atomic<double>& stale_after_;
  rclcpp::Logger logger_;
  rclcpp::Clock::SharedPtr clock_;
  Status status_;

  mutable std::mutex mutex_;
  State state_;

  rclcpp::Subscription<msg::LearnedCostmap>::SharedPtr subscription_;
  rclcpp::Publisher<diagnostic_msgs::msg::DiagnosticArray>::SharedPtr diagnostics_;
  rclcpp::TimerBase::SharedPtr timer_;
};

}  // namespace mmp_planner_ros
