// Which commands there are, and which options each takes, as data for the parser.
#pragma once

#include "cli/arguments.hpp"

namespace acflow::cli {

struct OptionSyntax {
  /// As the parser takes it: "-n,--samples".
  std::string names;
  /// The value's name in the help; empty for a flag.
  std::string value;
  std::string help;
  std::function<void(Arguments&, const std::string&)> store;
  bool repeatable = false;
  bool required = false;
  /// The heading in the help.
  std::string group;
};

struct CommandSyntax {
  std::string name;
  std::string summary;
  int (*run)(Session&) = nullptr;
  std::string example;
  std::vector<OptionSyntax> options;
};

std::vector<CommandSyntax> command_syntax();

}  // namespace acflow::cli
