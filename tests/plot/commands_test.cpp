// --plot and report, through the program.
#include <gmock/gmock.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "awkward.hpp"
#include "refusal.hpp"
#include "shell.hpp"

namespace acflow::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::StartsWith;

std::string figure_of(const std::string& command) {
  const Shell shell;
  const Finished finished = shell.run("acflow " + command + " --plot figure.svg");
  EXPECT_EQ(finished.status, 0) << command << "\n" << finished.err;
  return shell.read("figure.svg");
}

TEST(Plot, EveryCommandDrawsHubSpokeInTheSameThreeColours) {
  const auto colours = Mentions("rgb(  0, 114, 178)", "rgb(230, 159,   0)", "rgb(  0, 158, 115)");
  const std::string model = " examples/hub-spoke.toml ";
  for (const auto& [command, words] : std::vector<std::pair<std::string, std::string>>{
           {"basins" + model + "-n 1000", "left_far"},
           {"equilibria" + model, "saddle"},
           {"attractor" + model, "Which flows to which"},
           {"portrait" + model, "nullcline of theta1"},
           {"map" + model + "--x theta1 --y w1 --resolution 24", "w1 (critic)"},
           {"fastslow" + model + "--timescales 0.25,0.5 -n 256", "tracking error"},
           {"sweep" + model + "--vary loyalty=2:6:5 -n 256", ">wall 3."}}) {
    EXPECT_THAT(figure_of(command), ::testing::AllOf(colours, Mentions("Hub and spoke", words))) << command;
  }
}

TEST(Plot, ASweepOfTwoParametersIsARegimeMap) {
  EXPECT_THAT(
      figure_of("sweep examples/hub-spoke.toml --vary loyalty=2:6:4 --vary congestion=6:2:3:log -n 128"),
      Mentions("Regimes", ">A: #", ">B: #", ">congestion<", "wall threshold"));
}

TEST(Plot, IntegrateDrawsTheSameWhereverItsStatesGo) {
  const std::string command = "integrate examples/hub-spoke.toml --until 2 -n 300 ";
  const std::string paths = figure_of(command + "--every 0.1");
  EXPECT_THAT(paths, Mentions("mu_right_far", "The first 100 are shown"));
  for (const char* output : {"--json", "--out a.npy", "--out a.json"}) {
    EXPECT_TRUE(figure_of(command + "--every 0.1 " + output) == paths) << output;
  }
  EXPECT_THAT(figure_of(command), Mentions("states at t = 2", "share of starts"));
}

TEST(Plot, AModelOfOneVariableWithDivergingStartsIsDrawn) {
  const Shell shell;
  shell.write("m.toml",
              "variables = ['x']\n[parameters]\na = 1\n[equations]\nx = 'x^2 - a'\n[region]\nx = [-2, 2]\n");
  const Finished finished =
      shell.run("acflow report m.toml -n 256 --vary a=1:-1:4 --backend reference --out m.html");
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(shell.read("m.html"), Mentions("Diverged: 64.", ">Portrait<", ">Sweep<", ">fold<"));
}

// The runs would never end, so these also show that the refusal comes first.
TEST(Plot, WhatWouldLoseTheFigureIsReportedBeforeTheRun) {
  const Shell shell;
  const std::string run = " timeout 20 acflow basins examples/hub-spoke.toml -n 1e15 --plot ";
  for (const auto& [path, words] : {std::pair{"a.jpg", ".png, .svg, .pdf"}, {"nowhere/a.png", "nowhere"}}) {
    const Finished finished = shell.run(run + path);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr(words));
  }
  for (const std::string command : {"basins --plot a.png", "report --out a.html"}) {
    const Finished finished = shell.run("timeout 20 env PATH=/nowhere \"$(command -v acflow)\" " + command +
                                        " examples/hub-spoke.toml -n 1e15");
    EXPECT_EQ(finished.status, 1);
    EXPECT_THAT(finished.err, Mentions("gnuplot", "apt install"));
  }
  EXPECT_EQ(shell.files(), "");
}

TEST(Plot, AFailingGnuplotKeepsTheOldFigureAndThePrintedResult) {
  const Shell shell;
  shell.write("gnuplot", "#!/bin/sh\n[ \"$2\" = -e ] || echo half >picture\n");
  shell.write("a.png", "old");
  const Finished finished =
      shell.run("chmod +x gnuplot; PATH=$PWD:$PATH acflow equilibria examples/hub-spoke.toml --plot a.png");
  EXPECT_EQ(finished.status, 1);
  EXPECT_THAT(finished.err, HasSubstr("did not finish"));
  EXPECT_THAT(finished.out, HasSubstr("Hub and spoke"));
  EXPECT_EQ(shell.read("a.png"), "old");
}

