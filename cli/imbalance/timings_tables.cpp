#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/imbalance/output.hpp"
#include "cli/output/text_table.hpp"
#include "common/input/csv/cells.hpp"

// There may be millions of steps, so each is printed as it is worked out.

namespace dicemill {
namespace {
namespace timings_output {

constexpr std::size_t worst_shown = 10;

struct Summary {
  double lost = 0;
  double busiest = 0;
  std::size_t steps = 0;
  /// The worst first; of equals, the earliest.
  std::vector<TimedStep> worst;
};

Summary summarise(const Timings& timings) {
  Summary summary;
  timings.each_step([&](const TimedStep& step) {
    summary.lost += step.imbalance.lost;
    summary.busiest += step.imbalance.busiest;
    ++summary.steps;
    if (step.imbalance.lost == 0) return;
    const auto is_as_bad = [&](const TimedStep& other) {
      return other.imbalance.lost >= step.imbalance.lost;
    };
    summary.worst.insert(std::ranges::partition_point(summary.worst, is_as_bad), step);
    if (summary.worst.size() > worst_shown) summary.worst.pop_back();
  });
  return summary;
}

void print_for_people(const Timings& timings) {
  const Summary summary = summarise(timings);
  fmt::print("{}\n", imbalance_headline(summary.lost, summary.busiest,
                                        imbalance_count_text(summary.steps, "step") + " on " +
                                            imbalance_count_text(timings.ranks(), "rank")));
  if (summary.worst.empty()) return;
  std::vector<TextRow> rows = {{"STEP", "IMBALANCE", "BUSIEST", "MEAN", "HELD UP BY RANK"}};
  for (const TimedStep& step : summary.worst) {
    rows.push_back({std::to_string(step.step), imbalance_seconds_text(step.imbalance.lost),
                    imbalance_seconds_text(step.imbalance.busiest),
                    imbalance_seconds_text(step.imbalance.mean),
                    timings.name_of(step.busiest_rank)});
  }
  fmt::print("\nThe worst steps:\n");
  print_table(std::move(rows));
}

// Nobody holds up a step that lost nothing.
std::string held_up_by(const Timings& timings, const TimedStep& step) {
  return step.imbalance.lost > 0 ? timings.name_of(step.busiest_rank) : "";
}

std::string as_json(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void print_json(const Timings& timings, const std::vector<std::string>& warnings) {
  const char* comma = "";
  const auto print_step = [&](const TimedStep& step) {
    const std::string rank = held_up_by(timings, step);
    fmt::print(R"({}{{"round":{},"imbalance_seconds":{},"busiest_seconds":{},"mean_seconds":{},)"
               R"("held_up_by":{},"missing_ranks":{}}})",
               std::exchange(comma, ","), step.step, step.imbalance.lost, step.imbalance.busiest,
               step.imbalance.mean, rank.empty() ? "null" : as_json(rank), step.absent);
  };
  const Summary summary = summarise(timings);
  fmt::print(R"({{"format":1,"imbalance_seconds":{},"busiest_seconds":{},"ranks":{},)"
             R"("warnings":{},"worst_rounds":[)",
             summary.lost, summary.busiest, timings.ranks(), as_json(warnings));
  std::ranges::for_each(summary.worst, print_step);
  fmt::print(R"(],"rounds":[)");
  comma = "";
  timings.each_step(print_step);
  fmt::print("]}}\n");
}

void print_csv(const Timings& timings) {
  fmt::print("round,imbalance_seconds,busiest_seconds,mean_seconds,held_up_by,missing_ranks\n");
  timings.each_step([&](const TimedStep& step) {
    fmt::print("{},{},{},{},{},{}\n", step.step, step.imbalance.lost, step.imbalance.busiest,
               step.imbalance.mean, text_cell(held_up_by(timings, step)), step.absent);
  });
}

}  // namespace timings_output
}  // namespace

void print_imbalance(const Timings& timings, ImbalanceFormat format) {
  const std::vector<std::string> warnings = timings.warnings();
  for (const std::string& warning : warnings) fmt::print(stderr, "warning: {}\n", warning);
  switch (format) {
    case ImbalanceFormat::table:
      return timings_output::print_for_people(timings);
    case ImbalanceFormat::json:
      return timings_output::print_json(timings, warnings);
    case ImbalanceFormat::csv:
      return timings_output::print_csv(timings);
  }
}

}  // namespace dicemill
