// A* over any graph on a grid: the one search loop, which every stage of planning runs.
#pragma once

#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "bucket_queue.hpp"
#include "checks.hpp"
#include "labels.hpp"
#include "mmp_planner_ros/search.hpp"

namespace mmp {

/// To the sides, the diagonals, and then ever finer angles. Move `i ^ 1` is the opposite of move `i`.
constexpr Cell kMoves[24] = {{1, 0}, {-1, 0},  {0, 1},  {0, -1}, {1, 1}, {-1, -1}, {1, -1}, {-1, 1},
                             {2, 1}, {-2, -1}, {2, -1}, {-2, 1}, {1, 2}, {-1, -2}, {1, -2}, {-1, 2},
                             {3, 1}, {-3, -1}, {3, -1}, {-3, 1}, {1, 3}, {-1, -3}, {1, -3}, {-1, 3}};

/// The cheapest known cost to each node, spreading from the seeds.
///
/// A `Graph` is cheap to copy. It has `size()`; `estimate(node)`, a lower bound on the cost still to go; and
/// `moves(node, last_move, relax)`, which calls `relax(move, neighbour, cost)` for moves of `kMoves`. An
/// infinite or NaN cost is no move. A node is expanded again if its cost falls, so neither the order within a
/// bucket nor an inconsistent estimate can spoil the result.
template <class Graph>
class Wavefront {
public:
  /// `bucket_width` should be near the cost of a cheap move. It affects only speed.
  /// The costs are kept in `costs`, if that is given, and start from what it holds.
  Wavefront(const Graph& graph, double bucket_width, const Cancel& cancel, double* costs = nullptr)
      : graph_(graph),
        cancel_(cancel),
        labels_(graph.size(), !costs),
        cost_(costs ? costs : labels_.cost()),
        state_(labels_.state()),
        queue_(bucket_width) {}

  double cost(int node) const { return cost_[node]; }
  bool reached(int node) const { return state_[node]; }
  std::size_t expansions() const { return expansions_; }

  /// Any route that has yet to be found costs at least this much.
  double radius() const { return queue_.floor(); }

  void seed(int node, double cost = 0) {
    cost_[node] = cost;
    open(graph_, node, kSeed);
  }

  /// The centres of the nodes from `node` back to a seed, on a grid of this shape.
  Polyline retrace(Shape shape, int node) const {
    Polyline route = {shape.cell(node).centre()};
    for (; last_move(node) != kSeed; node -= shape.index(kMoves[last_move(node)])) {
      route.push_back(route.back() - kMoves[last_move(node)].centre());
    }
    return route;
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
  static constexpr int kMove = 31, kOpen = 32, kExpanded = 64;  // the bits of a `State`
  static constexpr int kSeed = kMove;                           // the move by which a seed was reached
  static constexpr std::size_t kReviewEvery = 8192;             // expansions
  static constexpr std::size_t kMostNarrowings = 40;
  static constexpr unsigned kPerNode = kMove + 1;  // an entry of `improved_` is node * kPerNode + move

  int last_move(int node) const { return state_[node] & kMove; }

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
    const std::size_t most_moves = std::size(kMoves) * batch_.size();
    if (improved_.size() <= most_moves) improved_.resize(2 * most_moves + 1);
    const Graph graph = graph_;  // a copy, so the compiler knows that the stores below leave it alone
    unsigned* end = improved_.data();
    for (const int node : batch_) {
      const double here = cost_[node];
      graph.moves(node, last_move(node), [&](int move, std::ptrdiff_t neighbour, double cost) {
        const double known = cost_[neighbour], offered = here + cost;
        cost_[neighbour] = offered < known ? offered : known;
        *end = static_cast<unsigned>(neighbour) * kPerNode + move;
        end += offered < known;
      });
    }
    for (auto* entry = improved_.data(); entry != end; ++entry)
      open(graph, *entry / kPerNode, *entry % kPerNode);
  }

  /// Polls for cancellation, and narrows the buckets if their coarse order wastes too many expansions.
  void review() {
    if (cancel_ && cancel_()) fail(Failure::Cancelled, "planning was cancelled");
    if (repeats_ > kReviewEvery / 3 && narrowings_++ < kMostNarrowings) {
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
  Labels labels_;
  double* cost_;
  State* state_;
  BucketQueue queue_;
  std::vector<int> batch_;
  std::vector<unsigned> improved_;
  std::size_t expansions_ = 0, repeats_ = 0, next_review_ = 0, narrowings_ = 0;
};

}  // namespace mmp
