// Started by run.sh, in the project's root, as: benchmark ACFLOW ODEINT HEYOKA SCRATCH [--smoke] [JOB...]
#include <fmt/format.h>

#include <cstdlib>

#include "harness.hpp"
#include "jobs.hpp"
#include "peers/protocol.hpp"

int main(int count, char** words) {
  using namespace bench;
  using Job = std::pair<std::string, void (*)()>;
  const std::vector<Job> all{
      {"basins", basins_job},   {"integrate", integrate_job}, {"pendulum", pendulum_job},
      {"threads", threads_job}, {"avx2", avx2_job},           {"startup", startup_job},
      {"memory", memory_job},   {"kinds", kinds_job},         {"sweep", sweep_job},
      {"large", large_job},     {"sobol", sobol_job},         {"wide", wide_job}};
  if (count < 5) return 2;
  context() = {words[1], words[2], words[3], words[4]};
  setenv("ACFLOW_CACHE", context().file("cache").c_str(), 1);

  std::vector<Job> chosen;
  for (const auto& word : Words(words + 5, words + count)) {
    if (word == "--smoke") {
      context().smoke = true;
    } else if (const auto job = std::ranges::find(all, word, &Job::first); job != all.end()) {
      chosen.push_back(*job);
    } else {
      fmt::print(stderr, "There is no job '{}'. The jobs are:", word);
      for (const auto& known : all) fmt::print(stderr, " {}", known.first);
      fmt::print(stderr, "\n");
      return 2;
    }
  }
  if (context().smoke) print_line("Smoke run: the sizes are tiny and the figures mean nothing.");
  for (const auto& job : chosen.empty() ? all : chosen) {
    pin(1);
    const double seconds = least_seconds(1, [&] { attempt(job.first, job.second); });
    print_line(fmt::format("  (job {}: {:.0f} s)", job.first, seconds));
  }
  return failed_rows() == 0 ? 0 : 1;
}
