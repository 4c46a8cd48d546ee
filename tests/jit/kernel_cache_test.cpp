// NOLINTBEGIN(concurrency-mt-unsafe): these tests change the environment while no other thread runs
#include "jit/kernel_cache.hpp"

#include <future>

#include "basin_checks.hpp"
#include "refusal.hpp"

namespace acflow::testing {
namespace {

namespace fs = std::filesystem;

class KernelCache : public ::testing::Test {
 protected:
  KernelCache() { setenv("ACFLOW_CACHE", folder.path().c_str(), 1); }
  std::string fetch(const std::string& recipe) {
    return cached_binary(recipe, [&] { return ++compilations, "binary of " + recipe; });
  }
  Folder folder;
  std::atomic<int> compilations = 0;
};

TEST_F(KernelCache, CompilesEachRecipeOnceIntoAPrivateFolder) {
  for (const char* recipe : {"a", "b", "a"}) EXPECT_EQ(fetch(recipe), std::string("binary of ") + recipe);
  EXPECT_EQ(compilations, 2);
  EXPECT_EQ(fs::status(folder / "kernels").permissions(), fs::perms::owner_all);
}

TEST_F(KernelCache, RebuildsADamagedEntry) {
  fetch("a");
  const fs::path entry = fs::directory_iterator(folder / "kernels")->path();
  const std::string whole = contents(entry);
  for (const std::string& damaged : {std::string(), whole.substr(0, whole.size() - 1), whole + "x"}) {
    std::ofstream(entry, std::ios::binary) << damaged;
    EXPECT_EQ(fetch("a"), "binary of a");
    EXPECT_EQ(contents(entry), whole);
  }
}

TEST_F(KernelCache, IsPassedOverWhereOthersCanWriteOrNobodyCan) {
  fetch("a");
  fs::permissions(folder / "kernels", fs::perms::all);
  fetch("a");
  setenv("ACFLOW_CACHE", folder.put("file", "").c_str(), 1);
  EXPECT_EQ(fetch("a"), "binary of a");
  EXPECT_EQ(compilations, 3);
}

TEST_F(KernelCache, IsSharedWithoutLocks) {
  std::vector<std::future<std::string>> racers(16);
  for (auto& racer : racers) racer = std::async(std::launch::async, [&] { return fetch("a"); });
  for (auto& racer : racers) EXPECT_EQ(racer.get(), "binary of a");
  EXPECT_EQ(std::distance(fs::directory_iterator(folder / "kernels"), {}), 1);
}

TEST_F(KernelCache, WithNoCompilerAutoFallsBackAndSaysHowToGetOne) {
  setenv("ACFLOW_CXX", "no-such-compiler", 1);
  const BasinsResult result = basins(example("two-audiences"), sampled(100));
  EXPECT_THROW(basins(example("two-audiences"), sampled(100, Backend::cpu)), BackendUnavailable);
  unsetenv("ACFLOW_CXX");
  if (result.run.backend == Backend::cuda) GTEST_SKIP() << "the GPU needs no C++ compiler";
  EXPECT_EQ(result.run.backend, Backend::reference);
  EXPECT_THAT(result.run.notes, ::testing::Contains(Mentions("g++")));
  only(result, Kind::equilibrium);
}

#if defined(__x86_64__)
TEST_F(KernelCache, KernelsRunWithoutWideVectorsToo) {
  IntegrateOptions options;
  options.backend = Backend::reference;
  const State start = sample_starts(example("hub-spoke"), 1).values;
  const State truth = state_at(example("hub-spoke"), start, 5, options);
  options.backend = Backend::cpu;

  setenv("ACFLOW_CXXFLAGS", "-march=x86-64", 1);
  EXPECT_LT(distance(state_at(example("hub-spoke"), start, 5, options), truth), 1e-6);
  unsetenv("ACFLOW_CXXFLAGS");
}
#endif

}  // namespace

}  // namespace acflow::testing
// NOLINTEND(concurrency-mt-unsafe)
