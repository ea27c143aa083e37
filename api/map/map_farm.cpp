#include "api/map/map_farm.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "common/client/shipping.hpp"
#include "programs/load.hpp"

namespace dicemill {
namespace {

// A slow command holds up the rest of its range.
constexpr std::uint64_t most_lines_in_range = 64;

bool wants_opencl(const FarmAccess& access, const MapOptions& options) {
  return access.devices.device == "opencl" ||
         std::any_of(options.job.needs.begin(), options.job.needs.end(),
                     [](const std::string& tag) { return tag == "opencl" || tag == "gpu"; });
}

LocalVariant map_variant(const FarmAccess& access, const MapOptions& options,
                         const fs::path& manifest) {
  LocalVariant variant{options.job.needs, files_to_ship(".", options.job.files), true};
  if (!options.is_on_farm) variant.files.clear();
  write_file(manifest, map_manifest);
  variant.files[manifest_name] = manifest;
  // A worker's own tags are on its GPUs too.
  const std::string kind = wants_opencl(access, options) ? "opencl" : "cpu";
  if (std::count(variant.needs.begin(), variant.needs.end(), kind) == 0) {
    variant.needs.push_back(kind);
  }
  return variant;
}

JobNeeds needs_of_map(const FarmAccess& access, const MapOptions& options,
                      const LocalVariant& variant) {
  JobNeeds needs = JobNeeds::any_of({variant.needs}, "the command");
  needs.private_device = access.devices.device;
  if (needs.private_device.empty())
    needs.private_device = wants_opencl(access, options) ? "opencl" : "cpu";
  needs.waits_after_refusals = false;
  return needs;
}

MapOrder order_for(const MapOptions& options) {
  MapOrder order{.program_varies = options.command.program_varies(),
                 .collects = options.is_on_farm && !options.command.raw_globs().empty()};
  order.timeout_ms = static_cast<std::uint64_t>(
      std::min(std::ceil(1000 * options.job.timeout_seconds.value_or(0)), 1e18));
  if (options.is_on_farm) return order;
  order.folder = fs::current_path();
  for (char** entry = environ; *entry != nullptr; ++entry) order.environment.emplace_back(*entry);
  return order;
}

}  // namespace

MapFarm::MapFarm(FarmAccess& access, const MapOptions& options, Spool& spool)
    : options_(options),
      variant_(map_variant(access, options, manifest_folder_.path() / manifest_name)),
      submission_(access, needs_of_map(access, options, variant_)),
      order_(pack_order(order_for(options))),
      order_hash_(content_hash(order_)),
      records_(spool, options.is_on_farm && spool.lasts()) {
  for (const MapBatch& batch : records_.load()) {
    for (const std::string& input : batch.inputs) {
      last_earlier_line_ = std::max(last_earlier_line_, unpack_command(input).line_number);
    }
  }
  // A line that is queued would start before we hear of the failure that frees its slot.
  if (!options.is_on_farm && options.job.halt_after > 0) slots_ = 1;
}

void MapFarm::start(const Claim& claim) {
  std::vector<MapBatch> earlier = records_.load();
  std::vector<RangeSet> done(earlier.size());
  // Newest first, since a line that was retried is done in its older batches.
  for (std::size_t index = earlier.size(); index-- > 0;) {
    const MapBatch& batch = earlier[index];
    for (std::uint64_t item = 0; item < batch.inputs.size(); ++item) {
      if (batch.order == order_hash_ && claim(batch.inputs[item], batch.tries[item])) continue;
      done[index].add({item, item + 1});
    }
  }
  const auto is_open = [&](std::size_t index) {
    return done[index].size() < earlier[index].inputs.size();
  };
  for (const bool is_retry : {false, true}) {
    std::vector<std::uint64_t> numbers;
    for (std::size_t index = 0; index < earlier.size(); ++index) {
      if (is_open(index) && earlier[index].is_retry == is_retry) {
        numbers.push_back(earlier[index].number);
      }
    }
    // The farm would keep an earlier job of retries for long, unless we take that over too.
    if (!is_retry || !numbers.empty() || (records_.is_used() && options_.job.retries > 0)) {
      job_for(is_retry, std::move(numbers));
    }
  }
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    if (is_open(index)) {
      submit(std::move(earlier[index]), done[index]);
    } else {
      records_.erase(earlier[index].number);
    }
  }
}

