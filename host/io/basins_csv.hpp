// The tidy table of a basins result: a row for each limit set, and one for each kind of start that reached
// none.
#pragma once

#include "io/labels.hpp"

namespace acflow::io {

void add_basins_columns(CsvHeader& header, const Model& model);
/// `lead` opens each row: the fields of the caller's own columns, each followed by a comma.
std::string basins_rows(const Model& model, const BasinsResult& result, const std::string& lead);

}  // namespace acflow::io
