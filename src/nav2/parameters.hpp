// A plugin's parameters, declared once and readable from any thread.
#pragma once

#include <atomic>
#include <map>
#include <rclcpp_lifecycle/lifecycle_node.hpp>
#include <string>
#include <vector>

namespace mmp_planner_ros {

/// Keeps its own copy of each value. Asking the node in mid-plan would deadlock: Nav2's parameter callbacks
/// wait for the plan or the costmap update to end while they hold the node's parameter lock.
class Parameters {
public:
  Parameters(const rclcpp_lifecycle::LifecycleNode::SharedPtr& node, const std::string& plugin);
  ~Parameters();

  /// Each of these declares `<plugin>.<name>`. Numbers and flags follow later changes; text is read-only.
  const std::atomic<double>& number(const std::string& name, double value, double most, const char* meaning);
  const std::atomic<double>& integer(const std::string& name, int value, int most, const char* meaning);
  const std::atomic<bool>& flag(const std::string& name, bool value, const char* meaning);
  std::string text(const std::string& name, const std::string& value, const char* meaning);

private:
  using Descriptor = rcl_interfaces::msg::ParameterDescriptor;

  rclcpp::Parameter declare(const std::string& name, const rclcpp::ParameterValue& value,
                            Descriptor descriptor, const char* meaning);
  rcl_interfaces::msg::SetParametersResult update(const std::vector<rclcpp::Parameter>& changed);

  rclcpp_lifecycle::LifecycleNode::WeakPtr node_;
  std::string prefix_;
  std::map<std::string, std::atomic<double>> numbers_;
  std::map<std::string, std::atomic<bool>> flags_;
  rclcpp::node_interfaces::OnSetParametersCallbackHandle::SharedPtr callback_;
};

}  // namespace mmp_planner_ros
