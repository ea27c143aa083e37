#include "cli/report/run_data.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cmath>

#include "common/base/error.hpp"
#include "sampler/job/sweep.hpp"
#include "sampler/store/file_lock.hpp"
#include "sampler/store/points.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_featured = 4;
constexpr std::size_t most_plotted = 5;
constexpr double most_stages = 150;

/// A run holds a lock on its file's first byte.
bool is_claimed(const fs::path& path) {
  const Descriptor file = open_existing(path, false);
  struct flock first_byte = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 0, .l_len = 1};
  return fcntl(file.get(), F_OFD_GETLK, &first_byte) == 0 && first_byte.l_type != F_UNLCK;
}

double number_in(const std::string& cell) {
  return cell.empty() ? NAN : std::strtod(cell.c_str(), nullptr);
}

Estimate estimate_in(const std::string& mean, const std::string& error) {
  return {number_in(mean), error.empty() ? std::nullopt : std::optional(number_in(error))};
}

std::vector<std::string> featured_among(std::vector<std::string> names, const Job& job) {
  std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
    return std::ranges::find(job.targets, name) != job.targets.end();
  });
  names.resize(std::min(names.size(), most_featured));
  return names;
}

Estimate estimate_of(const Result& result, const std::string& name) {
  const auto at =
      static_cast<std::size_t>(std::ranges::find(result.names, name) - result.names.begin());
  return at < result.outputs.size() ? Estimate(result.outputs[at]) : Estimate{NAN};
}

/// Evenly on a logarithmic scale, with the first and the last.
std::vector<Stage> thinned(const std::vector<Stage>& stages) {
  if (static_cast<double>(stages.size()) <= most_stages) return stages;
  const double factor = std::pow(stages.back().samples / stages.front().samples, 1 / most_stages);
  std::vector<Stage> kept = {stages.front()};
  for (const Stage& stage : stages) {
    if (stage.samples > kept.back().samples * factor || &stage == &stages.back()) {
      kept.push_back(stage);
    }
  }
  return kept;
}

std::vector<Stage> read_history(Database& database, const Job& job, std::size_t point,
                                const std::string& name) {
  std::vector<Stage> stages;
  double samples = 0;
  for (const auto& row : database.run(
           "SELECT samples_done, seconds, mean, error FROM rounds AS r LEFT JOIN estimates AS e "
           "ON e.point = r.point AND e.round = r.round AND name = ? "
           "WHERE r.point = ? ORDER BY r.round",
           {name, static_cast<std::int64_t>(point)})) {
    samples += number_in(row[0]) * static_cast<double>(samples_per_item(job.model));
    if (!row[2].empty())
      stages.push_back({samples, number_in(row[1]), estimate_in(row[2], row[3])});
  }
  return thinned(stages);
}

/// Spread evenly over the points that have begun.
std::vector<std::size_t> choose_plotted(Database& database) {
  const auto begun = database.run("SELECT DISTINCT point FROM rounds ORDER BY point");
  if (begun.size() <= 1) return {begun.empty() ? 0 : std::stoul(begun[0][0])};
  const std::size_t count = std::min(begun.size(), most_plotted);
  std::vector<std::size_t> plotted(count);
  for (std::size_t i = 0; i < count; ++i) {
    plotted[i] = std::stoul(begun[i * (begun.size() - 1) / (count - 1)][0]);
  }
  return plotted;
}

void read_points(Database& database, RunData& run) {
  for (std::size_t i = 0; i < count_points(run.job.sweep); ++i) {
    auto [result, has_ended] = read_latest_result(database, run.job, i);
    PointData& point = run.points.emplace_back(PointData{std::move(result), has_ended});
    const Epoch epoch = read_epoch(database, i).value_or(Epoch{});
    run.has_other_methods |= epoch.first_round > 0 || epoch.methods != methods_version;
    if (run.featured.empty()) run.featured = featured_among(point.result.names, run.job);
    const bool is_plotted = std::ranges::find(run.plotted, i) != run.plotted.end();
    for (const std::string& name : run.featured) {
      point.featured.push_back(estimate_of(point.result, name));
      if (is_plotted) point.history.push_back(read_history(database, run.job, i, name));
    }
    if (is_plotted) continue;
    point.result.names = std::vector<std::string>();
    point.result.outputs = std::vector<OutputEstimate>();
    point.result.bins = std::vector<Estimate>();
  }
  for (PointData& point : run.points) {
    point.featured.resize(run.featured.size(), {NAN});
    point.history.resize(run.featured.size());
  }
}

}  // namespace

RunData read_run(const fs::path& path) {
  const bool is_live = is_claimed(path);
  Database database = open_to_read(path);
  auto [job, sources] = read_stored_job(database, path);
  RunData run{.job = std::move(job),
              .sources = std::move(sources),
              .created = database.run("SELECT strftime('%Y-%m-%d %H:%M', created) FROM job")[0][0],
              .is_live = is_live};
  try {
    run.plotted = choose_plotted(database);
    read_points(database, run);
    run.placement = read_placement(database, run.job, run.plotted.front());
    for (const auto& row : database.run("SELECT DISTINCT budget FROM rounds ORDER BY budget")) {
      run.budgets.push_back(std::stoull(row[0]));
    }
    if (run.plotted.back() >= run.points.size()) throw Error("a round belongs to no point");
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    refuse_damaged(path, error.what());
  }
  return run;
}

std::string label_of(const std::vector<Parameter>& parameters) {
  std::string label;
  for (const auto& [name, value] : parameters) {
    label += fmt::format("{}{} = {}", label.empty() ? "" : ", ", name, value);
  }
  return label;
}

}  // namespace dicemill::report
