#include "cli/syntax.hpp"

#include <limits>

#include "acflow/error.hpp"
#include "cli/commands.hpp"
#include "cli/values.hpp"

namespace acflow::cli {
namespace {

using Text = const std::string&;
using Store = decltype(OptionSyntax::store);

constexpr std::uint64_t most_starts = 1'000'000'000'000'000'000;

template <class Field, class Read>
Store assign(Field Arguments::*field, Read read) {
  return [=](Arguments& arguments, Text text) { arguments.*field = read(text); };
}

template <class Field, class Read>
Store append(Field Arguments::*field, Read read) {
  return [=](Arguments& arguments, Text text) { (arguments.*field).push_back(read(text)); };
}

Store flag(bool Arguments::*field) {
  return [=](Arguments& arguments, Text) { arguments.*field = true; };
}

auto count_in(std::uint64_t least, std::uint64_t most) {
  return [=](Text text) { return read_count(text, least, most); };
}

std::string read_name(Text text) {
  if (text.empty()) throw InputError("the name is empty");
  return text;
}

template <class Enum>
OptionSyntax choice(Text name, Text help, Enum Arguments::*field, Enum last, std::optional<Enum> but = {}) {
  std::vector<Enum> values;
  std::string spellings;
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    if (Enum(i) != but) spellings.append(i > 0 ? "|" : "").append(to_string(values.emplace_back(Enum(i))));
  }
  return {name, spellings, help, assign(field, [=](Text text) {
            for (const Enum value : values) {
              if (to_string(value) == text) return value;
            }
            throw InputError("choose one of " + spellings);
          })};
}

/// Every option, under its heading in the help.
std::vector<OptionSyntax> all_options() {
  using A = Arguments;
  std::vector<OptionSyntax> options;
  const auto group = [&](Text heading, std::initializer_list<OptionSyntax> members) {
    for (const OptionSyntax& member : members) options.emplace_back(member).group = heading;
  };
  // clang-format off
  group("Job", {
    {"model", "FILE", "The model, as TOML", assign(&A::model, read_name)},
    {"--until", "T", "The time to integrate to", assign(&A::until, read_number)},
    {"--every", "DT", "Keep whole trajectories, at this spacing", assign(&A::every, read_positive)},
    {"--vary", "NAME=LOW:HIGH:COUNT[:log]", "A parameter and its grid; twice for a plane", append(&A::vary, read_name), true},
    {"--x", "COORD", "The coordinate across", assign(&A::x, read_name)},
    {"--y", "COORD", "The coordinate up", assign(&A::y, read_name)},
    {"--resolution", "N|WxH", "Grid points along each axis", assign(&A::resolution, read_resolution)},
    {"--timescales", "V1,V2,...|LOW:HIGH:COUNT", "The timescales to try; a range is logarithmic", assign(&A::timescales, read_timescales)},
    {"--max-time", "T", "A start that has not settled by then is undecided", assign(&A::max_time, read_positive)},
    {"--kind", "chain|closure|ode", "The kind of model (default chain)", assign(&A::kind, read_name)},
    {"--effort", "X", "Multiplies the seeds and faces that the search may spend (default 1)", assign(&A::effort, read_positive)},
    {"--time", "T", "The value of t, for equations that use it (default 0)", assign(&A::time, read_number)},
    {"--shock", "", "Also find the smallest push that leaves each basin", flag(&A::shock)},
    {"--shock-along", "COORD", "As --shock, pushing only this coordinate, or theta, w or mu; repeatable", append(&A::shock_along, read_name), true},
  });
  group("Model", {
    {"--set", "NAME=VALUE", "Set a parameter, or a constant such as actor.temperature; repeatable", append(&A::set, read_parameter), true},
    {"--region", "NAME=LOW:HIGH|NAME=VALUE", "Where a coordinate, or the block theta or w, starts; repeatable", append(&A::region, read_named_range), true},
    {"--reduced", "", "Use the fast-slow reduced system", flag(&A::reduced)},
  });
  group("Starts", {
    {"-n,--samples", "N", "How many starts to draw, also as 1e9", assign(&A::samples, count_in(1, most_starts))},
    {"--target-error", "E", "Draw starts until every interval's half-width is at most E", assign(&A::target_error, read_positive)},
    {"--seed", "N", "Chooses the starts (default 0)", assign(&A::seed, count_in(0, std::numeric_limits<std::uint64_t>::max()))},
    choice("--sampling", "Scrambled Sobol points (default) or independent ones", &A::sampling, Sampling::random),
    {"--start", "V1,V2,...", "A start, with a value for every coordinate; repeatable", append(&A::start, read_state), true},
    {"--starts", "FILE", "Starts from a .csv or .npy file, a row each", assign(&A::starts, read_name)},
  });
  group("Running", {
    choice("--backend", "auto takes the fastest that works", &A::backend, Backend::reference),
    choice("--precision", "auto follows the tolerance", &A::precision, Precision::float64),
    choice("--method", "auto follows the tolerance and the stiffness", &A::method, Method::taylor_mixed, {Method::slaved}),
    {"--tolerance", "TOL", "The error allowed in one step", assign(&A::tolerance, read_positive)},
    {"--step", "DT", "Take fixed RK4 steps of this size", assign(&A::step, read_positive)},
    {"--threads", "N", "Threads of each process (default: all cores)", assign(&A::threads, [](Text text) { return static_cast<int>(read_count(text, 0, 4096)); })},
    {"--batch", "N", "Starts held at once; no result depends on it", assign(&A::batch, count_in(0, most_starts))},
    {"--checkpoint", "FILE", "Save the run here as it goes, and resume from here", assign(&A::checkpoint, read_name)},
  });
  group("Output", {
    {"--out", "FILE", "Also write the result to this file, in the format of its ending", assign(&A::out, read_name)},
    {"--labels", "FILE", "Write each start's attractor id to a .csv or .npy file", assign(&A::labels, read_name)},
    {"--plot", "FILE", "Draw the result as .png, .svg or .pdf", assign(&A::plot, read_name)},
    {"--json", "", "Print one JSON object in place of the table", flag(&A::json)},
  });
  // clang-format on
  return options;
}

/// The options that `list` names, without their dashes and with spaces between. A '!' after a name requires
/// it.
std::vector<OptionSyntax> options_named(Text list) {
  const std::string padded = " " + list + " ";
  std::vector<OptionSyntax> chosen;
  for (OptionSyntax& option : all_options()) {
    const std::size_t dashes = option.names.find("--");
    const std::string name = option.names.substr(dashes == std::string::npos ? 0 : dashes + 2);
    option.required = padded.find(" " + name + "! ") != std::string::npos;
    if (option.required || padded.find(" " + name + " ") != std::string::npos) chosen.push_back(option);
  }
  return chosen;
}

}  // namespace

