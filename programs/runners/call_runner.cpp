#include "programs/runners/call_runner.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "kernels/portable/philox.h"
#include "programs/call_command.hpp"
#include "programs/call_output.hpp"
#include "programs/process/program.hpp"
#include "programs/program_wire.hpp"

namespace dicemill {
namespace {

struct CallSpec {
  std::size_t variant = 0;
  std::vector<std::string> command;
  std::vector<double> low;
  std::vector<double> high;
  std::vector<std::string> parameters;
  std::size_t outputs = 0;
  std::uint64_t samples = 0;
  double timeout = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CallSpec, variant, command, low, high, parameters, outputs,
                                   samples, timeout)

class CallRunner final : public Runner {
 public:
  CallRunner(CallSpec spec, ProgramContext place)
      : spec_(std::move(spec)),
        place_(std::move(place)),
        shape_{.axes = spec_.low.size(),
               .parameters = spec_.parameters.size(),
               .outputs = spec_.outputs,
               .slots = spec_.outputs} {}

  void set_batch(std::string_view payload) override {
    ProgramBatch batch = decode_program_batch(payload, shape_);
    round_ = std::move(batch.round);
    probe_seeds_ = std::move(batch.probe.seeds);
    strands_ = StrandIndex(round_.strands);
    weight_ = 1;
    for (std::size_t axis = round_.pinned_axes; axis < shape_.axes; ++axis) {
      weight_ *= spec_.high.at(axis) - spec_.low[axis];
    }
    for (std::size_t i = 0; i < shape_.parameters; ++i) {
      values_[spec_.parameters[i]] = fmt::to_string(round_.parameters[i]);
    }
    values_["samples"] = fmt::to_string(spec_.samples);
    values_["threads"] = fmt::to_string(place_.threads);
    values_["platform"] = place_.platform_index();
    values_["device"] = place_.device_index();
  }

  Outcome run(Range range) override {
    Reply reply;
    for (std::uint64_t item = range.begin; item < range.end; ++item) {
      const StrandPiece piece = strands_.first_piece({item, item + 1});
      values_["seed"] =
          fmt::to_string(!probe_seeds_.empty() ? probe_seeds_.at(item)
                                               : seed_of_call(round_.seed, piece.first_address));
      values_["lo"] = corner(piece.box, 0);
      values_["hi"] = corner(piece.box, 1);
      try {
        const std::vector<double> outputs =
            call_for_numbers(place_, filled_command(spec_.command, values_),
                             {spec_.outputs, spec_.timeout, weight_});
        reply.values.insert(reply.values.end(), outputs.begin(), outputs.end());
      } catch (const Error& error) {
        if (probe_seeds_.empty()) throw ItemError(item, error.what());
        reply.values.insert(reply.values.end(), spec_.outputs, NAN);
      }
    }
    return {encode(reply, {.variant = spec_.variant})};
  }

 private:
  /// `side` is 0 for the low corner, and 1 for the high one.
  [[nodiscard]] std::string corner(std::uint64_t box, double side) const {
    std::vector<double> point(shape_.axes);
    for (std::size_t axis = 0; axis < shape_.axes; ++axis) {
      const std::size_t start = 2 * (box * shape_.axes + axis);
      const double at =
          round_.boxes.empty() ? side : round_.boxes[start] + side * round_.boxes[start + 1];
      point[axis] = axis < round_.pinned_axes
                        ? at
                        : std::lerp(spec_.low[axis], spec_.high[axis], std::clamp(at, 0.0, 1.0));
    }
    return fmt::format("{}", fmt::join(point, ","));
  }

  CallSpec spec_;
  ProgramContext place_;
  Shape shape_;
  Round round_;
  std::vector<std::uint32_t> probe_seeds_;
  StrandIndex strands_;
  double weight_ = 1;
  PlaceholderValues values_;
};

}  // namespace

std::vector<double> call_for_numbers(const ProgramContext& place,
                                     std::vector<std::string> arguments, const CallRules& rules) {
  LastLine last;
  Program program(place, {.arguments = std::move(arguments),
                          .on_out = [&](std::string_view text) { last.add(text); }});
  TimeLimit limit(rules.timeout);
  const bool is_late = program.wait(limit) == Program::Wake::timed_out;
  const Exit exit = program.finish();
  try {
    if (is_late) {
      throw Error("outlasted its timeout of {:g} s (`timeout` under [model])", rules.timeout);
    }
    if (!exit.succeeded() || program.why_killed()) throw Error("ended with {}", exit.describe());
    std::vector<double> outputs = numbers_in_line(last.line(), rules.outputs, rules.has_logarithms);
    for (double& output : outputs) {
      if (std::isfinite(output) && !std::isfinite(output * rules.weight))
        throw Error("printed a number too large for the bounds' volume");
      output *= rules.weight;
    }
    return outputs;
  } catch (const Error& what) {
    throw Error("{}", program.describe(what.what()));
  }
}

// A Feistel network permutes 32 bits, and is repeated until it lands among the seeds. Neighbouring
// calls get unrelated seeds, which weak generators need.
std::uint32_t seed_of_call(std::uint64_t run_seed, std::uint64_t call) {
  if (call >= most_program_calls) throw Error("there is no seed left for call {}", call);
  auto bits = static_cast<std::uint32_t>(call);
  do {
    for (std::uint64_t step = 0; step < 4; ++step) {
      const auto mask = static_cast<std::uint16_t>(dm_philox(run_seed, bits & 0xffffU, step).low);
      bits = (bits << 16U) | ((bits >> 16U) ^ mask);
    }
  } while (bits >= most_program_calls);
  return bits + 1;
}

std::string calls_manifest(const Model& model, std::size_t variant) {
  CallSpec spec{.variant = variant,
                .command = model.programs.at(variant).command,
                .outputs = model.outputs.size(),
                .samples = model.samples_per_call,
                .timeout = model.timeout_seconds};
  for (const Bounds& bounds : model.bounds) {
    spec.low.push_back(bounds.low);
    spec.high.push_back(bounds.high);
  }
  for (const Parameter& parameter : model.parameters) spec.parameters.push_back(parameter.name);
  nlohmann::json manifest = spec;
  manifest["kind"] = "calls";
  return manifest.dump();
}

std::unique_ptr<Runner> load_call_runner(const std::string& manifest, const ProgramContext& place) {
  return std::make_unique<CallRunner>(nlohmann::json::parse(manifest).get<CallSpec>(), place);
}

}  // namespace dicemill
