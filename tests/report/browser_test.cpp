#include <doctest/doctest.h>

#include <nlohmann/json.hpp>
#include <set>
#include <sstream>

#include "cli/report/page.hpp"
#include "tests/report/support.hpp"

namespace dicemill {
namespace {

struct Visit {
  /// As the browser holds it once it has loaded.
  std::string document;
  std::string console;
  /// Those that a page made; the browser's own are left out.
  std::set<std::string> requests;
};

Visit visit_page(const fs::path& page) {
  const TemporaryDirectory profile;
  const fs::path log = profile.path() / "net.json";
  // No name or address resolves, so nothing leaves this machine.
  const Finished done = run_command(
      {.arguments = {"timeout", "300", "chromium", "--headless", "--no-sandbox", "--disable-gpu",
                     "--disable-dev-shm-usage", "--no-first-run", "--no-proxy-server",
                     "--disable-background-networking", "--disable-component-update",
                     "--host-resolver-rules=MAP * ~NOTFOUND", "--enable-logging=stderr",
                     "--user-data-dir=" + profile.path().string(), "--log-net-log=" + log.string(),
                     "--dump-dom", "file://" + page.string()}});
  REQUIRE_MESSAGE(done.exit.succeeded(), done.err);
  Visit visit{done.out};
  std::istringstream lines(done.err);
  for (std::string line; std::getline(lines, line);) {
    if (has(line, ":CONSOLE")) visit.console += line + "\n";
  }
  const auto net = nlohmann::json::parse(read_file(log));
  for (const auto& event : net.at("events")) {
    const auto details = event.value("params", nlohmann::json::object());
    if (details.value("initiator", "not an origin") != "not an origin") {
      visit.requests.insert(details.value("url", ""));
    }
  }
  return visit;
}

constexpr const char* hostile_job = R"toml(name = "<img src=x onerror=alert(1)>&amp;"
[model]
source = "model.c"
bounds = [[-1, 1], [0, inf]]
[inputs]
load = { normal = { mean = 150, sd = 25 } }
[histograms]
line = { range = [0.01, 10], bins = 8, scale = "log" }
plane = { range = [[-1, 1], [0, 2]], bins = [4, 4] }
cube = { range = [[-1, 1], [0, 2], [100, 200]], bins = [3, 3, 3] }
[sampler]
method = "vegas"
samples = 1e5
)toml";

constexpr const char* hostile_model = R"(// <link rel="stylesheet" href="model.css">
// </pre><script>console.error("from the model")</script>
void model(Sample *s) {
  s->out.value = exp(-9 * s->x[0] * s->x[0] - s->x[1]) * s->in.load;
  tally(s, line, s->x[1], s->out.value);
  tally(s, plane, s->x[0], s->x[1], s->out.value);
  tally(s, cube, s->x[0], s->x[1], s->in.load, s->out.value);
}
)";

TEST_CASE("a browser opens a report with no error and no request, and names stay text") {
  const ReportFolder folder;
  folder.write("job.toml", hostile_job);
  folder.write("model.c", hostile_model);
  const std::string plain = folder.page_after("dicemill run job.toml --run-file a.run");
  for (const std::string part :
       {"results", "convergence", "histograms", "sampling", "timeline", "ledger", "reproduce"}) {
    CHECK_MESSAGE(has(plain, fmt::format("<section id=\"{}\">", part)), part);
  }

  // A farm's workers, and a sampler's outputs, may be called anything.
  const std::string name = "\"><img src=x></svg><script>alert(1)</script>";
  const RunReader reader(folder.path() / "a.run");
  report::RunData run = report::read_run(reader);
  run.featured[0] = run.points[0].result.names[0] = name;
  run.points[0].result.warnings = {name};
  Ledger ledger = read_ledger(reader);
  REQUIRE(!ledger.devices.empty());
  ledger.devices[0].worker = ledger.devices[0].device = name;
  folder.write("named.html", report::page_of(run, ledger));

  const Visit visit = visit_page(folder.path() / "named.html");
  CHECK(visit.console == "");
  CHECK(visit.requests.empty());
  CHECK(has(visit.document, "<h1>&lt;img src=x onerror=alert(1)&gt;&amp;amp;</h1>"));
  CHECK(has(visit.document, "<td>\"&gt;&lt;img src=x&gt;&lt;/svg&gt;&lt;script&gt;"));
  CHECK(!has(visit.document, "<img"));
  CHECK(!has(visit.document, "<script"));
}

TEST_CASE("the same check sees a page's errors and requests") {
  const ReportFolder folder;
  folder.write("bad.html", R"(<!DOCTYPE html><img src="http://nowhere.invalid/a.png">
    <svg><path d="M nan 0"/></svg>)");
  const Visit visit = visit_page(folder.path() / "bad.html");
  CHECK(has(visit.console, "attribute d"));
  CHECK(visit.requests == std::set<std::string>{"http://nowhere.invalid/a.png"});
}

}  // namespace
}  // namespace dicemill
