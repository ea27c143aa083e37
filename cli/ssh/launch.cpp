#include "cli/ssh/launch.hpp"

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

void visit_all_hosts(const SshTargets& tour, const HostTask& errand) {
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto visit_some = [&] {
    for (std::size_t index = next++; index < tour.hosts.size(); index = next++) {
      HostOutcome outcome{.host = tour.hosts[index]};
      try {
        outcome.text = visit_over_ssh(outcome.host, tour.ssh, errand);
        outcome.succeeded = true;
      } catch (const std::exception& error) {
        outcome.text = error.what();
      }
      const std::lock_guard lock(reporting);
      tour.report(outcome);
    }
  };
  std::vector<std::jthread> visitors(std::min(tour.at_once, tour.hosts.size()));
  for (std::jthread& visitor : visitors) visitor = std::jthread(visit_some);
}

}  // namespace

void launch_workers(const SshTargets& tour, const Token& token,
                    const std::vector<std::string>& worker_flags) {
  require_role(token, Role::worker);
  ProgramBundle bundle(own_program());
  utsname system{};
  uname(&system);
  std::string settings = bundle.id() + format_token(token);
  for (const std::string& flag : worker_flags) settings += '\0' + flag;

  HostTask errand{
      .call = {"start", std::to_string(tour.ssh.patience.count()), system.machine, bundle.id(),
               bundle.program_hash(), content_hash(settings), format_token(token)},
      .archive = [&]() -> std::string_view { return bundle.archive(); }};
  errand.call.insert(errand.call.end(), worker_flags.begin(), worker_flags.end());
  visit_all_hosts(tour, errand);
}

void stop_launched_workers(const SshTargets& tour) {
  visit_all_hosts(tour, {.call = {"stop", std::to_string(tour.ssh.patience.count())}});
}

}  // namespace dicemill
