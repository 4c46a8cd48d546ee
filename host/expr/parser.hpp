// Expressions as users write them: numbers, names, pi, + - * / ^, brackets and a few functions.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "expr/graph.hpp"

namespace acflow {

/// What the names in an expression stand for.
using Scope = std::map<std::string, Node, std::less<>>;

/// Brackets, signs, powers and calls may nest this deep.
inline constexpr int max_nesting = 200;

/// Throws InputError, which says what is wrong and where in the text.
Node parse_expression(std::string_view text, const Scope& scope, Graph& graph);

/// Whether an expression could refer to this name.
bool is_identifier(std::string_view name);

}  // namespace acflow
