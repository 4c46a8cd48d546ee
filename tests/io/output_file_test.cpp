#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "acflow/files.hpp"
#include "fixtures.hpp"
#include "random_model.hpp"
#include "refusal.hpp"
#include "support/npy.hpp"

namespace acflow::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;

void save_text(const fs::path& path, const std::string& text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

TEST(OutputFile, AppearsWholeOrNotAtAll) {
  Folder folder;
  const fs::path path = folder.put("out.csv", "old");
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  {
    OutputFile abandoned(path);
    abandoned.write(std::string(1 << 20, 'x'));
    EXPECT_EQ(contents(path), "old");
  }
  EXPECT_EQ(contents(path), "old");
  EXPECT_EQ(folder.size(), 1);
  save_text(path, "new");
  EXPECT_EQ(contents(path), "new");
  EXPECT_EQ(fs::status(path).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  EXPECT_EQ(folder.size(), 1);
}

TEST(OutputFile, FindsAnUnwritablePathAtOnce) {
  Folder folder;
  fs::create_symlink("loop", folder / "loop");
  const auto refused = [](const fs::path& path) { return refusal([&] { return OutputFile(path); }); };
  EXPECT_THAT(refused(folder / "none/out.csv"), Mentions("none/out.csv", "does not exist"));
  EXPECT_THAT(refused(folder / "none/"), Mentions("does not exist"));
  EXPECT_THAT(refused(folder.path()), Mentions("Is a directory"));
  EXPECT_THAT(refused(folder.put("file", "") / "out.csv"), Mentions("Not a directory"));
  EXPECT_THAT(refused(folder / std::string(300, 'x')), Mentions("too long"));
  EXPECT_THAT(refused(folder / "loop"), Mentions("symbolic links"));
  EXPECT_THAT(refused(""), Mentions("empty"));
}

TEST(OutputFile, NeverReplacesAnInput) {
  Folder folder;
  const fs::path input = folder.put("in.csv", "precious");
  fs::create_symlink("in.csv", folder / "soft");
  fs::create_hard_link(input, folder / "hard");
  fs::create_directory_symlink(".", folder / "here");
  for (const char* name : {"in.csv", "./in.csv", "soft", "hard", "here/in.csv"}) {
    EXPECT_THAT(refusal([&] { return OutputFile(folder / name, {input}); }),
                Mentions("would replace the input"));
    EXPECT_THAT(refusal([&] { return OutputFile(input, {folder / name}); }),
                Mentions("would replace the input"));
  }
  EXPECT_TRUE(same_file(folder / "new", folder / "here/new"));
  EXPECT_FALSE(same_file(folder / "new", folder / "other"));
  EXPECT_FALSE(same_file("/dev/null", "/dev/null"));
}

TEST(OutputFile, WritesThroughLinksPipesAndDescriptors) {
  Folder folder;
  fs::create_symlink("target", folder / "link");
  save_text(folder / "link", "through");
  EXPECT_TRUE(fs::is_symlink(folder / "link"));
  EXPECT_EQ(contents(folder / "target"), "through");

  ASSERT_EQ(::mkfifo((folder / "pipe").c_str(), 0600), 0);
  const int reader = ::open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  save_text(folder / "pipe", "piped");
  std::array<char, 16> received{};
  EXPECT_EQ(::read(reader, received.data(), received.size()), 5);
  EXPECT_TRUE(fs::is_fifo(folder / "pipe"));
  ::close(reader);

  const int appending = ::open(folder.put("log", "first ").c_str(), O_WRONLY | O_APPEND);
  save_text("/dev/fd/" + std::to_string(appending), "second");
  ::close(appending);
  EXPECT_EQ(contents(folder / "log"), "first second");
}

TEST(OutputFile, AFullDiskIsAnErrorAndKeepsTheOldFile) {
  EXPECT_THROW(save_text("/dev/full", "x"), RunError);
  Folder folder;
  OutputFile file(folder.put("out.csv", "old"));
  rlimit before{};
  ::getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{1000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  ::setrlimit(RLIMIT_FSIZE, &small);
  const bool threw = [&] {
    try {
      file.write(std::string(1 << 20, 'x'));
    } catch (const RunError&) {
      return true;
    }
    return false;
  }();
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  EXPECT_TRUE(threw);
  EXPECT_THROW(file.commit(), RunError);
  EXPECT_EQ(contents(folder / "out.csv"), "old");
  EXPECT_EQ(folder.size(), 1);
}

TEST(Writers, StatesReadBackExactly) {
  const Model model =
      Model::parse("variables = ['x', 'y']\nequations = {x = 1, y = 1}\nregion = {x = 0, y = 0}");
  Dice dice(5);
  std::vector<double> states(140'000);
  for (double& value : states) value = dice.real(-1, 1) * std::pow(10.0, dice.whole(-300, 300));
  Folder folder;
  for (const char* name : {"states.csv", "states.npy"}) {
    OutputFile file(folder / name);
    StateWriter writer(file, model, states.size() / 2, {}, 3);
    writer.write(std::span(states).first(6));
    writer.write(std::span(states).subspan(6));
    file.commit();
    EXPECT_TRUE(read_starts(folder / name, model).values == states) << name;
  }
}

TEST(Writers, LayOutTrajectoriesAndLabels) {
  Folder folder;
  for (const std::string type : {".csv", ".npy"}) {
    OutputFile paths(folder / ("paths" + type));
    StateWriter writer(paths, scalar_ode("1", 0, 1), 2, {0, 0.5});
    writer.write(std::vector{1.0, 1.5});
    writer.write(std::vector{2.0, -std::nan("")});
    paths.commit();
    OutputFile labels(folder / ("labels" + type));
    write_labels(labels, std::vector{0, -3, 12});
    labels.commit();
  }
  EXPECT_EQ(contents(folder / "paths.csv"), "start,t,x\n0,0,1\n0,0.5,1.5\n1,0,2\n1,0.5,NaN\n");
  EXPECT_EQ(contents(folder / "labels.csv"), "label\n0\n-3\n12\n");
  EXPECT_THAT(parse_npy(contents(folder / "paths.npy"), "").shape, ElementsAre(2, 2, 1));
  EXPECT_THAT(parse_npy(contents(folder / "labels.npy"), "").values, ElementsAre(0, -3, 12));
  EXPECT_EQ(contents(folder / "labels.npy").size(), 128 + 12);
}

TEST(Writers, NamesStayText) {
  EXPECT_EQ(csv_field("mu_hub"), "mu_hub");
  EXPECT_EQ(csv_field("a,\"b\"\n"), "\"a,\"\"b\"\"\n\"");
  for (const std::string formula : {"=1+1", "+1", "-1", "@A1", "\t=1"})
    EXPECT_EQ(csv_field(formula), "\"'" + formula + "\"");

  Tables tables = random_tables({});
  tables.states = {"a,b", "\"x\";=1", " line\nbreak "};
  const Model model = make_model(tables);
  const std::vector<double> state{0.5, 2, 0.25, 0.125, 0.625};
  Folder folder;
  OutputFile file(folder / "odd.csv");
  StateWriter(file, model, 1).write(state);
  file.commit();
  EXPECT_EQ(read_starts(folder / "odd.csv", model).values, state);
}

}  // namespace
}  // namespace acflow::testing
