#include "io/labels.hpp"

#include <array>
#include <set>

#include "acflow/files.hpp"

namespace acflow::io {

std::string label_words(std::int32_t label) {
  if (label >= 0) return '#' + std::to_string(label);
  return std::array{"undecided", "diverged", "failed", "outside"}.at(-1 - label);
}

std::vector<std::pair<std::int32_t, std::uint64_t>> unsettled_counts(const BasinsResult& result) {
  std::vector<std::pair<std::int32_t, std::uint64_t>> counts = {
      {label_undecided, result.undecided}, {label_diverged, result.diverged}, {label_failed, result.failed}};
  std::erase_if(counts, [](const auto& entry) { return entry.second == 0; });
  return counts;
}

std::string CsvHeader::str() const {
  std::set<std::string> taken;
  for (const auto& [name, fixed] : columns_) {
    if (fixed) taken.insert(name);
  }
  std::string line;
  for (auto [name, fixed] : columns_) {
    while (!fixed && !taken.insert(name).second) name += '_';
    line += csv_field(name) + ',';
  }
  line.back() = '\n';
  return line;
}

}  // namespace acflow::io
