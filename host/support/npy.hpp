// NumPy's .npy format, versions 1 to 3, for arrays of real numbers.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace acflow {

struct NumberArray {
  std::vector<std::uint64_t> shape;
  /// The last index runs fastest.
  std::vector<double> values;
};

bool is_npy(std::string_view bytes);

/// Takes floats, integers and booleans, in either byte order and in C or Fortran order.
/// Throws InputError, which begins with `name`.
NumberArray parse_npy(std::string_view bytes, const std::string& name);

/// What precedes the values of a C-ordered array in this machine's byte order. `type` is such as "f8" or
/// "i4".
std::string npy_header(std::string_view type, std::span<const std::uint64_t> shape);

/// As Python prints it: "(3, 2)".
std::string shape_text(std::span<const std::uint64_t> shape);

}  // namespace acflow
