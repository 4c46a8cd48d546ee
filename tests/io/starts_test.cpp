#include "model/starts.hpp"

#include <fmt/core.h>

#include "acflow/files.hpp"
#include "fixtures.hpp"
#include "io/starts_text.hpp"
#include "random_model.hpp"
#include "refusal.hpp"

namespace acflow::testing {
namespace {

using ::testing::ElementsAre;
using namespace std::string_literals;

std::vector<double> clean_starts() { return {0.5, -2, 0.25, 0.75, -0.125, 3, 1, 0}; }

Starts audience_starts(const std::string& bytes) {
  return parse_starts(bytes, "f.csv", example("two-audiences"));
}

Starts plane_starts(const std::string& bytes) {
  return parse_starts(
      bytes, "f.csv",
      Model::parse("variables = ['x', 'y']\nequations = {x = 1, y = 1}\nregion = {x = 0, y = 0}"));
}

template <class Number>
std::string numpy_file(const std::string& type, const std::string& order, const std::string& shape,
                       const std::vector<Number>& values) {
  const std::string header =
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}\n", type, order, shape);
  std::string bytes = "\x93NUMPY\1\0"s + static_cast<char>(header.size()) + '\0' + header;
  for (const Number value : values) {
    std::string raw(reinterpret_cast<const char*>(&value), sizeof value);
    if (type[0] == '>') std::ranges::reverse(raw);
    bytes += raw;
  }
  return bytes;
}

TEST(StartsFile, ReadsWhatProgramsAndPeopleWrite) {
  const std::string header = "theta1,w1,mu_type1,mu_type2\n";
  const std::string rows = "0.5,-2,0.25,0.75\n-0.125,3,1,0\n";
  const std::string indexed = "0,0.5,-2,0.25,0.75\n1,-0.125,3,1,0\n";
  const std::vector<std::string> forms{
      rows,
      header + rows,
      "\xEF\xBB\xBF" + header + rows,
      "# " + header + rows,
      "Starts of 3 May\n\n" + header + rows,
      "Starts\n" + rows,
      "Exported,2024,,\n,,,\n" + header + rows + ",,,\n",
      "# w1, then the rest\n" + header + rows + "# end",
      "," + header + indexed,
      "Unnamed: 0," + header + indexed,
      indexed,
      "0,1,2,3\n" + rows,
      ",0,1,2,3\n" + indexed,
      "Var1,Var2,Var3,Var4\n" + rows,
      "Theta, W ,MU type1,mu.type2\n" + rows,
      header + "0.5,-2,0.25,0.75\n" + header + "-0.125,3,1,0",
      "0.5,-2,0.25,0.75\r\n\r\n-0.125,3,1,0\r\n",
      "0.5,-2,0.25,0.75\r-0.125,3,1,0\r",
      "0.5, -2, .25, 7.5E-1,\n−0.125, +3, 1., 0,\n",
      "mu_type2,theta1,mu_type1,w1\n0.75,0.5,0.25,-2\n0,-0.125,1,3\n",
      "sep=;\ntheta1;w1;mu_type1;mu_type2\n0,5;-2;0,25;0,75\n-0,125;3;1;0\n",
      "0,5\t-2\t0,25\t0,75\n-0,125\t3\t1\t0\n",
      "\"0,5\",-2,\"0,25\",\"0,75\"\n\"-0,125\",3,1,0\n",
      "# theta1 w1 mu_type1 mu_type2\n   5.0e-01  -2.0e+00   2.5e-01   7.5e-01\n  -1.25e-01 3 1 0\n",
      "Starts for the first run\n0.5 -2 0.25 0.75\n-0.125 3 1 0\n",
      "\"\",\"V1\",\"V2\",\"V3\",\"V4\"\n\"1\",0.5,-2,0.25,0.75\n\"2\",-0.125,3,1,0\n",
      "\"theta1\" \"w1\" \"mu_type1\" \"mu_type2\"\n\"1\" 0.5 -2 0.25 0.75\n\"2\" -0.125 3 1 0\n",
      "who," + header + "\"a,\nb\",0.5,-2,0.25,0.75\n#2,-0.125,3,1,0\n",
      ",,0.5,-2,0.25,0.75\n,,-0.125,3,1,0\n",
      numpy_file("<f8", "False", "(2, 4)", clean_starts()),
      numpy_file(">f8", "False", "(2L, 4L)", clean_starts()),
      numpy_file<float>("<f4", "True", "(2, 4)", {0.5, -0.125, -2, 3, 0.25, 1, 0.75, 0})};
  for (const std::string& form : forms) {
    SCOPED_TRACE(form);
    EXPECT_NO_THROW(EXPECT_EQ(audience_starts(form).values, clean_starts()));
  }
  EXPECT_THAT(audience_starts(numpy_file<std::int64_t>("<i8", "False", "(4,)", {0, -2, 1, 0})).values,
              ElementsAre(0, -2, 1, 0));
}

TEST(StartsFile, NamesTheLineAndTheCause) {
  const std::string header = "theta1,w1,mu_type1,mu_type2\n";
  const std::string row = "0.5,-2,0.25,0.75\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "no starts"},
      {row + '"' + std::string(1 << 21, '\n'), "f.csv:2: the row is longer than the limit"},
      {"0.5,-2,0.25 0.75\n" + row, "f.csv:1: the row has 3 columns"},
      {"0.5 -2 0.25 0.75\n" + row + row, "f.csv:1: the row has 1 columns"},
      {row + "#DIV/0!,#DIV/0!,#DIV/0!,1\n", "f.csv:2: theta1: '#DIV/0!' is not a number"},
      {header, "no starts"},
      {header + "\n" + row + "1.5,0,0.5,0.5", "f.csv:4: theta1 = 1.5 is outside the box"},
      {"0,0,0.5,0.49", "f.csv:1: the law is off the simplex"},
      {"0,0,1.1,-0.1", "mu_type2 = -0.1 is negative"},
      {row + "0,NA,0.5,0.5", "f.csv:2: w1: it is NaN"},
      {row + "0,,0.5,0.5", "f.csv:2: w1: the value is missing"},
      {row + "0,1,0.5", "f.csv:2: mu_type2: the value is missing"},
      {row + "0,1,0.5,0.5,7", "f.csv:2: the row has 5 columns"},
      {"0.5,x,0.25,0.75\n" + row, "f.csv:1: w1: 'x' is not a number"},
      {"0.5,x,25%,75%\n" + row, "f.csv:1: "},
      {header + "a,b,c,d\n" + row, "f.csv:2: theta1: 'a' is not a number"},
      {"0.5,1,0.5\n", "the row has 3 columns, but a start has 4"},
      {"7," + row + "9," + row, "the row has 5 columns"},
      {"theta1,w1,mu_type1\n0,0,1", "no column 'mu_type2'"},
      {"theta1,w1,mu_typ1,mu_type2\n" + row, "did you mean 'mu_type1'"},
      {"rhoo," + header + "1," + row, "did you mean 'rho'"},
      {"w1," + header + "1," + row, "'w1' twice"},
      {"a,b,c,d\n" + row, "unknown column 'a'"},
      {"," + header + "0," + row + "mean," + row, "f.csv:3: column 1: 'mean'"},
      {"0;1,234;1;0", "a decimal comma or a thousands separator"},
      {"0,5;1.234;1;0", "has a point"},
      {"\xFF\xFE"
       "0\0,\0"s,
       "UTF-16"},
      {numpy_file("<f8", "False", "(4, 2)", clean_starts()), "transpose"},
      {numpy_file("<f8", "False", "(3, 4)", clean_starts()), "cut short"},
      {numpy_file("<f8", "False", "(4611686018427387906, 4)", clean_starts()), "cut short"},
      {numpy_file("<c16", "False", "(1, 4)", clean_starts()), "'<c16'"}};
  for (const auto& entry : cases)
    EXPECT_THAT(refusal([&] { return audience_starts(entry.first); }), Mentions(entry.second)) << entry.first;
}

