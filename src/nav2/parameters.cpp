#include "parameters.hpp"

#include <cmath>

namespace mmp_planner_ros {

Parameters::Parameters(const rclcpp_lifecycle::LifecycleNode::SharedPtr& node, const std::string& plugin)
    : node_(node),
      prefix_(plugin + "."),
      callback_(
          node->add_on_set_parameters_callback([this](const auto& changed) { return update(changed); })) {}

Parameters::~Parameters() {
  if (const auto node = node_.lock()) node->remove_on_set_parameters_callback(callback_.get());
}

const std::atomic<double>& Parameters::number(const std::string& name, double value, double most,
                                              const char* meaning) {
  Descriptor descriptor;
  descriptor.floating_point_range.emplace_back().to_value = most;
  auto& slot = numbers_[prefix_ + name];
  slot = declare(name, rclcpp::ParameterValue(value), descriptor, meaning).as_double();
  return slot;
}

const std::atomic<double>& Parameters::integer(const std::string& name, int value, int most,
                                               const char* meaning) {
  Descriptor descriptor;
  descriptor.integer_range.emplace_back().to_value = most;
  auto& slot = numbers_[prefix_ + name];
  slot = static_cast<double>(declare(name, rclcpp::ParameterValue(value), descriptor, meaning).as_int());
  return slot;
}

const std::atomic<bool>& Parameters::flag(const std::string& name, bool value, const char* meaning) {
  auto& slot = flags_[prefix_ + name];
  slot = declare(name, rclcpp::ParameterValue(value), Descriptor(), meaning).as_bool();
  return slot;
}

std::string Parameters::text(const std::string& name, const std::string& value, const char* meaning) {
  Descriptor descriptor;
  descriptor.read_only = true;
  return declare(name, rclcpp::ParameterValue(value), descriptor, meaning).as_string();
}

rclcpp::Parameter Parameters::declare(const std::string& name, const rclcpp::ParameterValue& value,
                                      Descriptor descriptor, const char* meaning) {
  const auto node = node_.lock();
  descriptor.description = meaning;
  // Parameters outlive a cleanup, so a second configure finds them there.
  if (!node->has_parameter(prefix_ + name)) node->declare_parameter(prefix_ + name, value, descriptor);
  return node->get_parameter(prefix_ + name);
}

rcl_interfaces::msg::SetParametersResult Parameters::update(const std::vector<rclcpp::Parameter>& changed) {
  rcl_interfaces::msg::SetParametersResult result;
  for (const auto& parameter : changed) {
    // rclcpp has checked types and ranges by now, but NaN and infinity pass its range check.
    const bool real = parameter.get_type() == rclcpp::PARAMETER_DOUBLE;
    if (real && numbers_.count(parameter.get_name()) && !std::isfinite(parameter.as_double())) {
      result.reason = parameter.get_name() + " must be finite";
      return result;
    }
  }
  for (const auto& parameter : changed) {
    const auto type = parameter.get_type();
    if (const auto number = numbers_.find(parameter.get_name()); number != numbers_.end()) {
      if (type == rclcpp::PARAMETER_DOUBLE) number->second = parameter.as_double();
      if (type == rclcpp::PARAMETER_INTEGER) number->second = static_cast<double>(parameter.as_int());
    } else if (const auto flag = flags_.find(parameter.get_name()); flag != flags_.end()) {
      if (type == rclcpp::PARAMETER_BOOL) flag->second = parameter.as_bool();
    }
  }
  result.successful = true;
  return result;
}

}  // namespace mmp_planner_ros
