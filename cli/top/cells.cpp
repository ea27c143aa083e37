#include "cli/top/cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>

#include "common/base/readable.hpp"

namespace dicemill::top {
namespace {

// Workers send two heartbeats a second.
constexpr double silent_after_seconds = 1;
// This much foreign load makes a worker yield, so it must show on the bar of any host.
constexpr double visible_load = 0.3;

int cells_for(double load, double cpus, int columns) {
  const auto cells = static_cast<int>(std::lround(within(load / cpus, 1) * columns));
  return std::max(cells, load >= visible_load ? 1 : 0);
}

}  // namespace

double within(double figure, double most) { return figure > 0 ? std::min(figure, most) : 0; }

Line repeated(const char* letter, int count, Style style) {
  std::string text;
  for (int i = 0; i < count; ++i) text += letter;
  return {text, style};
}

const char* farm_glyph() { return glyph("▇", "#"); }
const char* foreign_glyph() { return glyph("▒", "o"); }

Line load_bar(const wire::HostLoad& host, int columns) {
  const auto cpus = static_cast<double>(std::max<std::uint64_t>(host.cpus, 1));
  const int foreign = cells_for(host.foreign_load, cpus, columns);
  const int farm = std::min(cells_for(host.own_load, cpus, columns), columns - foreign);
  return repeated(farm_glyph(), farm, Style::farm)
      .add(repeated(foreign_glyph(), foreign, Style::foreign))
      .add(repeated(glyph("·", "."), columns - farm - foreign, Style::faint));
}

std::string load_text(double cpus) {
  return fmt::format("{:.{}f}", within(cpus), within(cpus) < 99.95 ? 1 : 0);
}

std::string rate_text(double rate) {
  if (within(rate) == 0) return "-";
  return (rate < 1 ? fmt::format("{:.2f}", rate) : readable_count(within(rate))) + "/s";
}

std::string span_text(double seconds) {
  const long whole = std::lround(within(seconds, 9999.0 * 86400));
  if (whole < 60) return fmt::format("{}s", whole);
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  if (whole < 48L * 3600) return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
  return fmt::format("{}d", whole / 86400);
}

std::string time_text(double time, double now) {
  const auto seconds = static_cast<std::time_t>(within(time));
  std::tm local{};
  localtime_r(&seconds, &local);
  std::array<char, 16> text{};
  std::strftime(text.data(), text.size(), now - time < 86400 ? "%H:%M:%S" : "%b %d", &local);
  return text.data();
}

std::string state_of(const wire::WorkerStatus& worker) {
  return worker.heartbeat_age > silent_after_seconds ? "silent" : worker.state;
}

Style style_of(std::string_view word) {
  const auto is_among = [word](std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
  };
  if (is_among({"silent", "set_aside", "crash"})) return Style::bad;
  if (is_among({"yielding", "paused", "draining", "waiting", "yield", "leave", "reassign"})) {
    return Style::warning;
  }
  return is_among({"working", "running", "join", "return"}) ? Style::farm : Style::plain;
}

}  // namespace dicemill::top
