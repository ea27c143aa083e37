#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string_view>

// What a device can spend a second of a run on; see docs/reference/ledger.md. The protocol and the
// run file hold these numbers.

namespace dicemill {

enum class TimeKind : std::uint8_t {
  computing,
  round_end,
  sampler,
  loading,
  yielded,
  lost,
  duplicated,
  other_jobs,
  messages,
  unused,
};

struct TimeKindText {
  TimeKind kind;
  /// For JSON, CSV and SQL.
  std::string_view name;
  /// For people.
  std::string_view label;
};

/// In the order of their numbers.
inline constexpr std::array<TimeKindText, 10> time_kinds{{
    {TimeKind::computing, "computing", "computing"},
    {TimeKind::round_end, "round_end", "waiting for the round's end"},
    {TimeKind::sampler, "sampler", "waiting for the sampler"},
    {TimeKind::loading, "loading", "loading"},
    {TimeKind::yielded, "yielded", "yielded to the owner"},
    {TimeKind::lost, "lost", "lost"},
    {TimeKind::duplicated, "duplicated", "duplicated"},
    {TimeKind::other_jobs, "other_jobs", "on other jobs"},
    {TimeKind::messages, "messages", "waiting for messages"},
    {TimeKind::unused, "unused", "paused or set aside"},
}};

constexpr const TimeKindText& text_of(TimeKind kind) {
  return time_kinds.at(static_cast<std::size_t>(kind));
}

/// A number for each kind.
struct Times {
  double& operator[](TimeKind kind) { return of.at(static_cast<std::size_t>(kind)); }
  double operator[](TimeKind kind) const { return of.at(static_cast<std::size_t>(kind)); }
  [[nodiscard]] double sum() const { return std::accumulate(of.begin(), of.end(), 0.0); }

  void add(const Times& other, double factor = 1) {
    for (std::size_t i = 0; i < of.size(); ++i) of[i] += factor * other.of[i];
  }

  std::array<double, time_kinds.size()> of{};
};

}  // namespace dicemill
