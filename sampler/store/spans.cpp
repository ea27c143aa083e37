#include "sampler/store/spans.hpp"

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

// Whole microseconds take half the room of doubles.
constexpr double ticks_per_second = 1e6;

std::int64_t ticks_of(double seconds) { return std::llround(seconds * ticks_per_second); }
double seconds_of_ticks(std::uint64_t ticks) {
  return static_cast<double>(ticks) / ticks_per_second;
}

}  // namespace

void write_span(Database& database, const Span& span) {
  const auto& [worker, device] = span.device;
  database.run("INSERT OR IGNORE INTO devices VALUES (NULL, ?, ?, ?)",
               {worker, device, count_cell(span.threads)});
  std::vector<Cell> cells{ticks_of(span.begin),
                          worker,
                          device,
                          count_cell(span.round.point),
                          count_cell(span.round.round),
                          count_cell(span.held_up ? 1 : 0)};
  // Rounded as moments, so that they add up to the span's length.
  double moment = span.begin;
  for (const double seconds : span.seconds.of) {
    const std::int64_t before = ticks_of(moment);
    moment = std::min(moment + seconds, span.end);
    cells.emplace_back(ticks_of(moment) - before);
  }
  database.run(
      "REPLACE INTO spans VALUES (?, (SELECT id FROM devices WHERE worker = ? AND device = ?), "
      "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      cells);
}

void read_spans(Database& database, const fs::path& path, RoundRange rounds,
                const std::function<void(const Span&)>& take) {
  const auto read_row = [&](Database::Row row) {
    std::size_t column = 2;
    const auto next = [&] { return count_in(row[column++], path); };
    Span span{.device = {std::move(row[0]), std::move(row[1])},
              .threads = next(),
              .round = {next(), next()},
              .held_up = next() != 0};
    std::uint64_t moment = next();
    span.begin = seconds_of_ticks(moment);
    for (double& seconds : span.seconds.of) {
      const std::uint64_t ticks = next();
      seconds = seconds_of_ticks(ticks);
      moment += ticks;
    }
    span.end = seconds_of_ticks(moment);
    take(span);
  };
  database.for_each(
      "SELECT worker, device, threads, point, round, held_up, start, computing, round_end, "
      "sampler, loading, yielded, lost, duplicated, other_jobs, messages, unused "
      "FROM spans LEFT JOIN devices USING (id) WHERE round BETWEEN ? AND ? ORDER BY start",
      {count_cell(rounds.first), count_cell(rounds.last)}, read_row);
}

double read_clock(Database& database, const fs::path& path) {
  const auto rows = database.run(
      "SELECT ifnull(max(start + computing + round_end + sampler + loading + yielded + lost + "
      "duplicated + other_jobs + messages + unused), 0) FROM spans");
  return seconds_of_ticks(count_in(rows.at(0).at(0), path));
}

}  // namespace dicemill
