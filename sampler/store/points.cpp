#include "sampler/store/points.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "common/base/limits.hpp"
#include "dicemill/statistics.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/store/stored_job.hpp"

namespace dicemill {
namespace {

std::uint64_t end_of_addresses(const std::string& strands) {
  std::uint64_t end = 0;
  for (std::size_t at = 0; at + sizeof(Strand) <= strands.size(); at += sizeof(Strand)) {
    Strand strand;
    std::memcpy(&strand, &strands[at], sizeof strand);
    end = std::max(end, strand.first_address + strand.samples);
  }
  return end;
}

}  // namespace

Result unstarted(const Job& job, std::size_t point) {
  Result result{.status = Status::interrupted,
                .method = job.method,
                .seed = job.seed,
                .names = estimate_names(job.model),
                .parameters = values_at(job.sweep, point)};
  for (const Derived& derived : job.derived) result.names.push_back(derived.name);
  return result;
}

LatestResult read_latest_result(Database& database, const Job& job, std::size_t point) {
  const std::vector<Cell> key = {static_cast<std::int64_t>(point)};
  const auto totals = database.run(
      "SELECT coalesce(sum(samples * (samples = samples_done)), 0), coalesce(max(seconds), 0) "
      "FROM rounds WHERE point = ?",
      key)[0];
  const std::uint64_t samples = std::stoull(totals[0]) * samples_per_item(job.model);
  for (const auto& row : database.run("SELECT data FROM results WHERE point = ?", key)) {
    Result result = unpack_result(row[0], job.goal);
    result.parameters = values_at(job.sweep, point);
    // A run that was resumed may have gone on since.
    if (result.samples >= samples) return {std::move(result), true};
  }
  Result result = unstarted(job, point);
  result.samples = samples;
  result.seconds = real_in(totals[1]).value_or(0);
  std::map<std::string, Estimate> latest;
  for (const auto& row :
       database.run("SELECT name, mean, error FROM estimates WHERE point = ?1 AND "
                    "round = (SELECT max(round) FROM estimates WHERE point = ?1)",
                    key)) {
    latest[row[0]] = {real_in(row[1]).value_or(NAN), real_in(row[2])};
  }
  std::erase_if(result.names, [&](const std::string& name) { return !latest.contains(name); });
  for (const std::string& name : result.names)
    result.outputs.push_back({latest.extract(name).mapped()});
  for (const auto& [name, estimate] : latest) {
    result.names.push_back(name);
    result.outputs.push_back({estimate});
  }
  return {std::move(result), false};
}

std::optional<Epoch> read_epoch(Database& database, std::size_t point, std::size_t round) {
  const std::vector<Cell> key = {static_cast<std::int64_t>(point)};
  if (format_of(database) >= 2) {
    const auto rows = database.run(
        "SELECT data FROM epochs WHERE point = ? AND first_round <= ? "
        "ORDER BY first_round DESC LIMIT 1",
        {key[0], count_cell(round)});
    if (!rows.empty()) return unpack_epoch(rows[0][0]);
  }
  if (database.run("SELECT 1 FROM rounds WHERE point = ? LIMIT 1", key).empty())
    return std::nullopt;
  return Epoch{.methods = 1};  // they were stored under format 1
}

Epoch read_next_epoch(Database& database, const Job& job, std::size_t point) {
  const std::vector<Cell> key = {static_cast<std::int64_t>(point)};
  Epoch next{.earlier = read_latest_result(database, job, point).result};
  database.for_each(
      "SELECT round, strands FROM rounds WHERE point = ?", key, [&](Database::Row row) {
        next.first_round = std::max<std::size_t>(next.first_round, std::stoul(row[0]) + 1);
        next.first_address = std::max(next.first_address, end_of_addresses(row[1]));
      });
  if (job.model.samples_per_call == 0) {
    // Two epochs must not share a scramble.
    constexpr std::uint64_t step = limits::addresses_per_scramble;
    next.first_address = (next.first_address / step + 1) * step;
  }
  next.earlier.workers.clear();
  for (const auto& row : database.run(
           "SELECT worker, device, sum(s.samples) FROM shares AS s JOIN rounds AS r "
           "USING (point, round) WHERE point = ? AND r.samples = samples_done AND s.samples > 0 "
           "GROUP BY worker, device",
           key)) {
    next.earlier.workers[{row[0], row[1]}] = std::stoull(row[2]);
  }
  return next;
}

}  // namespace dicemill
