#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace acflow {

struct ProcessResult {
  /// The exit status, or 128 plus the number of the signal that ended it.
  int status = 0;
  /// Standard output and standard error together.
  std::string output;
};

/// Runs a program from the PATH, without a shell and with no input, in `folder` if one is given.
/// Empty if the program could not be started.
std::optional<ProcessResult> run_process(const std::vector<std::string>& arguments,
                                         const std::filesystem::path& folder = {});

/// A new folder that only this user can enter, removed with its contents at the end of the scope.
class TemporaryFolder {
 public:
  /// Inside `parent`, or else the system's folder for temporary files. Throws RunError.
  explicit TemporaryFolder(const std::filesystem::path& parent = {});
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace acflow
