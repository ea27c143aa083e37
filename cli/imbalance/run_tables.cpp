#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "cli/imbalance/output.hpp"
#include "cli/output/text_table.hpp"
#include "common/input/csv/cells.hpp"

namespace dicemill {
namespace {
namespace ledger_output {

using Json = nlohmann::ordered_json;

std::string percent_text(double part, double whole = 1) {
  return fmt::format("{:.1f}%", whole > 0 ? 100 * part / whole : 0);
}

double busiest_seconds(const Ledger& ledger) {
  double sum = 0;
  for (const LedgerRound& round : ledger.rounds) sum += imbalance_of(round).busiest;
  return sum;
}

const LedgerDevice* held_up_by(const Ledger& ledger, const LedgerRound& round) {
  return round.held_up_by ? &ledger.devices.at(*round.held_up_by) : nullptr;
}

void print_kinds(const Ledger& ledger) {
  const double all = ledger.seconds.sum();
  std::vector<TextRow> rows = {{"DEVICE TIME", "SECONDS", "SHARE", "BY SPEED"}};
  for (const auto& [kind, name, label] : time_kinds) {
    rows.push_back({std::string(label), fmt::format("{:.3f}", ledger.seconds[kind]),
                    percent_text(ledger.seconds[kind], all), percent_text(ledger.shares[kind])});
  }
  rows.push_back({"in all", fmt::format("{:.3f}", all)});
  print_table(std::move(rows));
}

// Kinds that round to nothing on every device get no column.
void print_devices(const Ledger& ledger) {
  std::vector<TextRow> rows = {{"WORKER", "DEVICE", "SECONDS"}};
  for (const LedgerDevice& device : ledger.devices) {
    rows.push_back({device.worker, device.device, fmt::format("{:.3f}", device.seconds.sum())});
  }
  for (const TimeKindText& text : time_kinds) {
    const auto shows = [&](const LedgerDevice& device) {
      return device.seconds[text.kind] > 0.0005 * device.seconds.sum();
    };
    if (std::ranges::none_of(ledger.devices, shows)) continue;
    for (char& letter : rows.front().emplace_back(text.name)) {
      letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    }
    for (std::size_t i = 0; i < ledger.devices.size(); ++i) {
      const Times& seconds = ledger.devices[i].seconds;
      rows[i + 1].push_back(percent_text(seconds[text.kind], seconds.sum()));
    }
  }
  print_table(std::move(rows));
}

void print_worst_rounds(const Ledger& ledger) {
  if (ledger.worst_rounds.empty()) return;
  std::vector<TextRow> rows = {
      {"POINT", "ROUND", "WAITED", "IMBALANCE", "BUSIEST", "MEAN", "HELD UP BY"}};
  for (const std::size_t place : ledger.worst_rounds) {
    const LedgerRound& round = ledger.rounds.at(place);
    const Imbalance imbalance = imbalance_of(round);
    const LedgerDevice* late = held_up_by(ledger, round);
    rows.push_back({std::to_string(round.point), std::to_string(round.round),
                    imbalance_seconds_text(round.seconds[TimeKind::round_end]),
                    imbalance_seconds_text(imbalance.lost),
                    imbalance_seconds_text(imbalance.busiest),
                    imbalance_seconds_text(imbalance.mean),
                    late != nullptr ? fmt::format("{} ({})", late->worker, late->device) : "-"});
  }
  const auto in_sweep = [](const LedgerRound& round) { return round.point > 0; };
  if (std::ranges::none_of(ledger.rounds, in_sweep)) {
    for (TextRow& row : rows) row.erase(row.begin());
  }
  fmt::print("The worst rounds:\n");
  print_table(std::move(rows));
}

void print_for_people(const Ledger& ledger) {
  fmt::print("{}\n\n",
             imbalance_headline(imbalance_seconds(ledger), busiest_seconds(ledger),
                                imbalance_count_text(ledger.rounds.size(), "round") + " on " +
                                    imbalance_count_text(ledger.devices.size(), "device")));
  print_kinds(ledger);
  print_devices(ledger);
  print_worst_rounds(ledger);
}

Json times_json(const Times& times) {
  Json json;
  for (const auto& [kind, name, label] : time_kinds) json[std::string(name)] = times[kind];
  return json;
}

Json round_json(const Ledger& ledger, const LedgerRound& round) {
  const Imbalance imbalance = imbalance_of(round);
  const LedgerDevice* late = held_up_by(ledger, round);
  return {{"point", round.point},
          {"round", round.round},
          {"imbalance_seconds", imbalance.lost},
          {"busiest_seconds", imbalance.busiest},
          {"mean_seconds", imbalance.mean},
          {"held_up_by", late != nullptr ? Json(late->worker) : Json()},
          {"held_up_by_device", late != nullptr ? Json(late->device) : Json()},
          {"begin", round.begin},
          {"end", round.end},
          {"ledger", times_json(round.seconds)}};
}

void print_json(const Ledger& ledger) {
  Json json = {{"format", 1},
               {"imbalance_seconds", imbalance_seconds(ledger)},
               {"busiest_seconds", busiest_seconds(ledger)},
               {"device_seconds", ledger.seconds.sum()},
               {"ledger", times_json(ledger.seconds)},
               {"shares", times_json(ledger.shares)},
               {"devices", Json::array()},
               {"worst_rounds", Json::array()},
               {"rounds", Json::array()}};
  for (const LedgerDevice& device : ledger.devices) {
    json["devices"].push_back({{"worker", device.worker},
                               {"device", device.device},
                               {"threads", device.threads},
                               {"speed", device.speed},
                               {"seconds", device.seconds.sum()},
                               {"ledger", times_json(device.seconds)}});
  }
  for (const std::size_t place : ledger.worst_rounds) {
    json["worst_rounds"].push_back(round_json(ledger, ledger.rounds.at(place)));
  }
  for (const LedgerRound& round : ledger.rounds) {
    json["rounds"].push_back(round_json(ledger, round));
  }
  fmt::print("{}\n", json.dump(-1, ' ', false, Json::error_handler_t::replace));
}

void print_csv(const Ledger& ledger) {
  fmt::print(
      "point,round,imbalance_seconds,busiest_seconds,mean_seconds,held_up_by,held_up_by_device,"
      "begin,end");
  for (const TimeKindText& text : time_kinds) fmt::print(",{}", text.name);
  fmt::print("\n");
  const LedgerDevice nobody;
  for (const LedgerRound& round : ledger.rounds) {
    const Imbalance imbalance = imbalance_of(round);
    const LedgerDevice& late = round.held_up_by ? ledger.devices.at(*round.held_up_by) : nobody;
    fmt::print("{},{},{},{},{},{},{},{},{},{}\n", round.point, round.round, imbalance.lost,
               imbalance.busiest, imbalance.mean, text_cell(late.worker), text_cell(late.device),
               round.begin, round.end, fmt::join(round.seconds.of, ","));
  }
}

}  // namespace ledger_output
}  // namespace

void print_imbalance(const Ledger& ledger, ImbalanceFormat format) {
  switch (format) {
    case ImbalanceFormat::table:
      return ledger_output::print_for_people(ledger);
    case ImbalanceFormat::json:
      return ledger_output::print_json(ledger);
    case ImbalanceFormat::csv:
      return ledger_output::print_csv(ledger);
  }
}

}  // namespace dicemill
