#pragma once

#include "acflow/run.hpp"

namespace acflow {

/// Checked starts from the bytes of a CSV or .npy file. `name` begins every message.
Starts parse_starts(std::string_view bytes, const std::string& name, const Model& model);

}  // namespace acflow
