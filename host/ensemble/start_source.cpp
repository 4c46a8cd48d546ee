#include "ensemble/start_source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "acflow/error.hpp"
#include "model/definition.hpp"
#include "model/starts.hpp"
#include "support/hash.hpp"
#include "support/memory.hpp"

namespace acflow {
namespace {

/// Fills `carried` with the parameters that differ from start to start: those given, and those defined by
/// them. Returns all values of the first, then all of the next.
std::vector<double> find_carried(const Model& model, const Starts& starts, std::vector<int>& carried) {
  if (starts.parameters.empty()) return {};
  const auto& names = model.data().definition->parameter_names;
  const std::size_t count = starts.values.size() / (model.coordinates().size() + starts.parameters.size());
  std::vector<std::vector<double>> columns(names.size());
  for (std::size_t row = 0; row < count; ++row) {
    const Model own = model_of_start(model, starts, row);
    for (std::size_t k = 0; k < names.size(); ++k) {
      const double shared = model.data().parameters[k];
      const double value = own.data().parameters[k];
      if (columns[k].empty() &&
          (value != shared || (row == 0 && std::ranges::count(starts.parameters, names[k]) != 0)))
        columns[k].assign(count, shared);
      if (!columns[k].empty()) columns[k][row] = value;
    }
  }
  std::vector<double> values;
  for (std::size_t k = 0; k < names.size(); ++k) {
    if (columns[k].empty()) continue;
    if (names[k] == "actor.radius")
      throw InputError("actor.radius cannot differ from start to start; run each value by itself");
    carried.push_back(static_cast<int>(k));
    values.insert(values.end(), columns[k].begin(), columns[k].end());
  }
  return values;
}

}  // namespace

Model model_of_start(const Model& model, const Starts& starts, std::uint64_t start) {
  const std::size_t columns = model.coordinates().size() + starts.parameters.size();
  const double* value = &starts.values[(start + 1) * columns - starts.parameters.size()];
  std::vector<Parameter> values;
  values.reserve(starts.parameters.size());
  for (const std::string& name : starts.parameters) values.push_back({name, *value++});
  return model.with(values);
}

void check_options(const EnsembleOptions& options) {
  constexpr std::uint64_t most_samples = std::uint64_t{1} << 53;
  if (!options.starts && (options.samples == 0 || options.samples > most_samples)) {
    throw InputError(fmt::format("the number of samples is {}; give one from 1 to 2^53", options.samples));
  }
  if (options.threads < 0 || options.threads > 4096) {
    throw InputError(fmt::format("the number of threads is {}; give one from 1 to 4096, or 0 for all cores",
                                 options.threads));
  }
  if (options.method == Method::slaved)
    throw InputError("the slaved method cannot be asked for; use Model::reduced()");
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
  if (options.method == Method::rk43 && !model.is_actor_critic()) {
    throw InputError("rk43 cannot see the errors of every plain ODE; choose bs3 or tsit5");
  }
  if (!options.starts) return;
  const Starts& starts = *options.starts;
  const std::size_t columns = model.coordinates().size() + starts.parameters.size();
  size_ = starts.values.size() / columns;
  // Checking repairs what rounding did, so it works on a copy, piece by piece.
  constexpr std::size_t piece = 1024;
  const bool whole_rows = size_ > 0 && size_ * columns == starts.values.size();
  const auto checked = [&](std::size_t first, std::size_t count) {
    const auto values =
        whole_rows ? std::span(starts.values).subspan(first * columns, count * columns) : starts.values;
    Starts copy{{values.begin(), values.end()}, starts.parameters};
    check_starts(model, copy, [&](std::size_t row) { return fmt::format("start {}", first + row + 1); });
    return copy.values;
  };
  if (!whole_rows || !starts.parameters.empty()) checked(0, size_);
  const std::vector<double> carried_values = find_carried(model, starts, carried_);

  const Dynamics dynamics(model);
  reserve_large(rows_, size_ * width());
  for (std::size_t first = 0; first < size_; first += piece) {
    const std::vector<double> values = checked(first, std::min(piece, size_ - first));
    rows_.resize((first + values.size() / columns) * width());
    for (std::size_t row = first; row < first + values.size() / columns; ++row) {
      double* out = &rows_[row * width()];
      dynamics.barrier_from_user(&values[(row - first) * columns], out);
      for (std::size_t k = 0; k < carried_.size(); ++k)
        out[sampler_.dimension + k] = carried_values[k * size_ + row];
    }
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
