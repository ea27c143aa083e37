#include "common/client/open_jobs.hpp"

#include <algorithm>
#include <utility>

#include "common/protocol/hints.hpp"

namespace dicemill {
namespace {

// So that the broker never waits for credit that we are sitting on.
constexpr std::uint64_t credits_per_window = 16;

RangeSet all_but(std::uint64_t items, const std::vector<Range>& ranges) {
  RangeSet rest;
  rest.add({0, items});
  for (const Range range : ranges) rest.remove(range);
  return rest;
}

}  // namespace

void OpenJobs::open(const wire::OpenJob& opening) { jobs_[opening.job].opening = opening; }

void OpenJobs::add(const wire::AddVariant& variant, std::map<std::string, fs::path> paths) {
  Entry& job = jobs_.at(variant.job);
  job.variants.push_back(variant);
  job.paths.merge(paths);
}

void OpenJobs::add(wire::Submit batch) {
  RangeSet missing = all_but(batch.items, batch.done);
  Entry& job = jobs_.at(batch.job);
  std::erase(job.opening.batches, batch.batch);
  if (missing.empty()) return;
  job.items_out += missing.size();
  OpenBatch& place = job.batches[batch.batch];
  place = {std::move(batch), std::move(missing)};
}

bool OpenJobs::close_batch(wire::JobId job, wire::BatchId batch) {
  const auto entry = jobs_.find(job);
  if (entry == jobs_.end()) return false;
  const auto closed = entry->second.batches.extract(batch);
  if (closed) entry->second.items_out -= closed.mapped().missing.size();
  return !closed.empty();
}

bool OpenJobs::accept(const wire::Result& result) {
  const auto job = jobs_.find(result.job);
  if (job == jobs_.end()) return false;
  auto& batches = job->second.batches;
  const auto batch = batches.find(result.batch);
  if (batch == batches.end() || !batch->second.missing.contains(result.range)) return false;
  batch->second.missing.remove(result.range);
  job->second.items_out -= result.range.size();
  if (batch->second.missing.empty()) batches.erase(batch);
  return true;
}

std::optional<wire::ResultsTaken> OpenJobs::take(wire::JobId job, std::uint64_t weight) {
  const auto entry = jobs_.find(job);
  if (entry == jobs_.end()) return std::nullopt;
  std::uint64_t& credit = entry->second.credit;
  credit += weight;
  const std::uint64_t window = result_window(entry->second.channels.results);
  if (credit < window / credits_per_window) return std::nullopt;
  return wire::ResultsTaken{job, std::exchange(credit, 0)};
}

std::optional<wire::ResultsTaken> OpenJobs::follow(const wire::HintsInForce& news) {
  const auto entry = jobs_.find(news.job);
  if (entry == jobs_.end()) return std::nullopt;
  entry->second.channels = hints_in(news);
  return take(news.job, 0);
}

bool OpenJobs::awaits_quick_results() const {
  return std::any_of(jobs_.begin(), jobs_.end(), [](const auto& entry) {
    return wants_latency(entry.second.channels.results) && !entry.second.batches.empty();
  });
}

bool OpenJobs::is_urgent(wire::JobId job) const {
  return wants_latency(jobs_.at(job).channels.tasks);
}

std::optional<fs::path> OpenJobs::find_file(const wire::FileWanted& wanted) const {
  const auto job = jobs_.find(wanted.job);
  if (job == jobs_.end()) return std::nullopt;
  const auto path = job->second.paths.find(wanted.hash);
  if (path == job->second.paths.end()) return std::nullopt;
  return path->second;
}

std::vector<wire::Message> OpenJobs::restate() {
  std::vector<wire::Message> messages;
  for (auto& [id, job] : jobs_) {
    job.credit = 0;
    wire::OpenJob opening = job.opening;
    opening.resumed = opening.key != 0;
    for (const auto& [number, batch] : job.batches) {
      if (opening.resumed) opening.batches.push_back(number);
    }
    messages.emplace_back(std::move(opening));
    if (job.halt) messages.emplace_back(*job.halt);
    for (const auto& [source, hints] : job.hints) messages.emplace_back(hints);
    messages.insert(messages.end(), job.distrusted.begin(), job.distrusted.end());
    messages.insert(messages.end(), job.variants.begin(), job.variants.end());
    for (const auto& [number, batch] : job.batches) {
      wire::Submit request = batch.request;
      request.done = all_but(request.items, batch.missing.ranges()).ranges();
      messages.emplace_back(std::move(request));
    }
  }
  return messages;
}

}  // namespace dicemill
