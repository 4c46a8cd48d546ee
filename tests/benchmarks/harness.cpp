#include "harness.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>

#include "peers/protocol.hpp"

namespace bench {
namespace {

constexpr unsigned process_limit_seconds = 90;
int failures = 0;

std::string read_text(const std::string& file) {
  std::ifstream stream(file);
  return {std::istreambuf_iterator<char>(stream), {}};
}

std::ptrdiff_t cache_entries() {
  std::error_code missing;
  return std::distance(std::filesystem::recursive_directory_iterator(context().file("cache"), missing), {});
}

Timing run_program(Words arguments, const Words& environment) {
  arguments.insert(arguments.begin(), context().program);
  return run_process(arguments, environment);
}

}  // namespace

Context& context() {
  static Context instance;
  return instance;
}

std::uint64_t Context::size(double full) const {
  return std::uint64_t(smoke ? std::min(full, std::max(full / 4096, 64.)) : full);
}

bool pin(int cores) {
  static const cpu_set_t allowed = [] {
    cpu_set_t set;
    sched_getaffinity(0, sizeof set, &set);
    return set;
  }();
  cpu_set_t chosen;
  CPU_ZERO(&chosen);
  for (int core = CPU_SETSIZE - 1; core >= 0 && CPU_COUNT(&chosen) < cores; --core) {
    if (CPU_ISSET(core, &allowed)) CPU_SET(core, &chosen);
  }
  return CPU_COUNT(&chosen) == cores && sched_setaffinity(0, sizeof chosen, &chosen) == 0;
}

Timing run_process(const Words& command, const Words& environment) {
  std::vector<char*> words;
  std::vector<char*> variables;
  for (const auto& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  for (const auto& word : environment) variables.push_back(const_cast<char*>(word.c_str()));
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.push_back(nullptr);
  const auto output = context().file("stdout");
  const auto errors = context().file("stderr");

  int status = 0;
  rusage usage{};
  // After fork the child's peak memory starts from what this process holds now; after posix_spawn, from its
  // peak.
  const double seconds = least_seconds(1, [&] {
    const pid_t child = fork();
    if (child == 0) {
      dup2(creat(output.c_str(), 0600), STDOUT_FILENO);
      dup2(creat(errors.c_str(), 0600), STDERR_FILENO);
      alarm(process_limit_seconds);
      execve(words[0], words.data(), variables.data());
      _exit(127);
    }
    if (child < 0 || wait4(child, &status, 0, &usage) < 0)
      throw std::runtime_error("cannot start " + command[0]);
  });
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
    throw std::runtime_error(fmt::format("not done after {} s", process_limit_seconds));
  }
  if (status != 0)
    throw std::runtime_error(fmt::format("{}: {:.300}", fmt::join(command, " "), read_text(errors)));
  return {seconds, double(usage.ru_maxrss) / 1024, read_text(output)};
}

Timing run_cold(const Words& arguments) {
  // The other rows' kernels stay, and this row's join them.
  const std::filesystem::path cold = context().file("cold-cache");
  const Timing timing = run_program(arguments, {"ACFLOW_CACHE=" + cold.string()});
  if (std::filesystem::exists(cold)) {
    std::filesystem::copy(
        cold, context().file("cache"),
        std::filesystem::copy_options::recursive | std::filesystem::copy_options::skip_existing);
    std::filesystem::remove_all(cold);
  }
  return timing;
}

Timing run_warm(const Words& arguments, int repeats, const Words& environment) {
  const auto cached = cache_entries();
  Timing best = run_program(arguments, environment);
  if (cache_entries() != cached) best = run_program(arguments, environment);
  for (int i = 1; i < repeats; ++i) {
    if (auto next = run_program(arguments, environment); next.seconds < best.seconds) best = std::move(next);
  }
  return best;
}

void print_line(const std::string& text) {
  fmt::print("{}\n", text);
  std::fflush(stdout);
}

void print_heading(const std::string& text) { print_line("\n" + text); }

void print_score(const std::string& tool, const Score& score) {
  print_line(fmt::format("  {:<24}{:>9.4f} M starts/s  error {:<8.1e} {}", tool, score.rate / 1e6,
                         score.error, score.setting));
}

void print_figure(const std::string& name, double value, const std::string& unit,
                  std::optional<Target> target) {
  std::string verdict;
  if (target) {
    const bool least = target->side == Target::Side::at_least;
    const bool met = least ? value >= target->value : value <= target->value;
    verdict =
        fmt::format("target {} {:<5.3g} {}", least ? ">=" : "<=", target->value, met ? "met" : "MISSED");
  }
  print_line(fmt::format("  {:<52}{:>10.4g} {:<11}{}", name, value, unit, verdict));
}

void attempt(const std::string& name, const std::function<void()>& row) {
  try {
    row();
  } catch (const std::exception& error) {
    ++failures;
    print_line(fmt::format("  {} FAILED: {}", name, error.what()));
  }
}

int failed_rows() { return failures; }

}  // namespace bench
