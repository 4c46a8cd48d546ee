// Maps and portraits, on cases whose answers are known in closed form.
#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>
#include <random>

#include "acflow/error.hpp"
#include "acflow/portrait.hpp"
#include "helpers.hpp"

namespace acflow::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

std::vector<std::int32_t> painted(int side, const std::function<int(int, int)>& label) {
  std::vector<std::int32_t> labels;
  for (int cell = 0; cell < side * side; ++cell) labels.push_back(label(cell % side, cell / side));
  return labels;
}

MapOptions cells(int width, int height, const std::string& x = "", const std::string& y = "") {
  MapOptions options;
  options.width = width;
  options.height = height;
  options.x = x;
  options.y = y;
  return options;
}

TEST(BasinEntropy, OfAStraightBoundaryAndOfThreeMixedBasins) {
  const BasinEntropy straight = basin_entropy(painted(100, [](int x, int) { return x < 52 ? 0 : 1; }), 100);
  const double split = -0.4 * std::log(0.4) - 0.6 * std::log(0.6);
  EXPECT_NEAR(straight.boundary_entropy, split, 1e-12);
  EXPECT_NEAR(straight.entropy, split / 20, 1e-12);
  EXPECT_NEAR(basin_entropy(painted(60, [](int x, int y) { return (x + y) % 3; }), 60, 6).entropy,
              std::log(3), 1e-12);
  EXPECT_EQ(
      basin_entropy(painted(20, [](int x, int) { return x % 2 == 0 ? 0 : label_undecided; }), 20).entropy, 0);
}

TEST(UncertaintyExponent, OfADiscACantorSetAndNoise) {
  const auto exponent = [](int side, const std::function<int(int, int)>& label) {
    return uncertainty_exponent(painted(side, label), side).value_or(Uncertainty{-1}).exponent;
  };
  EXPECT_NEAR(exponent(512, [](int x, int y) { return std::hypot(x - 250, y - 260) < 150 ? 1 : 0; }), 1,
              0.01);
  // Each gap of the middle-thirds set is a basin of its own, so the boundary has the dimension 1 + log 2 /
  // log 3.
  const auto gap = [](int x, int) {
    for (int length = 729; length > 0; length /= 3) {
      if (x / length % 3 == 1) return x / length * length;
    }
    return x;
  };
  EXPECT_NEAR(exponent(2187, gap), 1 - std::log(2) / std::log(3), 0.04);
  std::mt19937 random(1);
  EXPECT_NEAR(exponent(256, [&](int, int) { return static_cast<int>(random() % 2); }), 0, 0.01);
  EXPECT_EQ(exponent(64, [](int, int) { return 0; }), -1);
}

TEST(Map, AStraightBoundaryIsFoundAndMeasured) {
  const MapResult map = basin_map(sheared_wells(0.5), cells(200, 100));
  ASSERT_EQ(map.attractors.size(), 2);
  for (int row = 0; row < 100; ++row) {
    for (int column = 0; column < 200; ++column) {
      const double side = map.slice.x.centre(column) + 0.5 * map.slice.y.centre(row);
      if (std::abs(side) < 1e-3) continue;
      ASSERT_GT(map.attractors.at(map.label(column, row)).state[0] * side, 0) << column << ' ' << row;
    }
  }
}

TEST(Map, ADiscHasItsAreaBoundaryEntropyAndExponent) {
  // The origin attracts the unit disc, and the rest diverges.
  const MapResult map = basin_map(rings(-1, 1, 0), cells(300, 300));
  ASSERT_EQ(map.attractors.size(), 1);
  const double area = std::numbers::pi / 16;
  EXPECT_NEAR(map.attractors[0].fraction, area, 1e-3);
  EXPECT_LT(map.attractors[0].interval.low, area);
  EXPECT_GT(map.attractors[0].interval.high, area);
  EXPECT_EQ(map.attractors[0].count + map.diverged, 90000);

  ASSERT_EQ(map.boundaries.size(), 1);
  ASSERT_EQ(map.boundaries[0].lines.size(), 1);
  const auto& line = map.boundaries[0].lines[0];
  EXPECT_EQ(line.front(), line.back());
  for (const auto& point : line) EXPECT_NEAR(std::hypot(point[0], point[1]), 1, 4.0 / 300);
  EXPECT_NEAR(map.uncertainty.value_or(Uncertainty{-1}).exponent, 1, 0.02);

  const auto exact = painted(300, [&](int x, int y) {
    return std::hypot(map.slice.x.centre(x), map.slice.y.centre(y)) < 1 ? 1 : 0;
  });
  EXPECT_NEAR(map.basin_entropy.entropy, basin_entropy(exact, 300).entropy, 1e-4);
  EXPECT_LT(map.basin_entropy.boundary_entropy, std::numbers::ln2);
  EXPECT_EQ(nlohmann::json::parse(to_json(map)).at("basin_entropy"), map.basin_entropy.entropy);
  EXPECT_THAT(to_csv(map), ::testing::StartsWith("x,y,label\n-1.99"));
}

