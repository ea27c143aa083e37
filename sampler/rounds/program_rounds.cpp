#include "sampler/rounds/program_rounds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "common/base/error.hpp"
#include "common/client/shipping.hpp"
#include "kernels/device.hpp"
#include "programs/call_command.hpp"
#include "programs/load.hpp"
#include "programs/runners/call_runner.hpp"
#include "programs/runners/points_runner.hpp"
#include "programs/runners/solver_runner.hpp"

namespace dicemill {
namespace {

[[noreturn]] void refuse_result() {
  throw Error("a result does not fit its round; run the same version of dicemill on every host");
}

bool is_among(const std::vector<std::string>& tags, const std::string& tag) {
  return std::find(tags.begin(), tags.end(), tag) != tags.end();
}

JobNeeds needs_of_programs(const FarmAccess& access, const Model& model) {
  std::vector<Tags> variants;
  for (const ProgramVariant& program : model.programs) variants.push_back(program.needs);
  JobNeeds needs = JobNeeds::any_of(variants, "this job's program");
  if (access.token) return needs;
  // A private farm gets just the kinds of device that some program can use.
  const DeviceOptions& asked = access.devices;
  const bool takes_cpu = asked.device != "opencl" && needs.fits(find_cpu(asked.cpu_level).tags);
  const bool takes_opencl = asked.device != "cpu" && needs.fits({"opencl"});
  if (!takes_cpu && !takes_opencl) throw needs.unmet_by(asked);
  if (takes_cpu != takes_opencl) needs.private_device = takes_cpu ? "cpu" : "opencl";
  return needs;
}

}  // namespace

ProgramRounds::ProgramRounds(FarmAccess& access, const Job& job, bool accounted)
    : FarmRounds(access, job, {.retries = job.model.retries, .accounted = accounted},
                 needs_of_programs(access, job.model)),
      checker_(job.model, *this) {
  for (const ProgramVariant& program : model_.programs) {
    LocalVariant variant{.needs = program.needs,
                         .files = files_to_ship(job.folder, program.files),
                         .per_core = is_among(program.needs, "cpu") &&
                                     !placeholders_in(program.command).contains("threads")};
    const fs::path manifest = manifests_.path() / std::to_string(variants_.size());
    write_file(manifest, program.serve        ? points_manifest(model_, variants_.size())
                         : model_.is_solver() ? solver_manifest(model_)
                                              : calls_manifest(model_, variants_.size()));
    variant.files[manifest_name] = manifest;
    variants_.push_back(std::move(variant));
  }
}

void ProgramRounds::add_variants() {
  for (const LocalVariant& variant : variants_) client().add_variant(job_, variant);
}

std::string ProgramRounds::encode_round(const Round& round, RoundUse use) {
  strands_ = StrandIndex(round.strands);
  return encode(round, checker_.request_for(round, use));
}

Delivery ProgramRounds::deliver(const Round& round, RangeResult result) {
  ProgramResult decoded = decode_program_result(result.result);
  if (decoded.report.variant >= variants_.size()) refuse_result();
  if (!decoded.report.failure.empty())
    throw Error("the model failed on {} {}", result.worker, decoded.report.failure);
  if (model_.samples_per_call > 0) {
    result.result = reply_from_calls(round, result.range, decoded);
  } else {
    checker_.add_served(decoded.report, result.range.size(), result.compute_seconds);
    result.result = std::move(decoded.reply);
  }
  return delivery_of(std::move(result));
}

std::string ProgramRounds::reply_from_calls(const Round& round, Range range,
                                            const ProgramResult& calls) {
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
  if (round.wants_values) reply = {.values = values};
  return encode(reply);
}

std::string ProgramRounds::describe(const ItemFailed& failure, const Round& /*round*/) const {
  return fmt::format("the program failed on {} ({}): {}", failure.worker, failure.device,
                     failure.cause);
}

}  // namespace dicemill
