// Tables and numbers for people to read.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace acflow::io {

/// Columns that line up on a terminal in any script. Every cell passes through printable().
class Table {
 public:
  /// `alignment` has 'l' or 'r' for each column; its last letter serves all further columns.
  explicit Table(std::string alignment = "l") : alignment_(std::move(alignment)) {}

  /// Rows may differ in length.
  void add(const std::vector<std::string>& cells);
  /// A row for each line, with `label` beside the first.
  void add_lines(const std::string& label, const std::vector<std::string>& lines);
  /// Each line ends with a newline.
  [[nodiscard]] std::string str(std::size_t indent = 0) const;

 private:
  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

std::string join(const std::vector<std::string>& parts, std::string_view separator = ", ");
/// To `digits` significant digits, and never "-0".
std::string number_text(double value, int digits = 4);
std::string complex_text(std::complex<double> value, int digits = 4);
/// "1,234,567"
std::string count_text(std::uint64_t count);
/// "1 start", "2,048 starts"
std::string counted(std::uint64_t count, std::string_view singular, std::string_view plural = {});
/// "88.1%". Only exactly 0 and 1 read as "0%" and "100%".
std::string percent_text(double share);

}  // namespace acflow::io