TEST(Map, CellsAreTheStartsThatBasinsLabels) {
  const Model model = example("hub-spoke").with_region("w", {0.5, 0.5});
  const MapResult map = basin_map(model, cells(16, 12, "mu_right_far", "theta1"));
  BasinsOptions options;
  options.keep_labels = true;
  std::vector<double>& values = options.starts.emplace().values;
  for (int cell = 0; cell < 16 * 12; ++cell) {
    const double far = map.slice.x.centre(cell % 16);
    const double rest = (1 - far) / 4;
    values.insert(values.end(), {map.slice.y.centre(cell / 16), 0.5, rest, rest, rest, rest, far});
  }
  EXPECT_EQ(map.labels, basins(model, options).labels);
  EXPECT_GE(map.attractors.size(), 2);
}

TEST(Map, TwoSharesOfTheLawFillATriangle) {
  const MapResult map = basin_map(example("hub-spoke"), cells(20, 20, "mu_left_far", "mu_right_far"));
  EXPECT_EQ(map.outside, 190);
  EXPECT_EQ(map.samples, 210);
  EXPECT_EQ(map.label(19, 19), label_outside);
  EXPECT_GE(map.label(19, 0), 0);
}

TEST(Map, ResumesFromItsCheckpointAndRefusesAnothers) {
  const ScratchFile file("map-checkpoint");
  MapOptions options = cells(64, 48);
  const MapResult whole = basin_map(example("hub-spoke"), options);
  options.checkpoint = file.path;
  for (int run = 0; run < 2; ++run) EXPECT_EQ(basin_map(example("hub-spoke"), options).labels, whole.labels);
  EXPECT_TRUE(std::filesystem::exists(file.path));
  options.width = 32;
  EXPECT_THROW(basin_map(example("hub-spoke"), options), InputError);
}

TEST(Map, BadSlicesAreRefused) {
  const auto refusal = [](const Model& model, const MapOptions& options, const std::string& words) {
    EXPECT_THAT([&] { basin_map(model, options); }, ThrowsMessage<InputError>(HasSubstr(words)));
  };
  const Model model = example("two-audiences");
  refusal(model, cells(8, 8, "theta"), "theta1");
  refusal(model, cells(8, 8, "w1", "w1"), "other axis");
  refusal(model, cells(8, 8, "mu_type1", "mu_type2"), "leaves of the law");
  refusal(model.reduced(), cells(8, 8, "theta1", "mu_type2"), "reduced");
  refusal(model.with_region("w", {0, 0}), cells(8, 8, "theta1", "w1"), "region fixes");
  refusal(model, cells(100000, 100000), "too large");
  refusal(cubic(0, 1, 0, -1), cells(8, 8), "two coordinates");
}

