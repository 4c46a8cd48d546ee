// A run's plan and counts in a file, from which it resumes to the result of an unbroken run.
#pragma once

#include <map>

#include "ensemble/census.hpp"
#include "support/stopwatch.hpp"

namespace acflow {

/// Does nothing unless the options name a file.
class Checkpoint {
 public:
  /// Throws InputError if the file cannot be written.
  Checkpoint(const Model& model, const BasinsOptions& options, const StartSource& source,
             const Engine& engine);

  /// False if there is no file yet. Throws InputError, and leaves the file alone, if it is not of this run.
  bool load(Plan& plan, Counts& counts) const;
  void save(const Plan& plan, const Counts& counts);
  /// Saves every second or so, and less often if saving takes long.
  void save_if_due(const Plan& plan, const Counts& counts);

 private:
  std::filesystem::path file_;
  /// All that decides the result, by the name that a refusal uses.
  std::map<std::string, std::string> identity_;
  Stopwatch since_save_;
  double interval_ = 1;
};

}  // namespace acflow
