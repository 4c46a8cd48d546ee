#include "ensemble/start_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "acflow/error.hpp"
#include "model/definition.hpp"
#include "model/starts.hpp"
#include "support/hash.hpp"

namespace acflow {

void check_options(const EnsembleOptions& options) {
  constexpr std::uint64_t most_samples = std::uint64_t{1} << 53;
  if (!options.starts && (options.samples == 0 || options.samples > most_samples)) {
    throw InputError(fmt::format("the number of samples is {}; give one from 1 to 2^53", options.samples));
  }
  if (options.threads < 0 || options.threads > 4096) {
    throw InputError(fmt::format("the number of threads is {}; give one from 1 to 4096, or 0 for all cores",
                                 options.threads));
  }
  if (options.backend == Backend::reference && options.precision == Precision::float32) {
    throw InputError(
        "the reference backend has only double precision; leave out --precision, or choose another backend");
  }
  const double tightest = options.precision == Precision::float32 ? 1e-7 : 1e-14;
  if (options.tolerance && !(*options.tolerance >= tightest && *options.tolerance <= 0.1)) {
    throw InputError(fmt::format("the tolerance is {}; in {} precision, give one from {} to 0.1",
                                 *options.tolerance,
                                 options.precision == Precision::float32 ? "single" : "double", tightest));
  }
}

StartSource::StartSource(const Model& model, const EnsembleOptions& options)
    : sampler_(model, options.seed, options.sampling), size_(options.samples) {
  check_options(options);
  if (!options.starts) return;
  Starts starts = *options.starts;
  check_starts(model, starts);
  const auto& names = model.data().definition->parameter_names;
  // A parameter that is defined by a carried one differs from start to start too.
  std::vector<Parameter> values;
  const std::size_t coordinates = model.coordinates().size();
  const std::size_t columns = coordinates + starts.parameters.size();
  size_ = starts.values.size() / columns;
  if (size_ == 0) throw InputError("there are no starts; give at least one");
  const auto model_of = [&](std::size_t row) {
    values.clear();
    for (std::size_t k = 0; k < starts.parameters.size(); ++k) {
      values.push_back({starts.parameters[k], starts.values[row * columns + coordinates + k]});
    }
    return model.with(values);
  };
  std::vector<double> parameters;
  for (std::size_t row = 0; row < size_ && !starts.parameters.empty(); ++row) {
    const Model own = model_of(row);
    parameters.insert(parameters.end(), own.data().parameters.begin(), own.data().parameters.end());
  }
  for (std::size_t k = 0; k < names.size() && !parameters.empty(); ++k) {
    bool varies = std::ranges::count(starts.parameters, names[k]) != 0;
    for (std::size_t row = 0; row < size_ && !varies; ++row)
      varies = parameters[row * names.size() + k] != model.data().parameters[k];
    if (varies && names[k] == "actor.radius")
      throw InputError("actor.radius cannot differ from start to start; run each value by itself");
    if (varies) carried_.push_back(static_cast<int>(k));
  }

  const Dynamics dynamics(model);
  rows_.resize(size_ * width());
  for (std::size_t row = 0; row < size_; ++row) {
    double* out = &rows_[row * width()];
    dynamics.barrier_from_user(&starts.values[row * columns], out);
    for (std::size_t k = 0; k < carried_.size(); ++k)
      out[sampler_.dimension + k] = parameters[row * names.size() + carried_[k]];
  }
}

std::string StartSource::fingerprint() const {
  return sampled() ? ""
                   : digest({reinterpret_cast<const char*>(rows_.data()), rows_.size() * sizeof(double)});
}

Job StartSource::job(std::uint64_t first, std::uint64_t count) const {
  return {.first = first,
          .count = count,
          .sampler = sampled() ? &sampler_ : nullptr,
          .starts = sampled() ? nullptr : &rows_[first * width()]};
}

std::vector<double> StartSource::rows(std::span<const std::uint64_t> numbers) const {
  std::vector<double> result(numbers.size() * width());
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    if (sampled()) {
      sampler_.fill(numbers[i], 1, &result[i * width()]);
    } else {
      std::copy_n(&rows_[numbers[i] * width()], width(), &result[i * width()]);
    }
  }
  return result;
}

void StartSource::choose(std::vector<std::uint64_t>& numbers, std::size_t count) const {
  count = std::min(count, numbers.size());
  if (!sampled()) {
    std::vector<std::pair<std::uint64_t, std::uint64_t>> keyed;
    keyed.reserve(numbers.size());
    for (const std::uint64_t number : numbers)
      keyed.emplace_back(hash_values({&rows_[number * width()], width()}), number);
    const auto end = keyed.begin() + static_cast<std::ptrdiff_t>(count);
    std::nth_element(keyed.begin(), end, keyed.end());
    std::sort(keyed.begin(), end);
    for (std::size_t i = 0; i < count; ++i) numbers[i] = keyed[i].second;
  }
  numbers.resize(count);
}

std::vector<std::uint64_t> StartSource::subsample(std::size_t count) const {
  std::vector<std::uint64_t> numbers(sampled() ? std::min<std::uint64_t>(count, size_) : size_);
  std::iota(numbers.begin(), numbers.end(), 0);
  choose(numbers, count);
  return numbers;
}

RunRecord make_record(const Model& model, const EnsembleOptions& options, const Engine& engine,
                      const Stage& stage, std::vector<std::string> notes) {
  return {.model = model,
          .region = model.region(),
          .seed = options.seed,
          .sampling = options.starts ? std::nullopt : std::optional(options.sampling),
          .backend = engine.backend(),
          .device = engine.device(),
          .precision = engine.backend() == Backend::reference ? Precision::float64 : stage.precision,
          .method = stage.method,
          .tolerance = stage.tolerance,
          .seconds = {.compile = engine.compile_seconds()},
          .notes = std::move(notes)};
}

}  // namespace acflow
