#include "programs/runners/tasks_runner.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "programs/process/server.hpp"
#include "programs/stream.hpp"

namespace dicemill {
namespace {

constexpr std::size_t enough_answer_bytes = 16U << 20U;

class TasksRunner final : public Runner {
 public:
  TasksRunner(const nlohmann::json& manifest, const ProgramContext& place)
      : server_(place, {.arguments = filled_command(manifest.at("command"), placeholders_of(place)),
                        .greeting = tasks_greeting,
                        .timeout_seconds = manifest.at("timeout")}) {}

  void set_batch(std::string_view /*payload*/) override {}
  void set_inputs(std::vector<std::string>&& inputs) override { tasks_ = std::move(inputs); }

  Outcome run(Range range) override {
    if (tasks_.size() != range.size()) throw Error("a range came without its tasks");
    for (const std::string& task : tasks_) server_.ask(task);
    Outcome outcome;
    std::uint64_t item = range.begin;
    try {
      for (; item < range.end && outcome.result.size() < enough_answer_bytes; ++item) {
        append_message(outcome.result, item, server_.answer());
      }
      server_.abandon();
    } catch (const ServerError& error) {
      throw ItemError(std::min(item, range.end - 1), error.what());
    }
    outcome.loading_seconds = server_.take_starting_seconds();
    return outcome;
  }

 private:
  Server server_;
  std::vector<std::string> tasks_;
};

}  // namespace

std::string tasks_manifest(const std::vector<std::string>& command, double timeout_seconds) {
  check_serving_command(command, {});
  return nlohmann::json{{"kind", "tasks"},
                        {"command", command},
                        {"timeout", std::min(timeout_seconds, std::numeric_limits<double>::max())}}
      .dump();
}

std::unique_ptr<Runner> load_tasks_runner(const std::string& manifest,
                                          const ProgramContext& place) {
  return std::make_unique<TasksRunner>(nlohmann::json::parse(manifest), place);
}

}  // namespace dicemill
