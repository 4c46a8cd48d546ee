// A routine as straight-line C++, or as a table for kernels/program.hpp. Neither holds any text of the
// user's.
#pragma once

#include <string>

#include "codegen/routines.hpp"

namespace acflow {

/// The uniform values that a kernel reads from its setting, numbered on first use.
class ConstantPool {
 public:
  std::uint32_t index(Node node);
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }

 private:
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> places_;  ///< by node: an index plus one
};

/// About how many arithmetic instructions the routine takes.
std::size_t routine_cost(const Graph& graph, std::span<const Node> outputs);

/// Statements that read `in`, `extra` and `context`, and write `out`. The last `kept` outputs go to the
/// workspace.
///
/// A pack's registers go side by side through the functions and divisions, whose latency that hides. With
/// `by_register` they take the arithmetic that follows one at a time, so that its values stay in registers.
std::string emit_statements(const Routines& routines, std::span<const Node> outputs, std::size_t kept,
                            bool by_register, ConstantPool& pool);

/// Where a routine lies in the program: its instructions, and from `end` on the slot of each output.
struct TableRange {
  std::size_t begin = 0;
  std::size_t end = 0;
  /// How many slots it uses. Variable i is slot i, and temporaries follow all variables.
  std::size_t slots = 0;
};
TableRange emit_table(const Routines& routines, std::span<const Node> outputs, ConstantPool& pool,
                      std::vector<std::uint32_t>& program);

}  // namespace acflow
