#include "cli/report/page.hpp"

#include <fstream>

#include "cli/report/device_time.hpp"
#include "cli/report/html.hpp"
#include "cli/report/sections.hpp"
#include "common/base/error.hpp"

namespace dicemill::report {
namespace {

/// Every report starts so, and only a file that does is ever replaced.
constexpr std::string_view page_start = "<!DOCTYPE html>\n<!-- dicemill report -->\n";

constexpr std::string_view page_head = R"(<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<style>
body { font: 15px/1.45 system-ui, "Liberation Sans", sans-serif; color: #1c1e21; background: #fff;
  max-width: 1040px; margin: 0 auto; padding: 20px; overflow-wrap: anywhere;
  print-color-adjust: exact }
h1 { font-size: 28px; margin: 0 0 4px }
h2 { font-size: 19px; margin: 30px 0 10px; padding-bottom: 4px; border-bottom: 1px solid #ccc }
h3, h4 { font-size: 15px; margin: 18px 0 6px }
h2, h3, h4 { break-after: avoid }
p { margin: 8px 0 }
nav a { color: #0a5f96; margin-right: 12px; text-decoration: none; white-space: nowrap }
nav, .note, figcaption, dt, footer, summary { font-size: 13px; color: #555 }
footer { margin-top: 32px }
dl { display: flex; flex-wrap: wrap; gap: 8px 32px; margin: 12px 0 }
dd { margin: 0; font-size: 17px }
.status { padding: 2px 10px; margin-right: 6px; border-radius: 4px; background: #fde9c4 }
.good { background: #d4efdf }
.warning { padding: 6px 10px; border-left: 4px solid #e69f00; background: #fff8ea }
.table, .scroll { overflow-x: auto; width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 14px;
  border-bottom: 1px solid #888 }
th { border-bottom: 1px solid #888 }
th, td { padding: 3px 0 3px 28px; text-align: left; white-space: nowrap }
th:first-child, td:first-child { padding-left: 0 }
.n { text-align: right }
summary { cursor: pointer; margin: 4px 0 }
pre { font-size: 12.5px; margin: 0; padding: 10px 12px; background: #f5f6f7; white-space: pre-wrap }
figure { margin: 10px 0 }
.plots { display: flex; flex-wrap: wrap; gap: 4px 10px }
.plot { max-width: 100%; height: auto; break-inside: avoid; font-size: 11px; fill: #1c1e21 }
.wide { width: 100%; min-width: 600px }
.title { font-weight: bold; font-size: 12px }
.line, .guide, .axis, .boxes { fill: none; stroke-linejoin: round }
.line { stroke-width: 1.3 }
.guide { stroke-dasharray: 5 3 }
.axis { stroke: #333; stroke-width: .8 }
.boxes { stroke: #000; stroke-width: .4; opacity: .6 }
.cells { shape-rendering: crispEdges }
.legend { width: 100%; margin: 4px 0; font-size: 13px; break-after: avoid }
.legend span { display: inline-block; margin-right: 14px }
.legend i { display: inline-block; width: 11px; height: 11px; margin-right: 5px }
.bar { display: flex; height: 18px }
@media print {
  body { padding: 0 }
  nav { display: none }
  .plots { zoom: .66 }
  .legend { zoom: 1.3 }
  th, td { white-space: normal; padding-left: 14px }
}
</style>
)";

struct PageSection {
  const char* id;
  const char* title;
  std::string html;
};

bool is_report(const fs::path& path) {
  if (!fs::is_regular_file(fs::symlink_status(path))) return false;
  std::string start(page_start.size(), '\0');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start == page_start;
}

void check_replaceable(const fs::path& out) {
  std::error_code ignored;
  if (!fs::is_directory(fs::absolute(out).parent_path(), ignored)) {
    throw InputError("the folder of {} does not exist; make it, or name another file with --out",
                     out.string());
  }
  if (fs::exists(fs::symlink_status(out, ignored)) && !is_report(out)) {
    throw InputError("{} exists, and is not an earlier report; name another file with --out",
                     out.string());
  }
}

}  // namespace

std::string page_of(const RunData& run, const Ledger& ledger) {
  const std::vector<PageSection> sections = {
      {"results", "Results", results(run)},
      {"distributions", "Distributions and sensitivity", distributions(run)},
      {"convergence", "Convergence", convergence(run)},
      {"histograms", "Histograms", histograms(run)},
      {"sampling", "Where the samples went", sampling(run)},
      {"timeline", "Timeline", timeline(ledger)},
      {"ledger", "Where the time went", time_tables(ledger, !run.job.sweep.empty())},
      {"reproduce", "How to reproduce it", reproduction(run)}};
  std::string links;
  std::string body;
  for (const auto& [id, title, html] : sections) {
    if (html.empty()) continue;
    links += fmt::format(R"(<a href="#{}">{}</a> )", id, title);
    body += fmt::format("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, html);
  }
  return fmt::format(
      "{}{}{}</head>\n<body>{}<nav>{}</nav>\n{}\n{}"
      "<footer>Written by dicemill {}.</footer></body></html>\n",
      page_start, page_head, element("title", run.job.name + " · Dicemill"),
      element("h1", run.job.name), links, summary(run), body, DICEMILL_VERSION);
}

void write_report(const fs::path& run_file, const fs::path& out) {
  const RunReader reader(run_file);
  const std::string page = page_of(read_run(reader), read_ledger(reader));
  check_replaceable(out);
  write_durable_file(out, page);
}

}  // namespace dicemill::report
