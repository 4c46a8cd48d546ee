// libFuzzer's entry to the parsers. run.sh builds and runs it.
#include "targets.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer fixes the name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  acflow::testing::ACFLOW_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}