TEST(StartsFile, DoesNotGuessWhereAPlainOdeAllowsTwoReadings) {
  EXPECT_THAT(refusal([] { return plane_starts("0,1\n0.5,0.25\n"); }), Mentions("f.csv:1", "pandas"));
  EXPECT_THAT(plane_starts("0,1\n2,0.25\n").values, ElementsAre(0, 1, 2, 0.25));
  EXPECT_THAT(plane_starts("x,y\n0,1\n0.5,0.25\n").values, ElementsAre(0, 1, 0.5, 0.25));
  EXPECT_THAT(plane_starts("1,5;2,5\n").values, ElementsAre(1.5, 2.5));
  const Model line = scalar_ode("-x", 0, 1);
  EXPECT_THAT(parse_starts("x\n0.5\n2\n", "f", line).values, ElementsAre(0.5, 2));
  for (const char* text : {"0,5\n1,25\n", "x\n0,5\n1,25\n", "x\n0,5\n"}) {
    EXPECT_THAT(refusal([&] { return parse_starts(text, "f", line); }), Mentions("decimals with a point"));
  }
}

TEST(StartsFile, TakesParameterColumns) {
  const std::string header = "actor.radius,theta1,w1,mu_type1,mu_type2,rho\n";
  const Starts starts = audience_starts(header + "2,1.5,0,1,0,3");
  EXPECT_THAT(starts.parameters, ElementsAre("actor.radius", "rho"));
  EXPECT_THAT(starts.values, ElementsAre(1.5, 0, 1, 0, 2, 3));
  EXPECT_THAT(refusal([&] { return audience_starts(header + "2,1.5,0,1,0,3\n1,1.5,0,1,0,3"); }),
              Mentions("f.csv:3", "outside the box"));
  EXPECT_THAT(refusal([&] { return audience_starts(header + "0,0,0,1,0,3"); }),
              Mentions("f.csv:2", "positive"));
}

