// acflow inside another program: the example programs, and calls from several threads.
#include <gmock/gmock.h>

#include <future>

#include "acflow/acflow.hpp"
#include "fixtures.hpp"
#include "shell.hpp"

namespace acflow::testing {
namespace {

using ::testing::ContainsRegex;
using ::testing::HasSubstr;

std::string output_of_example(const std::string& name) {
  const Finished run = Shell().run("'" + (build_folder() / "examples" / ("example_" + name)).string() + "'");
  EXPECT_EQ(run.status, 0) << run.err;
  return run.out;
}

TEST(Examples, Basins) {
  EXPECT_THAT(output_of_example("basins"),
              ContainsRegex("equilibrium 0: fraction 0.20.*1: fraction 0.47.*2: fraction 0.31"));
}

TEST(Examples, Sweep) {
  EXPECT_THAT(output_of_example("sweep"),
              HasSubstr("wall threshold at 3.32217\nwall threshold at 3.65676\n"));
}

TEST(Examples, OwnStarts) {
  EXPECT_EQ(output_of_example("own_starts"),
            "start 0: label 0, x(40) = -1\nstart 1: label 1, x(40) = 1\nstart 2: label 1, x(40) = 1\n");
}

TEST(Examples, ModelInCode) {
  EXPECT_THAT(output_of_example("model_in_code"),
              ContainsRegex("Gym: 2 attractors.*comfort 88.1%.*challenge 88.1%"));
}

TEST(Examples, TheManualQuotesThemExactly) {
  std::ifstream manual("docs/library.md");
  const std::string sources = Shell().run("cat examples/*.cpp").out;
  int quoted = 0;
  bool in_code = false;
  for (std::string line; std::getline(manual, line);) {
    if (line.starts_with("```")) {
      in_code = line == "```cpp";
    } else if (in_code) {
      EXPECT_NE(sources.find(line + '\n'), std::string::npos) << line;
      ++quoted;
    }
  }
  EXPECT_GT(quoted, 20);
}

TEST(Embedding, OneHeaderIncludesAllOthers) {
  const Finished missing = Shell().run(R"(cd -P examples/../include
    for header in acflow/*.hpp; do grep -qF "$header" acflow/acflow.hpp || echo "$header"; done)");
  EXPECT_EQ(missing.out, "acflow/acflow.hpp\n");
}

/// Everything that one caller gets from a mix of calls, as numbers.
std::vector<double> mixed_calls(const Model& shared, int caller) {
  const Model model = shared.with("tilt", 1 + 0.05 * caller);
  BasinsOptions counting;
  counting.samples = 2000;
  counting.seed = caller;
  counting.threads = 2;
  counting.keep_labels = true;
  counting.progress = [thread = std::this_thread::get_id()](const Progress&) {
    EXPECT_TRUE(std::this_thread::get_id() == thread);
  };
  const BasinsResult counted = basins(model, counting);
  std::vector<double> numbers(counted.labels.begin(), counted.labels.end());
  EXPECT_THAT(to_text(counted), HasSubstr("3 attractors"));

  IntegrateOptions stepping;
  stepping.samples = 64;
  stepping.until = 3;
  stepping.backend = caller % 2 == 0 ? Backend::cpu : Backend::reference;
  const std::vector<double> states = integrate(model, stepping).states;
  numbers.insert(numbers.end(), states.begin(), states.end());

  numbers.push_back(static_cast<double>(equilibria(model).equilibria.size()));
  EXPECT_THROW((void)model.with("no_such_parameter", 1), InputError);
  return numbers;
}

TEST(Embedding, ThreadsThatShareAModelGetWhatEachWouldAloneAndNothingIsPrinted) {
  ::testing::internal::CaptureStdout();
  ::testing::internal::CaptureStderr();
  // The threads come first, so that they race for all that is made on first use.
  const Model model = example("hub-spoke");
  std::vector<std::future<std::vector<double>>> callers;
  for (int caller = 0; caller < 4; ++caller)
    callers.push_back(std::async(std::launch::async, mixed_calls, model, caller));
  for (const auto& caller : callers) caller.wait();
  const std::string printed =
      ::testing::internal::GetCapturedStdout() + ::testing::internal::GetCapturedStderr();
  EXPECT_EQ(printed, "");
  for (int caller = 0; caller < 4; ++caller)
    EXPECT_EQ(callers[caller].get(), mixed_calls(example("hub-spoke"), caller));
}

TEST(Embedding, AnExceptionFromTheCallersCallbackComesBackUnchanged) {
  struct Impatient {};
  BasinsOptions options;
  options.progress = [](const Progress&) { throw Impatient(); };
  EXPECT_THROW(basins(example("hub-spoke"), options), Impatient);
}

}  // namespace
}  // namespace acflow::testing
