// The values that options take. Each reader throws InputError, saying what it expected.
#pragma once

#include "cli/arguments.hpp"

namespace acflow::cli {

double read_number(std::string_view text);
double read_positive(std::string_view text);
/// A whole number, also written as 1e9.
std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most);
/// V1,V2,...
State read_state(std::string_view text);
/// NAME=VALUE
Parameter read_parameter(std::string_view text);
NamedRange read_named_range(std::string_view text);
Resolution read_resolution(std::string_view text);
/// V1,V2,... or LOW:HIGH:COUNT, which is spaced evenly in the logarithm.
std::vector<double> read_timescales(std::string_view text);

}  // namespace acflow::cli
