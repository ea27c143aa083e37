#include "tests/simulator/pool.hpp"

#include <fmt/format.h>

#include <list>

#include "common/client/open_jobs.hpp"
#include "tests/simulator/world.hpp"

namespace dicemill::simulator {
namespace pool {

// A map of 256 bins on each of 8 axes.
constexpr std::size_t payload_bytes = 16'500;
constexpr std::size_t bytes_of_sums = 256;
constexpr int training_rounds = 6;
constexpr std::uint64_t training_samples = 1U << 16U;
constexpr double seconds_to_fit = 0.02;
constexpr double seconds_between_rounds = 0.002;
constexpr double seconds_to_load = 0.05;
constexpr double seconds_per_lease = 100e-6;
constexpr std::uint64_t threads_per_host = 8;

class SteadyHost : public Peer {
 public:
  SteadyHost(World& world, const std::string& name, double rate)
      : Peer(world, Role::worker, name), rate_(rate) {}

 private:
  void start_session() override { send(wire::AddDevice{"cpu", "", {"cpu"}, threads_per_host}); }

  void handle(const wire::Message& message) override {
    if (const auto* lease = std::get_if<wire::Lease>(&message)) {
      run(*lease);
    } else if (const auto* order = std::get_if<wire::LoadJob>(&message)) {
      after(seconds_to_load, [this, job = order->job] { send(wire::JobLoaded{job, "cpu"}); });
    }
  }

  void run(const wire::Lease& lease) {
    const std::uint64_t samples = lease.range.size();
    const double seconds =
        seconds_per_lease + world_.between(0.95, 1.05) * static_cast<double>(samples) / rate_;
    const std::size_t bytes = lease.batch <= training_rounds ? 8 * samples : bytes_of_sums;
    after(work_.serve(world_.now(), seconds) - world_.now(),
          [this, job = lease.job, id = lease.lease, bytes, seconds] {
            send(wire::LeaseDone{job, id, "cpu", std::string(bytes, 'r'), seconds});
          });
  }

  double rate_;
  Lan::Queue work_;
};

class RoundSubmitter : public Peer {
 public:
  RoundSubmitter(World& world, std::uint64_t samples, PoolOutcome& outcome)
      : Peer(world, Role::submit, "sampler"), samples_left_(samples), outcome_(outcome) {
    book_.open({job, "run", true, false, 1, true});
    book_.add(wire::AddVariant{job, {"cpu"}}, {});
  }

  [[nodiscard]] bool is_done() const { return samples_left_ == 0 && missing_ == 0; }

 private:
  static constexpr wire::JobId job = 1;

  void start_session() override {
    if (outcome_.rounds > 0) throw Violation("the submitter lost its session");
    for (const auto& statement : book_.restate()) send(statement);
    submit_round();
  }

  // Four rounds double the samples that count.
  void submit_round() {
    const std::uint64_t round = ++outcome_.rounds;
    const std::uint64_t wanted = round <= training_rounds
                                     ? training_samples
                                     : training_samples / 4 << (round - training_rounds - 1) / 4;
    missing_ = std::min(wanted, samples_left_);
    samples_left_ -= missing_;
    const wire::Submit batch{job, round, std::string(payload_bytes, 'p'), missing_, UINT64_MAX};
    book_.add(batch);
    send(batch);
  }

  void handle(const wire::Message& message) override {
    if (const auto* result = std::get_if<wire::Result>(&message)) {
      ++outcome_.leases;
      if (const auto credit = book_.take(job, wire::weight(result->result))) send(*credit);
      if (!book_.accept(*result)) return;
      missing_ -= result->range.size();
      if (missing_ > 0 || is_done()) return;
      after(outcome_.rounds <= training_rounds ? seconds_to_fit : seconds_between_rounds,
            [this] { submit_round(); });
    } else if (const auto* spent = std::get_if<wire::TimeSpent>(&message)) {
      for (const wire::TimeSpan& span : spent->spans) {
        Times seconds;
        std::copy(span.seconds.begin(), span.seconds.end(), seconds.of.begin());
        outcome_.device_time.add(seconds);
      }
    } else if (const auto* notice = std::get_if<wire::Notice>(&message)) {
      throw Violation("on sound hosts: " + notice->text);
    }
  }

  OpenJobs book_;
  std::uint64_t samples_left_;
  /// Of the round under way.
  std::uint64_t missing_ = 0;
  PoolOutcome& outcome_;
};

}  // namespace pool

PoolOutcome run_on_a_pool(std::size_t hosts, double seconds, const Lan::Costs& costs) {
  World world(1, false);
  world.is_stormy = false;
  world.lan.emplace(costs);
  std::list<pool::SteadyHost> members;
  double summed_rate = 0;
  for (std::size_t number = 0; number < hosts; ++number) {
    const double rate = world.spread(1e8, 4e8);
    summed_rate += rate;
    world.after(world.between(0, 0.5), [&, number, rate] {
      members.emplace_back(world, fmt::format("host-{}", number), rate);
    });
  }
  if (!world.run_until(60, [&] { return world.farm()->devices.size() == hosts; })) {
    throw Violation("the hosts did not all join");
  }

  const double start = world.now();
  Lan& lan = *world.lan;
  lan.broker.seconds_busy = lan.link_in.seconds_busy = lan.link_out.seconds_busy = 0;
  lan.seconds_scheduling = 0;
  lan.messages = 0;
  PoolOutcome outcome{.lan = lan};
  pool::RoundSubmitter submitter(world, static_cast<std::uint64_t>(summed_rate * seconds), outcome);
  if (!world.run_until(start + 100 * seconds, [&] { return submitter.is_done(); })) {
    throw Violation("the run did not end");
  }
  outcome.seconds = world.now() - start;
  outcome.efficiency = seconds / outcome.seconds;
  outcome.lan = lan;
  return outcome;
}

}  // namespace dicemill::simulator
