#include "cli/ssh/remote_workers.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include "cli/ssh/bundle.hpp"
#include "common/base/hash.hpp"
#include "common/base/os/process.hpp"

namespace dicemill {
namespace {

void run_on_all_hosts(const SshTargets& targets, const HostTask& task) {
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto take_hosts = [&] {
    for (std::size_t index = next++; index < targets.hosts.size(); index = next++) {
      HostOutcome outcome{.host = targets.hosts[index]};
      try {
        outcome.text = run_over_ssh(outcome.host, targets.ssh, task);
        outcome.succeeded = true;
      } catch (const std::exception& error) {
        outcome.text = error.what();
      }
      const std::lock_guard lock(reporting);
      targets.report(outcome);
    }
  };
  std::vector<std::jthread> threads(std::min(targets.parallel, targets.hosts.size()));
  for (std::jthread& thread : threads) thread = std::jthread(take_hosts);
}

}  // namespace

void start_remote_workers(const SshTargets& targets, const Token& token,
                          const std::vector<std::string>& worker_flags) {
  require_role(token, Role::worker);
  ProgramBundle bundle(own_program());
  utsname system{};
  uname(&system);
  std::string settings = bundle.id() + format_token(token);
  for (const std::string& flag : worker_flags) settings += '\0' + flag;

  HostTask task{
      .call = {"start", std::to_string(targets.ssh.timeout.count()), system.machine, bundle.id(),
               bundle.program_hash(), content_hash(settings), format_token(token)},
      .archive = [&]() -> std::string_view { return bundle.archive(); }};
  task.call.insert(task.call.end(), worker_flags.begin(), worker_flags.end());
  run_on_all_hosts(targets, task);
}

void stop_remote_workers(const SshTargets& targets) {
  run_on_all_hosts(targets, {.call = {"stop", std::to_string(targets.ssh.timeout.count())}});
}

}  // namespace dicemill
