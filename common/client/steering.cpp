#include "common/client/steering.hpp"

#include "common/protocol/transport/broker_link.hpp"

namespace dicemill {
namespace {

template <typename Answer>
Answer ask_broker(const Token& token, Role role, const wire::Message& order) {
  if (role != Role::watch) require_role(token, role);
  Network network;
  BrokerLink link(network, token, {.role = role});
  link.join();
  link.send(order);
  while (true) {
    const wire::Message message = link.await();
    const auto* answer = std::get_if<Answer>(&message);
    if (answer == nullptr) continue;
    if (answer->error.empty()) return *answer;
    throw Error("{}", answer->error);
  }
}

}  // namespace

void steer(const Token& token, const wire::Steer& order) {
  ask_broker<wire::Steered>(token, Role::submit, order);
}

wire::Tuning tune(const Token& token, const wire::Tune& order) {
  return ask_broker<wire::Tuning>(token, order.rules.empty() ? Role::watch : Role::submit, order);
}

}  // namespace dicemill
