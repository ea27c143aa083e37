// The libFuzzer target that scripts/fuzz runs. Each input goes to the decoder as it is, and then
// serves as the dice for a conversation of odd messages with the real scheduler.

#include <array>
#include <cstdlib>

#include "broker/scheduler/scheduler.hpp"
#include "common/protocol/codec.hpp"
#include "tests/faults/odd_messages.hpp"

namespace dicemill {
namespace {

// What the decoder accepts must survive another trip unchanged.
std::optional<wire::Message> decode_and_check(std::string_view bytes) {
  wire::Message message;
  try {
    message = wire::decode(bytes);
  } catch (const wire::Malformed&) {
    return std::nullopt;
  }
  const std::string canonical = wire::encode(message);
  if (wire::encode(wire::decode(canonical)) != canonical) std::abort();
  return message;
}

class Conversation {
 public:
  explicit Conversation(std::string_view dice) : dice_(dice) {
    odd_.allow_words({"pause", "unpause", "drain", "cancel", "held"});
    // Few inputs would find their own way to a running job.
    say(0, wire::OpenJob{1, "cpu", true});
    say(0, wire::AddVariant{1, {"cpu"}});
    say(0, wire::Submit{1, 1, "", 1000, 1000});
    for (const std::size_t worker : {2U, 3U}) {
      say(worker, wire::AddDevice{"cpu", "", {"cpu"}});
      say(worker, wire::JobLoaded{1, "cpu"});
    }
  }

  void run() {
    while (!dice_.empty()) {
      const std::size_t peer = odd_.roll(roles.size());
      const std::size_t move = odd_.roll(16);
      now_ += std::chrono::milliseconds(odd_.roll(256));
      if (move == 0) {
        step(Scheduler::Tick{});
      } else if (move == 1) {
        step(Scheduler::Unreachable{std::to_string(peer)});
      } else if (move == 2) {
        if (auto message = decode_and_check(odd_.damage(odd_.any()))) say(peer, *message);
      } else {
        say(peer, odd_.from(roles.at(peer)));
      }
    }
    say(4, wire::StatusQuery{});
  }

 private:
  static constexpr std::array roles = {Role::submit, Role::submit, Role::worker, Role::worker,
                                       Role::watch};

  void say(std::size_t peer, wire::Message message) {
    const PeerId id = std::to_string(peer);
    const Role role = roles.at(peer);
    if (!scheduler_.state().peers.contains(id)) {
      step(Scheduler::Received{id, role, wire::Hello{role, peer, "cpu", false, "host"}});
    }
    step(Scheduler::Received{id, role, std::move(message)});
  }

  void step(Scheduler::Event event) {
    for (const action::Any& action : scheduler_.step(std::move(event), now_)) {
      const auto* send = std::get_if<action::Send>(&action);
      if (send == nullptr || std::holds_alternative<wire::Heartbeat>(send->message)) continue;
      // Throws if one peer has got the broker to send what another would hang up on.
      odd_.hear(wire::decode(wire::encode(send->message)));
    }
  }

  std::uint64_t next_byte() {
    if (dice_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(dice_.front());
    dice_.remove_prefix(1);
    return byte;
  }

  std::string_view dice_;
  OddMessages odd_{[this] { return next_byte(); }};
  Scheduler scheduler_;
  TimePoint now_ = TimePoint() + std::chrono::hours(1);
};

}  // namespace
}  // namespace dicemill

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  dicemill::decode_and_check(bytes);
  dicemill::Conversation(bytes).run();
  return 0;
}
