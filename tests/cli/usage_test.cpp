// Help, bad input, and outputs that go wrong.
#include <gmock/gmock.h>

#include "acflow/run.hpp"
#include "shell.hpp"

namespace acflow::testing {
namespace {

using ::testing::HasSubstr;

TEST(Usage, EveryCommandHasHelpWithAnExample) {
  const Shell shell;
  const Finished overview = shell.run("acflow --help");
  EXPECT_EQ(overview.status, 0);
  for (const std::string command : {"basins", "integrate", "compare", "equilibria", "evaluate", "check",
                                    "attractor", "fastslow", "sweep", "map", "portrait", "report", "new"}) {
    EXPECT_THAT(overview.out, HasSubstr("\n  " + command + " "));
    const Finished help = shell.run("acflow " + command + " --help");
    EXPECT_EQ(help.status, 0) << command;
    EXPECT_THAT(help.out, HasSubstr("Example:\n  acflow " + command + " "));
  }
}

TEST(Usage, TheManualListsEveryOption) {
  const Finished missing = Shell().run(R"(
    for command in $(acflow --help | sed -n '/^Commands/,/^$/s/^  \([a-z]*\) .*/\1/p'); do acflow $command --help; done |
      grep -o -- '--[a-z-]*' | sort -u >options
    grep -q -- --checkpoint options || echo "no options were found"
    while read -r option; do grep -qE -- "$option\b" examples/../docs/commands.md || echo "$option"; done <options)");
  EXPECT_EQ(missing.out, "");
}

TEST(Usage, Version) {
  EXPECT_EQ(Shell().run("acflow --version").out, "acflow " + std::string(version()) + "\n");
}

TEST(Usage, BadInputExitsWith2AndNamesTheCause) {
  const Shell shell;
  shell.write("broken.toml", "variables = ['x']\n[equations]\nx = '-y'\n[region]\nx = [0, 1]\n");
  const std::string basins = "basins examples/two-audiences.toml --labels labels.csv ";
  const std::string integrate = "integrate examples/two-audiences.toml --out states.csv ";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"", "no command"},
      {"basin", "'basin' is not a command"},
      {"basins", "model is required"},
      {"basins missing.toml", "missing.toml"},
      {"basins broken.toml", "broken.toml:3"},
      {basins + "--frobnicate", "--frobnicate"},
      {basins + "--until 3", "--until"},
      {basins + "-n 0", "--samples 0: give a whole number"},
      {basins + "-n -5", "--samples -5"},
      {basins + "-n 1.5", "--samples 1.5"},
      {basins + "-n 1e30", "--samples 1e30"},
      {basins + "-n 10 -n 20", "given twice"},
      {basins + "--seed x", "--seed x"},
      {basins + "--tolerance 0", "not positive"},
      {basins + "--tolerance nan", "not a finite number"},
      {basins + "--max-time 1,5", "'1,5' is not a finite number"},
      {basins + "--backend gpu", "auto|cuda|cpu|reference"},
      {basins + "--set rho", "NAME=VALUE"},
      {basins + "--set roh=2", "rho"},
      {basins + "--set actor.temperature=-1", "temperature"},
      {basins + "--region theta1=0:1:2", "NAME=LOW:HIGH"},
      {basins + "--region theta1=0:2", "theta1"},
      {basins + "--start=0,0", "theta1, w1, mu_"},
      {basins + "--start=1.5,0,0.5,0.5", "theta1"},
      {basins + "--start=0,0,0.7,0.7", "sum"},
      {basins + "--start=0,0,0.5,0.5 -n 5", "both choose the starts"},
      {basins + "--starts missing.csv", "missing.csv"},
      {basins + "--out result.xlsx", ".json"},
      {basins + "--out nowhere/result.json", "nowhere"},
      {basins + "--checkpoint ./labels.csv", "a file of its own"},
      {integrate, "--until is required"},
      {integrate + "--until -1", "until"},
      {integrate + "--until 1 --every 0", "--every"},
      {"integrate examples/two-audiences.toml --until 1 -n 1e9 --json", "--out"},
  };
  for (const auto& [words, cause] : cases) {
    const Finished run = shell.run("acflow " + words);
    EXPECT_EQ(run.status, 2) << words;
    EXPECT_THAT(run.err, HasSubstr(cause)) << words;
    EXPECT_EQ(run.out, "") << words;
  }
  EXPECT_EQ(shell.files(), "broken.toml ");
}

TEST(Usage, AMessageCannotSteerTheTerminal) {
  EXPECT_THAT(Shell().run(R"(acflow $'\e[2J')").err, HasSubstr(R"('\x1b[2J')"));
}

TEST(Outputs, NeverReplaceAnInput) {
  const Shell shell;
  const std::string starts = "0,0,0.5,0.5\n";
  shell.write("starts.csv", starts);
  ASSERT_EQ(shell.run("ln -s starts.csv link.csv").status, 0);
  for (const std::string words : {"basins --labels ./starts.csv", "basins --labels link.csv",
                                  "basins --checkpoint starts.csv", "integrate --until 1 --out starts.csv"}) {
    EXPECT_EQ(shell.run("acflow " + words + " examples/two-audiences.toml --starts starts.csv").status, 2)
        << words;
    EXPECT_EQ(shell.read("starts.csv"), starts) << words;
  }
}

TEST(Outputs, AClosedOrFullStandardOutputIsAnError) {
  const Shell shell;
  for (const std::string redirection : {">&-", ">/dev/full"}) {
    const Finished run = shell.run("acflow basins examples/two-audiences.toml -n 100 " + redirection);
    EXPECT_EQ(run.status, 1) << redirection;
    EXPECT_THAT(run.err, HasSubstr("standard output"));
  }
}

TEST(Outputs, AFileThatCannotGrowKeepsItsOldContents) {
  const Shell shell;
  shell.write("labels.csv", "old");
  const std::string command = "acflow basins examples/two-audiences.toml -n 1e5";
  ASSERT_EQ(shell.run(command).status, 0);
  const Finished run = shell.run("ulimit -f 16; " + command + " --labels labels.csv");
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.err, HasSubstr("labels.csv"));
  EXPECT_THAT(run.out, HasSubstr("fraction")) << "the result itself must not be lost";
  EXPECT_EQ(shell.read("labels.csv"), "old");
  EXPECT_EQ(shell.files(), "labels.csv ");
}

}  // namespace
}  // namespace acflow::testing
