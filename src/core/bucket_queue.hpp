// A priority queue that sorts only to within a bucket's width, in constant time.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

namespace mmp {

/// A ring of buckets holds the lowest keys. A heap holds those beyond the ring, so any range of keys works.
class BucketQueue {
public:
  explicit BucketQueue(double width) : width_(width), per_width_(1 / width) {}

  double width() const { return width_; }

  /// A lower bound on the keys of the last batch and of all that are left. A key that is pushed below it
  /// counts as equal to it.
  double floor() const { return floor_; }

  void push(int item, double key) {
    const double ahead = (std::max(key, floor_) - floor_) * per_width_;
    if (ahead < kBuckets) {
      std::vector<int>& bucket = ring_[(current_ + static_cast<unsigned>(ahead)) % kBuckets];
      if (bucket.size() == bucket.capacity()) grow(bucket);
      bucket.push_back(item);
      ++in_ring_;
    } else {
      defer(item, key);
    }
  }

  /// Replaces `batch` with the lowest bucket's items. False if there are none.
  bool pop(std::vector<int>& batch) {
    if (in_ring_ == 0) {
      if (beyond_.empty()) return false;
      floor_ = beyond_.top().first;
    } else {
      for (; ring_[current_].empty(); floor_ += width_) current_ = (current_ + 1) % kBuckets;
    }
    while (!beyond_.empty() && (beyond_.top().first - floor_) * per_width_ < kBuckets) {
      push(beyond_.top().second, beyond_.top().first);
      beyond_.pop();
    }
    batch.clear();
    spares_.push_back(std::exchange(batch, std::exchange(ring_[current_], {})));
    in_ring_ -= batch.size();
    return true;
  }

private:
  static constexpr unsigned kBuckets = 256;
  using Keyed = std::pair<double, int>;

  /// Makes room in a bucket. An empty one gets the memory that was freed last, which is still in the cache.
  [[gnu::noinline]] void grow(std::vector<int>& bucket) {
    if (bucket.empty() && !spares_.empty()) {
      bucket.swap(spares_.back());
      spares_.pop_back();
    }
    bucket.reserve(2 * bucket.size() + 256);
  }

  [[gnu::noinline]] void defer(int item, double key) { beyond_.emplace(key, item); }

  double width_, per_width_, floor_ = 0;
  unsigned current_ = 0;
  std::size_t in_ring_ = 0;
  std::array<std::vector<int>, kBuckets> ring_;
  std::vector<std::vector<int>> spares_;
  std::priority_queue<Keyed, std::vector<Keyed>, std::greater<>> beyond_;
};

}  // namespace mmp