TEST(Portrait, ShowsTheSkeletonOfTwoWells) {
  const PortraitResult result = portrait(sheared_wells(0));
  using Stability = PortraitEquilibrium::Stability;
  ASSERT_EQ(result.equilibria.size(), 3);
  for (const PortraitEquilibrium& each : result.equilibria) {
    EXPECT_EQ(each.stability, std::abs(each.state[0]) < 0.5 ? Stability::saddle : Stability::sink);
    EXPECT_EQ(each.attractor.has_value(), each.stability == Stability::sink);
  }
  ASSERT_EQ(result.orbits.size(), 2);
  for (const PortraitOrbit& orbit : result.orbits) EXPECT_NEAR(std::abs(orbit.states.back()[0]), 1, 0.02);

  ASSERT_EQ(result.nullclines.size(), 2);
  EXPECT_EQ(result.nullclines[0].lines.size(), 3);
  for (const auto& line : result.nullclines[0].lines) {
    for (const auto& point : line) EXPECT_NEAR(point[0], std::round(point[0]), 1e-5);
  }
  ASSERT_EQ(result.nullclines[1].lines.size(), 1);

  ASSERT_EQ(result.trajectories.size(), 24);
  for (const Trajectory& each : result.trajectories) {
    ASSERT_EQ(each.states.size(), result.times.size());
    EXPECT_GT(result.attractors.at(each.label).state[0] * each.states[0][0], 0);
    for (std::size_t i = 0; i < each.states.size(); ++i) {
      ASSERT_NEAR(each.states[i][1], each.states[0][1] * std::exp(-result.times[i]), 1e-4);
    }
    EXPECT_NEAR(each.states.back()[1], 0, 0.05);
  }
}

TEST(Portrait, NullclinesOfAProjectionCrossAtTheEquilibria) {
  for (const char* y : {"w1", "mu_left_far"}) {
    PortraitOptions options;
    options.y = y;
    options.samples = 4;
    const PortraitResult result = portrait(example("hub-spoke"), options);
    ASSERT_EQ(result.nullclines.size(), 2);
    const Slice& slice = result.slice;
    for (const PortraitEquilibrium& each : result.equilibria) {
      for (int axis = std::abs(each.state[0]) == 1 ? 1 : 0; axis < 2; ++axis) {
        double nearest = 1;
        for (const auto& line : result.nullclines[axis].lines) {
          for (const auto& point : line) {
            nearest = std::min(nearest, std::hypot((point[0] - each.state[0]) / 2,
                                                   (point[1] - each.state[slice.y.index]) /
                                                       (slice.y.range.high - slice.y.range.low)));
          }
        }
        EXPECT_LT(nearest, 1.0 / 127) << y << ' ' << axis << ' ' << each.state[0];
      }
    }
    const Trajectory& first = result.trajectories[0];
    EXPECT_NEAR(first.policies.back()[0][1], 1 / (1 + std::exp(-2 * first.states.back()[0])), 1e-12);
  }
}

TEST(Portrait, ServesOneCoordinateBlowUpAndForcingWithNoPeriod) {
  PortraitOptions options;
  options.backend = Backend::reference;
  options.starts = Starts{{0, 2}};
  options.until = 5;
  const PortraitResult line = portrait(cubic(-1, 0, 1, 0), options);
  EXPECT_TRUE(line.slice.y.coordinate.empty());
  EXPECT_EQ(line.trajectories[1].label, label_diverged);
  EXPECT_LT(line.trajectories[1].states.size(), line.times.size());
  EXPECT_EQ(nlohmann::json::parse(to_json(line)).at("y"), nullptr);

  const PortraitResult forced = portrait(scalar_ode("cos(t)", -1, 1), options);
  EXPECT_NEAR(forced.trajectories[0].states.back()[0], std::sin(5), 1e-4);
}

TEST(Portrait, NamesStayTextInCsv) {
  const Model model = Model::parse(R"toml(
states = ["=1+1", "a,\"b\""]
actions = ["<script>", "$(x)"]
[actor.features]
"=1+1" = [1, -1]
"a,\"b\"" = [-1, 1]
[critic.features]
"=1+1" = [1, 0]
"a,\"b\"" = [0, 1]
[rewards]
"=1+1" = [1, 0]
"a,\"b\"" = [0, 1]
[closure.law]
"=1+1" = 0.5
"a,\"b\"" = 0.5
)toml");
  PortraitOptions options;
  options.backend = Backend::reference;
  options.samples = 1;
  EXPECT_THAT(
      to_csv(portrait(model, options)),
      ::testing::StartsWith(
          R"csv(start,label,t,theta1,w1,mu_=1+1,"mu_a,""b""",policy_=1+1_<script>,policy_=1+1_$(x),"policy_a,""b""_<script>")csv"));
}

}  // namespace
}  // namespace acflow::testing
