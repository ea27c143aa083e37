#include <unistd.h>

#include <cstring>
#include <optional>

#include "common/base/error.hpp"
#include "dicemill/run_file.hpp"
#include "kernels/layout.hpp"
#include "kernels/points.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/samples/rows.hpp"
#include "sampler/store/file_lock.hpp"
#include "sampler/store/old_mixture.hpp"
#include "sampler/store/points.hpp"
#include "sampler/store/spans.hpp"
#include "sampler/store/stored_job.hpp"

namespace dicemill {
namespace {

template <typename T>
std::vector<T> items_in(const std::string& blob) {
  std::vector<T> items(blob.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), blob.data(), items.size() * sizeof(T));
  return items;
}

std::vector<double> parameters_at(const Job& job, std::size_t point) {
  Model model{.parameters = job.model.parameters};
  set_parameters(model, values_at(job.sweep, point));
  std::vector<double> values;
  values.reserve(model.parameters.size());
  for (const Parameter& parameter : model.parameters) values.push_back(parameter.value);
  return values;
}

/// Makes several queries see the same state of the file. A run's commits wait until it ends.
class ReadTransaction {
 public:
  explicit ReadTransaction(Database& database) : database_(database) { database.script("BEGIN"); }
  ReadTransaction(const ReadTransaction&) = delete;
  ReadTransaction& operator=(const ReadTransaction&) = delete;
  ~ReadTransaction() { database_.abandon(); }

 private:
  Database& database_;
};

}  // namespace

struct RunReader::State {
  explicit State(const fs::path& file) : path(file), database(file, Database::Access::read) {}

  /// Runs `read` in a transaction, and reports bytes that it cannot decode as damage.
  template <typename Read>
  auto decode(const Read& read) {
    const ReadTransaction transaction(database);
    database.run("SELECT 1 FROM job");  // takes the lock, so that a busy file is not called damaged
    try {
      return read();
    } catch (const InputError&) {
      throw;
    } catch (const std::exception& error) {
      refuse_damaged(path, error.what());
    }
  }

  const StoredJob& job() {
    if (!stored) stored = decode([&] { return read_stored_job(database, path); });
    return *stored;
  }

  [[nodiscard]] std::uint64_t count(const std::string& cell) const { return count_in(cell, path); }

  fs::path path;
  Database database;
  // Loaded when they are first needed.
  std::optional<StoredJob> stored;
  std::optional<Shape> shape;
};

RunReader::RunReader(const fs::path& path, Check check) {
  // A good file is left for SQLite alone to open, for the reason given at `is_running`.
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored) || access(path.c_str(), R_OK) != 0) {
    open_existing(path, false);
  }
  state_ = std::make_unique<State>(path);
  (check == Check::whole_file ? check_run_file : check_format)(state_->database, path);
}

RunReader::RunReader(RunReader&&) noexcept = default;
RunReader& RunReader::operator=(RunReader&&) noexcept = default;
RunReader::~RunReader() = default;

const Job& RunReader::job() const { return state_->job().job; }

const SourceFiles& RunReader::sources() const { return state_->job().sources; }

std::string RunReader::created() const {
  return state_->decode([&] { return state_->database.run("SELECT created FROM job").at(0)[0]; });
}

// Closing any descriptor of a file drops all of this process's SQLite locks on it. The run may be
// on another thread, so this holds a read lock meanwhile, under which the run cannot be writing.
bool RunReader::is_running() const {
  return state_->decode([&] { return is_claimed(state_->path); });
}

double RunReader::seconds() const { return read_clock(state_->database, state_->path); }

JobResult RunReader::result() const {
  JobResult all{.job = job(), .run_file = state_->path};
  for (std::size_t i = 0; i < points(); ++i) all.points.push_back(point(i).result);
  return all;
}

std::size_t RunReader::points() const { return count_points(job().sweep); }

StoredPoint RunReader::point(std::size_t point) const {
  if (point >= points()) {
    throw InputError("{} has no point {}; choose from 0 to {}", state_->path.string(), point,
                     points() - 1);
  }
  return state_->decode([&] {
    LatestResult latest = read_latest_result(state_->database, job(), point);
    const Epoch epoch = read_epoch(state_->database, point).value_or(Epoch{});
    return StoredPoint{std::move(latest.result), latest.has_ended,
                       epoch.first_round > 0 || epoch.methods != methods_version,
                       epoch.first_round};
  });
}

