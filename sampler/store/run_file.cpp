#include "sampler/store/run_file.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "sampler/results/advice.hpp"
#include "sampler/store/job_json.hpp"
#include "sampler/store/packing.hpp"
#include "sampler/store/points.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

/// Where commits are slow they come less often, within these bounds.
constexpr Duration shortest_interval = 2s;
constexpr Duration longest_interval = 6s;
/// Commits take about one part in so many of the time.
constexpr int time_per_commit_time = 20;
/// Large maps and values come faster than that, and must not fill the memory meanwhile.
constexpr std::size_t most_waiting_bytes = 8 << 20;
constexpr auto patience_with_reader = 50ms;
constexpr auto last_patience_with_reader = 60s;

Cell whole(std::uint64_t count) { return static_cast<std::int64_t>(count); }

Cell error_cell(const Estimate& estimate) {
  return estimate.error.value_or(std::numeric_limits<double>::quiet_NaN());
}

std::string name_of_sequence(const Round& round) {
  if (round.has_variants) return "variants";
  if (!round.sensitivity_units.empty()) return "indices";
  if (has_lattice(round)) return text_of(round.lattice);
  return round.sequence == Sequence::sobol ? "sobol" : "random";
}

template <typename T>
Cell blob_of(const std::vector<T>& values) {
  return Blob{std::string(bytes_of(values))};
}

}  // namespace

RunFile::RunFile(const fs::path& path, const Job& job, const SourceFiles& sources)
    : claim_(claim_new(path, job.name, new_run_file(job, sources))),
      database_(claim_.path),
      goal_(job.goal),
      is_new_(true),
      next_commit_(Clock::now() + shortest_interval) {}

// The first commit is due at once, so that a new goal is kept as soon as the replay has worked.
RunFile::RunFile(const fs::path& path) : claim_(claim_existing(path)), database_(path) {
  check_run_file(database_, path);
}

RunFile::RunFile() : is_new_(true), next_commit_(Clock::now() + shortest_interval) {
  create_tables(database_);
}

StoredJob RunFile::load_job() {
  StoredJob stored = read_stored_job(database_, path());
  goal_ = stored.job.goal;
  return stored;
}

std::optional<StoredRound> RunFile::load_round(RoundKey key) {
  const std::lock_guard lock(mutex_);
  if (is_new_) return std::nullopt;
  const auto rows = database_.run("SELECT data FROM rounds WHERE point = ? AND round = ?",
                                  {whole(key.point), whole(key.round)});
  if (rows.empty()) return std::nullopt;
  try {
    return unpack_round(rows[0][0]);
  } catch (const Error& error) {
    refuse_damaged(path(), fmt::format("round {} {}", key.round, error.what()));
  }
}

std::optional<Result> RunFile::load_result(std::size_t point) {
  const auto rows = database_.run("SELECT data FROM results WHERE point = ?", {whole(point)});
  if (rows.empty()) return std::nullopt;
  try {
    return unpack_result(rows[0][0], goal_);
  } catch (const Error& error) {
    refuse_damaged(path(), fmt::format("a result {}", error.what()));
  }
}

std::optional<Epoch> RunFile::load_epoch(std::size_t point) {
  const std::lock_guard lock(mutex_);
  if (is_new_) return std::nullopt;
  try {
    return read_epoch(database_, point);
  } catch (const Error& error) {
    refuse_damaged(path(), fmt::format("an epoch {}", error.what()));
  }
}

Epoch RunFile::load_next_epoch(const Job& job, std::size_t point) {
  const std::lock_guard lock(mutex_);
  try {
    return read_next_epoch(database_, job, point);
  } catch (const std::exception& error) {
    refuse_damaged(path(), fmt::format("a result {}", error.what()));
  }
}

std::string RunFile::load_comparisons(std::size_t point) {
  if (is_new_ || format_of(database_) < 2) return {};
  const auto rows = database_.run("SELECT data FROM comparisons WHERE point = ?", {whole(point)});
  if (rows.empty()) return {};
  try {
    const Unpacker checked(rows[0][0]);
  } catch (const Error& error) {
    refuse_damaged(path(), fmt::format("a comparison of its programs {}", error.what()));
  }
  return rows[0][0];
}

std::vector<WrongDevice> RunFile::load_set_aside() {
  std::vector<WrongDevice> devices;
  if (database_.run("SELECT 1 FROM sqlite_schema WHERE name = 'set_aside'").empty()) return devices;
  for (const auto& row : database_.run("SELECT worker, device, finding FROM set_aside")) {
    devices.push_back({{row[0], row[1]}, row[2]});
  }
  return devices;
}

Calls RunFile::load_calls() { return read_calls(database_, path()); }

double RunFile::load_clock() { return is_new_ ? 0 : read_clock(database_, path()); }

