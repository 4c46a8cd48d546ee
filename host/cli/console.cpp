#include "cli/console.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>

#include "acflow/error.hpp"
#include "acflow/output.hpp"

namespace acflow::cli {
namespace {

using namespace std::chrono_literals;

sem_t signal_arrived;

/// A handler, unlike SIG_IGN or a mask, does not pass on to the compilers and plotters that the library
/// starts.
void handle(int number, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  sigaction(number, &action, nullptr);
}

void write_message(const std::string& text) { std::fputs(text.c_str(), stderr); }

std::string duration_words(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

void prepare_streams() {
  handle(SIGPIPE, [](int) {});
  handle(SIGXFSZ, [](int) {});
  const auto closed = [](int stream) { return fcntl(stream, F_GETFD) < 0; };
  if (closed(STDOUT_FILENO)) throw RunError("standard output is closed; send it to /dev/null to discard it");
  for (const int stream : {STDIN_FILENO, STDERR_FILENO}) {
    if (closed(stream)) open("/dev/null", O_RDWR);
  }
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw RunError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

void say(std::string_view text) {
  std::string message = "acflow: ";
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    message += printable(text.substr(0, end)) + '\n';
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  write_message(message);
}

std::stop_token stop_on_signals() {
  std::stop_source source;
  sem_init(&signal_arrived, 0, 0);
  std::thread([source]() mutable {
    while (sem_wait(&signal_arrived) != 0) continue;
    source.request_stop();
    // timeout(1) and job launchers send one request twice, to the process and to its group.
    std::this_thread::sleep_for(1s);
    for (const int number : {SIGINT, SIGTERM}) handle(number, SIG_DFL);
  }).detach();
  for (const int number : {SIGINT, SIGTERM}) handle(number, [](int) { sem_post(&signal_arrived); });
  return source.get_token();
}

ProgressBar::ProgressBar()
    : terminal_(isatty(STDERR_FILENO) != 0), next_draw_(Clock::now() + (terminal_ ? 500ms : 5000ms)) {}

void ProgressBar::show(const Progress& progress) {
  const Clock::time_point now = Clock::now();
  if (progress.phase != phase_ || progress.done < done_before_) {
    phase_ = progress.phase;
    phase_began_ = now;
    done_before_ = progress.done;
  }
  if (now < next_draw_) return;
  next_draw_ = now + (terminal_ ? 100ms : 30000ms);

  std::string line = phase_;
  if (progress.total > 0) {
    const std::uint64_t done = std::min(progress.done, progress.total);
    const double share = static_cast<double>(done) / static_cast<double>(progress.total);
    constexpr int cells = 30;
    if (terminal_)
      line += fmt::format(" [{:<{}}]", std::string(static_cast<std::size_t>(share * cells), '#'), cells);
    line += fmt::format(" {}%", static_cast<int>(100 * share));
    if (done > done_before_ && done < progress.total) {
      const double pace = std::chrono::duration<double>(now - phase_began_).count() /
                          static_cast<double>(done - done_before_);
      line += ", about " + duration_words(pace * static_cast<double>(progress.total - done)) + " left";
    }
  }
  if (!terminal_) return say(line);
  write_message('\r' + line.substr(0, terminal_width() - 1) + "\x1b[K");
  drawn_ = true;
}

void ProgressBar::clear() {
  if (drawn_) write_message("\r\x1b[K");
  drawn_ = false;
}

}  // namespace acflow::cli
