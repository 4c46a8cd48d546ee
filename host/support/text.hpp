// Pieces of error messages, and the reading of a user's file.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace acflow {

/// A user's text in quotes: cut short if it is long, and with control characters spelled out.
std::string in_quotes(std::string_view text);

/// The first few names, with commas between them.
std::string name_list(std::span<const std::string> names);

/// The remedy for an unknown name: the known one that it is a slip for, or else the choices.
std::string suggest(std::string_view name, std::span<const std::string> known);

/// All bytes of a file or a pipe. Throws InputError if it cannot be read or has more than `limit`.
std::string read_input(const std::filesystem::path& file, std::size_t limit, std::string_view remedy);

}  // namespace acflow
