// The starts of a run, sampled or given, behind one interface.
#pragma once

#include "backend/engine.hpp"
#include "backend/sampler.hpp"
#include "model/dynamics.hpp"

namespace acflow {

/// Throws InputError for an option that no run can have.
void check_options(const EnsembleOptions& options);

/// The model with the parameter values that come with one of the starts.
Model model_of_start(const Model& model, const Starts& starts, std::uint64_t start);

class StartSource {
 public:
  /// Checks given starts, and converts them to barrier coordinates.
  StartSource(const Model& model, const EnsembleOptions& options);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] bool sampled() const { return rows_.empty(); }
  /// The parameters, by index, whose values come with each start.
  [[nodiscard]] const std::vector<int>& carried() const { return carried_; }
  /// The sampler of the model's region, whether or not the starts come from it.
  [[nodiscard]] const Sampler& sampler() const { return sampler_; }
  /// A digest of given starts; empty for sampled ones.
  [[nodiscard]] std::string fingerprint() const;

  /// A job with no setting and no outputs yet.
  [[nodiscard]] Job job(std::uint64_t first, std::uint64_t count) const;
  /// The barrier coordinates of some starts, a row each.
  [[nodiscard]] std::vector<double> rows(std::span<const std::uint64_t> numbers) const;
  /// Keeps up to `count` of `numbers`, in an order that does not depend on where a given start stands in its
  /// file.
  void choose(std::vector<std::uint64_t>& numbers, std::size_t count) const;
  /// Up to `count` of all starts, chosen likewise.
  [[nodiscard]] std::vector<std::uint64_t> subsample(std::size_t count) const;

 private:
  [[nodiscard]] std::size_t width() const { return sampler_.dimension + carried_.size(); }

  Sampler sampler_;
  std::uint64_t size_;
  std::vector<int> carried_;
  std::vector<double> rows_;
};

/// The record of a run, but for its times.
RunRecord make_record(const Model& model, const EnsembleOptions& options, const Engine& engine,
                      const Stage& stage, std::vector<std::string> notes);

}  // namespace acflow
