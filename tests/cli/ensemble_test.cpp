// basins, integrate and compare, from the command line to their outputs.
#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "shell.hpp"

namespace acflow::testing {
namespace {

using nlohmann::json;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

json json_of(const Shell& shell, const std::string& words) {
  const Finished run = shell.run("acflow " + words + " --json");
  EXPECT_EQ(run.status, 0) << run.err;
  return json::parse(run.out);
}

std::vector<std::uint64_t> all_counts(const json& result) {
  std::vector<std::uint64_t> counts = {result.at("undecided"), result.at("diverged"), result.at("failed")};
  for (const json& attractor : result.at("attractors")) counts.push_back(attractor.at("count"));
  return counts;
}

constexpr auto decay =
    "variables = ['x']\nparameters = { k = 1 }\nequations = { x = '-k * x' }\nregion = { x = [1, 2] }\n";

TEST(BasinsCommand, SaysWhereTheExampleEnds) {
  const Finished run = Shell().run("acflow basins examples/hub-spoke.toml -n 1e5");
  EXPECT_EQ(run.status, 0);
  EXPECT_THAT(run.out, StartsWith("Hub and spoke: 3 attractors from 100,000 starts\n"));
  for (const char* part :
       {"fraction 0.20", "fraction 0.47", "fraction 0.31", "(95%: ", "locked in at the wall theta1 = -1",
        "locked in at the wall theta1 = 1", "interior", "left_bias 88.1%", "right_far ", "theta1 in [-1, 1]",
        "\nbackend ", "starts a second"}) {
    EXPECT_THAT(run.out, HasSubstr(part));
  }
}

TEST(BasinsCommand, JsonRepeatsTheRunAndAgreesWithTheLabels) {
  const Shell shell;
  const json result = json_of(
      shell,
      "basins --set tilt=1.2 --set loyalty=4.5 examples/hub-spoke.toml -n 3e3 --seed 18446744073709551615 "
      "--region w=0 --labels labels.csv --out result.json");
  EXPECT_EQ(result, json::parse(shell.read("result.json")));
  for (const char* field :
       {"version", "model", "coordinates", "method", "tolerance", "precision", "backend"}) {
    EXPECT_FALSE(result.at(field).is_null()) << field;
  }
  for (const char* field : {"total", "compile", "ensemble"}) EXPECT_GE(result.at("seconds").at(field), 0.0);
  EXPECT_EQ(result.at("format"), 1);
  EXPECT_EQ(result.at("command"), "basins");
  EXPECT_EQ(result.at("seed").get<std::uint64_t>(), UINT64_MAX);
  EXPECT_EQ(result.at("parameters").at("tilt"), 1.2);
  EXPECT_EQ(result.at("region").at("w1").at("high"), 0);

  std::uint64_t total = 0;
  for (const json& attractor : result.at("attractors")) {
    for (const char* field : {"kind", "stable", "state", "lower", "upper", "mean_reward", "entropy"}) {
      EXPECT_TRUE(attractor.contains(field)) << field;
    }
    EXPECT_EQ(attractor.at("policy").size(), 5);
    EXPECT_LE(attractor.at("interval").at(0), attractor.at("fraction"));
    EXPECT_GE(attractor.at("interval").at(1), attractor.at("fraction"));
    EXPECT_EQ(shell.run("grep -cx " + attractor.at("id").dump() + " labels.csv").out,
              attractor.at("count").dump() + "\n");
    total += attractor.at("count").get<std::uint64_t>();
  }
  EXPECT_EQ(total, 3000);
  EXPECT_THAT(shell.read("labels.csv"), StartsWith("label\n"));
}

TEST(BasinsCommand, CsvHasARowForEachAttractor) {
  const Shell shell;
  ASSERT_EQ(shell.run("acflow basins examples/hub-spoke.toml --start=1,0,1,0,0,0,0 --out basins.csv").status,
            0);
  EXPECT_EQ(shell.run("cut -d, -f2,3,5,6 basins.csv").out,
            "id,kind,count,fraction\n2,equilibrium,1,1\n0,equilibrium,0,0\n1,equilibrium,0,0\n");
}

TEST(BasinsCommand, LabelsOnStandardOutputStandAlone) {
  const Finished run = Shell().run(
      "acflow basins examples/two-audiences.toml --start -0.5,0,0.5,0.5 --start=0.5,0,0.5,0.5 --labels -");
  EXPECT_EQ(run.out, "label\n0\n0\n");
  EXPECT_THAT(run.err, HasSubstr("from 2 starts"));
}

TEST(BasinsCommand, CtrlCPrintsAPartialResultAndReplacesNoFile) {
  const Shell shell;
  shell.write("result.json", "old");
  for (const std::string signal : {"INT", "TERM"}) {
    const Finished run =
        shell.run(after_progress("acflow basins examples/hub-spoke.toml -n 1e8 --backend cpu --threads 1 "
                                 "--json --out result.json --checkpoint run.checkpoint",
                                 "kill -" + signal + " $!"));
    EXPECT_EQ(run.status, 1);
    EXPECT_THAT(run.err, HasSubstr("partial"));
    const json result = json::parse(run.out);
    EXPECT_EQ(result.at("partial"), true);
    std::uint64_t total = 0;
    for (const std::uint64_t count : all_counts(result)) total += count;
    EXPECT_EQ(total, result.at("samples"));
    EXPECT_EQ(shell.read("result.json"), "old");
  }
}

TEST(BasinsCommand, AKilledRunResumesOnOtherThreadsToTheSameCounts) {
  const Shell shell;
  const std::string words = "basins examples/hub-spoke.toml -n 1e7 --backend cpu ";
  EXPECT_EQ(
      shell
          .run(after_progress("acflow " + words + "--threads 1 --checkpoint run.checkpoint", "kill -KILL $!"))
          .status,
      128 + 9);
  const Finished other = shell.run("acflow " + words + "--set tilt=1.3 --checkpoint run.checkpoint");
  EXPECT_EQ(other.status, 2);
  EXPECT_THAT(other.err, HasSubstr("tilt"));
  EXPECT_EQ(all_counts(json_of(shell, words + "--threads 3 --checkpoint run.checkpoint")),
            all_counts(json_of(shell, words)));
}

TEST(IntegrateCommand, GivesFinalStatesAndTrajectories) {
  const Shell shell;
  shell.write("decay.toml", decay);
  const std::string words =
      "integrate decay.toml --backend reference --set k=2 --start=1 --start=-3 --until 1 ";
  const json result = json_of(shell, words + "--every 0.5");
  EXPECT_EQ(result.at("times"), json({0, 0.5, 1}));
  EXPECT_NEAR(result.at("final").at(1).at(0), -3 * std::exp(-2), 1e-6);
  EXPECT_NEAR(result.at("trajectories").at(0).at(1).at(0), std::exp(-1), 1e-6);
  EXPECT_THAT(shell.run("acflow " + words).out, HasSubstr("-0.40600"));

  const json stepped = json_of(shell, words + "--step 0.5");
  EXPECT_EQ(stepped.at("method"), "rk4");
  EXPECT_NEAR(stepped.at("final").at(0).at(0), 0.375 * 0.375, 1e-12);

  EXPECT_FALSE(json_of(shell, words + "--every 0.5 --out paths.csv").contains("final"));
  EXPECT_EQ(shell.run("cut -d, -f1,2 paths.csv | tr '\\n' ' '").out, "start,t 0,0 0,0.5 0,1 1,0 1,0.5 1,1 ");
}

TEST(IntegrateCommand, ItsOutputServesAsStarts) {
  const Shell shell;
  shell.write("decay.toml", decay);
  const std::string words = "integrate decay.toml --backend reference --until 1 ";
  for (const std::string file : {"half.csv", "half.npy"}) {
    ASSERT_EQ(shell.run("acflow " + words + "--start=1 --start=2 --out " + file).status, 0);
    EXPECT_NEAR(json_of(shell, words + "--starts " + file).at("final").at(1).at(0), 2 * std::exp(-2), 1e-6);
  }
}

TEST(IntegrateCommand, ALongTableSaysWhatItLeavesOut) {
  const Shell shell;
  shell.write("decay.toml", decay);
  EXPECT_THAT(shell.run("acflow integrate decay.toml --backend reference --until 1 -n 5000").out,
              AllOf(HasSubstr("4,980 more rows"), HasSubstr("--out")));
}

TEST(CompareCommand, TheBackendsAgreeOnTheExample) {
  const Shell shell;
  const json result = json_of(shell, "compare examples/hub-spoke.toml -n 128");
  EXPECT_EQ(result.at("agree"), true);
  EXPECT_NE(result.at("backend"), "reference");
  EXPECT_LT(result.at("rms_error"), 1e-5);
  EXPECT_EQ(result.at("label_disagreements"), 0);
  EXPECT_THAT(shell.run("acflow compare examples/hub-spoke.toml -n 16").out,
              AllOf(HasSubstr(" agree "), Not(HasSubstr("DISAGREE"))));
}

TEST(Backends, CudaWithoutAGpuIsAnErrorAndAutoFallsBack) {
  const Shell shell;
  const std::string command = "CUDA_VISIBLE_DEVICES= acflow basins examples/two-audiences.toml -n 100";
  const Finished cuda = shell.run(command + " --backend cuda");
  EXPECT_EQ(cuda.status, 1);
  EXPECT_EQ(cuda.out, "");
  EXPECT_THAT(shell.run(command + " --json").out, HasSubstr(R"("backend": "cpu")"));
}

}  // namespace
}  // namespace acflow::testing
