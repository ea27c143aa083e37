#pragma once

#include "common/protocol/transport/broker_link.hpp"
#include "service/job_pool.hpp"
#include "service/uploads.hpp"

namespace dicemill {

struct ServiceOptions {
  fs::path state;
  /// For each job.
  Confinement confinement;
  /// The bound on the jobs' files and results.
  std::uint64_t most_bytes = 0;
  /// For each person.
  std::size_t jobs_at_once = 0;
  Log log = log_nothing;
};

/// The sampler service: a submitter that answers people's calls, and keeps their jobs going.
class Service {
 public:
  /// Throws an Error if the state folder cannot be used.
  Service(const Token& token, const ServiceOptions& options);

  /// Returns once the descriptor `stop` is readable, and the running jobs have stored their work.
  /// Throws an Error if the broker refuses us.
  void run(int stop);

 private:
  void hear(BrokerLink::Event event);
  void tick();
  void answer(const wire::Call& call, wire::Answer& answer);
  void answer_about_job(const wire::Call& call, wire::Answer& answer);

  Log log_;
  JobStore store_;
  Uploads uploads_{store_};
  Network network_;
  BrokerLink link_;
  JobPool pool_;
  TimePoint next_tick_;
  /// The broker has taken this session for its service.
  bool is_accepted_ = false;
};

}  // namespace dicemill
