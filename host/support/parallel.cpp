#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace acflow {

int thread_count(int requested) {
  if (requested > 0) return requested;
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t, int)>& body) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&](int worker) {
    try {
      for (std::size_t item = next++; item < count; item = next++) body(item, worker);
    } catch (...) {
      next = count;
      throw;
    }
  };
  const int workers = count < 2 ? 1 : static_cast<int>(std::min<std::size_t>(thread_count(threads), count));
  std::vector<std::future<void>> others;
  for (int worker = 1; worker < workers; ++worker)
    others.push_back(std::async(std::launch::async, work, worker));
  work(0);
  for (auto& other : others) other.get();
}

void parallel_chunks(std::size_t count, std::size_t chunk, int threads,
                     const std::function<void(std::size_t, std::size_t)>& body) {
  parallel_for((count + chunk - 1) / chunk, threads,
               [&](std::size_t part, int) { body(part * chunk, std::min(chunk, count - part * chunk)); });
}

}  // namespace acflow
