// The file is a line of text with the format and a digest, and then CBOR.
#include "ensemble/checkpoint.hpp"

#include <fmt/format.h>

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "acflow/error.hpp"
#include "acflow/files.hpp"
#include "support/hash.hpp"

namespace acflow {
namespace {

using nlohmann::json;
constexpr std::string_view checkpoint_format = "acflow basins checkpoint 1 ";

// Each type's members, by the names that the file gives them.
#define ACFLOW_MEMBER(name) archive(#name, value.name);
#define ACFLOW_STORED(Type, ...)                                          \
  template <class Archive>                                                \
  void members(Archive& archive, Type& value) {                           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ACFLOW_MEMBER, __VA_ARGS__)) \
  }
ACFLOW_STORED(LimitSet, kind, stable, state, lower, upper, walls, eigenvalues, dimension, period, multipliers,
              lyapunov_exponent, saddles, points, policy, policy_lower, policy_upper, mean_reward, entropy)
ACFLOW_STORED(CaptureRegion, visits, centre, diagonal, triangle, lower, upper)
ACFLOW_STORED(Limit, summary, anchors, cores, wides)
ACFLOW_STORED(Equilibrium, point, face, eigenvalues, neutral, attracts_within_face, across)
ACFLOW_STORED(AtlasData, limits, equilibria, sizes, scales, revision)
ACFLOW_STORED(Stage, method, precision, tolerance, max_steps)
ACFLOW_STORED(Audit, samples, disagreements, tolerance, boundary_samples, boundary_flips, bias, tightenings,
              passed)
ACFLOW_STORED(Schedule, fast, careful, escape, audit, bias)
ACFLOW_STORED(Tally, counts)
ACFLOW_STORED(Counts, next, reviewed, tally, undecided, fruitless, labels)

template <class T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, std::complex<double>>;

/// Moves values to or from a JSON tree. Arrays of numbers are stored as their bytes.
template <bool saving>
struct Archive {
  json& node;

  template <class T>
  void operator()(const char* name, T& value) {
    Archive{saving ? node[name] : node.at(name)}.transfer(value);
  }

  template <Number T>
  void transfer_bytes(T* values, std::size_t count) {
    if constexpr (saving) {
      const auto* bytes = reinterpret_cast<const std::uint8_t*>(values);
      node = json::binary({bytes, bytes + count * sizeof(T)});
    } else if (count > 0 && node.get_binary().size() == count * sizeof(T)) {
      std::memcpy(values, node.get_binary().data(), count * sizeof(T));
    }
  }

  template <class T>
  void transfer(std::vector<T>& values) {
    if constexpr (Number<T>) {
      if (!saving) values.resize(node.get_binary().size() / sizeof(T));
      transfer_bytes(values.data(), values.size());
    } else {
      if (!saving) values.resize(node.size());
      for (std::size_t i = 0; i < values.size(); ++i) Archive{node[i]}.transfer(values[i]);
    }
  }

  void transfer(std::optional<double>& value) {
    if (saving && value) node = *value;
    if (!saving && !node.is_null()) value = node.get<double>();
  }

  template <int columns>
  void transfer(Eigen::Matrix<double, Eigen::Dynamic, columns>& matrix) {
    if (saving) node = {{"rows", matrix.rows()}, {"columns", matrix.cols()}};
    if (!saving)
      matrix.resize(node.at("rows").template get<Eigen::Index>(),
                    node.at("columns").template get<Eigen::Index>());
    Archive{node["values"]}.transfer_bytes(matrix.data(), matrix.size());
  }

  template <class T>
  void transfer(T& value) {
    if constexpr (!Number<T>) {
      members(*this, value);
    } else if constexpr (saving) {
      node = value;
    } else {
      node.get_to(value);
    }
  }
};

template <bool saving>
void transfer_run(json& document, Plan& plan, Counts& counts) {
  Archive<saving> archive{document};
  archive("atlas", static_cast<AtlasData&>(plan.atlas));
  archive("schedule", plan.schedule);
  archive("counts", counts);
}

}  // namespace

