#include "cli/report/device_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/report/html.hpp"
#include "cli/report/plot.hpp"
#include "common/base/readable.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_lanes = 40;
constexpr std::size_t most_columns = 400;
/// In all lanes together.
constexpr std::size_t most_slices = 3000;
constexpr std::size_t most_listed_devices = 50;

constexpr std::array<const char*, time_kinds.size()> kind_colours = {
    "#3b86b8", "#e69f00", "#cc79a7", "#009e73", "#f0e442",
    "#c03000", "#332288", "#8c6d31", "#a6d4ee", "#bbbbbb"};

std::string name_of_device(const LedgerDevice& device) {
  return device.worker + " · " + device.device;
}

std::string percent(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string seconds_text(double seconds) {
  return seconds < 100 ? fmt::format("{:.3g}", seconds) : fmt::format("{:.0f}", seconds);
}

/// The seconds of each column of each lane. A span is spread evenly over those that it touches.
std::vector<Times> slices_of(const Ledger& ledger, std::size_t per_lane, std::size_t lanes,
                             std::size_t columns) {
  const double width = (ledger.end - ledger.begin) / static_cast<double>(columns);
  std::vector<Times> slices(lanes * columns);
  for (const LedgerSpan& span : ledger.timeline) {
    const double from = (span.begin - ledger.begin) / width;
    const double to = (span.end - ledger.begin) / width;
    if (!(to > from)) continue;
    for (auto column = static_cast<std::size_t>(std::max(from, 0.0));
         column < columns && static_cast<double>(column) < to; ++column) {
      const auto left = static_cast<double>(column);
      slices.at(span.device / per_lane * columns + column)
          .add(span.seconds, (std::min(to, left + 1) - std::max(from, left)) / (to - from));
    }
  }
  return slices;
}

/// Adds an area, or widens the last one if this only continues it.
void extend(std::vector<Area>& areas, const Area& next) {
  if (!areas.empty() && areas.back().right == next.left && areas.back().bottom == next.bottom &&
      areas.back().top == next.top) {
    areas.back().right = next.right;
  } else if (next.top > next.bottom) {
    areas.push_back(next);
  }
}

std::string legend_of_kinds(const Times& seconds) {
  std::vector<LegendEntry> entries;
  for (std::size_t kind = 0; kind < time_kinds.size(); ++kind) {
    if (seconds.of.at(kind) > 0) {
      entries.push_back({std::string(time_kinds.at(kind).label), kind_colours.at(kind)});
    }
  }
  return legend(entries);
}

std::string kinds_table(const Ledger& ledger) {
  std::string bar;
  std::vector<std::vector<std::string>> rows;
  for (std::size_t kind = 0; kind < time_kinds.size(); ++kind) {
    const double seconds = ledger.seconds.of.at(kind);
    if (seconds <= 0) continue;
    bar += fmt::format(R"(<i style="background:{};width:{:.2f}%"></i>)", kind_colours.at(kind),
                       100 * ledger.shares.of.at(kind));
    rows.push_back({std::string(time_kinds.at(kind).label), seconds_text(seconds),
                    percent(ledger.shares.of.at(kind))});
  }
  rows.push_back({"in all", seconds_text(ledger.seconds.sum()), percent(ledger.shares.sum())});
  return R"(<div class="bar">)" + bar + "</div>" + legend_of_kinds(ledger.seconds) +
         table({"Spent", "Device-seconds", "Share"}, rows) +
         note("A share weighs each device by its speed: an idle second of a fast one costs more.");
}

TimeKind largest_loss(Times seconds) {
  seconds[TimeKind::computing] = 0;
  return static_cast<TimeKind>(std::ranges::max_element(seconds.of) - seconds.of.begin());
}

std::string devices_table(const Ledger& ledger) {
  std::vector<LedgerDevice> devices = ledger.devices;
  const bool is_cut = devices.size() > most_listed_devices;
  if (is_cut) {
    std::ranges::stable_sort(devices, {}, [](const LedgerDevice& device) {
      return device.seconds[TimeKind::computing] - device.seconds.sum();
    });
    devices.resize(most_listed_devices);
  }
  std::vector<std::vector<std::string>> rows;
  for (const LedgerDevice& device : devices) {
    const double all = device.seconds.sum();
    const TimeKind loss = largest_loss(device.seconds);
    rows.push_back(
        {device.worker, device.device, std::to_string(device.threads), readable_count(device.speed),
         seconds_text(all), all > 0 ? percent(device.seconds[TimeKind::computing] / all) : "–",
         loss == TimeKind::computing
             ? "–"
             : fmt::format("{}, {}", text_of(loss).label, percent(device.seconds[loss] / all))});
  }
  return element("h3", is_cut ? fmt::format("The {} of {} that lost most time", devices.size(),
                                            counted(ledger.devices.size(), "device"))
                              : "Devices") +
         table({"Worker", "Device", "Threads", "Samples/s", "Seconds", "Computing", "Largest loss"},
               rows, 2);
}

std::string worst_rounds_table(const Ledger& ledger, bool is_sweep) {
  std::vector<std::vector<std::string>> rows;
  for (const std::size_t place : ledger.worst_rounds) {
    const LedgerRound& round = ledger.rounds.at(place);
    if (!round.held_up_by) continue;
    rows.push_back({is_sweep ? fmt::format("{} of point {}", round.round, round.point)
                             : std::to_string(round.round),
                    name_of_device(ledger.devices.at(*round.held_up_by)),
                    seconds_text(round.end - round.begin),
                    seconds_text(round.seconds[TimeKind::round_end])});
  }
  if (rows.empty()) return "";
  return element("h3", "The rounds with most waiting") +
         table({"Round", "Held up by", "Length (s)", "Device-seconds of waiting"}, rows, 2);
}

}  // namespace

