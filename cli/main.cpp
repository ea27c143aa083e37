#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.hpp"
#include "common/base/error.hpp"
#include "common/base/suggest.hpp"
#include "common/base/text.hpp"

namespace dicemill {
namespace {

struct Subcommand {
  const char* name;
  CommandAction (*declare)(Flags&);
  /// Empty for the commands that only dicemill itself runs.
  std::string_view summary;
};

constexpr std::array subcommands = {
    Subcommand{"run", declare_run, "Run a job file"},
    Subcommand{"integrate", declare_integrate, "Integrate a C expression in x[i]"},
    Subcommand{"resume", declare_resume, "Go on with a run, also to a tighter target"},
    Subcommand{"samples", declare_samples, "Write a run's samples as CSV or .npy"},
    Subcommand{"explain", declare_explain,
               "Say whether a job's model uses vector lanes, and why not"},
    Subcommand{"map", declare_map, "Run a command once for each line of standard input"},
    Subcommand{"submit", declare_submit, "Hand a job file to the farm, and print the job's id"},
    Subcommand{"jobs", declare_jobs, "List the jobs that were submitted"},
    Subcommand{"fetch", declare_fetch, "Print a submitted job's result, and save its run file"},
    Subcommand{"broker", declare_broker, "Start a farm"},
    Subcommand{"token", declare_token, "Print a token that admits a worker, submitter or watcher"},
    Subcommand{"sampler", declare_sampler, "Keep submitted jobs going"},
    Subcommand{"worker", declare_worker, "Lend this machine's devices to a farm"},
    Subcommand{"launch", declare_launch, "Start or stop workers on other machines, over ssh"},
    Subcommand{"status", declare_status, "Show a farm's workers and jobs"},
    Subcommand{"top", declare_top, "Follow a farm in the terminal"},
    Subcommand{"watch", declare_watch, "Follow a farm, as JSON lines"},
    Subcommand{"metrics", declare_metrics, "Serve a farm's figures to Prometheus"},
    Subcommand{"hosts", declare_hosts, "Show each machine's load, or list the idle ones"},
    Subcommand{"imbalance", declare_imbalance, "Account for the time that a run lost"},
    Subcommand{"report", declare_report, "Make a web page of a run"},
    Subcommand{"pause", declare_pause, "Stop the work on this machine, or on a worker by name"},
    Subcommand{"unpause", declare_unpause, "End a pause or a drain"},
    Subcommand{"drain", declare_drain, "Let a worker finish its work, and give it no more"},
    Subcommand{"cancel", declare_cancel, "End a job"},
    Subcommand{"tune", declare_tune, "Show or change how jobs' messages travel"},
    Subcommand{"doctor", declare_doctor, "Check this machine, and say how to mend it"},
    Subcommand{"private-broker", declare_private_broker, ""},
    Subcommand{"private-worker", declare_private_worker, ""},
    Subcommand{"executor", declare_executor, ""},
    Subcommand{"local-executor", declare_local_executor, ""},
    Subcommand{"submitted-job", declare_submitted_job, ""},
    Subcommand{"opencl-search", declare_opencl_search, ""},
};

void print_usage(std::FILE* stream) {
  fmt::print(stream, "A Monte Carlo task farm\nUsage: dicemill COMMAND [OPTIONS]\n\nCommands:\n");
  for (const auto& command : subcommands) {
    if (!command.summary.empty()) fmt::print(stream, "  {:<11}{}\n", command.name, command.summary);
  }
  fmt::print(stream,
             "\n`dicemill COMMAND --help` lists a command's options; `dicemill --version` prints "
             "the version.\n");
}

const Subcommand& find_subcommand(const std::string& name) {
  std::vector<std::string> listed;
  for (const auto& command : subcommands) {
    if (command.name == name) return command;
    if (!command.summary.empty()) listed.emplace_back(command.name);
  }
  if (const auto meant = nearest(name, listed)) {
    throw InputError("unknown command '{}'; did you mean `dicemill {}`?", name, *meant);
  }
  throw InputError("unknown command '{}'; `dicemill --help` lists the commands", name);
}

int dispatch(std::vector<std::string> arguments, std::optional<Flags>& flags) {
  if (arguments.empty()) {
    print_usage(stderr);
    return 2;
  }
  if (arguments.size() == 2 && arguments[0] == "help") arguments = {arguments[1], "--help"};
  const std::string& first = arguments.front();
  if (first == "--version") {
    fmt::print("dicemill {}\n", DICEMILL_VERSION);
    return 0;
  }
  if (first == "--help" || first == "-h" || first == "help") {
    print_usage(stdout);
    return 0;
  }
  const Subcommand& command = find_subcommand(first);
  Flags& declared = flags.emplace(command.name, std::string(command.summary));
  const CommandAction action = command.declare(declared);
  return declared.parse({arguments.begin() + 1, arguments.end()}) ? action() : 0;
}

// Otherwise the next file or socket that we open would pass for the closed stream. Input and output
// are opened the wrong way round, so that using them still fails.
void fill_closed_streams() {
  for (const auto& [stream, mode] :
       {std::pair{STDIN_FILENO, O_WRONLY}, {STDOUT_FILENO, O_RDONLY}, {STDERR_FILENO, O_WRONLY}}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", mode) != stream) {
      throw_errno("open /dev/null in place of a closed standard stream");
    }
  }
}

// Uses stdio, which unlike fmt does not throw if nobody reads.
void report(const std::exception& error, bool as_json) {
  std::fprintf(stderr, "dicemill: %s\n", printable(error.what(), true).c_str());
  if (!as_json) return;
  const nlohmann::ordered_json failure = {
      {"format", 1}, {"status", "failed"}, {"error", error.what()}};
  std::puts(failure.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace).c_str());
}

}  // namespace
}  // namespace dicemill

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if memory runs out
  using namespace dicemill;
  std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, children would end with no status
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a limit on file sizes is reported like a full disk
  std::optional<Flags> flags;
  try {
    fill_closed_streams();
    const int status = dispatch({argv + 1, argv + argc}, flags);
    if (std::fflush(stdout) != 0) throw_errno("write to standard output");
    // Each command deals with a closed pipe itself. This catches an output that was never open.
    if (std::ferror(stdout) != 0 && (fcntl(STDOUT_FILENO, F_GETFL) & O_ACCMODE) == O_RDONLY) {
      throw Error("cannot write to standard output, which is closed");
    }
    return status;
  } catch (const std::exception& error) {
    report(error, flags && flags->saw("--json"));
    return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 1;
  }
}
