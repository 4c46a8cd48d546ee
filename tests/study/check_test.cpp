#include "acflow/check.hpp"

#include "models.hpp"

namespace acflow::testing {
namespace {

Hypothesis hypothesis(const CheckResult& result, const std::string& name) {
  const auto found = std::ranges::find(result.hypotheses, name, &Hypothesis::name);
  return found == result.hypotheses.end() ? Hypothesis{name, false, "(absent)"} : *found;
}

Eigen::MatrixXd generator_at(const Model& model, const Eigen::VectorXd& actor) {
  State state = model.region().centre();
  std::copy_n(actor.data(), actor.size(), state.begin());
  const Rows rows = evaluate_at(model, state).generator;
  Eigen::MatrixXd generator(rows.size(), rows.size());
  for (Eigen::Index i = 0; i < generator.size(); ++i) generator(i) = rows[i % rows.size()][i / rows.size()];
  return generator;
}

TEST(Evaluate, GivesTheRecordedFieldFromItsOwnIntermediates) {
  for (const auto& [model, record] : recorded_models()) {
    SCOPED_TRACE(model.name());
    const Evaluation at = evaluate_at(model, record["point"]);
    EXPECT_LT(farthest_entry(at.field, record["field"]), 1e-11);
    const std::size_t actors = at.raw_drift.size();
    const std::size_t laws = actors + at.critic_target.size();
    State field(at.field.size());
    for (std::size_t i = 0; i < actors; ++i) field[i] = (1 - at.state[i] * at.state[i]) * at.raw_drift[i];
    for (std::size_t i = actors; i < laws; ++i) {
      field[i] = at.critic_target[i - actors];
      for (std::size_t j = actors; j < laws; ++j)
        field[i] -= at.critic_matrix[i - actors][j - actors] * at.state[j];
    }
    for (std::size_t s = 0; s < model.states().size(); ++s) {
      if (at.generator.empty()) field[laws + s] = at.closure_law[s] - at.state[laws + s];
      for (std::size_t from = 0; from < at.generator.size(); ++from) {
        field[laws + s] += at.state[laws + from] * at.generator[from][s] / model.parameter("chain.timescale");
      }
      EXPECT_DOUBLE_EQ(at.occupancy[s][1], at.state[laws + s] * at.policy[s][1]);
      EXPECT_NEAR(at.policy[s][0] * at.scores[s][0][0] + at.policy[s][1] * at.scores[s][1][0], 0, 1e-15);
    }
    EXPECT_LT(farthest_entry(field, at.field), 1e-12);
  }
}

TEST(Evaluate, ServesReducedAndPlainModelsAndRefusesBadPoints) {
  const Evaluation reduced = evaluate_at(example("two-audiences").reduced(), {0.4, 0, 0.5, 0.5});
  EXPECT_DOUBLE_EQ(reduced.state[2], 0.6);
  EXPECT_DOUBLE_EQ(evaluate_at(example("ode/duffing"), {1, 0}, M_PI).field[1], -1.2);
  EXPECT_NE(refusal([] { return evaluate_at(example("two-audiences"), {1.5, 0, 0.5, 0.5}); }), "(accepted)");
  EXPECT_THAT(refusal([] {
                return evaluate_at(example("two-audiences"), {0, 0});
              }),
              Mentions("each coordinate"));
}

TEST(Check, GivesTheConstantsOfTheExamples) {
  for (const auto& [model, record] : recorded_models()) {
    const CheckResult result = check(model);
    EXPECT_NEAR(result.critic_radius, record["critic_radius"].get<double>(), 1e-12);
    EXPECT_TRUE(std::ranges::all_of(result.hypotheses, &Hypothesis::holds)) << model.name();
  }
  for (const auto& [name, value] : std::map<std::string, double>{
           {"two-audiences", 0.5}, {"triage", 0.5}, {"retail-vet", 1.3}, {"hub-spoke", 2.9}}) {
    const Constant lipschitz = check(example(name)).lipschitz;
    EXPECT_NEAR(lipschitz.value, value, 1e-9);
    EXPECT_EQ(lipschitz.certainty, name == "triage" ? Certainty::estimate : Certainty::exact);
  }
  const Minorization direct = check(example("retail-vet")).minorization.value();
  EXPECT_EQ(std::tuple(direct.state, direct.steps, direct.certainty), std::tuple("hub", 1, Certainty::exact));
  EXPECT_NEAR(direct.rate, 0.531123, 5e-7);
  for (const auto& [name, state] :
       std::map<std::string, std::string>{{"hub-spoke", "hub"}, {"filter-bubble", "home"}}) {
    const CheckResult result = check(example(name));
    EXPECT_EQ(std::pair(result.minorization.value().state, result.minorization.value().steps),
              std::pair(state, 2));
    EXPECT_THAT(hypothesis(result, "minorization").statement, Mentions("Not in one step", "2-step bound"));
  }
}

TEST(Check, ReadsTheFeatureStructure) {
  EXPECT_FALSE(check(example("two-audiences")).law_feeds_back);
  for (const double rho : {0.5, 1 + 1e-8, -1.0})
    EXPECT_TRUE(check(example("two-audiences").with("rho", rho)).law_feeds_back);
  EXPECT_FALSE(check(example("two-audiences")).constant_critic_matrix);
  EXPECT_NEAR(check(example("retail-vet")).constant_critic_matrix.value()[0][0], 2, 1e-14);
  EXPECT_EQ(check(example("retail-vet")).coercivity.value, 2);

  const CheckResult bubble = check(example("filter-bubble"));
  ASSERT_EQ(bubble.policy_axes.size(), 2);
  EXPECT_THAT(bubble.policy_axes[1].states, ::testing::ElementsAre("sport", "sport_niche"));
  EXPECT_TRUE(bubble.neutral_directions.empty());
  EXPECT_EQ(check(random_model({.actor_size = 2})).policy_axes.size(), 1);

  const Rows neutral = check(example("tabular")).neutral_directions;
  ASSERT_EQ(neutral.size(), 2);
  EXPECT_LT(farthest_entry(neutral[1], {0, 0, M_SQRT1_2, M_SQRT1_2}), 1e-14);
  // Two states of two actions have two logit differences.
  EXPECT_EQ(check(random_model({.states = 2, .actor_size = 5})).neutral_directions.size(), 3);
}

TEST(Check, NamesTransientStatesAndClosedClasses) {
  const CheckResult episodic = check(hard_case("episodic"));
  EXPECT_THAT(episodic.transient_states, ::testing::ElementsAre("start", "mid"));
  EXPECT_THAT(to_text(episodic), Mentions("transient", "start and mid"));
  EXPECT_EQ(episodic.minorization.value().state, "done");

  const CheckResult split = check(two_closed_classes());
  EXPECT_FALSE(split.invariant_law_unique || split.minorization);
  EXPECT_THAT(hypothesis(split, "unique invariant law").statement, Mentions("not unique", "{b} and {c}"));
}

// Under an actor that jumps between corners and inner points, the worst pair of laws must approach at the
// claimed rate, and no two generators may differ by more than the Lipschitz constant allows.
TEST(Check, NeverClaimsFasterMixingThanRandomChainsHave) {
  int longer_paths = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    RandomModel shape = random_shape(seed);
    shape.closure = false;
    const Model model = random_model(shape);
    const CheckResult result = check(model);
    const Minorization bound = result.minorization.value();
    longer_paths += bound.steps > 1 ? 1 : 0;
    EXPECT_GT(bound.rate, 0);
    Dice dice(seed);
    const double radius = model.parameter("actor.radius");
    const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(shape.states, shape.states);
    const Eigen::Index reference = std::ranges::find(model.states(), bound.state) - model.states().begin();
    Eigen::MatrixXd flow = identity;
    for (int leg = 1; leg <= 24; ++leg) {
      const Eigen::VectorXd actor = radius * dice.matrix(shape.actor_size, 1, -3, 3).cwiseMax(-1).cwiseMin(1);
      const Eigen::MatrixXd generator = generator_at(model, actor);
      Eigen::MatrixXd step = identity + generator * 0x1p-22;
      for (int doubling = 0; doubling < 20; ++doubling) step = Eigen::MatrixXd(step.lazyProduct(step));
      flow = Eigen::MatrixXd(flow.lazyProduct(step));
      for (int state = 0; state < shape.states; ++state) {
        const double apart = (flow.rowwise() - flow.row(state)).cwiseAbs().rowwise().sum().maxCoeff() / 2;
        EXPECT_LE(apart, bound.prefactor * std::exp(-bound.rate * leg / 4) * (1 + 1e-6));
        EXPECT_TRUE(bound.steps > 1 || state == reference ||
                    generator(state, reference) >= bound.alpha * (1 - 1e-12));
      }
      const Eigen::VectorXd near = actor * dice.real(0, 0.99);
      const Eigen::VectorXd nudge = dice.matrix(shape.actor_size, 1, -1e-3, 1e-3);
      const Eigen::MatrixXd change = generator_at(model, near + nudge) - generator_at(model, near);
      EXPECT_LE(change.cwiseAbs().rowwise().sum().maxCoeff(),
                result.lipschitz.value * nudge.norm() * (1 + 1e-6));
    }
  }
  EXPECT_GT(longer_paths, 4);
}

TEST(Check, BoundsARateWhoseLeastValueLiesInsideTheBox) {
  // The jump is likeliest to be skipped at theta = 0, where the middle action has a third.
  const Minorization bound = check(Model::parse(R"(
states = ["a", "b"]
actions = ["x", "y", "z"]
actor.features = {a = [0, 0, 0], b = [-1, 0, 1]}
critic.features = {a = [0, 0, 0], b = [0, 0, 0]}
rewards = {a = [0, 0, 0], b = [0, 0, 0]}
chain.rates.b.a = [3, 0, 3])"))
                                 .minorization.value();
  EXPECT_LE(bound.alpha, 2);
  EXPECT_NEAR(bound.alpha, 2, 1e-5);
}

TEST(Check, FindsWhereAClosureFails) {
  const auto closure = [](const std::string& share) {
    return check(three_states(fmt::format("[closure.law]\na = '{0}'\nb = '0.5 - ({0})'\nc = 0.5", share)));
  };
  EXPECT_THAT(hypothesis(closure("sqrt(abs(theta1 - 0.3)) / 4"), "Lipschitz").statement,
              Mentions("without bound", "theta1 = 0.3"));
  EXPECT_NEAR(closure("sigmoid(200 * (theta1 - 0.3)) / 2").lipschitz.value, 50, 1e-4);
  EXPECT_THAT(hypothesis(closure("(theta1 - 0.3005)^2 / 4 - 1e-8"), "law in the simplex").statement,
              Mentions("leaves", "theta1 = 0.3005"));
  EXPECT_NEAR(closure("0.25 + theta1 / 5").least_share.value().value, 0.05, 1e-15);
}

TEST(Check, BoundsTheEntryTimeFromTheFarthestStart) {
  const CheckResult result =
      check(example("two-audiences").with("critic.rate", 2).with_region("w", {-301, 5}));
  EXPECT_EQ(result.entry_from, 301);
  EXPECT_NEAR(result.entry_time, std::log(300) / 2, 1e-12);
}

TEST(Check, ServesPlainModels) {
  const CheckResult pendulum = check(example("ode/pendulum"));
  EXPECT_TRUE(std::ranges::all_of(pendulum.hypotheses, &Hypothesis::holds));
  EXPECT_THAT(to_text(pendulum), Mentions("-0.1", "volumes shrink"));
  EXPECT_NEAR(check(scalar_ode("x - x^3", -2, 2)).lipschitz.value, 11, 1e-9);
  EXPECT_FALSE(hypothesis(check(scalar_ode("0.1 - sqrt(x)", -1, 3)), "field defined").holds);
  EXPECT_THAT(hypothesis(check(scalar_ode("-x + cos(t)", -1, 1, "[periods]\nt = 5")), "periods").statement,
              Mentions("does not repeat", "`t`"));
}

}  // namespace
}  // namespace acflow::testing
