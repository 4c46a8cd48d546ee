#pragma once

#include <cstddef>
#include <functional>

namespace acflow {

/// `requested`, or for 0 the number of cores that this process may use.
int thread_count(int requested);

/// Calls body(item, worker) for every item below `count`, with worker < thread_count(threads).
/// Worker 0 is the calling thread. The first exception stops the loop and is thrown again here.
void parallel_for(std::size_t count, int threads, const std::function<void(std::size_t, int)>& body);

/// Calls body(first, length) likewise for consecutive runs of at most `chunk` of the items.
void parallel_chunks(std::size_t count, std::size_t chunk, int threads,
                     const std::function<void(std::size_t, std::size_t)>& body);

}  // namespace acflow