void RunFile::save_goal(const Job& job) {
  goal_ = job.goal;
  const std::string json = job_to_json(job);
  writes_.push_back({"UPDATE job SET json = ?, hash = ?", {json, content_hash(json)}});
}

void RunFile::save_epoch(std::size_t point, const Epoch& epoch) {
  const std::lock_guard lock(mutex_);
  snapshot_start_.reset();
  writes_.push_back(
      {"REPLACE INTO epochs VALUES (?, ?, ?, ?)",
       {whole(point), whole(epoch.first_round), whole(epoch.methods), Blob{pack_epoch(epoch)}}});
}

void RunFile::save_proposal(const std::string& hash, const Round& round) {
  if (!proposals_.insert(hash).second) return;
  waiting_bytes_ +=
      sizeof(double) * (round.map.lines.size() + round.mixture.numbers.size() + round.boxes.size());
  writes_.push_back(
      {"INSERT OR IGNORE INTO proposals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
       {hash, name_of_sequence(round), whole(round.map.bins), whole(round.mixture.components),
        whole(round.mixture.band), whole(round.pinned_axes), blob_of(round.map.lines),
        blob_of(round.mixture.numbers), blob_of(round.boxes)}});
}

void RunFile::save_round(RoundKey key, const Round& round, const RoundRecord& record,
                         const RoundCollector& collector) {
  const std::lock_guard lock(mutex_);
  // Snapshots must not pile up while a reader puts off their commit.
  if (snapshot_start_ && snapshot_key_ == key) writes_.resize(*snapshot_start_);
  snapshot_key_ = key;
  save_proposal(record.request.proposal, round);
  snapshot_start_ = record.is_whole ? std::nullopt : std::optional(writes_.size());
  has_new_rounds_ |= !collector.done().empty();
  writes_.push_back(
      {"REPLACE INTO rounds VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
       {whole(key.point), whole(key.round), record.request.proposal, whole(round.samples()),
        whole(collector.done().size()), whole(round.wants_values ? 1 : 0), whole(record.budget),
        record.seconds, blob_of(round.strands)}});
  std::string packed = pack_round(record, collector);
  if (record.is_whole) waiting_bytes_ += packed.size();
  if (waiting_bytes_ > most_waiting_bytes) next_commit_ = TimePoint();
  writes_.back().values.emplace_back(Blob{std::move(packed)});
  for (const auto& [device, share] : record.shares) {
    writes_.push_back({"REPLACE INTO shares VALUES (?, ?, ?, ?, ?, ?)",
                       {whole(key.point), whole(key.round), device.first, device.second,
                        whole(share.samples), share.seconds}});
  }
}

void RunFile::save_estimates(RoundKey key, const std::vector<std::string>& names,
                             const std::vector<OutputEstimate>& estimates) {
  const std::lock_guard lock(mutex_);
  snapshot_start_.reset();
  for (std::size_t i = 0; i < estimates.size(); ++i) {
    writes_.push_back({"REPLACE INTO estimates VALUES (?, ?, ?, ?, ?)",
                       {whole(key.point), whole(key.round), names[i], estimates[i].mean,
                        error_cell(estimates[i])}});
  }
}

void RunFile::save_result(std::size_t point, const Result& result) {
  const std::lock_guard lock(mutex_);
  snapshot_start_.reset();
  writes_.push_back(
      {"REPLACE INTO results VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
       {whole(point), std::string(name_of(result.status)), result.method, result.reason,
        whole(result.samples), result.seconds, fmt::format("{}", fmt::join(result.warnings, "\n")),
        Blob{pack_result(result, goal_)}}});
  writes_.push_back({"DELETE FROM outputs WHERE point = ?", {whole(point)}});
  for (std::size_t i = 0; i < result.outputs.size(); ++i) {
    const OutputEstimate& output = result.outputs[i];
    writes_.push_back({"INSERT INTO outputs VALUES (?, ?, ?, ?)",
                       {whole(point), result.names[i], output.mean, error_cell(output)}});
  }
}

void RunFile::save_comparisons(std::size_t point, std::string packed) {
  if (!packed.empty()) comparisons_[point] = std::move(packed);
}

void RunFile::save_call(const std::string& key, const std::vector<double>& outputs) {
  calls_[key] = outputs;
}

void RunFile::save_span(const Span& span) {
  const std::lock_guard lock(mutex_);
  spans_[{span.begin, span.device}] = span;
}

void RunFile::save_set_aside(const WrongDevice& wrong) {
  snapshot_start_.reset();
  writes_.push_back(
      {"CREATE TABLE IF NOT EXISTS set_aside (worker TEXT, device TEXT, finding TEXT)", {}});
  writes_.push_back({"INSERT INTO set_aside VALUES (?, ?, ?)",
                     {wrong.device.first, wrong.device.second, wrong.finding}});
}

