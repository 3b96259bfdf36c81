#include "feed.hpp"

#include <algorithm>
#include <chrono>
#include <climits>
#include <utility>

#include "conversions.hpp"

namespace mmp_planner_ros {
namespace {

/// Takes the message's arrays over. Throws `mmp::PlanError` if it is malformed.
std::shared_ptr<const mmp::LearnedCostmap> unpack(msg::LearnedCostmap& message) {
  const auto& info = message.info;
  const auto side = [](std::uint32_t cells) {
    return static_cast<int>(std::min<std::uint32_t>(cells, INT_MAX));
  };
  const mmp::Pose origin{info.origin.position.x, info.origin.position.y, yaw_of(info.origin.orientation)};
  struct Owner : mmp::LearnedCostmap {
    std::vector<float> costs, drifts;
  };
  auto learned = std::make_shared<Owner>();
  learned->geometry = {{side(info.height), side(info.width)}, info.resolution, origin};
  learned->costs = std::move(message.cost);
  learned->drifts = std::move(message.drift);
  learned->cost = {learned->costs.data(), learned->costs.size()};
  learned->drift = {learned->drifts.data(), learned->drifts.size()};
  learned->neutral_cost = message.neutral_cost;
  learned->cheap_cost = message.cheap_cost;
  learned->dear_cost = message.dear_cost;
  mmp::validate(*learned);
  return learned;
}

/// tf2 refuses the leading slash that ROS 1 habits leave on a frame.
std::string frame_of(const msg::LearnedCostmap& message) {
  std::string frame = message.header.frame_id;
  frame.erase(0, frame.find_first_not_of('/'));
  if (frame.empty()) throw mmp::PlanError(mmp::Failure::BadInput, "its header names no frame");
  return frame;
}

}  // namespace

Feed::Feed(const rclcpp_lifecycle::LifecycleNode::SharedPtr& node, const std::string& plugin,
           bool required_by_default)
    : parameters_(node, plugin),
      required_(
          parameters_.flag("require_learned", required_by_default,
                           "Fail plans until a learned costmap has come, or else use Nav2's costs alone")),
      stale_after_(parameters_.number("stale_after", 0.0, /*most=*/86400.0,
                                      "Warn after this many seconds without a new costmap; 0 for never")),
      logger_(node->get_logger().get_child(plugin)),
      clock_(node->get_clock()) {
  const std::string node_name = node->get_node_base_interface()->get_fully_qualified_name();
  status_.name = node_name.substr(1) + ": " + plugin;
  status_.hardware_id = node->get_namespace();
}

std::shared_ptr<Feed> Feed::open(const rclcpp_lifecycle::LifecycleNode::SharedPtr& node,
                                 const std::string& plugin, const std::string& robot_namespace,
                                 bool required_by_default, const rclcpp::CallbackGroup::SharedPtr& group) {
  const std::shared_ptr<Feed> feed(new Feed(node, plugin, required_by_default));
  const std::string topic = rclcpp::expand_topic_or_service_name(
      feed->parameters_.text("topic", "mmp/learned_costmap", "The costmap node's float costmap"),
      node->get_name(), robot_namespace);
  // On Ctrl-C Nav2 cleans up from another thread, perhaps during a callback; hence the weak pointers.
  const std::weak_ptr<Feed> weak = feed;
  rclcpp::SubscriptionOptions options;
  options.callback_group = group;
  // Within one process, older releases cannot latch.
  options.use_intra_process_comm = rclcpp::IntraProcessSetting::Disable;
  feed->subscription_ = node->create_subscription<msg::LearnedCostmap>(
      topic, rclcpp::QoS(1).reliable().transient_local(),
      [weak](std::shared_ptr<msg::LearnedCostmap> message) {
        if (const auto self = weak.lock()) self->receive(*message);
      },
      options);
  feed->diagnostics_ =
      rclcpp::create_publisher<diagnostic_msgs::msg::DiagnosticArray>(*node, "/diagnostics", rclcpp::QoS(1));
  feed->timer_ = node->create_wall_timer(
      std::chrono::seconds(1),
      [weak] {
        if (const auto self = weak.lock()) self->report();
      },
      group);
  return feed;
}

std::optional<Placed> Feed::latest(const tf2_ros::Buffer& tf, const std::string& frame) const {
  const State now = state();
  if (!now.costmap) return std::nullopt;
  if (now.frame == frame) return Placed{now.costmap, {}};
  // The newest transform, since a latched costmap may be older than anything in the buffer.
  const auto found = tf.lookupTransform(frame, now.frame, tf2::TimePointZero).transform;
  return Placed{now.costmap, {found.translation.x, found.translation.y, yaw_of(found.rotation)}};
}

std::string Feed::absence() const {
  const std::string fault = state().fault;
  const std::string none =
      std::string("no learned costmap has arrived on ") + subscription_->get_topic_name();
  if (!fault.empty()) return none + " but a malformed one: " + fault;
  if (subscription_->get_publisher_count() > 0) return none + "; the costmap node's diagnostics say why";
  return none + ", which has no reliable, transient-local publisher; is the costmap node running?";
}

Feed::State Feed::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Feed::receive(msg::LearnedCostmap& message) {
  State next = state();
  try {
    next = {unpack(message), frame_of(message), clock_->now(), ""};
  } catch (const mmp::PlanError& error) {
    next.fault = error.what();
    RCLCPP_WARN_THROTTLE(logger_, *clock_, kWarningPeriodMs, "Refused a learned costmap: %s", error.what());
  }
  const std::lock_guard lock(mutex_);
  std::swap(state_, next);  // so that the old costmap is freed outside the lock
}

std::pair<std::uint8_t, std::string> Feed::health() const {
  const State now = state();
  if (!now.costmap && required_) return {+Status::ERROR, absence()};
  if (!now.costmap) return {+Status::WARN, "using Nav2's costs alone: " + absence()};
  const std::string keeping = "keeping the last good costmap: ";
  if (!now.fault.empty()) return {+Status::WARN, keeping + "the newest is malformed: " + now.fault};
  if (subscription_->get_publisher_count() == 0) return {+Status::WARN, keeping + "the costmap node is gone"};
  if (stale_after_ > 0 && (clock_->now() - now.received).seconds() > stale_after_) {
    return {+Status::WARN, keeping + "it is older than stale_after"};
  }
  return {+Status::OK, "the learned costmap is current"};
}

void Feed::report() {
  if (!rclcpp::ok()) return;  // the graph cannot be asked during shutdown
  const auto [level, text] = health();
  if (text != status_.message && level != Status::OK) RCLCPP_WARN(logger_, "%s", text.c_str());
  status_.level = level;
  status_.message = text;
  diagnostic_msgs::msg::DiagnosticArray array;
  array.header.stamp = clock_->now();
  array.status = {status_};
  diagnostics_->publish(array);
}

}  // namespace mmp_planner_ros
