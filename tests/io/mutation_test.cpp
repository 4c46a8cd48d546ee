// A quick, seeded stand-in for tests/fuzz/run.sh.
#include "../fuzz/targets.hpp"
#include "random_model.hpp"
#include "refusal.hpp"
#include "support/npy.hpp"

namespace acflow::testing {
namespace {

/// How many of 1000 slightly damaged copies a target accepts.
int accepted_mutants(bool (*target)(std::string_view), const std::string& original) {
  EXPECT_TRUE(target(original)) << original;
  Dice dice(original.size());
  const auto anywhere = [&](const std::string& text) {
    return dice.whole(0, static_cast<int>(text.size()) - 1);
  };
  int accepted = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string text = original;
    for (int edits = dice.whole(1, 3); edits > 0; --edits) {
      std::string piece = original.substr(anywhere(original), dice.whole(0, 6));
      if (dice.whole(0, 3) == 0) piece = std::string(1, static_cast<char>(dice.whole(0, 255)));
      const int place = anywhere(text);
      text.replace(place, dice.whole(0, 3), piece);
    }
    EXPECT_NO_THROW(accepted += target(text) ? 1 : 0) << text;
  }
  return accepted;
}

TEST(DamagedInput, GivesASoundResultOrAnInputError) {
  const auto some = ::testing::AllOf(::testing::Gt(5), ::testing::Lt(900));
  EXPECT_THAT(accepted_mutants(fuzz_expression, "-max(x, 2e-1)^a / (pi + sigmoid(x * 3))"), some);
  for (const char* file : {"examples/hub-spoke.toml", "examples/triage.toml", "examples/ode/pendulum.toml",
                           "tests/data/hard/masked.toml"}) {
    EXPECT_THAT(accepted_mutants(fuzz_model, contents(file)), some);
  }
  EXPECT_THAT(
      accepted_mutants(fuzz_starts, "# run\n,theta1,w1,mu_s1,mu_s2,a\n0,0.5,-2,0.25,0.75,1\n1,0,0,1,0,2\n"),
      some);
  EXPECT_THAT(accepted_mutants(fuzz_starts, "Title\r\n0,5;1;\"0,33\";0,67\r\n0;0;0;1\r\n"), some);
  EXPECT_THAT(accepted_mutants(fuzz_starts,
                               npy_header("u1", std::vector<std::uint64_t>{1, 4}) + std::string{0, 0, 1, 0}),
              some);
}

}  // namespace
}  // namespace acflow::testing
