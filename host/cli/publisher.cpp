#include "cli/publisher.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "acflow/error.hpp"

namespace acflow::cli {

std::string ending_of(const std::filesystem::path& file) {
  std::string ending = file.extension().string();
  for (char& letter : ending) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return ending;
}

std::shared_ptr<OutputFile> open_output(Session&, std::string_view option, const std::filesystem::path& file,
                                        const std::vector<std::string>& endings) {
  if (file.empty()) return nullptr;
  throw InputError(
      fmt::format("{} {}: give a file that ends in {}", option, file.string(), fmt::join(endings, " or ")));
}

int print_result(Session& session, std::string_view text, const std::vector<std::string>& notes,
                 bool partial) {
  session.clear_progress();
  print(text);
  for (const std::string& note : notes) say(note);
  if (!partial) return exit_done;
  say(session.arguments().checkpoint.empty()
          ? "stopped: the result is partial, and no output file was written"
          : "stopped: the result is partial; the same command resumes from the checkpoint");
  return exit_failed;
}

}  // namespace acflow::cli
