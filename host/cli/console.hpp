// The process's standard streams and signals.
#pragma once

#include <chrono>
#include <stop_token>
#include <string>
#include <string_view>

#include "acflow/run.hpp"

namespace acflow::cli {

/// Call first. Makes a broken pipe or a file size limit an error that can be reported, and sees to it that no
/// file opened later takes the place of a closed standard stream. Throws RunError if standard output is
/// closed.
void prepare_streams();

/// To standard output. Throws RunError unless all of it was written.
void print(std::string_view text);

/// A message to standard error, as "acflow: TEXT".
void say(std::string_view text);

/// Ctrl-C or SIGTERM requests a stop on this token. Another, more than a second later, ends the process at
/// once.
std::stop_token stop_on_signals();

/// On standard error: a bar on a terminal, and elsewhere a line now and then. A short run shows nothing.
class ProgressBar {
 public:
  ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(const Progress& progress);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;

  bool terminal_;
  bool drawn_ = false;
  Clock::time_point next_draw_, phase_began_;
  std::string phase_;
  /// What was done when the phase was first seen, such as by the run that a checkpoint resumes.
  std::uint64_t done_before_ = 0;
};

}  // namespace acflow::cli
