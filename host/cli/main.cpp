#include <new>

#include "acflow/error.hpp"
#include "cli/commands.hpp"
#include "cli/session.hpp"

namespace acflow::cli {
namespace {

int run_program(int count, const char* const* words) {
  prepare_streams();
  Arguments arguments = parse_arguments(count, words);
  if (arguments.run == nullptr) {
    print(arguments.reply);
    return exit_done;
  }
  Session session(std::move(arguments), stop_on_signals(), nullptr);
  return session.arguments().run(session);
}

}  // namespace
}  // namespace acflow::cli

int main(int count, char** words) {
  using namespace acflow::cli;
  try {
    return run_program(count, words);
  } catch (const acflow::InputError& error) {
    say(error.what());
    return exit_bad_input;
  } catch (const std::bad_alloc&) {
    say("out of memory; ask for fewer starts, or for less output");
  } catch (const std::exception& error) {
    say(error.what());
  }
  return exit_failed;
}
