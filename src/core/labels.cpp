#include "labels.hpp"

#include <array>
#include <cstring>
#include <exception>
#include <mutex>
#include <utility>

namespace mmp {
namespace {

constexpr std::size_t kChunk = 32;            // nodes that are wiped together
constexpr std::size_t kMostKept = 4'200'000;  // nodes in an array: 38 MB
constexpr std::size_t kWide = 100'000;        // nodes reached, past which wiping gives way to a fill

struct Spares {
  std::mutex mutex;
  std::array<Labels::Arrays, 2> arrays;  // as many as a search from both ends takes
};

/// Never destroyed, since a thread may still be searching when the process exits.
Spares& spares = *new Spares;

}  // namespace

Labels::Labels(std::size_t nodes, bool costs_used)
    : nodes_((nodes + kChunk - 1) / kChunk * kChunk), costs_used_(costs_used) {
  // Waiting for the lock is not worth it, and after a fork it could last for ever.
  if (const std::unique_lock lock(spares.mutex, std::try_to_lock); lock) {
    for (Arrays& spare : spares.arrays) {
      if (!arrays_.size && spare.size >= nodes_) std::swap(arrays_, spare);
    }
  }
  if (!arrays_.size) arrays_ = {nodes_, 0, allocate<double>(nodes_), allocate<State>(nodes_)};
  if (arrays_.clean >= nodes_) return;
  std::fill_n(cost(), nodes_, kUnreached);
  std::fill_n(state(), nodes_, State{});
  arrays_.clean = nodes_;
}

Labels::~Labels() {
  if (nodes_ > kMostKept) return;
  // A search that threw may have left a cost without a state, so the next search fills the arrays anew.
  if (std::uncaught_exceptions()) arrays_.clean = 0;
  constexpr State kUnused[kChunk] = {};
  State* const states = state();
  for (std::size_t first = 0, used = 0; first < nodes_ && arrays_.clean; first += kChunk) {
    if (std::memcmp(states + first, kUnused, kChunk) == 0) continue;
    std::fill_n(states + first, kChunk, State{});
    if (!costs_used_) continue;
    std::fill_n(cost() + first, kChunk, kUnreached);
    if ((used += kChunk) > kWide) arrays_.clean = 0;
  }
  if (const std::unique_lock lock(spares.mutex, std::try_to_lock); lock) {
    Arrays& smaller = spares.arrays[spares.arrays[1].size < spares.arrays[0].size];
    if (smaller.size < arrays_.size) std::swap(smaller, arrays_);
  }
}

}  // namespace mmp
