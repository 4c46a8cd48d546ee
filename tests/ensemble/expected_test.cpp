// Values from an independent implementation, on both backends that run anywhere.
#include <nlohmann/json.hpp>

#include "acflow/compare.hpp"
#include "acflow/files.hpp"
#include "basin_checks.hpp"
#include "refusal.hpp"

namespace acflow::testing {
namespace {

class Expected : public ::testing::TestWithParam<std::tuple<const char*, Backend>> {
 protected:
  const std::string name = std::get<0>(GetParam());
  const Backend backend = std::get<1>(GetParam());
  const nlohmann::json values = nlohmann::json::parse(contents("tests/data/expected.json")).at(name);
  const Model model = name.ends_with("rho=0.5") ? example("two-audiences").with("rho", 0.5) : example(name);
};

TEST_P(Expected, Flows) {
  IntegrateOptions options;
  options.backend = backend;
  for (const auto& [time, state] : values.at("flow").items()) {
    EXPECT_LT(distance(state_at(model, values.at("point"), std::stod(time), options), state), 1e-6)
        << "at " << time;
  }
}

TEST_P(Expected, StableEquilibriaAndFractions) {
  const bool fast = backend == Backend::cpu;
  const BasinsResult result = basins(model, sampled(fast ? 1U << 19 : 2048, backend));
  EXPECT_EQ(result.undecided + result.diverged + result.failed, 0U);
  EXPECT_TRUE(result.audit.passed);
  std::size_t next = 0;
  for (const auto& equilibrium : values.at("equilibria")) {
    if (!equilibrium.at("stable")) continue;
    const Attractor& attractor = result.attractors.at(next++);
    EXPECT_LT(distance(attractor.state, equilibrium.at("state")), 1e-9);
    EXPECT_NEAR(attractor.eigenvalues[0].real(), equilibrium.at("eigenvalues")[0][0].get<double>(), 1e-9);
    EXPECT_NEAR(attractor.fraction, equilibrium.at("basin_fraction").get<double>(), fast ? 0.0015 : 0.025);
  }
  if (values.contains("cycle")) {
    EXPECT_NEAR(result.attractors.at(next++).period.value_or(0), values["cycle"].at("period").get<double>(),
                1e-5);
  }
  EXPECT_EQ(result.attractors.size(), next);
}

INSTANTIATE_TEST_SUITE_P(Examples, Expected,
                         ::testing::Combine(::testing::Values("two-audiences", "two-audiences rho=0.5",
                                                              "retail-vet", "triage", "hub-spoke",
                                                              "filter-bubble", "fatigue-cycle"),
                                            ::testing::Values(Backend::cpu, Backend::reference)));

TEST(ExpectedLabels, AtMostTwoOf4096Differ) {
  const auto all = nlohmann::json::parse(contents("tests/data/expected.json"));
  for (const std::string name : {"hub-spoke", "filter-bubble"}) {
    for (const Backend backend : {Backend::cpu, Backend::reference}) {
      BasinsOptions options = sampled(1, backend);
      options.starts = read_starts("tests/data/starts/" + name + ".csv", example(name));
      const BasinsResult result = basins(example(name), options);
      ASSERT_EQ(result.labels.size(), 4096U);
      std::ifstream limits("tests/data/starts/" + name + ".limits.txt");
      int differing = 0;
      for (const std::int32_t label : result.labels) {
        std::size_t limit = 0;
        limits >> limit;
        differing += label >= 0 && distance(with_id(result, label).state,
                                            all[name]["equilibria"].at(limit)["state"]) < 1e-6
                         ? 0
                         : 1;
      }
      EXPECT_LE(differing, 2) << name;
    }
  }
}

TEST(ExpectedFlows, AChainTracksItsReductionAtEveryTimescale) {
  const auto values = nlohmann::json::parse(contents("tests/data/expected.json")).at("retail-vet");
  for (const auto& [delta, state] : values.at("state_at_5_by_delta").items()) {
    const Model model = delta == "reduced" ? example("retail-vet").reduced()
                                           : example("retail-vet").with("delta", std::stod(delta));
    EXPECT_LT(distance(state_at(model, values.at("point"), 5), state), 1e-6) << delta;
  }
}

TEST(Compare, TheBackendsAgree) {
  const CompareResult result = compare(example("hub-spoke"));
  EXPECT_TRUE(result.agree);
  EXPECT_GT(result.max_error, 0);
  EXPECT_LT(result.rms_error, 1e-6);
  EXPECT_EQ(result.label_disagreements, 0U);
}

}  // namespace
}  // namespace acflow::testing
