#include "cli/top/header_footer.hpp"

#include <fmt/format.h>

#include <map>

#include "cli/top/cells.hpp"

namespace dicemill::top {
namespace {

using KeyHelp = std::pair<const char*, const char*>;

// "5 hosts: 1 idle, 4 working"
Line host_counts(const std::vector<wire::WorkerStatus>& workers) {
  std::map<std::pair<int, std::string>, int> counts;
  for (const auto& worker : workers) {
    // What is amiss comes first, since the line may be cut.
    const std::string state = state_of(worker);
    ++counts[{style_of(state) == Style::bad ? 0 : state == "working" ? 1 : 2, state}];
  }
  Line line(fmt::format("{} host{}", workers.size(), workers.size() == 1 ? "" : "s"));
  for (const char* separator = ": "; const auto& [key, count] : counts) {
    line.add(std::exchange(separator, ", "), Style::plain);
    line.add(fmt::format("{} {}", count, key.second), style_of(key.second));
  }
  return line;
}

// Workers that share a machine see the same load, so only the one that sees most CPUs counts.
wire::HostLoad farm_load(const std::vector<wire::WorkerStatus>& workers) {
  std::map<std::string, const wire::HostLoad*> machines;
  for (const auto& worker : workers) {
    auto& host = machines[worker.machine.empty() ? worker.name : worker.machine];
    if (host == nullptr || worker.host.cpus > host->cpus) host = &worker.host;
  }
  wire::HostLoad total;
  for (const auto& [machine, host] : machines) {
    total.cpus += host->cpus;
    total.own_load += within(host->own_load);
    total.foreign_load += within(host->foreign_load);
  }
  return total;
}

Line load_line(const wire::HostLoad& total) {
  return Line(fmt::format("{} CPU{}: ", total.cpus, total.cpus == 1 ? "" : "s"))
      .add(fmt::format("{} farm {}", farm_glyph(), load_text(total.own_load)), Style::farm)
      .add(fmt::format("  {} other {}", foreign_glyph(), load_text(total.foreign_load)),
           Style::foreign)
      .add("  free " +
               load_text(static_cast<double>(total.cpus) - total.own_load - total.foreign_load),
           Style::plain);
}

void add_keys(Line& line, std::initializer_list<KeyHelp> keys, int columns) {
  for (const auto& [key, action] : keys) {
    Line entry(line.width() == 0 ? "" : "  ");
    entry.add(key, Style::strong).add(std::string(" ") + action, Style::faint);
    if (line.width() + entry.width() > columns) return;
    line.add(entry);
  }
}

}  // namespace

std::vector<Line> summary_lines(const FarmStatus& farm_status, int columns) {
  const wire::Snapshot& snapshot = farm_status.snapshot;
  return {
      spread(host_counts(snapshot.workers), {time_text(snapshot.time, snapshot.time), Style::faint},
             columns),
      spread(load_line(farm_load(snapshot.workers)), {farm_status.address, Style::faint}, columns)};
}

std::vector<Line> silence_lines(const FarmStatus& farm_status, TimePoint now, int columns) {
  const Line alarm(fmt::format(" The broker has been silent for {}. Below is its last news.",
                               span_text(in_seconds(now - farm_status.heard))));
  const std::string cause = farm_status.trouble.empty()
                                ? "no news from the broker at " + farm_status.address
                                : farm_status.trouble;
  return {alarm.fitted(columns).restyle(Style::alarm),
          Line(" Trying again: " + cause, Style::warning)};
}

Line key_line(const View& view, int columns) {
  Line line;
  if (view.shows_help) {
    add_keys(line, {{"q", "quit"}, {"any other key", "back"}}, columns);
  } else if (view.is_typing) {
    line.add("Filter: " + view.filter, Style::plain).add(" ", Style::focus);
    add_keys(line, {{"Enter", "keep"}, {"Esc", "clear"}}, columns);
  } else {
    if (!view.filter.empty()) {
      line.add(Line("Filter: " + view.filter, Style::warning).abridged(columns / 2));
      add_keys(line, {{"Esc", "clear"}}, columns);
    }
    add_keys(line,
             {{"q", "quit"},
              {"?", "help"},
              {glyph("↑↓", "j/k"), "scroll"},
              {"Tab", "pane"},
              {"s", "sort"},
              {"/", "filter"},
              {"d", "devices"},
              {"z", view.zoomed ? "all" : "zoom"},
              {"r", "reverse"},
              {glyph("←→", "Left/Right"), "long text"}},
             columns);
  }
  return line;
}

std::vector<Line> help_lines() {
  constexpr std::array<KeyHelp, 16> entries = {{
      {"", ""},
      {"Tab, Shift-Tab", "go to the next pane, or the one before"},
      {"Up, Down, k, j", "scroll; also PgUp, PgDn, Space, Home, End, g, G"},
      {"Left, Right", "read the rest of text that is cut"},
      {"s, S", "sort by the next column, or the one before"},
      {"r", "reverse the order"},
      {"/", "keep the rows with this name, state, reason or job"},
      {"d", "show each host's devices, and how many threads they lend"},
      {"z", "give the whole screen to this pane"},
      {"Esc", "clear the filter, and show all panes"},
      {"q, Ctrl-C", "quit"},
      {"", ""},
      {"FARM", "CPUs that are busy with the farm's work"},
      {"OTHER", "CPUs that are busy with anything else, such as the owner's"},
      {"MEM", "the share of memory that is in use"},
      {"RATE", "samples, calls or lines per second"},
  }};
  std::vector<Line> lines;
  lines.reserve(entries.size());
  for (const auto& [key, meaning] : entries) {
    lines.push_back(Line(fmt::format(" {:16}", key), Style::strong).add(meaning, Style::plain));
  }
  return lines;
}

}  // namespace dicemill::top
