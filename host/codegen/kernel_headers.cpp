#include "codegen/kernel_source.hpp"

namespace acflow {

std::span<const KernelHeader> kernel_headers() {
  static const std::vector<KernelHeader> headers{
#include "kernel_headers.inc"
  };
  return headers;
}

}  // namespace acflow