std::vector<CommandSyntax> command_syntax() {
  const std::string model = "model! set region json out ";
  const std::string running = "backend precision method tolerance threads batch ";
  const std::string drawn = running + "samples seed sampling ";
  const std::string ensemble = model + drawn + "reduced start starts ";
  return {
      {"basins", "Where trajectories end, and from what share of the starts", run_basins,
       "examples/hub-spoke.toml -n 1e7",
       options_named(ensemble + "max-time target-error shock shock-along labels plot checkpoint")},
      {"integrate", "Final states of an ensemble, or whole trajectories", run_integrate,
       "examples/hub-spoke.toml --until 20 --every 0.5 -n 100 --out paths.csv",
       options_named(ensemble + "until! every step plot")},
      {"compare", "The same starts on the fastest backend and on reference", run_compare,
       "examples/hub-spoke.toml", options_named(ensemble + "until max-time")},
      {"equilibria", "All equilibria, their stability and what they mean", run_equilibria,
       "examples/two-audiences.toml", options_named(model + running + "reduced seed effort plot")},
      {"evaluate", "Every intermediate of the field at a point", run_evaluate,
       "examples/two-audiences.toml --start=0.2,0.1,0.5,0.5",
       options_named(model + "reduced start starts time")},
      {"check", "Validity, the theory's hypotheses and constants, feature structure", run_check,
       "examples/retail-vet.toml", options_named(model + "seed threads")},
      {"attractor", "The global attractor: limit sets and the orbits between them", run_attractor,
       "examples/two-audiences.toml", options_named(model + drawn + "reduced max-time plot")},
      {"fastslow", "Exact against reduced dynamics, over a range of timescales", run_fastslow,
       "examples/retail-vet.toml --timescales 0.001:1:4",
       options_named(model + drawn + "start starts timescales until max-time plot")},
      {"sweep", "Attractors, fractions and thresholds along one or two parameters", run_sweep,
       "examples/hub-spoke.toml --vary loyalty=2:6:9 --plot sweep.png",
       options_named(ensemble + "vary! max-time plot checkpoint")},
      {"map", "Basins on a two-dimensional slice", run_map,
       "examples/hub-spoke.toml --x theta1 --y w1 --plot map.png",
       options_named(model + running + "reduced seed x y resolution max-time labels plot checkpoint")},
      {"portrait", "Trajectories, nullclines, equilibria and time series", run_portrait,
       "examples/two-audiences.toml --plot portrait.png",
       options_named(ensemble + "x y until max-time plot")},
      {"report", "All of the above that apply, on one HTML page", run_report,
       "examples/hub-spoke.toml --out report.html",
       options_named(ensemble + "out! vary x y resolution timescales max-time target-error")},
      {"new", "A commented model file to start from", run_new, "--out model.toml", options_named("kind out")},
  };
}

}  // namespace acflow::cli
