// The kernels on all of this process's GPUs. cuda/ holds the code, and docs/gpu.md the design.
#pragma once

#include "acflow/error.hpp"
#include "backend/engine.hpp"

namespace acflow {

/// The machine has no NVIDIA GPU at all, so falling back to the CPU needs no remark.
class NoGpu : public BackendUnavailable {
 public:
  using BackendUnavailable::BackendUnavailable;
};

class GpuEngine : public Engine {
 public:
  /// The time that the launches of the fused kernel have taken so far, added up, by the GPUs' own clocks.
  [[nodiscard]] virtual double kernel_seconds() const = 0;
};

/// Throws BackendUnavailable, with the cause and the remedy, if no GPU can be used.
std::unique_ptr<GpuEngine> make_cuda_engine(const EngineRequest& request);

/// Throws NoGpu, or if the kernel's driver shows a GPU all the same, BackendUnavailable.
[[noreturn]] void refuse_cuda(const std::string& reason);

}  // namespace acflow