std::map<std::size_t, std::size_t> RunFile::take_back(const DeviceName& device, const Log& tell) {
  snapshot_start_.reset();
  writes_.push_back({"CREATE TEMP TABLE touched (at INTEGER PRIMARY KEY, first INTEGER)", {}});
  writes_.push_back(
      {"INSERT INTO touched SELECT point, min(round) FROM shares "
       "WHERE worker = ? AND device = ? GROUP BY point",
       {device.first, device.second}});
  for (const char* sql :
       {"DELETE FROM rounds WHERE round >= (SELECT first FROM touched WHERE at = point)",
        "DELETE FROM shares WHERE round >= (SELECT first FROM touched WHERE at = point)",
        "DELETE FROM estimates WHERE round >= (SELECT first FROM touched WHERE at = point)",
        "DELETE FROM epochs WHERE first_round > (SELECT first FROM touched WHERE at = point)",
        ("UPDATE spans SET lost = lost + computing, computing = 0 "
         "WHERE round >= (SELECT first FROM touched WHERE at = point)"),
        "DELETE FROM results WHERE point IN (SELECT at FROM touched)",
        "DELETE FROM outputs WHERE point IN (SELECT at FROM touched)",
        "DELETE FROM proposals WHERE hash NOT IN (SELECT proposal FROM rounds)"}) {
    writes_.push_back({sql, {}});
  }
  proposals_.clear();
  is_new_ = false;
  if (!commit_patiently(tell)) {
    throw Error("{} stayed locked, and still holds wrong results of {} on {}; start a new run",
                path().string(), device.second, device.first);
  }
  std::map<std::size_t, std::size_t> first_rounds;
  for (const auto& row : database_.run("SELECT at, first FROM touched")) {
    first_rounds[std::stoul(row[0])] = std::stoul(row[1]);
  }
  database_.script("DROP TABLE touched");
  return first_rounds;
}

bool RunFile::commit() {
  const std::lock_guard lock(mutex_);
  const TimePoint start = Clock::now();
  next_commit_ = start + shortest_interval;
  waiting_bytes_ = 0;
  if (writes_.empty() && spans_.empty() && comparisons_.empty() && calls_.empty()) return true;
  const bool is_committed = commit_calls_with([this] {
    for (const auto& [key, span] : spans_) write_span(database_, span);
    for (const Write& write : writes_) database_.run(write.sql, write.values);
    for (const auto& [point, packed] : comparisons_) {
      database_.run("REPLACE INTO comparisons VALUES (?, ?)", {whole(point), Blob{packed}});
    }
  });
  if (!is_committed) return false;
  writes_.clear();
  spans_.clear();
  comparisons_.clear();
  snapshot_start_.reset();
  const TimePoint now = Clock::now();
  next_commit_ =
      now + std::clamp(time_per_commit_time * (now - start), shortest_interval, longest_interval);
  return true;
}

void RunFile::commit_calls_if_due() {
  const std::lock_guard lock(mutex_);
  const TimePoint start = Clock::now();
  if (calls_.empty() || start < next_commit_of_calls_) return;
  commit_calls_with([] {});
  // A quiet spell is saved up, so that slow calls which end together need not wait for each other.
  const TimePoint now = Clock::now(),
                  from = std::max(next_commit_of_calls_, start - longest_interval);
  next_commit_of_calls_ =
      std::min(from + time_per_commit_time * (now - start), now + shortest_interval);
}

bool RunFile::commit_calls_with(const std::function<void()>& write_more) {
  if (!database_.begin(patience_with_reader)) return false;
  try {
    migrate(database_);
    write_more();
    for (const auto& [key, outputs] : calls_) write_call(database_, key, outputs);
    database_.script("COMMIT");
  } catch (const Error&) {
    database_.abandon();
    throw;
  }
  calls_.clear();
  return true;
}

void RunFile::flush(const Log& tell) {
  if (commit_patiently(tell)) return;
  tell(fmt::format("warning: {} stayed locked, and lacks the last rounds; `{}` adds them",
                   path().string(), resume_command(path())));
}

void RunFile::prepare_replay(const Log& tell) {
  flush(tell);
  is_new_ = false;
}

bool RunFile::commit_patiently(const Log& tell) {
  const TimePoint start = Clock::now();
  bool has_told = false;
  while (!commit()) {
    const Duration waited = Clock::now() - start;
    if (waited > last_patience_with_reader) return false;
    if (waited > 1s && !std::exchange(has_told, true)) {
      tell(fmt::format("waiting for another program to finish reading {}", path().string()));
    }
  }
  return true;
}

}  // namespace dicemill
