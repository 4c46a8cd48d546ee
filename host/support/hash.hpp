#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace acflow {

/// A 128-bit digest in hexadecimal.
std::string digest(std::string_view bytes);

std::uint64_t hash_values(std::span<const double> values);

}  // namespace acflow
