#include "sampler/rounds/program_rounds.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/client/shipping.hpp"
#include "kernels/device.hpp"
#include "programs/call_command.hpp"
#include "programs/load.hpp"
#include "programs/runners/call_runner.hpp"
#include "programs/runners/points_runner.hpp"

namespace dicemill {
namespace {

[[noreturn]] void refuse_result() {
  throw Error("a result does not fit its round; run the same version of dicemill on every host");
}

bool is_among(const std::vector<std::string>& tags, const std::string& tag) {
  return std::find(tags.begin(), tags.end(), tag) != tags.end();
}

bool any_program_fits(const Model& model, const std::vector<std::string>& tags) {
  return std::any_of(model.programs.begin(), model.programs.end(), [&](const auto& program) {
    return std::all_of(program.needs.begin(), program.needs.end(),
                       [&](const std::string& need) { return is_among(tags, need); });
  });
}

/// "a CPU on a worker with --tag big, or an OpenCL device".
std::string describe_needs(const Model& model) {
  std::vector<std::string> choices;
  for (const ProgramVariant& program : model.programs) {
    std::string tags;
    for (const std::string& need : program.needs) {
      if (need != "cpu" && need != "opencl") tags += " --tag " + printable(shell_word(need));
    }
    choices.push_back((is_among(program.needs, "cpu") ? "a CPU" : "an OpenCL device") +
                      (tags.empty() ? "" : " on a worker with" + tags));
  }
  return fmt::format("{}", fmt::join(choices, ", or "));
}

}  // namespace

ProgramRounds::ProgramRounds(const Job& job, const Token& token, PrivateFarm* own_farm, int wake,
                             Log tell, bool accounted)
    : FarmRounds(job, {.retries = job.model.retries, .accounted = accounted}, token, own_farm, wake,
                 std::move(tell)),
      checker_(job.model, *this) {
  for (const ProgramVariant& program : model_.programs) {
    LocalVariant variant{.needs = program.needs,
                         .files = files_to_ship(job.folder, program.files),
                         .per_core = is_among(program.needs, "cpu") &&
                                     !placeholders_in(program.command).contains("threads")};
    const fs::path manifest = manifests_.path() / std::to_string(variants_.size());
    write_file(manifest, program.serve ? points_manifest(model_, variants_.size())
                                       : calls_manifest(model_, variants_.size()));
    variant.files[manifest_name] = manifest;
    variants_.push_back(std::move(variant));
  }
  ProgramRounds::equip_job();
}

void ProgramRounds::equip_job() {
  for (const LocalVariant& variant : variants_) client_.add_variant(job_, variant);
}

void ProgramRounds::submit_round() {
  strands_ = StrandIndex(round_->strands);
  submit(encode(*round_, checker_.request_for(*round_)),
         round_->wants_values || model_.samples_per_call > 0);
}

std::optional<Delivery> ProgramRounds::next(std::chrono::milliseconds timeout) {
  auto event = next_event(timeout);
  if (!event) return std::nullopt;
  if (RangeResult* done = take_result(*event)) {
    ProgramResult result = decode_program_result(done->result);
    if (result.report.variant >= variants_.size()) refuse_result();
    if (model_.samples_per_call > 0) {
      result.reply = reply_from_calls(done->range, result);
    } else {
      checker_.add_served(result.report, done->range.size(), done->compute_seconds);
    }
    return Delivery{done->range, std::move(result.reply), done->worker, done->device,
                    done->compute_seconds};
  }
  std::visit([this](const auto& other) { this->handle(other); }, *event);
  return std::nullopt;
}

std::string ProgramRounds::reply_from_calls(Range range, const ProgramResult& calls) {
  const std::vector<double> values = decode_reply(calls.reply).values;
  const auto is_finite = [](double x) { return std::isfinite(x); };
  const bool are_finite = std::all_of(values.begin(), values.end(), is_finite);
  if (values.size() != range.size() * shape_.outputs || !(are_finite || checker_.is_probing()))
    refuse_result();
  Reply reply;
  std::vector<SlotSum> terms;
  for (std::uint64_t item = range.begin; item < range.end; ++item) {
    const StrandPiece piece = strands_.first_piece({item, item + 1});
    const auto outputs =
        std::span(values).subspan((item - range.begin) * shape_.outputs, shape_.outputs);
    checker_.add_call(calls.report.variant, piece, outputs);
    if (checker_.is_probing()) continue;
    terms.clear();
    for (std::uint32_t slot = 0; slot < outputs.size(); ++slot) {
      if (outputs[slot] != 0) terms.push_back({piece.strand, slot, BinnedSum(outputs[slot])});
    }
    merge_sums(reply.sums, terms);
  }
  if (round_->wants_values) reply = {.values = values};
  return encode(reply);
}

void ProgramRounds::handle(const PoolChanged& pool) {
  const auto& devices = pool.device_tags;
  const bool any_fits = std::any_of(devices.begin(), devices.end(), [&](const auto& tags) {
    return any_program_fits(model_, tags);
  });
  if (!any_fits && !is_waiting_ && own_farm_ == nullptr) {
    tell_(fmt::format("{}; waiting for {} (`dicemill worker`)",
                      devices.empty() ? "the farm has no workers" : "no worker fits this job",
                      describe_needs(model_)));
  }
  is_waiting_ = !any_fits;
}

void ProgramRounds::handle(const DeviceRefused& refusal) const {
  const std::string text = fmt::format("{} on {} cannot run this job's program: {}", refusal.device,
                                       refusal.worker, refusal.reason);
  if (own_farm_ != nullptr) throw Error("{}", text);
  tell_(text);
}

void ProgramRounds::handle(const ItemFailed& failure) {
  throw Error("the program failed on {} ({}): {}", failure.worker, failure.device, failure.cause);
}

DeviceOptions devices_for_programs(const Model& model, DeviceOptions asked) {
  const bool takes_cpu =
      asked.device != "opencl" && any_program_fits(model, find_cpu(asked.cpu_level).tags);
  const bool takes_opencl = asked.device != "cpu" && any_program_fits(model, {"opencl"});
  if (!takes_cpu && !takes_opencl) {
    throw InputError("this job needs {}, which this run lacks; {}", describe_needs(model),
                     asked.device.empty() ? "run it on a farm (--farm)"
                                          : "drop --device, or run it on a farm (--farm)");
  }
  if (!takes_cpu) asked.device = "opencl";
  if (!takes_opencl) asked.device = "cpu";
  return asked;
}

}  // namespace dicemill
