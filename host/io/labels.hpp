// Labels in words, and the header of a CSV table.
#pragma once

#include "acflow/basins.hpp"

namespace acflow::io {

/// "#2", "undecided", "diverged", "failed" or "outside".
std::string label_words(std::int32_t label);

/// The negative labels that some start has, each with its count.
std::vector<std::pair<std::int32_t, std::uint64_t>> unsettled_counts(const BasinsResult& result);

/// No two columns share a name: a model's name that is taken gets underscores after it.
class CsvHeader {
 public:
  void add(const std::string& name) { columns_.emplace_back(name, false); }
  /// A column that scripts rely on, which keeps its name.
  void add_fixed(const std::string& name) { columns_.emplace_back(name, true); }
  [[nodiscard]] std::string str() const;

 private:
  std::vector<std::pair<std::string, bool>> columns_;
};

}  // namespace acflow::io
