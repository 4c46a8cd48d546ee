#include "acflow/report.hpp"

#include "cli/publisher.hpp"

namespace acflow::cli {

int run_report(Session& session) {
  const Arguments& arguments = session.arguments();
  ReportOptions options;
  session.configure(options);
  for (const std::string& grid : arguments.vary) options.axes.push_back(SweepAxis::parse(grid));
  options.x = arguments.x;
  options.y = arguments.y;
  if (arguments.resolution) {
    options.width = arguments.resolution->width;
    options.height = arguments.resolution->height;
  }
  options.timescales = arguments.timescales;
  options.command = arguments.command_line;
  const auto page = open_output(session, "--out", arguments.out, {".html", ".htm"});
  if (page) require_gnuplot(PlotFormat::svg);

  const Report result = report(session.model(), options);
  std::vector<std::string> notes = result.run.notes;
  for (const auto& omission : result.omitted)
    notes.push_back("the report leaves out " + omission.part + ": " + omission.reason);
  const std::string text = arguments.json ? to_json(result) : to_text(result.basins);
  try {
    if (page) write_output(*page, to_html(result));
  } catch (...) {
    print_result(session, text, notes);
    throw;
  }
  return print_result(session, text, notes);
}

}  // namespace acflow::cli
