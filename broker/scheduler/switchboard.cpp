#include "broker/scheduler/switchboard.hpp"

#include <fmt/format.h>

#include "broker/scheduler/steering.hpp"

namespace dicemill {

std::optional<std::string> Switchboard::serve(const PeerId& peer, const wire::Serve& offer) {
  const PeerState& offering = farm_.peers.at(peer);
  if (!offering.keeps_farm()) return takes_keeper("run the sampler service");
  if (offering.unreachable) return std::nullopt;
  if (!farm_.service.empty() && farm_.service != peer) {
    return fmt::format(
        "the farm has a sampler service already, on {}; stop that one first, or use it",
        farm_.peers.at(farm_.service).hello.name);
  }
  farm_.service = peer;
  farm_.service_status = offer.status;
  return std::nullopt;
}

void Switchboard::hang_up(const PeerId& peer) {
  if (farm_.service != peer) return;
  farm_.service.clear();
  farm_.service_status = {};
}

void Switchboard::pass_on(const PeerId& peer, wire::Call call) {
  if (farm_.service.empty())
    return actions_.send(peer, wire::Answer{.call = call.call, .is_unserved = true});
  const PeerState& calling = farm_.peers.at(peer);
  call.caller = {calling.token_role, calling.hello.instance, calling.hello.person,
                 calling.keeps_farm(), calling.hello.version};
  actions_.send(farm_.service, std::move(call));
}

bool Switchboard::pass_back(const PeerId& peer, wire::Answer answer) {
  const auto caller = farm_.sessions.find({answer.caller.role, answer.caller.instance});
  if (peer == farm_.service && caller != farm_.sessions.end())
    actions_.send(caller->second, std::move(answer));
  return farm_.peers.at(peer).keeps_farm();
}

}  // namespace dicemill
