// Every command through the program, with files in and out, cold and warm, at one and at ten times the size.
#include <fmt/format.h>

#include <cmath>
#include <sstream>

#include "harness.hpp"
#include "jobs.hpp"
#include "models.hpp"

namespace bench {
namespace {

struct TimedCommand {
  /// Arguments. N stands for the size, ROOT for its square root, and a leading @ for the scratch folder.
  std::string command;
  /// 0 where the command has no size.
  double size = 0;
  /// A row that needs no kernel of its own is not run cold again.
  bool cold = true;
};

Words expand(const std::string& command, std::uint64_t size) {
  Words words;
  std::istringstream stream(command);
  for (std::string word; stream >> word;) {
    if (word == "N") word = std::to_string(size);
    if (word == "ROOT") word = std::to_string(std::lround(std::sqrt(double(size))));
    if (word.starts_with("@N")) word.replace(1, 1, std::to_string(size));
    if (word.starts_with('@')) word = context().file(word.substr(1));
    if (word.ends_with(".toml") && !word.starts_with('/')) word = "examples/" + word;
    words.push_back(word);
  }
  return words;
}

void time_row(const TimedCommand& row) {
  const std::uint64_t size = context().size(row.size);
  const auto cold = row.cold ? fmt::format("{:.2f}", run_cold(expand(row.command, size)).seconds) : "";
  const auto small = run_warm(expand(row.command, size));
  auto line = fmt::format("  {:>6} {:>6.2f} {:>5.0f}", cold, small.seconds, small.mebibytes);
  if (size == 0) return print_line(fmt::format("{:<53}{}", line, row.command));
  const auto large = run_warm(expand(row.command, 10 * size));
  const double growth = large.seconds / small.seconds;
  print_line(fmt::format("{} {:>7.2f} {:>5.0f} {:>6.1f}{} {:>7.0e}  {}", line, large.seconds, large.mebibytes,
                         growth, growth > 12 ? '!' : ' ', double(size), row.command));
}

}  // namespace

void wide_job() {
  print_heading("every command; ! marks a time that grows faster than the job");
  print_line("  cold s warm s   MiB   10x s   MiB growth        N");
  dense_model(6, 3, 3);
  const std::vector<TimedCommand> rows{
      {"integrate filter-bubble.toml --until 0.1 -n N --out @N.npy", 1e5},
      {"integrate filter-bubble.toml --until 0.1 -n N --out @N.csv", 1e5, false},
      {"integrate filter-bubble.toml --until 20 --starts @N.npy --out @final.npy", 1e5, false},
      {"integrate filter-bubble.toml --until 20 --every 0.2 -n N --out @paths.npy", 1e3, false},
      {"integrate filter-bubble.toml --until 20 --every 0.2 -n N --out @paths.csv", 1e3, false},
      {"basins filter-bubble.toml -n N", 1e5},
      {"basins filter-bubble.toml -n N --labels @labels.csv", 1e5, false},
      {"basins filter-bubble.toml --starts @N.npy --labels @labels.npy", 1e5, false},
      {"basins filter-bubble.toml --starts @N.csv --labels @labels.csv", 1e5, false},
      {"basins filter-bubble.toml -n N --plot @basins.png", 1e5, false},
      {"basins filter-bubble.toml -n N --reduced", 1e5},
      {"basins filter-bubble.toml -n N --set delta=1e-6", 3e4},
      {"basins filter-bubble.toml -n N --set delta=1e-3", 1e5},
      {"basins tabular.toml -n N", 1e5},
      {"basins @dense-6.toml -n N", 3e4},
      {"basins ode/duffing.toml -n N", 1e4},
      {"basins ode/lorenz84.toml -n N", 1e4},
      {"compare retail-vet.toml -n N", 300},
      {"sweep retail-vet.toml --vary actor.temperature=0.3:2:16 -n N --out @sweep.csv", 1e4},
      {"sweep fatigue-cycle.toml --vary delta=0.5:4:32 -n N", 1e3},
      {"map retail-vet.toml --x theta1 --y w1 --resolution ROOT --plot @map.png", 1e5},
      {"equilibria filter-bubble.toml"},
      {"evaluate two-audiences.toml --start=0,0,0.5,0.5"},
      {"check filter-bubble.toml"},
      {"attractor filter-bubble.toml"},
      {"fastslow retail-vet.toml"},
      {"portrait retail-vet.toml --plot @portrait.png"},
      {"report retail-vet.toml --out @report.html"},
  };
  for (const auto& row : rows) attempt(row.command, [&] { time_row(row); });
}

}  // namespace bench
