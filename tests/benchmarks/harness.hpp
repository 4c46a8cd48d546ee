// What all jobs share: sizes, pinning, timed processes and the table.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace bench {

using Words = std::vector<std::string>;

struct Context {
  std::filesystem::path program;
  std::filesystem::path odeint;
  /// Empty where heyoka is not installed.
  std::filesystem::path heyoka;
  std::filesystem::path scratch;
  /// Tiny sizes, which show that the jobs run and measure nothing.
  bool smoke = false;

  [[nodiscard]] std::uint64_t size(double full) const;
  [[nodiscard]] int repeats() const { return smoke ? 1 : 3; }
  [[nodiscard]] std::string file(const std::string& name) const { return scratch / name; }
};
Context& context();

/// Confines this process and its children to `cores` cores. False if it has fewer.
bool pin(int cores);

struct Timing {
  double seconds = 0;
  /// The peak resident memory of the process, or of the compiler that it started.
  double mebibytes = 0;
  std::string output;
};

/// Throws if the process fails or outlasts the limit. `environment` holds NAME=VALUE words.
Timing run_process(const Words& command, const Words& environment = {});

/// The acflow program with an empty kernel cache.
Timing run_cold(const Words& arguments);
/// The least time of `repeats` runs. A run that had to compile does not count.
Timing run_warm(const Words& arguments, int repeats = 1, const Words& environment = {});

/// A tool at one setting.
struct Score {
  std::string setting;
  double rate = 0;  ///< starts a second
  double error = 0;
  /// Times it once more, and gives the rate.
  std::function<double()> again;
};

struct Target {
  enum class Side { at_least, at_most } side;
  double value;
};
inline Target at_least(double value) { return {Target::Side::at_least, value}; }
inline Target at_most(double value) { return {Target::Side::at_most, value}; }

void print_heading(const std::string& text);
void print_score(const std::string& tool, const Score& score);
void print_figure(const std::string& name, double value, const std::string& unit,
                  std::optional<Target> target = {});
void print_line(const std::string& text);
/// Runs one row, and prints its failure in place of its figures, so that the other rows still run.
void attempt(const std::string& name, const std::function<void()>& row);
int failed_rows();

}  // namespace bench
