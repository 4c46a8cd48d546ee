// The parts that all JSON results share.
#pragma once

#include <nlohmann/json.hpp>

#include "acflow/basins.hpp"

namespace acflow::io {

using Json = nlohmann::ordered_json;

/// The fields that every result opens with: format, command, coordinates and what is needed to repeat it.
Json json_record(std::string_view command, const RunRecord& run);
/// The same for a command that runs no ensemble.
Json json_record(std::string_view command, const Model& model, double seconds);

Json json_parameters(const std::vector<Parameter>& parameters);
/// Pairs of real and imaginary part.
Json json_complex(const std::vector<std::complex<double>>& values);
Json json_limit_set(const Model& model, const LimitSet& set);
Json json_attractor(const Model& model, const Attractor& attractor);
/// Adds the fields of a `basins` result, without its record, to `json`.
void add_basins_fields(Json& json, const BasinsResult& result);

template <class Value>
Json json_or_null(const std::optional<Value>& value) {
  return value ? Json(*value) : Json();
}

enum class Layout { indented, one_line };
/// The text of a result, with its final newline. Use Layout::one_line for bulk data.
std::string dump(const Json& json, Layout layout = Layout::indented);

}  // namespace acflow::io