TEST(Plot, TheUsersGnuplotSettingsAreNotRead) {
  const Shell shell;
  shell.write(".gnuplot", "set label 'stray' at 0.5,0.5\n");
  ASSERT_EQ(shell.run("HOME=$PWD acflow equilibria examples/hub-spoke.toml --plot a.svg").status, 0);
  EXPECT_THAT(shell.read("a.svg"), Not(HasSubstr("stray")));
}

TEST(Report, AWrongOptionIsAnErrorAndNotAMissingSection) {
  const Shell shell;
  for (const std::string option : {"--x nothing", "--vary nothing=1:2:3"}) {
    const Finished finished =
        shell.run("acflow report examples/hub-spoke.toml --out a.html --timescales 0.5 " + option);
    EXPECT_EQ(finished.status, 2);
    EXPECT_THAT(finished.err, HasSubstr("nothing"));
  }
  EXPECT_EQ(shell.files(), "");
}

TEST(Report, ChromiumShowsEveryFigureAndTheNamesAsText) {
  const Shell shell;
  shell.write("model.toml", awkward_model);
  const std::string command =
      "acflow report model.toml -n 256 --resolution 16 --timescales 0.5,1 --backend reference --json --out "
      "page.html";
  const Finished made = shell.run(command);
  ASSERT_EQ(made.status, 0) << made.err;
  const auto result = nlohmann::json::parse(made.out);
  EXPECT_EQ(result["command"], "report");
  EXPECT_EQ(result["basins"]["samples"], 256);
  EXPECT_EQ(result["omitted"], nlohmann::json::array());
  EXPECT_EQ(shell.files(), "model.toml page.html ");
  if (shell.run("command -v chromium").status != 0) GTEST_SKIP() << "chromium is not installed";

  // Without the page's policy, the probe can run, and so could any script that a name had let in.
  std::string page = shell.read("page.html");
  ASSERT_THAT(page, HasSubstr("default-src 'none'"));
  boost::replace_first(page, "Content-Security-Policy", "Unused");
  shell.write("probe.html", page + R"(<script>onload = () => {
    const all = selector => [...document.querySelectorAll(selector)];
    const figures = all('img').map(image => new DOMParser().parseFromString(
        decodeURIComponent(image.src.slice(image.src.indexOf(',') + 1)), 'image/svg+xml').documentElement.textContent);
    document.documentElement.textContent = 'PROBE' + btoa(unescape(encodeURIComponent(JSON.stringify({
      title: document.title, text: document.body.innerText, figures: figures,
      headings: all('h2').map(heading => heading.textContent),
      scripts: all('script').length, broken: all('img').filter(image => !image.naturalWidth).length,
      outside: all('[src], [href]').filter(node => !/^(data:|#)/.test(node.getAttribute('src') || node.getAttribute('href'))).length,
      overflow: document.documentElement.scrollWidth > innerWidth})))) + 'PROBE';
  }</script>)");
  const Finished shown = shell.run(
      "set -o pipefail; HOME=$PWD timeout 120 chromium --headless --no-sandbox --disable-gpu "
      "--disable-background-networking "
      "--host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile --dump-dom \"file://$PWD/probe.html\" "
      "| sed -n 's/.*PROBE\\(.*\\)PROBE.*/\\1/p' | base64 -d");
  ASSERT_THAT(shown.out, StartsWith("{")) << shown.err;
  const auto seen = nlohmann::json::parse(shown.out);
  EXPECT_EQ(seen["title"], awkward_title);
  EXPECT_THAT(seen["text"].get<std::string>(), Mentions(awkward_state, awkward_action, "Жук 猫", command));
  EXPECT_EQ(seen["headings"],
            nlohmann::json({"Basins", "Basin map", "Equilibria", "Global attractor", "Portrait",
                            "Fast-slow reduction", "Model", "Checks", "How to repeat it"}));
  ASSERT_EQ(seen["figures"].size(), 5);
  for (const auto& figure : seen["figures"]) EXPECT_THAT(figure.get<std::string>(), HasSubstr(awkward_title));
  EXPECT_THAT(seen["figures"][3].get<std::string>(), Mentions(awkward_state, awkward_action));
  EXPECT_EQ(seen["scripts"], 1);
  EXPECT_EQ(seen["broken"], 0);
  EXPECT_EQ(seen["outside"], 0);
  EXPECT_EQ(seen["overflow"], false);
}

}  // namespace
}  // namespace acflow::testing
