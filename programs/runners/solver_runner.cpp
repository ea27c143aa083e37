#include "programs/runners/solver_runner.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "programs/process/server.hpp"
#include "programs/runners/call_runner.hpp"
#include "programs/solver_arguments.hpp"

namespace dicemill {
namespace {

class SolverRunner final : public Runner {
 public:
  SolverRunner(const nlohmann::json& manifest, ProgramContext place)
      : place_(std::move(place)),
        command_(manifest.at("command")),
        arguments_(manifest.at("arguments").get<SolverArguments>()),
        model_(manifest.at("model").get<std::vector<double>>()),
        rules_{.outputs = model_.own_outputs(),
               .timeout = model_.shape().timeout_seconds,
               .has_logarithms = manifest.at("has_logarithms")} {}

  void set_batch(std::string_view payload) override {
    model_.set_round(decode_round(payload, model_.shape()));
  }

  Outcome run(Range range) override {
    const ModelPoints points = model_.points_in(range);
    Reply reply;
    for (std::size_t i = 0; i < range.size(); ++i) {
      PlaceholderValues values = values_of_call(arguments_, model_, points, i);
      values.merge(placeholders_of(place_));
      std::vector<double> outputs(rules_.outputs, NAN);
      try {
        outputs = call_for_numbers(place_, filled_command(command_, values), rules_);
      } catch (const Error& error) {
        if (!points.are_excused[i]) throw ItemError(range.begin + i, error.what());
      }
      reply.values.insert(reply.values.end(), outputs.begin(), outputs.end());
    }
    return {encode(reply)};
  }

 private:
  ProgramContext place_;
  std::vector<std::string> command_;
  SolverArguments arguments_;
  HostModel model_;
  CallRules rules_;
};

}  // namespace

std::string solver_manifest(const Model& model) {
  return nlohmann::json{{"kind", "solver"},
                        {"command", model.programs.front().command},
                        {"arguments", solver_arguments(model)},
                        {"model", HostModel(model).packed()},
                        {"has_logarithms", !model.log_outputs.empty()}}
      .dump();
}

std::unique_ptr<Runner> load_solver_runner(const std::string& manifest,
                                           const ProgramContext& place) {
  return std::make_unique<SolverRunner>(nlohmann::json::parse(manifest), place);
}

}  // namespace dicemill
