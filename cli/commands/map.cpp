#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>

#include "cli/commands/commands.hpp"
#include "cli/flags/device_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "common/base/error.hpp"
#include "common/base/os/signals.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

/// Any signal stops the map, and a Ctrl-C after that cuts its winding down short.
class MapInterrupts {
 public:
  MapInterrupts() : listener_([this] { listen(); }) {}
  MapInterrupts(const MapInterrupts&) = delete;
  MapInterrupts& operator=(const MapInterrupts&) = delete;
  ~MapInterrupts() { is_over_.set(); }

  std::stop_source stop;
  std::stop_source abandon;

 private:
  void listen() {
    std::array<pollfd, 2> sources = {
        {{signals_.descriptor(), POLLIN, 0}, {is_over_.descriptor(), POLLIN, 0}}};
    while (TEMP_FAILURE_RETRY(poll(sources.data(), sources.size(), -1)) > 0 &&
           sources[1].revents == 0) {
      if (signals_.take() == SIGINT && stop.stop_requested()) abandon.request_stop();
      stop.request_stop();
    }
  }

  StopSignals signals_;
  Wakeup is_over_;
  std::jthread listener_;
};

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
    MapJob job = read_job();
    FarmOptions options = farm_.options(local_, devices_.options());
    const MapInterrupts interrupts;
    job.stop = interrupts.stop.get_token();
    job.abandon = interrupts.abandon.get_token();
    options.tell = [](const std::string& text) {
      std::fprintf(stderr, "dicemill: %s\n", printable(text).c_str());
    };
    if (isatty(STDIN_FILENO) != 0)
      options.tell("reading lines from the terminal; Ctrl-D ends them");
    const MapTotals totals = Farm(options).map(job);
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
  [[nodiscard]] MapJob read_job() const {
    if (job_log_ == "") throw InputError("--joblog is empty; name a file");
    return {.command = command_,
            .colsep = colsep_,
            .files = files_,
            .collect = collect_,
            .needs = needs_,
            .timeout_seconds =
                timeout_ ? std::optional(parse_duration(*timeout_, "--timeout")) : std::nullopt,
            .retries = retries_ ? parse_count(*retries_, "--retries") : 0,
            .halt_after = halt_after(),
            .job_log = job_log_.value_or(""),
            .resume = resumes_,
            .resume_failed = resumes_failed_,
            .name = name_.value_or("")};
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
