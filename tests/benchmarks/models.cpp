#include "models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <map>
#include <random>

#include "harness.hpp"

namespace bench {
namespace {

using Row = std::vector<double>;
using Feature = std::function<Row(int state, int action)>;
/// For each edge, a rate for each action.
using Edges = std::map<std::pair<int, int>, Row>;

std::string list(int count, const std::function<std::string(int)>& entry) {
  Words entries;
  for (int i = 0; i < count; ++i) entries.push_back(entry(i));
  return fmt::format("[{}]", fmt::join(entries, ", "));
}

std::string list(const Row& row) { return fmt::format("[{:.5f}]", fmt::join(row, ", ")); }

/// An empty `feature` means tabular features.
std::string write_model(const std::string& name, int states, int actions, const Feature& feature,
                        const std::function<double(int, int)>& reward, const Edges& edges) {
  const auto path = context().file(name + ".toml");
  std::ofstream file(path);
  file << "states = " << list(states, [](int s) { return fmt::format("'s{}'", s); }) << '\n';
  file << "actions = " << list(actions, [](int a) { return fmt::format("'a{}'", a); }) << '\n';
  const auto table = [&](const std::string& title, const std::function<std::string(int, int)>& entry) {
    file << '[' << title << "]\n";
    for (int s = 0; s < states; ++s) {
      file << 's' << s << " = " << list(actions, [&](int a) { return entry(s, a); }) << '\n';
    }
  };
  for (const std::string block : {"actor", "critic"}) {
    if (feature) {
      table(block + ".features", [&](int s, int a) { return list(feature(s, a)); });
    } else {
      file << '[' << block << "]\nfeatures = 'tabular'\n";
    }
  }
  table("rewards", [&](int s, int a) { return fmt::format("{:.5f}", reward(s, a)); });
  file << "[chain.rates]\n";
  for (const auto& [edge, rates] : edges) {
    file << fmt::format("s{}.s{} = {}\n", edge.first, edge.second, list(rates));
  }
  return path;
}

}  // namespace

std::string dense_model(int states, int actions, int features) {
  std::mt19937_64 random(1);
  const auto draw = [&](int count, double low, double high) {
    Row row(count);
    for (double& value : row) value = low + (high - low) * double(random() >> 11) * 0x1p-53;
    return row;
  };
  Edges edges;
  for (int from = 0; from < states; ++from) {
    for (int to = 0; to < states; ++to) {
      if (from != to) edges[{from, to}] = draw(actions, 0, 4. / states);
    }
  }
  return write_model(
      fmt::format("dense-{}", states), states, actions, [&](int, int) { return draw(features, -1, 1); },
      [&](int, int) { return draw(1, -1, 1)[0]; }, edges);
}

std::string gridworld_model(int side) {
  constexpr std::array<std::pair<int, int>, 4> moves{{{0, 1}, {1, 0}, {0, -1}, {-1, 0}}};
  const int goal = side * side - 1;
  const auto neighbour = [&](int state, int move) {
    return std::clamp(state / side + moves[move].first, 0, side - 1) * side +
           std::clamp(state % side + moves[move].second, 0, side - 1);
  };
  Edges edges{{{goal, 0}, Row(4, 1.)}};
  for (int state = 0; state < goal; ++state) {
    for (int move = 0; move < 4; ++move) {
      if (neighbour(state, move) == state) continue;
      Row rates(4, 0.05);
      rates[move] = 0.85;
      edges[{state, neighbour(state, move)}] = rates;
    }
  }
  const auto reward = [&](int state, int move) {
    const int next = neighbour(state, move);
    return next == state ? -0.5 : double(next == goal);
  };
  return write_model("gridworld", side * side, 4, {}, reward, edges);
}

std::string sparse_model(int states) {
  Edges edges;
  for (int state = 0; state + 1 < states; ++state) {
    edges[{state, state + 1}] = {0.2, 1};
    edges[{state + 1, state}] = {1, 0.2};
    // Without these jumps, the two ends would exchange mass only over times near 1e17.
    edges[{state, (state + states / 2) % states}] = {0.1, 0.1};
  }
  const auto place = [&](int state) { return 2. * state / (states - 1) - 1; };
  return write_model(
      "sparse", states, 2,
      [&](int state, int action) {
        return Row{2. * action - 1, (2. * action - 1) * place(state)};
      },
      [&](int state, int action) { return (2. * action - 1) * place(state); }, edges);
}

}  // namespace bench
