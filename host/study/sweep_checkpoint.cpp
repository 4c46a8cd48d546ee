#include "study/sweep_checkpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "acflow/error.hpp"
#include "acflow/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace acflow {
namespace {

constexpr std::string_view sweep_signature = "acflow sweep checkpoint 1\n";

/// Appends values to bytes, or takes them from bytes, so that one list of fields serves both ways.
class SweepArchive {
 public:
  SweepArchive() = default;
  explicit SweepArchive(std::string_view bytes) : rest_(bytes), reading_(true) {}

  template <class... Values>
  void operator()(Values&... values) {
    (transfer(values), ...);
  }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  void raw(void* data, std::size_t size) {
    if (size == 0) return;
    if (!reading_) {
      bytes_.append(static_cast<const char*>(data), size);
      return;
    }
    expect(size);
    std::memcpy(data, rest_.data(), size);
    rest_.remove_prefix(size);
  }

  void expect(std::size_t size) const {
    if (reading_ && size > rest_.size())
      throw InputError("the checkpoint is damaged; delete it to start afresh");
  }

  template <class Value>
  void transfer(Value& value) {
    if constexpr (requires { value.has_value(); }) {
      bool given = value.has_value();
      auto content = value.value_or(typename Value::value_type());
      (*this)(given, content);
      if (given) value = content;
    } else if constexpr (requires { value.resize(0); }) {
      std::uint64_t size = value.size();
      transfer(size);
      expect(size);
      value.resize(size);
      if constexpr (std::is_arithmetic_v<typename Value::value_type>) {
        raw(value.data(), size * sizeof(value[0]));
      } else {
        for (auto& element : value) transfer(element);
      }
    } else if constexpr (std::is_base_of_v<LimitSet, Value>) {
      (*this)(value.id, value.kind, value.stable, value.state, value.lower, value.upper, value.walls,
              value.eigenvalues, value.dimension, value.period, value.multipliers, value.lyapunov_exponent,
              value.saddles, value.points, value.policy, value.policy_lower, value.policy_upper,
              value.mean_reward, value.entropy);
      if constexpr (std::is_same_v<Attractor, Value>) (*this)(value.count, value.fraction, value.interval);
    } else if constexpr (std::is_same_v<SweepPoint, Value>) {
      RunRecord& run = value.run;
      (*this)(run.seed, run.sampling, run.backend, run.device, run.precision, run.method, run.tolerance,
              run.notes, value.samples, value.attractors, value.unreached, value.undecided, value.diverged,
              value.failed, value.escape_radius, value.missed_basin_bound, value.audit, value.labels);
    } else {
      static_assert(std::is_trivially_copyable_v<Value>);
      raw(&value, sizeof value);
    }
  }

  std::string bytes_;
  std::string_view rest_;
  bool reading_ = false;
};

std::string sweep_key(const Model& model, SweepOptions options) {
  SweepArchive key;
  std::string names = fmt::format("{} {} {}", version(), model.fingerprint(), model.is_reduced());
  key(names, options.samples, options.seed, options.sampling, options.backend, options.precision,
      options.method, options.tolerance, options.max_time);
  for (Parameter& parameter : model.parameters()) key(parameter.value);
  for (Region::Axis& axis : model.region().axes) key(axis.shape, axis.range);
  for (SweepAxis& axis : options.axes)
    key(axis.parameter, axis.first, axis.last, axis.count, axis.logarithmic);
  if (options.starts) key(options.starts->values);
  return digest(key.bytes());
}

}  // namespace

SweepCheckpoint::SweepCheckpoint(const Model& model, const SweepGrid& grid, const SweepOptions& options)
    : grid_(grid), file_(options.checkpoint), key_(sweep_key(model, options)) {
  const OutputFile trial(file_, input_files(model));
}

SweepProgress SweepCheckpoint::load() const {
  SweepProgress progress;
  std::error_code absent;
  if (std::filesystem::file_size(file_, absent) == 0 || absent) return progress;
  const auto refuse_file = [&](std::string_view reason) {
    throw InputError(
        fmt::format("{}: {}; name another file, or delete this one to start afresh", file_.string(), reason));
  };
  const std::string bytes = read_input(file_, std::size_t{1} << 34, "it is not the checkpoint of a sweep");
  if (!bytes.starts_with(sweep_signature)) refuse_file("it is not the checkpoint of a sweep");
  const std::string_view body =
      std::string_view(bytes).substr(std::min(bytes.size(), sweep_signature.size() + key_.size()));
  if (bytes.substr(sweep_signature.size(), key_.size()) != digest(body))
    refuse_file("the checkpoint is damaged");

  SweepArchive archive(body);
  std::string key;
  std::uint64_t points = 0;
  archive(key);
  if (key != key_) refuse_file("the checkpoint is of another sweep: its model, grid or options differ");
  archive(points, progress.tipping);
  if (points > grid_.size()) refuse_file("the checkpoint is damaged");
  const Region region = grid_.model(0).region();
  for (std::size_t point = 0; point < points; ++point) {
    archive(
        progress.points.emplace_back(SweepPoint{{{grid_.model(point), region}}, grid_.parameters(point)}));
  }
  return progress;
}

void SweepCheckpoint::save(SweepProgress& progress, std::size_t points) const {
  SweepArchive archive;
  std::string key = key_;
  std::uint64_t count = points;
  std::vector<Tipping> tipping(progress.tipping.begin(),
                               std::ranges::lower_bound(progress.tipping, points, {}, &Tipping::to));
  archive(key, count, tipping);
  for (std::size_t point = 0; point < points; ++point) archive(progress.points[point]);
  OutputFile file(file_);
  file.write(sweep_signature);
  file.write(digest(archive.bytes()));
  file.write(archive.bytes());
  file.commit();
}

}  // namespace acflow
