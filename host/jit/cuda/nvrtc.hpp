// Kernel source, compiled for a GPU by NVRTC. The library is loaded on first use, and needs no driver.
#pragma once

#include <string>

namespace acflow {

struct GpuBuild {
  /// A cubin. For a GPU that NVRTC does not know it is PTX, with its closing null, for the driver to compile.
  std::string image;
  bool ptx = false;
  /// Holds the registers and spills of each function of a cubin.
  std::string log;
};

/// `source` is KernelSource::text, and `architecture` a compute capability such as 90. Both calls throw
/// BackendUnavailable if NVRTC is absent or fails. ACFLOW_NVRTC names its file.
GpuBuild compile_for_gpu(const std::string& source, int architecture);

/// The image alone, through the kernel cache.
std::string gpu_image(const std::string& source, int architecture);

}  // namespace acflow