std::string timeline(const Ledger& ledger) {
  const std::size_t devices = ledger.devices.size();
  if (devices == 0 || !(ledger.end > ledger.begin)) return "";
  const std::size_t per_lane = (devices + most_lanes - 1) / most_lanes;
  const std::size_t lanes = (devices + per_lane - 1) / per_lane;
  const std::size_t columns = std::min(most_columns, most_slices / lanes);
  const double width = (ledger.end - ledger.begin) / static_cast<double>(columns);
  const std::vector<Times> slices = slices_of(ledger, per_lane, lanes, columns);

  PlotShape shape{900, 46 + static_cast<double>(lanes) * (lanes <= 8 ? 40 : 16)};
  std::array<std::vector<Area>, time_kinds.size()> areas;
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::size_t members = std::min(per_lane, devices - lane * per_lane);
    shape.rows.push_back(shortened(name_of_device(ledger.devices[lane * per_lane]), 30) +
                         (members > 1 ? fmt::format(" +{}", members - 1) : ""));
    const auto height = [&](double seconds) {
      const double share = std::min(seconds / width / static_cast<double>(members), 1.0);
      return static_cast<double>(lanes - 1 - lane) + 0.08 + 0.84 * std::round(share * 40) / 40;
    };
    for (std::size_t column = 0; column < columns; ++column) {
      double below = 0;
      for (std::size_t kind = 0; kind < time_kinds.size(); ++kind) {
        const double bottom = height(below);
        below += slices[lane * columns + column].of.at(kind);
        extend(areas.at(kind),
               {ledger.begin + width * static_cast<double>(column),
                ledger.begin + width * static_cast<double>(column + 1), bottom, height(below)});
      }
    }
  }
  Plot plot("", {"time (s)", false, ledger.begin, ledger.end},
            {"", false, 0, static_cast<double>(lanes)}, std::move(shape));
  for (std::size_t kind = 0; kind < areas.size(); ++kind)
    plot.fill(areas.at(kind), kind_colours.at(kind));
  std::string caption =
      "At each moment, a lane is divided as its device's time was. It is white where the device "
      "was away.";
  if (per_lane > 1) {
    caption +=
        fmt::format(" The {} share the lanes, {} to each.", counted(devices, "device"), per_lane);
  }
  return figure(legend_of_kinds(ledger.seconds) + R"(<div class="scroll">)" + plot.svg() + "</div>",
                caption);
}

std::string time_tables(const Ledger& ledger, bool is_sweep) {
  if (!(ledger.seconds.sum() > 0)) return "";
  std::string lead = fmt::format("Efficiency {}.", percent(ledger.shares[TimeKind::computing]));
  if (const TimeKind loss = largest_loss(ledger.shares); loss != TimeKind::computing) {
    lead +=
        fmt::format(" Largest loss: {}, {}.", text_of(loss).label, percent(ledger.shares[loss]));
  }
  return element("p", lead) + kinds_table(ledger) + devices_table(ledger) +
         worst_rounds_table(ledger, is_sweep);
}

}  // namespace dicemill::report
