#include "programs/runners/map_runner.hpp"

#include <atomic>
#include <cerrno>
#include <csignal>
#include <fstream>
#include <limits>
#include <thread>

#include "common/base/units.hpp"
#include "programs/process/program.hpp"
#include "programs/runners/collector.hpp"

namespace dicemill {
namespace {

// Past either, the rest of a range goes back, for any copy to take.
constexpr auto longest_map_range = std::chrono::milliseconds(400);
constexpr std::size_t largest_map_range = 1U << 20U;

// Of all copies, which have this process to themselves. A refusal gives back every copy's lines,
// and so is safe only while none has run.
std::atomic<bool> any_command_ran = false;

// Whether the loader or `env` gave up before the command's own code began.
bool failed_to_load(const std::string& program, const fs::path& folder, const MapOutput& output) {
  const std::string said = output.err.substr(0, output.err.find('\n'));
  const auto says = [&](const std::string& part) { return said.find(part) != std::string::npos; };
  if (output.failure.empty() || !output.out.empty()) return false;
  if (said.starts_with(program + ": ")) {
    return said.starts_with(program + ": error while loading shared libraries: ") ||
           says("' not found (required by ");
  }
  std::string launcher;
  std::string interpreter;
  return output.failure == Exit{.status = 127}.describe() && said.starts_with("/usr/bin/env: ") &&
         std::ifstream(folder / program) >> launcher >> interpreter &&
         launcher == "#!/usr/bin/env" && says(interpreter);
}

// Slurm and service managers send SIGTERM to all of a worker's processes, one after another. It is
// blocked in ours, and so stays pending, but there it may also have come from a command.
bool ended_with_its_worker(const Exit& exit) {
  if (exit.signal != SIGTERM && exit.status != 128 + SIGTERM) return false;
  for (int look = 0; !CommandTable::instance().supervisor_got_sigterm; ++look) {
    sigset_t pending;
    const bool is_likely = sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
    if (look >= (is_likely ? 200 : 20)) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

class MapRunner : public Runner {
 public:
  explicit MapRunner(ProgramContext place) : place_(std::move(place)) {}

  void set_batch(std::string_view payload) override {
    order_ = unpack_order(payload);
    if (!order_.folder.empty()) place_.folder = order_.folder;
    if (order_.collects && !collector_) collector_.emplace(place_.folder);
  }

  void set_inputs(std::vector<std::string>&& inputs) override { inputs_ = std::move(inputs); }

  Outcome run(Range range) override {
    if (inputs_.size() != range.size()) throw Error("a range came without its lines");
    const TimePoint end = Clock::now() + longest_map_range;
    Outcome outcome{.items_left = range.size()};
    for (const std::string& input : inputs_) {
      try {
        pack_output(run_line(unpack_command(input)), outcome.result);
      } catch (const RangeCancelled&) {
        if (outcome.items_left == range.size()) throw;
        break;
      }
      --outcome.items_left;
      if (Clock::now() > end || outcome.result.size() > largest_map_range) break;
    }
    return outcome;
  }

 private:
  MapOutput run_line(const MapCommand& command) {
    MapOutput output;
    std::size_t room = largest_map_output;
    const TimePoint start = Clock::now();
    bool host_is_unfit = false;
    std::string cause;
    // Its files are safe from the worker's cleaning for as long as this lives.
    std::optional<Program> program;
    try {
      output.failure = execute(command, program, output, room);
      host_is_unfit = failed_to_load(command.arguments.front(), place_.folder, output);
      if (host_is_unfit) {
        cause = fmt::format("`{}` cannot start: {}", command.arguments.front(),
                            output.err.substr(0, output.err.find('\n')));
      }
    } catch (const CannotStart& error) {
      host_is_unfit = error.number != E2BIG && error.number != ETXTBSY;
      cause = output.failure = error.what();
    } catch (const Error& error) {
      output.failure = error.what();
    }
    if (program) program->finish();
    if (host_is_unfit && !order_.program_varies && !any_command_ran) {
      throw Error("{}", cause);
    }
    any_command_ran = true;
    output.microseconds = static_cast<std::uint64_t>(1e6 * in_seconds(Clock::now() - start));
    collect(command, output, room);
    if (const auto why = program ? program->why_killed() : std::nullopt) output.failure = *why;
    return output;
  }

  // Returns the failure.
  std::string execute(const MapCommand& command, std::optional<Program>& program, MapOutput& output,
                      std::size_t& room) const {
    const auto into = [&room](std::string& kept) {
      return [&room, &kept](std::string_view text) {
        if (text.size() > room) {
          kept.clear();
          throw Error("it printed more than the limit of {}", size_text(largest_map_output));
        }
        room -= text.size();
        kept += text;
      };
    };
    program.emplace(place_, Program::Setup{.arguments = command.arguments,
                                           .environment = order_.environment,
                                           .on_out = into(output.out),
                                           .on_err = into(output.err),
                                           .output_is_kept = true,
                                           .inherits_environment = order_.folder.empty()});
    TimeLimit limit(order_.timeout_ms == 0 ? std::numeric_limits<double>::infinity()
                                           : static_cast<double>(order_.timeout_ms) / 1000);
    const bool timed_out = program->wait(limit) == Program::Wake::timed_out;
    const bool left_output_open = timed_out && program->has_exited();
    const Exit exit = program->finish();
    if (timed_out) {
      return fmt::format(
          "timed out after {:g} s{}", limit.seconds(),
          left_output_open ? ", as a process that it left kept its output open" : "");
    }
    if (ended_with_its_worker(exit)) throw RangeCancelled();
    return exit.succeeded() ? "" : exit.describe();
  }

  void collect(const MapCommand& command, MapOutput& output, std::size_t& room) {
    if (!collector_) return;
    for (const std::string& glob : command.globs) {
      try {
        collector_->take(glob, room, output.files);
      } catch (const std::runtime_error& error) {
        if (!output.failure.empty()) output.failure += ", and ";
        output.failure += fmt::format("cannot collect: {}", error.what());
      }
    }
  }

  ProgramContext place_;
  MapOrder order_;
  std::optional<Collector> collector_;
  std::vector<std::string> inputs_;
};

}  // namespace

std::unique_ptr<Runner> load_map_runner(const ProgramContext& place) {
  return std::make_unique<MapRunner>(place);
}

}  // namespace dicemill