void RunReader::each_round(std::size_t point,
                           const std::function<void(const RoundSummary&)>& take) const {
  State& file = *state_;
  file.database.for_each(
      "SELECT round, samples, samples_done, budget, seconds, wants_values, length(boxes) > 0, "
      "sequence "
      "FROM rounds LEFT JOIN proposals ON proposal = hash WHERE point = ? ORDER BY round",
      {count_cell(point)}, [&](const Database::Row& row) {
        take({file.count(row[0]), file.count(row[1]), file.count(row[2]), file.count(row[3]),
              real_in(row[4]).value_or(0), row[5] == "1", row[6] == "1",
              row[7] == "variants" || row[7] == "indices"});
      });
}

void RunReader::each_estimate(std::size_t point, const std::string& name,
                              const std::function<void(const RoundEstimate&)>& take) const {
  State& file = *state_;
  const std::uint64_t per_item = samples_per_item(job().model);
  std::uint64_t samples = 0;
  file.database.for_each(
      "SELECT r.round, samples_done, seconds, mean, error FROM rounds AS r LEFT JOIN estimates AS "
      "e ON e.point = r.point AND e.round = r.round AND name = ? WHERE r.point = ? ORDER BY "
      "r.round",
      {name, count_cell(point)}, [&](const Database::Row& row) {
        samples += file.count(row[1]) * per_item;
        if (const auto mean = real_in(row[3])) {
          take(
              {file.count(row[0]), samples, real_in(row[2]).value_or(0), {*mean, real_in(row[4])}});
        }
      });
}

Round RunReader::proposal(RoundKey key) const {
  State& file = *state_;
  const Model& model = job().model;
  return file.decode([&] {
    const auto rows = file.database.run(
        "SELECT sequence, map_bins, map, mixture_components, mixture_band, mixture, boxes, "
        "pinned_axes, strands, wants_values FROM rounds JOIN proposals ON proposal = hash "
        "WHERE point = ? AND round = ?",
        {count_cell(key.point), count_cell(key.round)});
    if (rows.empty()) {
      throw InputError("{} has no round {} of point {}", file.path.string(), key.round, key.point);
    }
    const Database::Row& row = rows[0];
    Round round{.seed = job().seed,
                .parameters = parameters_at(job(), key.point),
                .sequence = row[0] == "random" ? Sequence::random : Sequence::sobol,
                .map = {file.count(row[1]), items_in<double>(row[2])},
                .mixture = {file.count(row[3]), file.count(row[4]), items_in<double>(row[5])},
                .boxes = items_in<double>(row[6]),
                .pinned_axes = file.count(row[7]),
                .strands = items_in<Strand>(row[8]),
                .wants_values = row[9] == "1",
                .has_variants = row[0] == "variants",
                .lattice = lattice_in(row[0])};
    if (round.mixture.components > 0 &&
        read_epoch(file.database, key.point, key.round).value_or(Epoch{}).methods == 1) {
      round.mixture = in_current_layout(round.mixture, model);
    }
    if (!file.shape) file.shape = Layout(model).shape;
    round.parameters.resize(file.shape->parameters);
    check_round(round, *file.shape);
    return round;
  });
}

Samples RunReader::kept_samples(std::size_t point) const {
  const Model& model = job().model;
  if (model.statistics.empty()) return {};
  State& file = *state_;
  if (model.is_solver())
    return samples_among_calls(*this, point,
                               file.decode([&] { return read_calls(file.database, file.path); }));
  // The first round is the pilot.
  const std::vector<double> values = file.decode([&] {
    const auto rows = file.database.run(
        "SELECT data FROM rounds WHERE point = ? AND round = 0 AND samples = samples_done",
        {count_cell(point)});
    return rows.empty() ? std::vector<double>() : unpack_round(rows[0][0]).state.result.values;
  });
  if (values.empty()) return {};
  HostModel host(model);
  host.set_round(proposal({point, 0}));
  Samples samples{sample_columns(model)};
  add_rows(samples, host, host.points_in({0, host.round().samples()}), values);
  return samples;
}

void RunReader::each_share(const std::function<void(const DeviceShare&)>& take,
                           RoundRange rounds) const {
  State& file = *state_;
  file.database.for_each(
      "SELECT worker, device, point, round, samples, seconds FROM shares "
      "WHERE round BETWEEN ? AND ?",
      {count_cell(rounds.first), count_cell(rounds.last)}, [&](Database::Row row) {
        take({{std::move(row[0]), std::move(row[1])},
              {file.count(row[2]), file.count(row[3])},
              file.count(row[4]),
              real_in(row[5]).value_or(0)});
      });
}

void RunReader::each_span(const std::function<void(const Span&)>& take, RoundRange rounds) const {
  read_spans(state_->database, state_->path, rounds, take);
}

}  // namespace dicemill
