// Runs the program as the manual does.
#include "models.hpp"
#include "shell.hpp"

namespace acflow::testing {
namespace {

/// Goes through a page's fenced blocks in order. A `toml` block is saved under the name in its first line, an
/// `sh` block is run, and each line of a `text` block must be in what the last one printed.
int follow_page(const std::string& page) {
  const Shell shell;
  std::istringstream lines(contents(page));
  std::string printed;
  int runs = 0;
  for (std::string fence; std::getline(lines, fence);) {
    if (!fence.starts_with("```")) continue;
    std::string block;
    for (std::string line; std::getline(lines, line) && line != "```";) {
      block += line + "\n";
      if (fence == "```text" && line != "...") {
        EXPECT_THAT(printed, Mentions(line));
      }
    }
    if (fence == "```toml") shell.write(block.substr(2, block.find('\n') - 2), block);
    if (fence != "```sh") continue;
    const Finished finished = shell.run("set -e\n" + block);
    EXPECT_EQ(finished.status, 0) << block << finished.err;
    printed = finished.out;
    ++runs;
  }
  return runs;
}

TEST(Manual, TutorialRunsAndPrintsWhatItShows) { EXPECT_GE(follow_page("docs/tutorial.md"), 6); }
TEST(Manual, GalleryRunsAndPrintsWhatItShows) { EXPECT_GE(follow_page("docs/gallery.md"), 10); }
TEST(Manual, ExplainRuns) { EXPECT_GE(follow_page("docs/explain.md"), 6); }

TEST(New, WritesModelsThatRunAndReplacesNone) {
  const Shell shell;
  for (const std::string kind : {"chain", "closure", "ode"}) {
    const Finished finished = shell.run(fmt::format(
        "acflow new --kind {0} --out {0}.toml && acflow basins {0}.toml -n 64 --backend reference --json",
        kind));
    ASSERT_EQ(finished.status, 0) << finished.err;
    const auto result = nlohmann::json::parse(finished.out);
    EXPECT_EQ(result["undecided"], 0);
    EXPECT_EQ(result["attractors"].size(), 2) << kind;
  }
  EXPECT_EQ(shell.run("acflow new").out, shell.read("chain.toml"));
  EXPECT_THAT(shell.read("chain.toml"), Mentions("myopic", "no discount"));
  shell.write("mine.toml", "my work");
  EXPECT_EQ(shell.run("acflow new --out mine.toml").status, 2);
  EXPECT_EQ(shell.read("mine.toml"), "my work");
  EXPECT_EQ(shell.run("acflow new --kind other").status, 2);
}

TEST(ExplainingCommands, GiveTheFixedJsonFields) {
  const Shell shell;
  const auto json_of = [&](const std::string& command) {
    const auto json =
        nlohmann::json::parse(shell.run("acflow " + command + " examples/retail-vet.toml --json").out);
    for (const char* key : {"format", "command", "coordinates", "version", "model", "parameters", "region",
                            "seed", "method", "tolerance", "precision", "backend", "seconds"}) {
      EXPECT_TRUE(json.contains(key)) << command << " lacks " << key;
    }
    return json;
  };
  const auto inside = json_of("equilibria").at("equilibria").at(1);
  EXPECT_EQ(inside.at("stable"), true);
  EXPECT_NEAR(inside.at("eigenvalues")[2][1].get<double>(), 2.272675587607, 1e-9);
  EXPECT_EQ(std::tuple(inside.at("state").size(), inside.at("raw_drift").size(), inside.at("policy").size()),
            std::tuple(5, 1, 3));
  const auto checked = json_of("check");
  EXPECT_EQ(checked.at("critic_radius"), 3);
  EXPECT_NEAR(checked.at("lipschitz").get<double>(), 1.3, 1e-12);
  EXPECT_EQ(checked.at("law_feeds_back"), true);
  EXPECT_EQ(checked.at("minorization").at("state"), "hub");
  EXPECT_EQ(json_of("evaluate --start=0,0,1,0,0").at("A")[0][0], 2);
  EXPECT_EQ(json_of("attractor").at("connections").size(), 2);
  EXPECT_EQ(json_of("fastslow --timescales 0.1").at("safe"), true);
  EXPECT_EQ(shell.run("acflow evaluate examples/retail-vet.toml").status, 2);
}

}  // namespace
}  // namespace acflow::testing