TEST(Starts, ALawIsRescaledAtAnyPrecisionOfPrinting) {
  const Model model = example("hub-spoke");
  Dice dice(3);
  for (const char* format : {",{:.2f}", ",{:.3f}", ",{:.6f}", ",{:.3g}", ",{:.5g}", ",{:.8e}"}) {
    std::string text;
    for (int row = 0; row < 300; ++row) {
      const Eigen::VectorXd weights = dice.matrix(5, 1, 0, 1).array().cube();
      text += "\n0,0";
      for (const double weight : weights) text += fmt::format(fmt::runtime(format), weight / weights.sum());
    }
    const Starts starts = parse_starts(text, format, model);
    for (std::size_t at = 2; at < starts.values.size(); at += 7) {
      ASSERT_NEAR(Eigen::VectorXd::Map(&starts.values[at], 5).sum(), 1, 2e-15);
    }
    Starts again = starts;
    check_starts(model, again);
    EXPECT_EQ(again.values, starts.values);
  }
  EXPECT_EQ(read_starts("tests/data/starts/hub-spoke.csv", model).values.size(), 4096 * 7);
}

TEST(Starts, AWallInSinglePrecisionIsTheWall) {
  const Model model = example("two-audiences").with("actor.radius", 0.1);
  Starts starts{{-0.1F, 0, 1, -1e-17}};
  check_starts(model, starts);
  EXPECT_THAT(starts.values, ElementsAre(-0.1, 0, 1, 0));
  starts.values[0] = 0.1000001;
  EXPECT_THAT(refusal([&] { check_starts(model, starts); }), Mentions("start 1", "outside the box"));
  starts.values.pop_back();
  EXPECT_THAT(refusal([&] { check_starts(model, starts); }), Mentions("3 values", "give 4"));
}

}  // namespace
}  // namespace acflow::testing
