// Arrays the size of a grid.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace mmp {

template <class T>
using Buffer = std::unique_ptr<T[]>;

/// Uninitialised memory. Faulting in small pages can take longer than the search, so huge ones are asked for.
template <class T>
Buffer<T> allocate(std::size_t size) {
  Buffer<T> buffer(new T[size]);
#ifdef MADV_HUGEPAGE
  constexpr std::uintptr_t kHugePage = 2 << 20;
  const auto address = [&](std::size_t i) { return reinterpret_cast<std::uintptr_t>(buffer.get() + i); };
  const std::uintptr_t first = (address(0) + kHugePage - 1) & -kHugePage, last = address(size) & -kHugePage;
  if (first < last) madvise(reinterpret_cast<void*>(first), last - first, MADV_HUGEPAGE);
#endif
  return buffer;
}

template <class T>
Buffer<T> allocate(std::size_t size, T value) {
  Buffer<T> buffer = allocate<T>(size);
  std::fill_n(buffer.get(), size, value);
  return buffer;
}

}  // namespace mmp