Checkpoint::Checkpoint(const Model& model, const BasinsOptions& options, const StartSource& source,
                       const Engine& engine)
    : file_(options.checkpoint) {
  if (file_.empty()) return;
  const OutputFile probe(file_, input_files(model));
  const auto optional = [](std::optional<double> value) {
    return value ? fmt::format("{}", *value) : "not set";
  };
  identity_ = {{"the model", model.fingerprint()},
               {"--reduced", model.is_reduced() ? "set" : "not set"},
               {"--starts", source.sampled() ? "not set" : source.fingerprint()},
               {"--samples", options.target_error ? "not set" : fmt::format("{}", source.size())},
               {"--seed", fmt::format("{}", options.seed)},
               {"--sampling", std::string(to_string(options.sampling))},
               {"--backend", std::string(to_string(engine.backend()))},
               {"--precision", std::string(to_string(options.precision))},
               {"--method", std::string(to_string(options.method))},
               {"--tolerance", optional(options.tolerance)},
               {"--max-time", optional(options.max_time)},
               {"--target-error", optional(options.target_error)},
               {"--labels", options.keep_labels ? "set" : "not set"}};
  // The names sort so that a difference in the model or a parameter is reported before what follows from it.
  for (const Parameter& parameter : model.parameters())
    identity_["the parameter " + parameter.name] = fmt::format("{}", parameter.value);
  const Region region = model.region();
  for (std::size_t i = 0; i < region.axes.size(); ++i) {
    const auto& [shape, range] = region.axes[i];
    identity_["the region of " + model.coordinates()[i]] =
        fmt::format("{}{}:{}", shape == Region::Shape::range ? "" : "a share of ", range.low, range.high);
  }
}

bool Checkpoint::load(Plan& plan, Counts& counts) const {
  std::error_code ignored;
  if (file_.empty() || !std::filesystem::exists(file_, ignored)) return false;
  const auto refuse = [&](const std::string& reason) {
    return InputError(
        fmt::format("{}: {}; give --checkpoint another file, or remove this one to start afresh",
                    file_.string(), reason));
  };
  std::ifstream stream(file_, std::ios::binary);
  std::string head(checkpoint_format.size() + digest("").size() + 1, ' ');
  stream.read(head.data(), static_cast<std::streamsize>(head.size()));
  if (!head.starts_with(checkpoint_format))
    throw refuse("this is not a checkpoint of basins that this version can read");
  std::ostringstream rest;
  rest << stream.rdbuf();
  const std::string body = rest.str();
  if (head != fmt::format("{}{}\n", checkpoint_format, digest(body)))
    throw refuse("the checkpoint is damaged");
  try {
    json document = json::from_cbor(body);
    for (const auto& [name, value] : identity_) {
      const std::string stored = document.at("identity").value(name, "not set");
      if (stored == value) continue;
      if (name == "the model" || name == "--starts")
        throw refuse(
            fmt::format("the checkpoint is of {}", name == "--starts" ? "other --starts" : "another model"));
      throw refuse(fmt::format("the checkpoint is of a run in which {} was {}, and now it is {}", name,
                               stored, value));
    }
    transfer_run<false>(document, plan, counts);
  } catch (const json::exception& error) {
    throw refuse(fmt::format("the checkpoint is damaged ({})", error.what()));
  }
  return true;
}

void Checkpoint::save(const Plan& plan, const Counts& counts) {
  if (file_.empty()) return;
  const Stopwatch stopwatch;
  json document{{"identity", identity_}};
  // Saving and loading share one list of members, and saving only reads them.
  transfer_run<true>(document, const_cast<Plan&>(plan), const_cast<Counts&>(counts));
  std::string body;
  json::to_cbor(document, body);
  OutputFile file(file_);
  file.write(fmt::format("{}{}\n", checkpoint_format, digest(body)));
  file.write(body);
  file.commit();
  interval_ = std::max(1.0, 20 * stopwatch.seconds());
  since_save_ = {};
}

void Checkpoint::save_if_due(const Plan& plan, const Counts& counts) {
  if (since_save_.seconds() >= interval_) save(plan, counts);
}

}  // namespace acflow
