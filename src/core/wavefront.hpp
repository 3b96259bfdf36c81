// A* over any graph on a grid: the one search loop, which every stage of planning runs.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "bucket_queue.hpp"
#include "checks.hpp"
#include "mmp_planner_ros/buffer.hpp"
#include "mmp_planner_ros/search.hpp"

namespace mmp {

constexpr double kUnreached = std::numeric_limits<double>::infinity();

/// To the sides, the diagonals, and a knight's moves.
constexpr Cell kMoves[16] = {{1, 0}, {-1, 0}, {0, 1},  {0, -1},  {1, 1}, {-1, 1}, {1, -1}, {-1, -1},
                             {2, 1}, {-2, 1}, {2, -1}, {-2, -1}, {1, 2}, {-1, 2}, {1, -2}, {-1, -2}};

/// The cheapest known cost to each node, spreading from the seeds.
///
/// A `Graph` is cheap to copy. It has `size()`; `estimate(node)`, a lower bound on the cost still to go; and
/// `moves(node, relax)`, which calls `relax(move, neighbour, cost)` for up to 16 moves, numbered from 0. An
/// infinite or NaN cost is no move. A node is expanded again if its cost falls, so neither the order within a
/// bucket nor an inconsistent estimate can spoil the result.
template <class Graph>
class Wavefront {
public:
  static constexpr int kSeed = 16;  ///< The move by which a seed was reached.

  /// `bucket_width` should be near the cost of a cheap move. It affects only speed.
  Wavefront(const Graph& graph, double bucket_width, const Cancel& cancel)
      : graph_(graph),
        cancel_(cancel),
        cost_(allocate(graph.size(), kUnreached)),
        state_(allocate(graph.size(), State{})),
        queue_(bucket_width) {}

  double cost(int node) const { return cost_[node]; }
  bool reached(int node) const { return state_[node]; }
  int last_move(int node) const { return state_[node] & kMove; }
  std::size_t expansions() const { return expansions_; }

  /// Any route that has yet to be found costs at least this much.
  double radius() const { return queue_.floor(); }

  void seed(int node) {
    cost_[node] = 0;
    open(graph_, node, kSeed);
  }

  /// Expands the next batch of nodes and returns it, or null if none is left.
  const std::vector<int>* advance() {
    if (expansions_ >= next_review_) review();
    if (!queue_.pop(batch_)) return nullptr;
    close_batch();
    expand_batch();
    return &batch_;
  }

private:
  enum State : std::uint8_t {
    kMove = 31,
    kOpen = 32,
    kExpanded = 64
  };  // not a char, which aliases everything
  static constexpr std::size_t kReviewEvery = 8192;

  void open(const Graph& graph, int node, int move) {
    state_[node] = State((state_[node] & kExpanded) | kOpen | move);
    queue_.push(node, cost_[node] + graph.estimate(node));
  }

  // Whether an entry is stale, or a move an improvement, cannot be predicted. So the next two write every
  // candidate to a list and advance the list's end by the answer, with no branch.

  void close_batch() {
    std::size_t kept = 0, repeats = 0;
    for (const int node : batch_) {
      const State state = state_[node];
      state_[node] = State((state & kMove) | kExpanded);
      batch_[kept] = node;
      kept += (state & kOpen) != 0;
      repeats += state >= (kOpen | kExpanded);
    }
    batch_.resize(kept);
    expansions_ += kept;
    repeats_ += repeats;
  }

  [[gnu::flatten, gnu::noinline]] void expand_batch() {
    if (improved_.size() <= 16 * batch_.size()) improved_.resize(32 * batch_.size() + 1);
    const Graph graph = graph_;  // a local, which the compiler knows that the stores below leave alone
    int* end = improved_.data();
    for (const int node : batch_) {
      const double here = cost_[node];
      graph.moves(node, [&](int move, std::ptrdiff_t neighbour, double cost) {
        const double known = cost_[neighbour], offered = here + cost;
        cost_[neighbour] = offered < known ? offered : known;
        *end = static_cast<int>(neighbour) * 16 + move;
        end += offered < known;
      });
    }
    for (const int* entry = improved_.data(); entry != end; ++entry) open(graph, *entry >> 4, *entry & 15);
  }

  /// Polls for cancellation, and narrows the buckets if their coarse order wastes too many expansions.
  void review() {
    if (cancel_ && cancel_()) fail(Failure::Cancelled, "planning was cancelled");
    if (repeats_ > kReviewEvery / 3 && narrowings_++ < 40) {
      BucketQueue wide = std::exchange(queue_, BucketQueue(queue_.width() / 2));
      while (wide.pop(batch_)) {
        for (const int node : batch_) {
          if (state_[node] & kOpen) open(graph_, node, last_move(node));
        }
      }
    }
    repeats_ = 0;
    next_review_ = expansions_ + kReviewEvery;
  }

  Graph graph_;
  const Cancel& cancel_;
  Buffer<double> cost_;
  Buffer<State> state_;
  BucketQueue queue_;
  std::vector<int> batch_;
  std::vector<int> improved_;  // node * 16 + move
  std::size_t expansions_ = 0, repeats_ = 0, next_review_ = 0, narrowings_ = 0;
};

}  // namespace mmp
