#include "map/map_farm.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "client/shipping.hpp"
#include "client/watcher.hpp"
#include "programs/load.hpp"

namespace dicemill {
namespace {

// A slow command holds up the rest of its range.
constexpr std::uint64_t most_lines_in_range = 64;
// A private worker joins a moment after we do.
constexpr auto time_to_find_a_fit = std::chrono::seconds(1);

bool wants_opencl(const MapOptions& options) {
  return options.devices.device == "opencl" ||
         std::any_of(options.needs.begin(), options.needs.end(),
                     [](const std::string& tag) { return tag == "opencl" || tag == "gpu"; });
}

LocalVariant map_variant(const MapOptions& options, const fs::path& manifest) {
  LocalVariant variant{options.needs, files_to_ship(".", options.files), true};
  if (!options.farm) variant.files.clear();
  write_file(manifest, map_manifest);
  variant.files[manifest_name] = manifest;
  // A worker's own tags are on its GPUs too.
  const std::string kind = wants_opencl(options) ? "opencl" : "cpu";
  if (std::count(variant.needs.begin(), variant.needs.end(), kind) == 0) {
    variant.needs.push_back(kind);
  }
  return variant;
}

std::unique_ptr<PrivateFarm> own_farm_for(const MapOptions& options) {
  if (options.farm) return nullptr;
  DeviceOptions devices = options.devices;
  if (devices.device.empty()) devices.device = wants_opencl(options) ? "opencl" : "cpu";
  return std::make_unique<PrivateFarm>(devices);
}

MapOrder order_for(const MapOptions& options) {
  MapOrder order = options.order;
  if (options.farm) return order;
  order.collect.clear();
  order.folder = fs::current_path();
  for (char** entry = environ; *entry != nullptr; ++entry) order.environment.emplace_back(*entry);
  return order;
}

}  // namespace

MapFarm::MapFarm(const MapOptions& options)
    : options_(options),
      variant_(map_variant(options, manifest_folder_.path() / manifest_name)),
      own_farm_(own_farm_for(options)),
      client_(options.farm ? *options.farm : own_farm_->token()),
      job_(open_job(options.name)),
      order_(pack_order(order_for(options))) {}

JobId MapFarm::open_job(const std::string& name) {
  const JobId job = client_.open_job(name, {.once = true, .retries = options_.retries});
  client_.add_variant(job, variant_);
  return job;
}

// A job's batches are served oldest first, but jobs take turns.
void MapFarm::submit_again(const std::vector<MapLine>& lines) {
  if (lines.empty()) return;
  if (!retry_job_) retry_job_ = open_job(options_.name + "-retries");
  submit_to(*retry_job_, lines);
}

void MapFarm::submit_to(JobId job, const std::vector<MapLine>& lines) {
  if (lines.empty()) return;
  BatchRequest request{order_, lines.size(), most_lines_in_range};
  Batch batch{.left = lines.size()};
  submitted_ += lines.size();
  for (const MapLine& line : lines) {
    request.inputs.push_back(pack_line(line));
    batch.lines.push_back(line.number);
  }
  batches_[client_.submit(job, std::move(request))] = std::move(batch);
}

void MapFarm::tell_progress(const MapTotals& totals, bool input_is_over) {
  client_.tell_progress(job_, [&] {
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
  if (own_farm_) own_farm_->check_alive();
  tell_if_none_fits();
  const auto event = client_.next(timeout, wake);
  if (!event) return {};
  if (const auto* result = std::get_if<RangeResult>(&*event)) return unpack(*result);
  if (const auto* notice = std::get_if<Notice>(&*event)) options_.tell(notice->text);
  if (const auto* pool = std::get_if<PoolChanged>(&*event)) check_pool(*pool);
  if (const auto* refusal = std::get_if<DeviceRefused>(&*event)) note_refusal(*refusal);
  if (const auto* failed = std::get_if<ItemFailed>(&*event)) {
    throw Error("the job failed on {}: {}", failed->worker, failed->cause);
  }
  if (std::holds_alternative<JobCancelled>(*event)) throw Error("the job was cancelled");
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
  if (batch.left == 0) batches_.erase(result.batch);
  return answers;
}

void MapFarm::check_pool(const PoolChanged& pool) {
  offered_.clear();
  tell_unfit_at_ = Clock::now() + time_to_find_a_fit;
  for (const auto& tags : pool.device_tags) {
    offered_.insert(fmt::format("[{}]", fmt::join(tags, ", ")));
    if (wire::meets(tags, variant_.needs)) tell_unfit_at_.reset();
  }
}

void MapFarm::tell_if_none_fits() {
  if (!tell_unfit_at_ || Clock::now() < *tell_unfit_at_ || (own_farm_ && offered_.empty())) return;
  tell_unfit_at_.reset();
  const std::string needs =
      fmt::format("the job needs a device with the tags [{}]", fmt::join(variant_.needs, ", "));
  if (own_farm_) {
    throw InputError("{}, and this machine has {}; change --needs, or name a farm", needs,
                     fmt::join(offered_, ", "));
  }
  options_.tell(offered_.empty() ? fmt::format("waiting: {}, and the farm has no worker", needs)
                                 : fmt::format("waiting: {}, and the farm has {}", needs,
                                               fmt::join(offered_, ", ")));
}

void MapFarm::note_refusal(const DeviceRefused& refusal) {
  const std::string text = fmt::format("on {}, {}", refusal.worker, refusal.reason);
  if (!options_.farm) throw Error("{}", text);
  refusers_.emplace(refusal.worker, refusal.device);
  bool others_may_run = answered_ > 0;
  for (const auto& worker : query_status(*options_.farm).workers) {
    for (const auto& device : worker.devices) {
      others_may_run |=
          wire::meets(device.tags, variant_.needs) && !refusers_.contains({worker.name, device.id});
    }
  }
  if (!others_may_run) throw Error("no worker can run the job: {}", text);
  options_.tell(text + "; its lines go to other workers");
}

}  // namespace dicemill
