// The rows and the numbers of a CSV text.
#pragma once

#include <csv.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace acflow {

/// Goes through the rows that are not blank. With ' ' for `delimiter`, any run of spaces parts two fields.
class CsvRows {
 public:
  static constexpr std::size_t longest_row = 1 << 20;

  /// `file` is the text's name in messages.
  CsvRows(std::string_view text, char delimiter, std::string file);
  CsvRows(const CsvRows&) = delete;
  CsvRows& operator=(const CsvRows&) = delete;
  ~CsvRows();

  /// False at the end of the text. Throws InputError at a row of more than longest_row bytes.
  bool next();
  /// Trimmed, and without the empty ones at the end. They are valid until next().
  [[nodiscard]] const std::vector<std::string_view>& fields() const { return fields_; }
  /// The line on which the row ends.
  [[nodiscard]] std::size_t line() const { return line_; }

 private:
  void parse_row();

  std::string_view rest_;
  char delimiter_;
  std::string file_;
  csv_parser parser_{};
  std::size_t line_ = 0;
  bool row_ended_ = false;
  std::string letters_;
  std::vector<std::size_t> ends_;
  std::vector<std::string_view> fields_;
};

/// A number with a decimal point or a decimal comma. The usual words for a missing value give NaN.
std::optional<double> csv_number(std::string_view field);

/// Finds whether a file's commas and points are all decimal marks, or some may part thousands.
class DecimalMarks {
 public:
  void see(std::string_view number, std::size_t line);
  /// Throws InputError if the numbers seen have two readings.
  void check(const std::string& file) const;

 private:
  struct Sighting {
    std::string text;
    std::size_t line = 0;
  };
  Sighting comma_, point_;
  bool comma_is_decimal_ = false;
};

/// Of semicolon, tab, comma and space, the one that best parts the first rows into numbers.
char csv_delimiter(std::string_view text);

}  // namespace acflow
