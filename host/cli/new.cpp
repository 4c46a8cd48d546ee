#include "acflow/error.hpp"
#include "acflow/starter.hpp"
#include "cli/publisher.hpp"

namespace acflow::cli {

int run_new(Session& session) {
  const std::filesystem::path& path = session.arguments().out;
  const std::string& kind = session.arguments().kind;
  if (!kind.empty() && kind != "chain" && kind != "closure" && kind != "ode") {
    throw InputError("--kind " + kind + ": choose one of chain|closure|ode");
  }
  const std::string text = starter_model(kind == "ode"       ? Starter::ode
                                         : kind == "closure" ? Starter::closure
                                                             : Starter::chain);
  if (path.empty()) return print_result(session, text, {});
  // Unlike a result, a model that someone has edited cannot be made again.
  std::error_code unreadable;
  if (std::filesystem::is_regular_file(path, unreadable) && !std::filesystem::is_empty(path, unreadable)) {
    throw InputError(path.string() + " exists already; choose another name, or remove it first");
  }
  write_output(*open_output(session, "--out", path, {".toml"}), text);
  return print_result(session, "", {"wrote " + path.string() + "; `acflow basins` runs it as it stands"});
}

}  // namespace acflow::cli
