#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace acflow {

/// Room for `count` values, on huge pages where the system has them. Faulting a large array in small pages
/// takes about as long as a cheap kernel takes to fill it.
template <class T>
void reserve_large(std::vector<T>& values, std::size_t count) {
  constexpr std::size_t page = 1U << 21;
  values.reserve(count);
  auto* bytes = reinterpret_cast<char*>(values.data());
  const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(bytes) % page;
  if (count * sizeof(T) >= 2 * page) madvise(bytes + skipped, count * sizeof(T) - skipped, MADV_HUGEPAGE);
}

}  // namespace acflow
