#include "worker/sandbox/bounds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.hpp"
#include "worker/sandbox/scratch_cleaner.hpp"
#include "worker/sandbox/usage.hpp"

namespace dicemill {
namespace {

constexpr std::size_t most_processes = 2048;
constexpr std::size_t most_processes_per_thread = 16;

std::string amount_text(std::uint64_t used, std::uint64_t bound, const ExecutorSetup& setup) {
  const std::string limit = fmt::format("this {}'s limit of {}", setup.starter, size_text(bound));
  if (used > bound) return "more than " + limit;
  return fmt::format("{}, the most of the commands that together passed {}", size_text(used),
                     limit);
}

}  // namespace

std::string scratch_limit_message(std::uint64_t used, const ExecutorSetup& setup) {
  return fmt::format("it wrote {} of scratch files; `dicemill {} --scratch SIZE` sets that",
                     amount_text(used, setup.scratch, setup), setup.starter);
}

std::optional<std::string> ExecutorBounds::enforce(std::vector<pid_t> processes) {
  job_folder_ = CommandTable::instance().job_folder.get();
  std::set<pid_t> dying;
  std::erase_if(processes, [&](pid_t process) {
    return killed_.contains(process) && dying.insert(process).second;
  });
  killed_ = std::move(dying);

  std::optional<std::string> complaint;
  if (setup_.memory != 0) complaint = bound_processes(processes);
  std::erase_if(processes, [&](pid_t process) { return killed_.contains(process); });
  if (setup_.memory != 0 && !complaint) complaint = bound_memory(processes);
  if (setup_.scratch != 0 && !complaint) complaint = bound_scratch(processes);
  return complaint;
}

void ExecutorBounds::kill_largest(const std::vector<pid_t>& processes, std::uint64_t bound,
                                  const auto& use, const auto& cause) {
  std::multimap<std::uint64_t, ListedCommand, std::greater<>> by_use;
  std::uint64_t total = 0;
  for (const ListedCommand& command : list_commands(processes, executor_)) {
    if (!command.processes.empty()) total += by_use.emplace(use(command), command)->first;
  }
  for (const auto& [used, command] : by_use) {
    if (total <= bound) return;
    total -= used;
    if (!command.blame(cause(used))) continue;
    command.kill();
    killed_.insert(command.processes.begin(), command.processes.end());
  }
}

std::optional<std::string> ExecutorBounds::bound_processes(const std::vector<pid_t>& processes) {
  const std::size_t bound = std::max(most_processes, most_processes_per_thread * setup_.threads);
  if (processes.size() <= bound) return std::nullopt;
  const auto cause = [&](std::uint64_t used) {
    return fmt::format("it ran {} the limit of {} processes at once",
                       used > bound ? "more than" : "the most when all commands passed", bound);
  };
  if (job_folder_.empty()) return cause(processes.size());
  kill_largest(
      processes, bound, [](const ListedCommand& command) { return command.processes.size(); },
      cause);
  return std::nullopt;
}

std::optional<std::string> ExecutorBounds::bound_memory(std::vector<pid_t> processes) {
  std::uint64_t total = 0;
  if (!job_folder_.empty()) {
    // The executor's own memory mostly holds its commands' output, which is charged to those
    // commands.
    std::erase(processes, executor_);
    for (const auto& row : CommandTable::instance().rows()) {
      if (row.is_taken) total += row.output_bytes;
    }
  }
  auto memory = memory_used_by(processes, setup_.memory - std::min(total, setup_.memory));
  for (const auto& [process, bytes] : memory) total += bytes;
  if (total <= setup_.memory) return std::nullopt;

  const auto cause = [&](std::uint64_t used) {
    return fmt::format("it used {} of memory; `dicemill {} --memory SIZE` sets that",
                       amount_text(used, setup_.memory, setup_), setup_.starter);
  };
  if (job_folder_.empty()) return cause(total);
  const auto use = [&](const ListedCommand& command) {
    std::uint64_t used = command.row != nullptr ? command.row->output_bytes.load() : 0;
    for (const pid_t process : command.processes) used += memory[process];
    return used;
  };
  kill_largest(processes, setup_.memory, use, cause);
  return std::nullopt;
}

std::optional<std::string> ExecutorBounds::bound_scratch(const std::vector<pid_t>& processes) {
  std::uint64_t total = 0;
  const auto add = [&](const char* /*path*/, const struct stat& /*file*/, std::uint64_t bytes) {
    return (total += bytes) <= setup_.scratch;
  };
  if (!visit_files(scratch_, add) || (!setup_.kept.empty() && !visit_files(setup_.kept, add))) {
    return fmt::format("it made a folder that its {} cannot look into, and so cannot measure",
                       setup_.starter);
  }
  for (const auto& [file, bytes] : files_opened_by(processes)) total += bytes;
  if (total <= setup_.scratch) return std::nullopt;
  const auto cause = [this](std::uint64_t used) { return scratch_limit_message(used, setup_); };
  if (job_folder_.empty() || processes.empty()) return cause(total);

  ScratchCleaner cleaner(scratch_, job_folder_, processes, executor_);
  if (!cleaner.shrink_to(setup_.scratch, cause)) return cause(total);
  killed_.insert(cleaner.killed().begin(), cleaner.killed().end());
  return std::nullopt;
}

}  // namespace dicemill
