// What every command needs from its arguments: the model, the library's options and the starts.
#pragma once

#include "acflow/basins.hpp"
#include "cli/arguments.hpp"
#include "cli/console.hpp"

namespace acflow::cli {

class Session {
 public:
  Session(Arguments arguments, std::stop_token stop, std::shared_ptr<Cluster> cluster);

  [[nodiscard]] const Arguments& arguments() const { return arguments_; }

  /// The model file with --set, --region and --reduced applied.
  const Model& model();
  /// From --start or --starts.
  std::optional<Starts> starts();
  /// The files that the command reads, which no output may replace.
  std::vector<std::filesystem::path> inputs();

  /// Copies what was given into `options`, with the progress bar and Ctrl-C. What was not given keeps its
  /// default. The overload is that of the nearest base, so a command sets only what is its own.
  void configure(RunOptions& options);
  void configure(EnsembleOptions& options);
  void configure(BasinsOptions& options);

  /// Call before writing to either stream.
  void clear_progress() { progress_.clear(); }

 private:
  Arguments arguments_;
  std::stop_token stop_;
  std::shared_ptr<Cluster> cluster_;
  std::optional<Model> model_;
  ProgressBar progress_;
};

}  // namespace acflow::cli
