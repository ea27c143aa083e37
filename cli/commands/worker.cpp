#include "worker/worker.hpp"
#include "worker/files/clean_up.hpp"

#include <csignal>

#include "cli/commands/commands.hpp"
#include "cli/flags/config_file.hpp"
#include "cli/flags/confinement_flags.hpp"
#include "cli/flags/device_flags.hpp"
#include "cli/flags/farm_flag.hpp"
#include "cli/flags/owner_flags.hpp"
#include "common/base/os/signals.hpp"
#include "common/client/private_farm.hpp"
#include "common/protocol/host.hpp"

namespace dicemill {
namespace {

void check_name(const std::string& name, std::string_view flag) {
  if (name.empty() || name.size() > wire::longest_name) {
    throw InputError("{} must have from 1 to {} bytes", flag, wire::longest_name);
  }
}

class WorkerCommand {
 public:
  explicit WorkerCommand(Flags& flags)
      : flags_(flags),
        farm_(flags),
        config_(flags.option("--config", "FILE",
                             "Defaults for these flags (default: ~/.config/dicemill/worker.toml)")),
        name_(flags.option("--name", "NAME", "What the farm calls it (default: the host's)")),
        tags_(flags.repeatable("--tag", "TAG", "Something that a job may need; repeatable")),
        devices_(flags),
        dedicated_(flags.flag("--dedicated", "Never yield, and compute at normal priority")),
        owner_(flags),
        idle_exit_(flags.option("--idle-exit", "DURATION", "Exit after this long without a job")),
        lifetime_(
            flags.option("--lifetime", "DURATION", "Drain in time to be gone after this long")),
        drain_time_(flags.option("--drain-time", "DURATION",
                                 "How long work may go on once it is leaving (default: 30s)")),
        wedged_after_(flags.option("--wedged-after", "DURATION",
                                   "Replace an executor that hangs this long (default: 10s)")),
        confinement_(flags) {}

  int operator()() const {
    StopSignals signals;
    const fs::path config = config_ ? fs::path(*config_) : default_config_file();
    const bool has_config = config_ || access(config.c_str(), F_OK) == 0;
    std::vector<fs::path> token_files;
    if (has_config) {
      check();
      token_files =
          read_config_file(config, flags_, {"--allow-read", "--owner-dir"}, [this] { check(); });
    }
    WorkerOptions chosen = options();
    if (has_config) {
      log_to_stderr("read " + config.string());
      chosen.confinement.secrets.push_back(fs::absolute(config));  // it may hold the token
      chosen.confinement.secrets.insert(chosen.confinement.secrets.end(), token_files.begin(),
                                        token_files.end());
    }
    clean_up_after_workers(chosen.confinement);
    const double drain_seconds = in_seconds(chosen.limits.drain + grace_period);
    Worker worker(farm_.require(Role::worker), std::move(chosen), signals.descriptor());
    if (const auto ending = worker.run(); ending != Worker::Ending::stopped) {
      log_to_stderr(
          ending == Worker::Ending::idle
              ? fmt::format("leaving: no job for {} (--idle-exit)", idle_exit_.value_or(""))
              : fmt::format("leaving: its --lifetime of {} is ending", lifetime_.value_or("")));
      worker.drain();
    }
    if (signals.take() == SIGTERM) {
      // `launch --stop` reads this.
      log_to_stderr(
          fmt::format("leaving: it got SIGTERM, and is gone within {:.0f} s", drain_seconds));
      // A signal to a whole batch job arrives twice, since our parent script forwards it too.
      const TimePoint echoes_end = Clock::now() + std::chrono::seconds(1);
      worker.drain();
      while (Clock::now() < echoes_end && signals.take() == SIGTERM) worker.drain();
    }
    return 0;
  }

 private:
  void check() const {
    try {
      static_cast<void>(options());
    } catch (const InputError&) {
      throw;
    } catch (const Error&) {
      return;  // no sandbox can be had, but a later line may do without
    }
  }

  [[nodiscard]] WorkerOptions options() const {
    WorkerOptions options{.name = name_.value_or(host_name()),
                          .tags = tags_,
                          .devices = devices_.options(),
                          .dedicated = dedicated_,
                          .log = log_to_stderr,
                          .owner = owner_.settings(dedicated_),
                          .host = host_identity()};
    check_name(options.name, "--name");
    for (const std::string& tag : tags_) check_name(tag, "--tag");
    read_duration(wedged_after_, "--wedged-after", options.wedged_after);
    if (idle_exit_) read_duration(idle_exit_, "--idle-exit", options.limits.idle.emplace());
    if (lifetime_) read_duration(lifetime_, "--lifetime", options.limits.lifetime.emplace());
    read_duration(drain_time_, "--drain-time", options.limits.drain);
    options.confinement = confinement_.options();
    options.confinement.secrets = farm_.files();
    return options;
  }

  Flags& flags_;
  FarmFlag farm_;
  const std::optional<std::string>& config_;
  const std::optional<std::string>& name_;
  const std::vector<std::string>& tags_;
  DeviceFlags devices_;
  const bool& dedicated_;
  OwnerFlags owner_;
  const std::optional<std::string>& idle_exit_;
  const std::optional<std::string>& lifetime_;
  const std::optional<std::string>& drain_time_;
  const std::optional<std::string>& wedged_after_;
  ConfinementFlags confinement_;
};

}  // namespace

CommandAction declare_worker(Flags& flags) { return WorkerCommand(flags); }

// Reads its token from the PrivateFarm that started it, and tells it once the devices are found.
CommandAction declare_private_worker(Flags& flags) {
  const DeviceFlags devices(flags);
  return [devices] {
    const StopSignals signals;
    clean_up_after_workers(own_jobs_confinement());
    Worker worker(parse_token(read_to_zero(STDIN_FILENO).value_or("")),
                  {.name = host_name(),
                   .devices = devices.options(),
                   .dedicated = true,
                   .confinement = own_jobs_confinement()},
                  signals.descriptor());
    write_all(STDOUT_FILENO, std::string(1, '\0'));
    worker.run();
    return 0;
  };
}

}  // namespace dicemill
