// What a search knows of each node.
#pragma once

#include <cstdint>
#include <limits>

#include "mmp_planner_ros/buffer.hpp"

namespace mmp {

constexpr double kUnreached = std::numeric_limits<double>::infinity();

enum State : std::uint8_t {};  // not a char, which aliases everything

/// For each node a cost, at first `kUnreached`, and a state, at first 0. A search must give a state to each
/// node whose cost it sets.
///
/// Filling new arrays takes longer than most searches, which visit few nodes. So a few arrays of moderate
/// size are wiped where they were used, and kept for the next search on any thread.
class Labels {
public:
  /// Without `costs_used`, the search promises to leave the costs alone.
  Labels(std::size_t nodes, bool costs_used);
  ~Labels();

  double* cost() const { return arrays_.cost.get(); }
  State* state() const { return arrays_.state.get(); }

  struct Arrays {
    std::size_t size = 0;
    std::size_t clean = 0;  ///< How many of the first nodes are as new.
    Buffer<double> cost;
    Buffer<State> state;
  };

private:
  std::size_t nodes_;
  bool costs_used_;
  Arrays arrays_;
};

}  // namespace mmp
