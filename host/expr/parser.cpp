#include "expr/parser.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numbers>
#include <utility>

#include "acflow/error.hpp"
#include "support/text.hpp"

namespace acflow {
namespace {

struct NamedFunction {
  std::string_view name;
  Op op;
};
constexpr std::array<NamedFunction, 10> named_functions{{{"exp", Op::exp},
                                                         {"log", Op::log},
                                                         {"sqrt", Op::sqrt},
                                                         {"sin", Op::sin},
                                                         {"cos", Op::cos},
                                                         {"tanh", Op::tanh},
                                                         {"sigmoid", Op::sigmoid},
                                                         {"abs", Op::abs},
                                                         {"min", Op::min},
                                                         {"max", Op::max}}};

/// What word processors and papers put in place of the plain signs.
struct Typeset {
  std::string_view sign;
  char plain;
};
constexpr std::array<Typeset, 5> typeset_signs{
    {{"\u2212", '-'}, {"\u2013", '-'}, {"\u00D7", '*'}, {"\u00B7", '*'}, {"\u00A0", ' '}}};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Any character beyond ASCII counts as a letter, so that names can be Greek.
bool is_letter(char letter) {
  return (letter >= 'a' && letter <= 'z') || (letter >= 'A' && letter <= 'Z') || letter == '_' ||
         static_cast<unsigned char>(letter) >= 0x80;
}

std::string with_plain_signs(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto* found =
        std::ranges::find_if(typeset_signs, [&](Typeset entry) { return text.starts_with(entry.sign); });
    plain += found == typeset_signs.end() ? text.front() : found->plain;
    text.remove_prefix(found == typeset_signs.end() ? 1 : found->sign.size());
  }
  return plain;
}

///   sum     = product {("+" | "-") product}
///   product = factor {("*" | "/") factor}
///   factor  = ("+" | "-") factor | atom [("^" | "**") factor]
///   atom    = number | name | name "(" sum {"," sum} ")" | "(" sum ")"
class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, const Scope& scope, Graph& graph)
      : text_(with_plain_signs(text)), scope_(scope), graph_(graph) {}

  Node whole() {
    const Node node = sum();
    if (peek() != 0 || at_ != text_.size()) fail_after_operand();
    return node;
  }

 private:
  [[noreturn]] void fail(const std::string& cause, std::string_view remedy) const {
    constexpr std::size_t context = 40;
    std::size_t begin = at_ > 2 * context ? at_ - context : 0;
    while (begin > 0 && static_cast<unsigned char>(text_[begin]) >= 0x80) --begin;
    const std::string place = at_ < text_.size() ? fmt::format("character {}", at_ + 1) : "the end";
    throw InputError(fmt::format("{} at {} of {}; {}", cause, place,
                                 in_quotes((begin > 0 ? "..." : "") + text_.substr(begin)), remedy));
  }

  [[noreturn]] void fail_after_operand() {
    const char next = peek();
    if (at_ == text_.size()) fail("a bracket is still open", "add ')'");
    if (next == ')') fail("a bracket closes that was not opened", "remove it");
    if (next == ',') fail("unexpected ','", "write decimals with a point, as in 0.5");
    if (is_letter(next) || is_digit(next) || next == '(')
      fail("an operator is missing", "write a product with '*'");
    fail("unexpected " + in_quotes({&next, 1}), "the operators are + - * / ^");
  }

  /// The next character that is not a space, or 0 at the end.
  char peek() {
    at_ = std::min(text_.size(), text_.find_first_not_of(" \t\r\n", at_));
    return text_[at_];
  }

  bool take(std::string_view token) {
    peek();
    const bool found = std::string_view(text_).substr(at_).starts_with(token);
    if (found) at_ += token.size();
    return found;
  }

  Node sum() {
    Node node = product();
    while (peek() == '+' || peek() == '-') {
      const Op op = text_[at_++] == '+' ? Op::add : Op::subtract;
      node = graph_.apply(op, node, product());
    }
    return node;
  }

  Node product() {
    Node node = factor();
    while (peek() == '*' || peek() == '/') {
      const Op op = text_[at_++] == '*' ? Op::multiply : Op::divide;
      node = graph_.apply(op, node, factor());
    }
    return node;
  }

  Node factor() {
    if (depth_++ > max_nesting) {
      fail(fmt::format("the nesting is deeper than the limit of {}", max_nesting),
           "write it with fewer brackets");
    }
    Node node{};
    if (take("-")) {
      node = graph_.apply(Op::negate, factor());
    } else if (take("+")) {
      node = factor();
    } else {
      node = atom();
      if (take("^") || take("**")) node = graph_.apply(Op::power, node, factor());
    }
    --depth_;
    return node;
  }

  Node atom() {
    if (is_digit(peek()) || peek() == '.') return number();
    if (is_letter(peek())) return named();
    if (!take("(")) fail("a value is missing", "write a number, a name or '(' there");
    const Node node = sum();
    if (!take(")")) fail_after_operand();
    return node;
  }

  Node number() {
    double value = 0;
    const auto [end, error] = std::from_chars(&text_[at_], text_.data() + text_.size(), value);
    if (error == std::errc::result_out_of_range)
      fail("a number is out of range", "keep it between 1e-308 and 1e308");
    if (error != std::errc()) fail("a number has no digits", "write it as in 0.5 or 1e-3");
    at_ = end - text_.data();
    return graph_.constant(value);
  }

  Node named() {
    std::size_t end = at_;
    while (is_letter(text_[end]) || is_digit(text_[end]) || (text_[end] == '.' && is_letter(text_[end + 1])))
      ++end;
    const std::size_t begin = std::exchange(at_, end);
    const std::string_view name = std::string_view(text_).substr(begin, end - begin);
    const auto* function = std::ranges::find(named_functions, name, &NamedFunction::name);
    if (function != named_functions.end() && take("(")) return call(*function);
    if (const auto found = scope_.find(name); found != scope_.end()) return found->second;
    if (name == "pi" || name == "\u03C0") return graph_.constant(std::numbers::pi);

    const bool called = peek() == '(';
    at_ = begin;
    if (function != named_functions.end())
      fail("a function lacks its brackets", fmt::format("write {}(...)", name));
    std::vector<std::string> known;
    if (called) {
      for (const NamedFunction& entry : named_functions) known.emplace_back(entry.name);
      fail("unknown function " + in_quotes(name), suggest(name, known));
    }
    for (const auto& entry : scope_) {
      if (entry.first.find('.') == std::string::npos || name.find('.') != std::string::npos)
        known.push_back(entry.first);
    }
    known.emplace_back("pi");
    fail("unknown name " + in_quotes(name), "define it in [parameters], or " + suggest(name, known));
  }

  Node call(NamedFunction function) {
    Node node = sum();
    if (function.op == Op::min || function.op == Op::max) {
      if (peek() == ')') fail(fmt::format("{} has one argument", function.name), "give it two or more");
      while (take(",")) node = graph_.apply(function.op, node, sum());
    } else {
      if (peek() == ',')
        fail(fmt::format("{} has several arguments", function.name), "give it one, with decimals as in 0.5");
      node = graph_.apply(function.op, node);
    }
    if (!take(")")) fail_after_operand();
    return node;
  }

  std::string text_;
  const Scope& scope_;
  Graph& graph_;
  std::size_t at_ = 0;
  int depth_ = 0;
};

}  // namespace

Node parse_expression(std::string_view text, const Scope& scope, Graph& graph) {
  return ExpressionParser(text, scope, graph).whole();
}

bool is_identifier(std::string_view name) {
  return !name.empty() && is_letter(name.front()) && with_plain_signs(name) == name &&
         std::ranges::all_of(name, [](char letter) { return is_letter(letter) || is_digit(letter); });
}

}  // namespace acflow
