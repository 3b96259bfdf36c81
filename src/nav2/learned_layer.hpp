// The costmap layer that lets Nav2's other planners and controllers use the learned cost.
#pragma once

#include <atomic>
#include <memory>
#include <nav2_costmap_2d/layer.hpp>
#include <optional>

#include "feed.hpp"

namespace mmp_planner_ros {

class LearnedLayer : public nav2_costmap_2d::Layer {
public:
  void activate() override;
  void reset() override { repaint_ = true; }
  void matchSize() override { repaint_ = true; }
  bool isClearable() override { return false; }
  void updateBounds(double robot_x, double robot_y, double robot_yaw, double* min_x, double* min_y,
                    double* max_x, double* max_y) override;
  void updateCosts(nav2_costmap_2d::Costmap2D& master, int min_i, int min_j, int max_i, int max_j) override;

private:
  void onInitialize() override;
  std::optional<Placed> wanted();

  std::shared_ptr<Feed> feed_;
  const std::atomic<bool>* switched_on_ = nullptr;
  const std::atomic<double>* max_cost_ = nullptr;

  // What this layer adds to the master grid. `updateBounds` chooses it, and `updateCosts` paints it.
  std::optional<Placed> painted_;
  int painted_max_cost_ = 0;
  std::atomic<bool> repaint_{true};
};

}  // namespace mmp_planner_ros
