#include "expr/parser.hpp"

#include <cmath>
#include <numbers>

#include "expr/tape.hpp"
#include "refusal.hpp"

namespace acflow::testing {
namespace {

/// With x = 3, and the parameters a = 2 and δ = 0.5.
double parsed_value(const std::string& text) {
  Graph graph;
  const Scope scope{{"x", graph.variable(0)}, {"a", graph.parameter(0)}, {"δ", graph.parameter(1)}};
  const Node node = parse_expression(text, scope, graph);
  return Tape(graph, {&node, 1})(std::vector{2.0, 0.5}, std::vector{3.0})[0];
}

std::string repeated(const std::string& piece, int count) {
  std::string text;
  while (count-- > 0) text += piece;
  return text;
}

TEST(Parser, FollowsTheRulesOfArithmetic) {
  const std::vector<std::pair<std::string, double>> cases{{"-x^2", -9},
                                                          {"(-x)^2", 9},
                                                          {"a^x^2", 512},
                                                          {"a^-x", 0.125},
                                                          {"a**x", 8},
                                                          {"1 - x - a", -4},
                                                          {"12 / x / a", 2},
                                                          {"1 + a * x", 7},
                                                          {"x / a * 4", 6},
                                                          {"x * -a", -6},
                                                          {"- - +x", 3},
                                                          {".5 + 1. + 2e1 + 1E-1", 21.6},
                                                          {"\tx\n+ δ ", 3.5},
                                                          {"a × x − 1", 5},
                                                          {"pi", std::numbers::pi},
                                                          {"min(x, a, 5) + max(x, a)", 5},
                                                          {"abs(a - x)", 1},
                                                          {"exp(log(x))", 3},
                                                          {"sqrt(x) ^ 2", 3},
                                                          {"sin(x)^2 + cos(x)^2", 1},
                                                          {"tanh(x) - 2 * sigmoid(2 * x)", -1},
                                                          {"x ^ δ", std::sqrt(3.0)}};
  for (const auto& [text, value] : cases) EXPECT_NEAR(parsed_value(text), value, 1e-14) << text;
}

TEST(Parser, AProductWithZeroKeepsItsNaN) { EXPECT_TRUE(std::isnan(parsed_value("0 * sqrt(-x)"))); }

TEST(Parser, SaysWhatIsWrongAndWhere) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "a value is missing at the end"},
      {"x +", "a value is missing at the end"},
      {"2x", "an operator is missing at character 2"},
      {"(x", "add ')'"},
      {"x)", "not opened"},
      {"0,5", "decimals with a point"},
      {"x % 2", "unexpected '%'"},
      {"1 + y", "unknown name 'y' at character 5"},
      {"sigmod(x)", "did you mean 'sigmoid'"},
      {"exp x", "write exp(...)"},
      {"min(x)", "two or more"},
      {"exp(x, a)", "give it one"},
      {"1e999", "out of range"},
      {".", "no digits"},
      {"nan", "unknown name"},
      {std::string("x\0+1", 4), "unexpected '\\x00'"}};
  for (const auto& entry : cases)
    EXPECT_THAT(refusal([&] { return parsed_value(entry.first); }), Mentions(entry.second));
}

TEST(Parser, LimitsNestingButNotLength) {
  EXPECT_EQ(parsed_value(repeated("(", max_nesting) + "x" + repeated(")", max_nesting)), 3);
  EXPECT_EQ(parsed_value("x" + repeated("+x", 99'999)), 300'000);
  for (const char* piece : {"(", "-", "x^", "exp(", "max(1,"}) {
    const std::string message = refusal([&] { return parsed_value(repeated(piece, 100'000) + "x"); });
    EXPECT_THAT(message, Mentions("limit of 200"));
    EXPECT_LT(message.size(), 300);
  }
}

}  // namespace
}  // namespace acflow::testing
