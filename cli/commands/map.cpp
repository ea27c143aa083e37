#include "api/map/map.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/flags/device_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"
#include "common/protocol/messages.hpp"

namespace dicemill {
namespace {

class MapCommand {
 public:
  explicit MapCommand(Flags& flags)
      : command_(
            flags.command_words("COMMAND",
                                "After --: what to run for each line of standard input. {} "
                                "is the line, {#} its number, {.} the line without its extension, "
                                "{/} its base name, {//} its folder, and {1} its first column")),
        colsep_(
            flags.option("--colsep", "REGEX", "Split each line into the columns {1}, {2}, ...")),
        files_(flags.repeatable("--file", "PATH", "Ship this file or folder to the workers")),
        collect_(flags.repeatable("--collect", "GLOB",
                                  "Bring back the matching files that a command writes")),
        needs_(flags.repeatable("--needs", "TAG", "Use only devices with this tag")),
        timeout_(flags.option("--timeout", "TIME", "End a command after TIME, such as 90s")),
        retries_(flags.option("--retries", "N", "Run a command that fails up to N more times")),
        halt_after_(flags.option("--halt-after", "N", "Start no more lines once N have failed")),
        job_log_(flags.option("--joblog", "FILE", "Keep a row for each finished line in FILE")),
        resumes_(flags.flag("--resume", "Skip the lines that the job log has")),
        resumes_failed_(
            flags.flag("--resume-failed", "Like --resume, but run the failed lines again")),
        name_(flags.option("--name", "NAME", "The job's name (default: the program's)")),
        farm_(flags),
        local_(flags.flag("--local", "Run on this machine, even if DICEMILL_FARM is set")),
        devices_(flags) {}

  int operator()() const {
    MapOptions options = read_options();
    const StopSignals signals;
    options.stop = signals.descriptor();
    options.tell = [](const std::string& text) {
      std::fprintf(stderr, "dicemill: %s\n", printable(text).c_str());
    };
    if (isatty(STDIN_FILENO) != 0)
      options.tell("reading lines from the terminal; Ctrl-D ends them");
    const MapTotals totals = run_map(options);
    if (totals.end == MapTotals::End::output_closed) return 128 + SIGPIPE;
    if (totals.end == MapTotals::End::stopped) {
      options.tell(fmt::format("stopped with {} lines done{}", totals.lines,
                               job_log_ ? "; add --resume to go on" : ""));
      return 128 + SIGINT;
    }
    if (totals.failed == 0) return 0;
    options.tell(fmt::format(
        "{}{} of {} lines failed{}", totals.end == MapTotals::End::halted ? "halted early: " : "",
        totals.failed, totals.lines, job_log_ ? "; --resume-failed runs them again" : ""));
    return 1;
  }

 private:
  [[nodiscard]] MapOptions read_options() const {
    if (command_.empty() || command_.front().empty()) {
      throw InputError("no command is given; write it after --, as in `dicemill map -- gzip {{}}`");
    }
    if (job_log_ == "") throw InputError("--joblog is empty; name a file");
    if ((resumes_ || resumes_failed_) && !job_log_) {
      throw InputError("--resume{} needs the run's --joblog FILE",
                       resumes_failed_ ? "-failed" : "");
    }
    for (const std::string& glob : collect_) {
      const fs::path path = glob;
      if (!glob.empty() && path.is_relative() && std::count(path.begin(), path.end(), "..") == 0) {
        continue;
      }
      throw InputError("--collect '{}' must name files inside the job's folder, such as 'out/*'",
                       glob);
    }
    for (const std::string& tag : needs_) {
      if (!tag.empty() && tag.size() <= wire::longest_name) continue;
      throw InputError("--needs takes a tag of 1 to {} bytes", wire::longest_name);
    }
    const CommandTemplate command(command_, collect_, colsep_);
    const std::string program = fs::path(command_.front()).filename();
    return {.name = name_.value_or(program.empty() || command.program_varies() ? "map" : program),
            .command = command,
            .timeout_ms = timeout_ms(),
            .files = files_,
            .needs = needs_,
            .retries = retries_ ? parse_count(*retries_, "--retries") : 0,
            .halt_after = halt_after(),
            .job_log = job_log_.value_or(""),
            .resumes = resumes_ || resumes_failed_,
            .reruns_failed = resumes_failed_,
            .farm = farm_.choose(local_, devices_.options()),
            .devices = devices_.options()};
  }

  [[nodiscard]] std::uint64_t timeout_ms() const {
    if (!timeout_) return 0;
    const double seconds = parse_duration(*timeout_, "--timeout");
    if (seconds == 0) throw InputError("--timeout must be above 0; drop it for no limit");
    return static_cast<std::uint64_t>(std::min(std::ceil(1000 * seconds), 1e18));
  }

  [[nodiscard]] std::uint64_t halt_after() const {
    if (!halt_after_) return 0;
    const std::uint64_t failures = parse_count(*halt_after_, "--halt-after");
    if (failures == 0) throw InputError("--halt-after must be 1 or more; drop it to run all lines");
    return failures;
  }

  const std::vector<std::string>& command_;
  const std::optional<std::string>& colsep_;
  const std::vector<std::string>& files_;
  const std::vector<std::string>& collect_;
  const std::vector<std::string>& needs_;
  const std::optional<std::string>& timeout_;
  const std::optional<std::string>& retries_;
  const std::optional<std::string>& halt_after_;
  const std::optional<std::string>& job_log_;
  const bool& resumes_;
  const bool& resumes_failed_;
  const std::optional<std::string>& name_;
  FarmFlag farm_;
  const bool& local_;
  DeviceFlags devices_;
};

}  // namespace

CommandAction declare_map(Flags& flags) { return MapCommand(flags); }

}  // namespace dicemill
