// Runs the program as a user does: from a shell, in a folder of its own.
#pragma once

#include <fstream>
#include <sstream>

#include "support/process.hpp"

namespace acflow::testing {

/// The folder that holds the program. A test program lies one below it.
inline std::filesystem::path build_folder() {
  return std::filesystem::canonical("/proc/self/exe").parent_path().parent_path();
}

struct Finished {
  int status = 0;
  std::string out, err;
};

/// A script that starts the command, and runs `action` once run.checkpoint has been saved twice: with its
/// plan, and then with counts. `$!` is the command's process, and the script's status is the command's. The
/// process `saver` is paused until the second save is due, so that even a fast machine is still at work then.
inline std::string after_progress(const std::string& command, const std::string& action,
                                  const std::string& saver = "$!") {
  return R"(saved() { stat -c %y run.checkpoint 2>/dev/null; }
    changed_from() { while kill -0 $! && [[ $(saved) == "$1" ]]; do sleep 0.02; done; }
    before=$(saved); )" +
         command + R"( & changed_from "$before"; saver=)" + saver + R"(
    kill -STOP $saver; sleep 1.1; before=$(saved); kill -CONT $saver; changed_from "$before"; )" +
         action + "; wait $!";
}

/// An empty folder but for `examples`, a link to the project's. `acflow` is on the PATH.
class Shell {
 public:
  Shell() {
    std::filesystem::create_directory(path(""));
    std::filesystem::create_directory_symlink(std::filesystem::absolute("examples"), path("examples"));
  }

  [[nodiscard]] Finished run(const std::string& script) const {
    const auto result = run_process(
        {"bash", "-c", "PATH=$0:$PATH; exec >../out 2>../err; " + script, build_folder()}, path(""));
    return {result.value().status, read("../out"), read("../err")};
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return folder_.path() / "work" / name;
  }
  void write(const std::string& name, const std::string& text) const { std::ofstream(path(name)) << text; }
  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream text;
    text << std::ifstream(path(name)).rdbuf();
    return text.str();
  }
  /// The names of all files in the folder, hidden ones too, with a space after each.
  [[nodiscard]] std::string files() const { return run("ls -A | grep -vx examples | tr '\\n' ' '").out; }

 private:
  TemporaryFolder folder_;
};

}  // namespace acflow::testing
