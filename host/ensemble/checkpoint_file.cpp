// The file is a line of text with the format and a digest, and then CBOR.
#include "ensemble/checkpoint_file.hpp"

#include <fmt/format.h>

#include <fstream>
#include <nlohmann/json.hpp>
#include <sstream>

#include "acflow/error.hpp"
#include "acflow/files.hpp"
#include "support/hash.hpp"

namespace acflow {

CheckpointIdentity run_identity(const Model& model, const BasinsOptions& options, const StartSource& source,
                                Backend backend) {
  const auto optional = [](std::optional<double> value) {
    return value ? fmt::format("{}", *value) : "not set";
  };
  CheckpointIdentity identity = {
      {"the model", model.fingerprint()},
      {"--reduced", model.is_reduced() ? "set" : "not set"},
      {"--starts", source.sampled() ? "not set" : source.fingerprint()},
      {"--samples", options.target_error ? "not set" : fmt::format("{}", source.size())},
      {"--seed", fmt::format("{}", options.seed)},
      {"--sampling", std::string(to_string(options.sampling))},
      {"--backend", std::string(to_string(backend))},
      {"--precision", std::string(to_string(options.precision))},
      {"--method", std::string(to_string(options.method))},
      {"--tolerance", optional(options.tolerance)},
      {"--max-time", optional(options.max_time)},
      {"--target-error", optional(options.target_error)},
      {"--labels", options.keep_labels ? "set" : "not set"}};
  // The names sort so that a difference in the model or a parameter is reported before what follows from it.
  for (const Parameter& parameter : model.parameters())
    identity["the parameter " + parameter.name] = fmt::format("{}", parameter.value);
  const Region region = model.region();
  for (std::size_t i = 0; i < region.axes.size(); ++i) {
    const auto& [shape, range] = region.axes[i];
    identity["the region of " + model.coordinates()[i]] =
        fmt::format("{}{}:{}", shape == Region::Shape::range ? "" : "a share of ", range.low, range.high);
  }
  return identity;
}

CheckpointFile::CheckpointFile(std::filesystem::path file, const Model& model, std::string command,
                               CheckpointIdentity identity)
    : file_(std::move(file)), command_(std::move(command)), identity_(std::move(identity)) {
  const OutputFile probe(file_, input_files(model));
}

bool CheckpointFile::load(const Transfer& read) const {
  using nlohmann::json;
  std::error_code ignored;
  if (!std::filesystem::exists(file_, ignored)) return false;
  const std::string format = signature();
  const auto refuse = [&](const std::string& reason) {
    return InputError(
        fmt::format("{}: {}; give --checkpoint another file, or remove this one to start afresh",
                    file_.string(), reason));
  };
  std::ifstream stream(file_, std::ios::binary);
  std::string head(format.size() + digest("").size() + 1, ' ');
  stream.read(head.data(), static_cast<std::streamsize>(head.size()));
  if (!head.starts_with(format))
    throw refuse(fmt::format("this is not a checkpoint of {} that this version can read", command_));
  std::ostringstream rest;
  rest << stream.rdbuf();
  const std::string body = rest.str();
  if (head != fmt::format("{}{}\n", format, digest(body))) throw refuse("the checkpoint is damaged");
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
    read(document);
  } catch (const json::exception& error) {
    throw refuse(fmt::format("the checkpoint is damaged ({})", error.what()));
  }
  return true;
}

void CheckpointFile::save(const Transfer& write) {
  const Stopwatch stopwatch;
  nlohmann::json document{{"identity", identity_}};
  write(document);
  std::string body;
  nlohmann::json::to_cbor(document, body);
  OutputFile file(file_);
  file.write(fmt::format("{}{}\n", signature(), digest(body)));
  file.write(body);
  file.commit();
  interval_ = std::max(1.0, 20 * stopwatch.seconds());
  since_save_ = {};
}

}  // namespace acflow
