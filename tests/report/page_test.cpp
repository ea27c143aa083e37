#include "cli/report/page.hpp"

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "cli/report/scale.hpp"
#include "sampler/job/sweep.hpp"
#include "tests/report/support.hpp"

namespace dicemill {
namespace {

using report::RunData;
using report::Scale;

std::string labels_of(const Scale& scale) {
  const report::Ruler ruler = scale.padded(0).ruler(5);
  std::string text = ruler.title + ":";
  for (const report::Tick& tick : ruler.ticks) text += tick.label.empty() ? "" : " " + tick.label;
  return text;
}

TEST_CASE("ticks are round, and their labels short") {
  CHECK(labels_of({"x", false, -1, 1}) == "x: −1.0 −0.5 0.0 0.5 1.0");
  CHECK(labels_of({"x", false, 0, 3e-7}) == "x (×10⁻⁷): 0 1 2 3");
  CHECK(labels_of({"x", false, 2.50000005, 2.50000035}) == "x − 2.5000001 (×10⁻⁷): 0 1 2");
  CHECK(labels_of({"x", true, 1e3, 2e6}) == "x: 10³ 10⁴ 10⁵ 10⁶");
  CHECK(labels_of({"x", true, 0.1, 3}) == "x: 0.1 0.2 0.5 1 2");
}

TEST_CASE("any two numbers make a scale") {
  for (const bool is_log : {false, true}) {
    for (const double first : {0.0, 5e-324, 1.0, -1.7e308, HUGE_VAL, std::nan("")}) {
      for (const double second : {0.0, 1e-310, 1 + 2e-16, 1.7e308}) {
        Scale scale{"x", is_log};
        scale.hold(first);
        scale.hold(second);
        scale = scale.padded(0.05).padded(0);
        CAPTURE(first);
        CAPTURE(second);
        CHECK(std::isfinite(scale.place(scale.high)));
        CHECK(scale.ruler(5).ticks.size() >= 2);
        CHECK(scale.ruler(5).ticks.size() < 100);
        CHECK(!has(labels_of(scale), "nan"));
      }
    }
  }
}

TEST_CASE("the samples are shown where they lay, in the user's coordinates") {
  const ReportFolder folder;
  for (const std::string method : {"vegas", "mixture", "regions"}) {
    CAPTURE(method);
    const Finished done = folder.shell(
        fmt::format("dicemill integrate 'exp(-50 * (x[1] - 13) * (x[1] - 13))' --bounds=0:1,10:20 "
                    "--samples 3e5 --method {0} --run-file {0}.run",
                    method));
    REQUIRE_MESSAGE(done.exit.succeeded(), done.err);
    const auto values =
        report::read_run(RunReader(folder.path() / (method + ".run"))).placement.values;
    REQUIRE(values.size() == 2);
    // A tenth would be there by chance.
    const auto near =
        std::ranges::count_if(values[1], [](double x) { return std::fabs(x - 13) < 0.5; });
    CHECK(static_cast<double>(near) > 0.3 * static_cast<double>(values[1].size()));
  }
}

/// Random numbers, which no drawing can merge.
class Noise {
 public:
  double operator()() { return std::uniform_real_distribution<double>(0.1, 1)(bits_); }

 private:
  std::mt19937_64 bits_;
};

RunData huge_run(Noise& noise) {
  RunData run{.job = {.name = "huge", .model = {.expression = "1"}}, .plotted = {0}};
  run.job.model.bounds.resize(1000);
  run.placement.values.assign(1000, {0.25, 0.5, 0.75});
  Result& result = run.points.emplace_back().result;
  result.samples = 1;
  for (int i = 0; i < 4096; ++i) {
    result.names.push_back(fmt::format("output_{}", i));
    result.outputs.push_back({{noise(), noise()}});
    result.warnings.push_back(fmt::format("{:x<2000}", i));
  }
  std::vector<double> edges(101);
  std::iota(edges.begin(), edges.end(), 0);
  for (std::size_t i = 0; i < 64; ++i) {
    run.job.model.histograms.push_back({fmt::format("h{}", i), std::vector(i == 0 ? 3 : 2, edges)});
    for (std::size_t bin = 0; bin <= run.job.model.histograms.back().bins(); ++bin) {
      result.bins.push_back({noise(), noise()});
    }
  }
  return run;
}

Ledger ledger_of_leases(std::size_t devices, std::size_t leases, Noise& noise) {
  Ledger ledger{.devices = std::vector<LedgerDevice>(devices, {"worker", "cpu"})};
  for (std::size_t i = 0; i < leases; ++i) {
    const std::size_t turn = i / devices;
    LedgerSpan span{i % devices, static_cast<double>(turn), static_cast<double>(turn + 1)};
    for (double& seconds : span.seconds.of) seconds = noise() / 10;
    ledger.timeline.push_back(span);
    ledger.devices[span.device].seconds.add(span.seconds);
    ledger.seconds.add(span.seconds);
    ledger.end = span.end;
  }
  ledger.shares.add(ledger.seconds, 1 / ledger.seconds.sum());
  return ledger;
}

TEST_CASE("100,000 leases on 1,000 workers, with the largest of jobs, stay under 5 MB") {
  Noise noise;
  const std::string page = report::page_of(huge_run(noise), ledger_of_leases(1000, 100'000, noise));
  CHECK(page.size() < 5'000'000);
  CHECK(has(page, "The 1,000 devices share the lanes, 25 to each."));
  CHECK(has(page, "summed over axis 3"));
  CHECK(has(page, "<h3>h63 (100 × 100 bins)</h3>"));
  CHECK(has(page, "These are the 6 most steered of 1000 axes."));
  CHECK(has(page, "2,996 further rows"));
}

TEST_CASE("a sweep of 10,000 points is plotted against its longest parameter") {
  RunData run{.job = {.name = "sweep", .model = {.expression = "1"}},
              .featured = {"value"},
              .plotted = {0}};
  run.job.sweep = {{"few", std::vector<double>(10)}, {"many", std::vector<double>(1000)}};
  for (auto& [name, values] : run.job.sweep) std::iota(values.begin(), values.end(), 1);
  for (std::size_t i = 0; i < 10'000; ++i) {
    run.points.push_back(
        {{.parameters = values_at(run.job.sweep, i)}, i < 9000, {{1.5, 0.25}}, {{}}});
  }
  const std::string page = report::page_of(run, {});
  CHECK(page.size() < 1'000'000);
  CHECK(has(page, "9,000 points: completed"));
  CHECK(has(page, "1,000 points: unfinished"));
  CHECK(has(page, "value against many"));
  CHECK(has(page, "the first 8 of 10 curves"));
}

}  // namespace
}  // namespace dicemill
