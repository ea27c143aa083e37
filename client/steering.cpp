#include "client/steering.hpp"

#include "protocol/broker_link.hpp"

namespace dicemill {

void steer(const Token& token, const wire::Steer& order) {
  require_role(token, Role::submit);
  Network network;
  BrokerLink link(network, token, {.role = Role::submit});
  link.join();
  link.send(order);
  while (true) {
    const wire::Message message = link.await();
    const auto* answer = std::get_if<wire::Steered>(&message);
    if (answer == nullptr) continue;
    if (answer->error.empty()) return;
    throw Error("{}", answer->error);
  }
}

}  // namespace dicemill
