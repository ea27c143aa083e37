#include "broker/scheduler/steering.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/suggest.hpp"

namespace dicemill {
namespace {

wire::Steered none_named(std::string_view kind, const std::string& name,
                         const std::vector<std::string>& names) {
  const auto meant = nearest(name.substr(0, wire::longest_name), names);
  return {fmt::format(
      "the farm has no {} '{}'; {}", kind, name,
      meant ? fmt::format("did you mean '{}'?", *meant) : "`dicemill status` lists them")};
}

wire::Steered cancel_named(const FarmState& farm, JobManager& jobs, const PeerState& sender,
                           const std::string& name) {
  std::vector<wire::JobId> named;
  std::vector<wire::JobId> numbered;
  std::vector<std::string> names;
  for (const auto& [id, job] : farm.jobs) {
    if (job.name == name) named.push_back(id);
    if (std::to_string(id) == name) numbered.push_back(id);
    names.push_back(job.name);
  }
  if (named.size() != 1 && !numbered.empty()) named = numbered;
  if (named.empty()) return none_named("job", name, names);
  if (!sender.keeps_farm()) {
    const std::string owner = farm.jobs.at(named.front()).submitter.person;
    std::erase_if(named, [&](wire::JobId id) {
      return farm.jobs.at(id).submitter.person != sender.hello.person;
    });
    if (named.empty())
      return {takes_keeper(fmt::format("cancel a job of {}", owner.empty() ? "another's" : owner))};
  }
  if (named.size() > 1) {
    return {fmt::format("{} jobs are named '{}'; give the number of one: {}", named.size(), name,
                        fmt::join(named, ", "))};
  }
  jobs.cancel_job(named.front());
  return {};
}

bool is_paused_by_owner(const FarmState& farm, const PeerId& worker) {
  const auto devices = entries_of(farm.devices, worker);
  return devices.begin() != devices.end() && devices.begin()->second.availability.state == "held";
}

}  // namespace

std::string takes_keeper(std::string_view action) {
  return fmt::format(
      "a token that was issued to a name cannot {}; ask whoever keeps the farm, who has the token "
      "that `dicemill token submit` prints",
      action);
}

wire::Steered steer(FarmState& farm, JobManager& jobs, ActionQueue& actions,
                    const PeerState& sender, const wire::Steer& order) {
  if (order.action == "cancel") return cancel_named(farm, jobs, sender, order.name);
  if (order.action != "pause" && order.action != "unpause" && order.action != "drain") {
    return {fmt::format("a broker cannot '{}'", order.action)};
  }
  if (!sender.keeps_farm()) return {takes_keeper(order.action + " workers")};
  std::vector<std::string> names;
  for (const auto& [id, peer] : farm.peers) {
    if (peer.hello.role != Role::worker) continue;
    if (names.emplace_back(peer.hello.name) != order.name) continue;
    if (order.action == "unpause") {
      if (is_paused_by_owner(farm, id)) {
        return {
            fmt::format("{} was paused by its owner; only `dicemill unpause` on that machine "
                        "lifts that",
                        order.name)};
      }
      std::erase_if(farm.distrusted_until,
                    [&](const auto& entry) { return entry.first.first == order.name; });
    }
    actions.send(id, order);
    return {};
  }
  return none_named("worker", order.name, names);
}

}  // namespace dicemill
