#include <thrust/system/cuda/execution_policy.h>
#include <thrust/system_error.h>

#include <new>

#include "backend/cuda/thrust_calls.hpp"
#include "kernels/reduce.cuh"

namespace acflow {
namespace {

/// Thrust's own allocator calls cudaFree, which would wait for the other streams' kernels.
struct ScratchAllocator {
  using value_type = char;
  char* next;
  std::size_t left;

  char* allocate(std::ptrdiff_t bytes) {
    const std::size_t taken = (static_cast<std::size_t>(bytes) + 255) / 256 * 256;
    if (taken > left) throw std::bad_alloc();
    left -= taken;
    next += taken;
    return next - taken;
  }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) {}
};

template <class Call>
cudaError_t status_of(Call call) {
  try {
    call();
    return cudaSuccess;
  } catch (const thrust::system_error& error) {
    return static_cast<cudaError_t>(error.code().value());
  } catch (const std::bad_alloc&) {
    return cudaErrorMemoryAllocation;
  }
}

}  // namespace

cudaError_t compact_on_device(const DeviceLabels& batch, bool pending, int* selected, char* scratch,
                              int& count) {
  ScratchAllocator allocator{scratch, compaction_scratch_bytes(batch.members)};
  return status_of([&] {
    count = kernels::compact(thrust::cuda::par(allocator).on(batch.stream), batch.members,
                             {batch.labels, pending}, selected);
  });
}

cudaError_t count_on_device(const DeviceLabels& batch, const kernels::Segment* segments, int segment_count,
                            kernels::u32* counts) {
  return status_of([&] {
    kernels::count_labels(thrust::cuda::par_nosync.on(batch.stream),
                          {batch.labels, batch.members, segments, segment_count, counts});
  });
}

}  // namespace acflow
