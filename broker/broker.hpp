#pragma once

#include <map>

#include "base/log.hpp"
#include "broker/file_depot.hpp"
#include "broker/scheduler.hpp"
#include "protocol/codec.hpp"

namespace dicemill {

struct BrokerOptions {
  Address address;
  Key master{};
  /// For the files of open jobs; the broker empties it.
  fs::path files;
  Patience patience;
  Log log = log_nothing;
};

/// Carries messages between the sockets and the Scheduler.
class Broker {
 public:
  /// Listens from here on; throws an Error if it cannot.
  explicit Broker(BrokerOptions options);

  /// Returns once the descriptor `stop` is readable.
  void run(int stop);

 private:
  void receive(const Listener::Frame& frame);
  void step(Scheduler::Event event);
  void perform(action::Any& action, std::vector<PeerId>& unreachable);
  void keep_time(TimePoint now);
  void publish_snapshot(TimePoint now);
  void check_descriptors();

  BrokerOptions options_;
  std::size_t descriptor_limit_;
  Listener listener_;
  FileDepot depot_;
  Scheduler scheduler_;
  std::map<PeerId, wire::Assembler> assemblers_;
  std::uint64_t sequence_ = 0;
  TimePoint next_tick_;
  TimePoint probing_until_;
  TimePoint last_snapshot_;
  TimePoint next_snapshot_;
  bool warned_of_descriptors_ = false;
};

}  // namespace dicemill