// A job's batches are served oldest first, but jobs take turns.
JobId MapFarm::job_for(bool is_retry, std::vector<std::uint64_t> earlier_batches) {
  std::optional<JobId>& job = jobs_.at(is_retry ? 1 : 0);
  if (job) return *job;
  const JobRules rules{.once = true,
                       .retries = options_.job.retries,
                       .key = records_.key(is_retry),
                       .earlier_batches = std::move(earlier_batches)};
  const JobId opened = client_.open_job(options_.job.name + (is_retry ? "-retries" : ""), rules);
  client_.add_variant(opened, variant_);
  running_jobs_.insert(opened);
  return job.emplace(opened);
}

std::uint64_t MapFarm::lines_wanted() const {
  if (!slots_) return std::numeric_limits<std::uint64_t>::max();
  return *slots_ - std::min(*slots_, submitted_ - answered_);
}

void MapFarm::record(MapBatch& batch) {
  batch.order = order_hash_;
  records_.add(batch);
}

void MapFarm::submit(MapBatch batch, const RangeSet& done) {
  Batch open{.number = batch.number, .left = batch.inputs.size() - done.size()};
  for (const std::string& input : batch.inputs)
    open.lines.push_back(unpack_command(input).line_number);
  submitted_ += open.left;
  // One at a time, lines start in their order, and a failure is known at once.
  const std::uint64_t largest_range = options_.job.halt_after > 0 ? 1 : most_lines_in_range;
  BatchRequest request{order_,        batch.inputs.size(),     largest_range,
                       done.ranges(), std::move(batch.inputs), batch.number};
  batches_[client_.submit(job_for(batch.is_retry), std::move(request))] = std::move(open);
}

void MapFarm::halt(Halt how) {
  for (const JobId job : running_jobs_) client_.halt(job, how);
}

void MapFarm::tell_progress(const MapTotals& totals, bool input_is_over) {
  if (!jobs_[0]) return;
  client_.tell_progress(*jobs_[0], [&] {
    wire::JobOutlook outlook{
        .foreseen = input_is_over && answered_ > 0,
        .summary = fmt::format("lines done: {}, failed: {}", totals.lines, totals.failed)};
    if (!outlook.foreseen) return outlook;
    outlook.fraction = static_cast<double>(answered_) / static_cast<double>(submitted_);
    outlook.seconds_left = in_seconds(Clock::now() - opened_) * (1 / outlook.fraction - 1);
    return outlook;
  });
}

std::vector<MapFarm::Answer> MapFarm::wait(std::chrono::milliseconds timeout, int wake) {
  if (const auto number = std::exchange(finished_batch_, std::nullopt)) records_.erase(*number);
  const auto event = submission_.next(timeout, wake);
  if (!event) return {};
  if (const auto* result = std::get_if<RangeResult>(&*event)) return unpack(*result);
  if (slots_ && std::holds_alternative<PoolChanged>(*event)) count_slots();
  if (const auto* halted = std::get_if<JobHalted>(&*event)) running_jobs_.erase(halted->job);
  if (const auto* failed = std::get_if<ItemFailed>(&*event)) {
    running_jobs_.erase(failed->job);
    throw Error("the job failed on {}: {}", failed->worker, failed->cause);
  }
  if (const auto* cancelled = std::get_if<JobCancelled>(&*event)) {
    running_jobs_.erase(cancelled->job);
    throw Error("the job was cancelled");
  }
  return {};
}

std::vector<MapFarm::Answer> MapFarm::unpack(const RangeResult& result) {
  answered_ += result.range.size();
  Batch& batch = batches_.at(result.batch);
  std::vector<Answer> answers;
  std::string_view packed = result.result;
  std::string failure = result.failure;
  for (std::uint64_t item = result.range.begin; item < result.range.end; ++item) {
    MapOutput output;
    try {
      if (failure.empty()) output = unpack_output(packed);
    } catch (const Error& error) {
      failure = error.what();
    }
    if (!failure.empty()) output.failure = "its result was lost: " + failure;
    answers.push_back({batch.lines.at(item), std::move(output), result.worker});
  }
  batch.left -= result.range.size();
  if (batch.left == 0) {
    finished_batch_ = batch.number;
    batches_.erase(result.batch);
  }
  return answers;
}

void MapFarm::count_slots() {
  slots_ = std::max<std::uint64_t>(dicemill::count_slots(client_.workers(), variant_), 1);
}

}  // namespace dicemill
