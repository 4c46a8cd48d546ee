#include "plot/palette.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "acflow/map.hpp"

namespace acflow::plot {
namespace {

/// Okabe and Ito's colours for colour-blind readers, then three of Paul Tol's; after that, lighter and
/// darker.
Colour nth_colour(std::size_t index) {
  constexpr std::array<Colour, 10> colours{0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9,
                                           0xd55e00, 0xf0e442, 0x332288, 0x882255, 0x999933};
  const std::size_t round = index / colours.size();
  const std::size_t shade = (round + 1) / 2;
  return blend(colours.at(index % colours.size()), round % 2 == 1 ? white : black,
               1 - std::pow(0.55, double(shade)));
}

double extent_centre(const LimitSet& set, std::size_t i) {
  return set.lower.empty() ? set.state[i] : (set.lower[i] + set.upper[i]) / 2;
}

/// Keeps the sets that attract, in an order that rounding errors do not change.
void put_in_colour_order(std::vector<LimitSet>& sets) {
  std::erase_if(sets, [](const LimitSet& set) { return !set.stable; });
  double size = 1e-300;
  for (const LimitSet& set : sets) {
    for (std::size_t i = 0; i < set.state.size(); ++i) size = std::max(size, std::abs(extent_centre(set, i)));
  }
  const auto key = [&](const LimitSet& set) {
    // An odd grid, on whose edges no round value lies.
    const double cell = size / (set.kind == Kind::equilibrium ? 10007.3 : 30.7);
    std::vector<double> place{double(set.kind)};
    for (std::size_t i = 0; i < set.state.size(); ++i)
      place.push_back(std::round(extent_centre(set, i) / cell));
    place.push_back(set.period.value_or(0));
    return place;
  };
  std::ranges::stable_sort(sets, {}, key);
}

}  // namespace

Palette::Palette(std::vector<LimitSet> sets, const PlotOptions& options) {
  std::vector<LimitSet> known = options.attractors;
  put_in_colour_order(known);
  put_in_colour_order(sets);
  std::vector<std::tuple<double, int, std::size_t>> pairs;
  for (const LimitSet& set : sets) {
    for (std::size_t k = 0; k < known.size(); ++k) {
      if (set.kind != known[k].kind || set.state.size() != known[k].state.size()) continue;
      double distance = std::abs(set.period.value_or(0) - known[k].period.value_or(0));
      for (std::size_t i = 0; i < set.state.size(); ++i) {
        distance += std::abs(extent_centre(set, i) - extent_centre(known[k], i));
      }
      pairs.emplace_back(distance, set.id, k);
    }
  }
  std::ranges::sort(pairs);
  std::vector<bool> taken(known.size());
  for (const auto& [distance, id, k] : pairs) {
    if (!taken[k] && colours_.emplace(id, nth_colour(k)).second) taken[k] = true;
  }
  used_ = known.size();
  for (const LimitSet& set : sets) include(set.id);
}

void Palette::include(int id) {
  if (colours_.emplace(id, nth_colour(used_)).second) ++used_;
}

Colour Palette::operator()(int label) const {
  switch (label) {
    case label_undecided: return light_grey;
    case label_diverged: return dark_grey;
    case label_failed: return grey;
    case label_outside: return white;
    default: return colours_.contains(label) ? colours_.at(label) : ink;
  }
}

std::vector<LimitSet> limit_sets_of(const BasinsResult& result) {
  std::vector<LimitSet> sets(result.attractors.begin(), result.attractors.end());
  sets.insert(sets.end(), result.unreached.begin(), result.unreached.end());
  std::ranges::sort(sets, {}, &LimitSet::id);
  return sets;
}

Colour regime_colour(std::size_t index) {
  // Paul Tol's light scheme. Regimes also carry letters, so the colours may repeat.
  constexpr std::array<Colour, 8> colours{0xeedd88, 0x99ddff, 0xee8866, 0x44bb99,
                                          0xffaabb, 0x77aadd, 0xbbcc33, 0xdddddd};
  return blend(colours.at(index % colours.size()), white, 0.55);
}

}  // namespace acflow::plot
