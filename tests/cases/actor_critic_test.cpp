// Actor-critic models on which basin tools go wrong, all with default options.
#include "acflow/error.hpp"
#include "basin_checks.hpp"
#include "random_model.hpp"

namespace acflow::testing {
namespace {

constexpr double interior_theta = 0.7236953136591;

TEST(TwoAudiences, LeavesASaddleThatItLingersBeside) {
  const State start{0.999999999999, 0.4683105308335, 0.75, 0.25};
  EXPECT_NEAR(only(basins(example("two-audiences"), from(start)), Kind::equilibrium).state[0], interior_theta,
              1e-9);
  EXPECT_NEAR(1 - state_at(example("two-audiences"), start, 100)[0], 0.004919, 2e-6);
}

TEST(TwoAudiences, ComesBackFromBeyondTheLastDigitOfTheWall) {
  const State start{0, 300, 0.5, 0.5};
  EXPECT_NEAR(only(basins(example("two-audiences"), from(start)), Kind::equilibrium).state[0], interior_theta,
              1e-9);
  EXPECT_NEAR(state_at(example("two-audiences"), start, 300)[0], 0.79851, 1e-5);
}

TEST(TwoAudiences, AStartOnTheWallReachesALimitThatDoesNotAttract) {
  for (const Backend backend : {Backend::cpu, Backend::reference}) {
    BasinsOptions options = from({1, 0, 0.5, 0.5});
    options.backend = backend;
    const Attractor limit = only(basins(example("two-audiences"), options), Kind::equilibrium);
    EXPECT_FALSE(limit.stable);
    EXPECT_LT(distance(limit.state, {1, 0.4683105308335, 0.75, 0.25}), 1e-9);
  }
}

TEST(TwoAudiences, StartsOnAndBesideTheWallAreKeptApart) {
  const auto result =
      basins(example("two-audiences"), from({-0.8, 0,   0.5, 0.5, 0.1, 1.5, 0.5, 0.5,       0.9,
                                             -1,   0.5, 0.5, 1,   0,   0.5, 0.5, 1 - 1e-15, 0.4683105308335,
                                             0.75, 0.25}));
  EXPECT_EQ(result.labels, (std::vector<std::int32_t>{0, 0, 0, 1, 0}));
  EXPECT_NEAR(with_id(result, 0).state[0], interior_theta, 1e-9);
}

TEST(EquilibriumSets, TabularFeaturesGiveOneSetWithOnePolicy) {
  const Attractor set = only(basins(example("tabular")), Kind::equilibrium_set);
  EXPECT_EQ(set.dimension, 2);
  for (const Policy& policy : {set.policy, set.policy_lower, set.policy_upper})
    EXPECT_NEAR(policy[0][0], 0.8095965, 1e-7);
  EXPECT_NEAR(set.state[4], 0.4473906, 1e-7);
  EXPECT_NEAR(set.state[5], 0.6281650, 1e-7);
  EXPECT_NEAR(set.lower[0], 0.4473906, 1e-6);
  EXPECT_NEAR(set.upper[0], 1, 1e-6);
}

TEST(EquilibriumSets, StatesThatEmptyKeepARangeOfPolicies) {
  const Attractor set = only(basins(hard_case("episodic")), Kind::equilibrium_set);
  EXPECT_NEAR(set.lower.back(), 1, 1e-9);
  EXPECT_NEAR(set.policy_lower[2][0], 0.5, 1e-8);
  EXPECT_NEAR(set.policy_upper[2][0], 0.5, 1e-8);
  for (const int state : {0, 1}) EXPECT_GT(set.policy_upper[state][0] - set.policy_lower[state][0], 0.7);
}

TEST(EquilibriumSets, AMaskedActionGetsNoWeight) {
  const Attractor set = only(basins(hard_case("masked")), Kind::equilibrium_set);
  EXPECT_LT(distance(set.policy[0], {0.550400, 0.163177, 0.286423}), 1e-6);
  EXPECT_LT(distance(set.policy[1], {0.217335, 0.782665, 0}), 1e-6);
}

TEST(EquilibriumSets, ADenseTabularChainLeavesNothingUndecided) {
  const Model model =
      random_model({.seed = 1, .states = 20, .actions = 3, .tabular = true, .reward_scale = 1});
  EXPECT_GE(only(basins(model, sampled(2000)), Kind::equilibrium_set).dimension, 15);
}

TEST(EquilibriumSets, TwoClosedClassesGiveNoIsolatedAttractor) {
  const Model model = Model::parse(R"(
states = ["a", "b", "c", "d"]
actions = ["stay", "go"]
actor.features = {a = [-1, 1], b = [-1, 1], c = [-1, 1], d = [-1, 1]}
critic.features = {a = [1, 0], b = [0, 1], c = [1, 1], d = [0, 0]}
rewards = {a = [1, 0], b = [0, 0.5], c = [0, 1], d = [0.3, 0.8]}
[chain.rates]
a.b = [0.2, 1]
b.a = [1, 0.5]
c.d = [0.5, 2]
d.c = [1, 1])");
  const Attractor set = only(basins(model, sampled(20'000)), Kind::equilibrium_set);
  EXPECT_EQ(set.dimension, 1);
  EXPECT_GT(set.upper[0] - set.lower[0], 0.1);
  EXPECT_THROW((void)model.reduced(), InputError);
}

TEST(FatigueCycle, IsOneCycle) {
  const Attractor cycle = only(basins(example("fatigue-cycle")), Kind::cycle);
  EXPECT_NEAR(cycle.period.value_or(0), 16.09955, 1e-5);
  EXPECT_NEAR(cycle.lower[0], -0.423568, 1e-5);
  EXPECT_NEAR(cycle.upper[0], 0.526361, 1e-5);
  ASSERT_EQ(cycle.multipliers.size(), 3U);
  EXPECT_LT(std::abs(cycle.multipliers[0]), 1);
}

TEST(FatigueCycle, SpiralsSlowlyOnBothSidesOfTheHopfPoint) {
  only(basins(example("fatigue-cycle").with("gain", 9.4)), Kind::equilibrium);
  const Attractor cycle = only(basins(example("fatigue-cycle").with("gain", 9.65)), Kind::cycle);
  EXPECT_LT(cycle.upper[0] - cycle.lower[0], 0.35);
}

TEST(FatigueCycle, LocksInAtAWallThatBarelyAttracts) {
  EXPECT_EQ(only(basins(example("fatigue-cycle").with("gain", 14.6)), Kind::equilibrium).state[0], 1);
}

TEST(Stiffness, ATinyTimescaleGivesTheReducedFractions) {
  for (const auto& [name, delta, method] :
       {std::tuple("hub-spoke", 1e-6, Method::slaved), std::tuple("filter-bubble", 1e-6, Method::slaved),
        std::tuple("hub-spoke", 1e-4, Method::rosenbrock)}) {
    const auto exact = basins(example(name).with("delta", delta));
    const auto reduced = basins(example(name).reduced());
    EXPECT_EQ(exact.run.method, method);
    EXPECT_EQ(exact.undecided, 0U);
    ASSERT_EQ(exact.attractors.size(), reduced.attractors.size()) << name;
    for (std::size_t k = 0; k < exact.attractors.size(); ++k)
      EXPECT_NEAR(exact.attractors[k].fraction, reduced.attractors[k].fraction, 0.002) << name;
  }
}

TEST(LowTemperature, FrozenStartsGetTheirTrueLimit) {
  for (const double temperature : {0.05, 0.01}) {
    const auto result = basins(example("hub-spoke").with("actor.temperature", temperature), sampled(20'000));
    for (const Attractor& attractor : result.attractors) EXPECT_EQ(attractor.kind, Kind::equilibrium);
    ASSERT_GE(result.attractors.size(), 2U);
    EXPECT_EQ(result.attractors.front().state[0], -1);
    EXPECT_EQ(result.attractors.back().state[0], 1);
    EXPECT_TRUE(result.attractors.front().stable && result.attractors.back().stable);
    EXPECT_LT(result.undecided + result.failed, 20U) << temperature;
  }
}

TEST(HubSpoke, RatesAndRegionsMoveTheMiddleBasin) {
  const Model model = example("hub-spoke");
  const auto middle = [](const Model& changed) { return with_id(basins(changed), 1).fraction; };
  EXPECT_NEAR(middle(model.with("critic.rate", 0.1)), 0.088, 0.005);
  EXPECT_NEAR(middle(model.with("critic.rate", 10)), 0.853, 0.005);
  EXPECT_NEAR(middle(model.with("actor.rate", 0.3)), 0.773, 0.005);
  EXPECT_NEAR(middle(model.with_region("w", {0, 0})), 0.872, 0.005);
}

TEST(HubSpoke, NoSampleLandsOnAWall) {
  const auto result = basins(example("hub-spoke"), sampled(1U << 26));
  EXPECT_EQ(result.attractors.size(), 3U);
  EXPECT_EQ(result.undecided + result.failed + result.diverged, 0U);
}

TEST(Heteroclinic, IsOneLoopThroughFourCorners) {
  const Attractor loop = only(basins(hard_case("heteroclinic")), Kind::heteroclinic);
  ASSERT_EQ(loop.saddles.size(), 4U);
  for (const State& saddle : loop.saddles) EXPECT_EQ(std::abs(saddle[0] * saddle[1]), 1);
}

TEST(Heteroclinic, IsToldFromATrueCycleThatGrazesTheWalls) {
  EXPECT_NEAR(only(basins(hard_case("heteroclinic").with("own", 1.5)), Kind::cycle).period.value_or(0),
              140.6545, 1e-4);
}

TEST(Heteroclinic, AStartOnItsWallEndsAtASaddle) {
  EXPECT_FALSE(
      only(basins(hard_case("heteroclinic"), from({1, 0.3, 0, 0.25, 0.25, 0.25, 0.25})), Kind::equilibrium)
          .stable);
}

}  // namespace
}  // namespace acflow::testing
