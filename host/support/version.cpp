#include "acflow/run.hpp"

namespace acflow {

std::string_view version() { return ACFLOW_VERSION; }

}  // namespace acflow
