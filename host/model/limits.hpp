// The largest models that load. docs/files.md states the same numbers.
#pragma once

#include <cstddef>

namespace acflow::limits {

inline constexpr std::size_t states = 1024;
inline constexpr std::size_t actions = 256;
/// Of the actor, and of the critic.
inline constexpr std::size_t components = 1024;
inline constexpr std::size_t variables = 1024;
inline constexpr std::size_t parameters = 4096;
/// In one table: states x actions x components, or edges x actions.
inline constexpr std::size_t table_entries = std::size_t{1} << 22;
inline constexpr std::size_t model_bytes = std::size_t{16} << 20;
inline constexpr std::size_t table_bytes = std::size_t{64} << 20;
/// Of a file of starts.
inline constexpr std::size_t starts_bytes = std::size_t{4} << 30;
inline constexpr std::size_t columns = 8192;

}  // namespace acflow::limits
