#include "cli/ssh/remote_workers.hpp"

#include <cmath>
#include <cstdio>

#include "cli/commands/commands.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/ssh/host_list.hpp"
#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/units.hpp"

namespace dicemill {
namespace {

// Takes whatever flags `dicemill worker` has, to pass them on.
class PassedWorkerFlags {
 public:
  explicit PassedWorkerFlags(Flags& flags) {
    Flags of_worker("worker", "");
    declare_worker(of_worker);
    const std::string help = "As for `dicemill worker`";
    for (const auto& [name, kind] : of_worker.kinds()) {
      if (name == "--farm") continue;
      if (kind == Flags::Kind::flag) {
        plain_[name] = &flags.flag(name, help);
      } else {
        valued_[name] = &flags.repeatable(name, "VALUE", help);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> words() const {
    std::vector<std::string> all;
    for (const auto& [name, given] : plain_) {
      if (*given) all.push_back(name);
    }
    for (const auto& [name, values] : valued_) {
      for (const std::string& value : *values) all.push_back(fmt::format("{}={}", name, value));
    }
    return all;
  }

 private:
  std::map<std::string, const bool*> plain_;
  std::map<std::string, const std::vector<std::string>*> valued_;
};

class LaunchCommand {
 public:
  explicit LaunchCommand(Flags& flags)
      : hosts_(flags.positionals("HOST", "As ssh takes it: NAME, USER@NAME or an alias")),
        farm_(flags),
        hostfile_(flags.option("--hostfile", "FILE", "More hosts, one on each line")),
        stop_(flags.flag("--stop", "Stop the workers that launch started; needs no token")),
        timeout_(flags.option("--timeout", "DURATION",
                              "How long a host may take to connect, join or stop (default: 20s)")),
        parallel_(flags.option("--parallel", "N", "Visit this many hosts at once (default: 10)")),
        ssh_config_(flags.option("--ssh-config", "FILE", "Read this in place of ~/.ssh/config")),
        worker_flags_(flags) {}

  int operator()() const {
    SshTargets targets = chosen_targets();
    std::size_t failed = 0;
    // Uses stdio, which unlike fmt does not throw if nobody reads.
    targets.report = [&](const HostOutcome& outcome) {
      if (!outcome.succeeded) ++failed;
      std::printf("%s: %s%s\n", outcome.host.c_str(),
                  outcome.succeeded ? "" : "failed: ", printable(outcome.text).c_str());
      std::fflush(stdout);
    };
    if (stop_) {
      stop_remote_workers(targets);
    } else {
      start_remote_workers(targets, farm_.require(Role::worker), worker_flags_.words());
    }
    const std::size_t count = targets.hosts.size();
    fmt::print("\n{} host{}: {} {}, {} failed\n", count, count == 1 ? "" : "s", count - failed,
               stop_ ? "stopped" : "in the farm", failed);
    return failed == 0 ? 0 : 1;
  }

 private:
  [[nodiscard]] SshTargets chosen_targets() const {
    SshTargets targets{.hosts = read_host_list(hosts_, hostfile_), .ssh = {.config = ssh_config_}};
    if (timeout_) {
      const double seconds = std::ceil(parse_duration(*timeout_, "--timeout"));
      if (seconds < 1 || seconds > 86400) throw InputError("--timeout must be from 1s to 1d");
      targets.ssh.timeout = std::chrono::seconds(static_cast<long>(seconds));
    }
    if (parallel_) {
      targets.parallel = parse_count(*parallel_, "--parallel");
      if (targets.parallel < 1 || targets.parallel > 100)
        throw InputError("--parallel must be from 1 to 100");
    }
    return targets;
  }

  const std::vector<std::string>& hosts_;
  FarmFlag farm_;
  const std::optional<std::string>& hostfile_;
  const bool& stop_;
  const std::optional<std::string>& timeout_;
  const std::optional<std::string>& parallel_;
  const std::optional<std::string>& ssh_config_;
  PassedWorkerFlags worker_flags_;
};

}  // namespace

CommandAction declare_launch(Flags& flags) { return LaunchCommand(flags); }

}  // namespace dicemill
