#pragma once

#include "broker/scheduler/scheduler.hpp"
#include "broker/telemetry/publisher.hpp"
#include "broker/transport/connection_monitor.hpp"
#include "broker/transport/file_server.hpp"
#include "broker/transport/sessions.hpp"
#include "common/base/log.hpp"

namespace dicemill {

struct BrokerOptions {
  Address address;
  Key master{};
  /// For the files of open jobs; the broker empties it.
  fs::path files;
  Timeouts timeouts;
  Log log = log_nothing;
  /// The file that keeps the rules of `tune`; without one, they end with the broker.
  fs::path rules;
  /// The same for the list of workers that may hold items of recoverable jobs.
  fs::path holders;
  /// The file of the names that tokens were issued to, if there is one.
  fs::path people = {};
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
  [[nodiscard]] bool has_session(const Listener::Frame& frame) const;
  /// False if it is a worker for which there is no room.
  bool admit(const Listener::Frame& frame, const wire::Hello& hello);
  void step(Scheduler::Event event);
  void perform(action::Any& action);
  void drop_unreachable();
  void pass_hints_to_file_server(const PeerId& submitter, wire::JobId submitted_as);
  void keep_rules(const std::vector<wire::TuneRule>& rules) const;
  void keep_holders(const std::vector<Instance>& instances) const;
  void run_timers(TimePoint now);

  BrokerOptions options_;
  ConnectionMonitor connections_{options_.log};
  Listener listener_;
  FileServer file_server_;
  Scheduler scheduler_;
  Sessions sessions_{listener_};
  Publisher publisher_{listener_, scheduler_.state()};
  TimePoint next_tick_;
};

}  // namespace dicemill
