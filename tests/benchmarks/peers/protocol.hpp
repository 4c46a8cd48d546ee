// A peer is a program of its own, because heyoka needs another compiler than acflow. It is called as
//   PEER STARTS RESULTS system job precision tolerance variant horizon radius repeats
// Both files hold raw doubles, a row for each start. It prints the least time of the repeats, which leaves
// out compiling and the files.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <fstream>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "systems.hpp"

namespace bench {

struct Setting {
  bool labels = false;
  bool single = false;
  double tolerance = 0;
  /// heyoka's batch width, or the order of Odeint's stepper.
  int variant = 0;
  double horizon = 0;
  /// Of the balls that end a trajectory early; 0 runs every start to the horizon.
  double radius = 0;
};

inline std::vector<double> read_doubles(const std::filesystem::path& file) {
  std::vector<double> values(std::filesystem::file_size(file) / sizeof(double));
  std::ifstream stream(file, std::ios::binary);
  stream.read(reinterpret_cast<char*>(values.data()), std::streamsize(values.size() * sizeof(double)));
  if (!stream) throw std::runtime_error("cannot read " + file.string());
  return values;
}

inline void write_doubles(const std::filesystem::path& file, std::span<const double> values) {
  std::ofstream stream(file, std::ios::binary);
  stream.write(reinterpret_cast<const char*>(values.data()), std::streamsize(values.size_bytes()));
  if (!stream.flush()) throw std::runtime_error("cannot write " + file.string());
}

template <class Work>
double least_seconds(int repeats, Work work) {
  double least = std::numeric_limits<double>::infinity();
  for (int i = 0; i < repeats; ++i) {
    const auto begin = std::chrono::steady_clock::now();
    work();
    least = std::min(least, std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count());
  }
  return least;
}

/// Stores the result of a start that reached the horizon.
template <class System>
void store_at_horizon(const Setting& setting, const typename System::template Vector<double>& state,
                      std::size_t start, std::span<double> results) {
  if (setting.labels) {
    results[start] = System::guess(state);
  } else {
    std::ranges::copy(System::unpack(state), results.begin() + std::ptrdiff_t(start * System::columns));
  }
}

/// `prepare(system, setting)` returns a function that turns starts into results.
template <class Prepare>
int peer_main(int count, char** words, Prepare prepare) try {
  if (count != 11) throw std::runtime_error("a peer is started by the benchmark; see protocol.hpp");
  const std::vector<std::string> word(words, words + count);
  const Setting setting{word[4] == "labels", word[5] == "single", std::stod(word[6]),
                        std::stoi(word[7]),  std::stod(word[8]),  std::stod(word[9])};
  const auto serve = [&]<class System>(System system) {
    const auto starts = read_doubles(word[1]);
    std::vector<double> results(setting.labels ? starts.size() / System::columns : starts.size(), no_label);
    auto solve = prepare(system, setting);
    std::printf("%.9g\n", least_seconds(std::stoi(word[10]), [&] { solve(starts, results); }));
    write_doubles(word[2], results);
  };
  if (word[3] == "pendulum") {
    serve(Pendulum{});
  } else {
    serve(HubSpoke{});
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

}  // namespace bench
