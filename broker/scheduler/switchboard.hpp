#pragma once

#include <optional>

#include "broker/scheduler/actions.hpp"
#include "broker/scheduler/state/farm_state.hpp"

namespace dicemill {

/// Carries calls to the sampler service, and its answers back. It vouches for who is calling, and
/// keeps nothing of a call.
class Switchboard {
 public:
  Switchboard(FarmState& farm, ActionQueue& actions) : farm_(farm), actions_(actions) {}

  /// Makes this peer the service, or returns why it cannot be.
  std::optional<std::string> serve(const PeerId& peer, const wire::Serve& offer);
  /// Does nothing unless this peer is the service.
  void hang_up(const PeerId& peer);

  void pass_on(const PeerId& peer, wire::Call call);
  /// False if the peer could not be a service.
  bool pass_back(const PeerId& peer, wire::Answer answer);

 private:
  FarmState& farm_;
  ActionQueue& actions_;
};

}  // namespace dicemill
