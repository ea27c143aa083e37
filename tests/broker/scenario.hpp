#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <deque>

#include "broker/scheduler/scheduler.hpp"

namespace dicemill {

using namespace std::chrono_literals;

/// A Scheduler in simulated time, with one submitter, "sam". Peers are known by their names.
class Scenario {
 public:
  Scenario() {
    tick();
    connect("sam", Role::submit);
  }

  void step(Scheduler::Event event) {
    for (auto& action : scheduler.step(std::move(event), now)) {
      auto* send = std::get_if<action::Send>(&action);
      if (send == nullptr || std::holds_alternative<wire::Heartbeat>(send->message)) continue;
      mail[send->peer].push_back(std::move(send->message));
    }
  }
  void say(const PeerId& peer, wire::Message message) {
    step(Scheduler::Received{peer, roles_.at(peer), std::move(message)});
  }
  void tick() { step(Scheduler::Tick{}); }

  /// Everyone but `silent` sends heartbeats meanwhile.
  void advance(Duration time, const PeerId& silent = {}) {
    for (const TimePoint end = now + time; now < end;) {
      now += 500ms;
      for (const auto& [peer, role] : roles_) {
        if (peer != silent && scheduler.state().peers.contains(peer)) say(peer, wire::Heartbeat{});
      }
      tick();
    }
  }

  void connect(const PeerId& peer, Role role, std::uint64_t instance = 0, bool keeps = false) {
    connect(peer, wire::Hello{.role = role,
                              .instance = instance != 0 ? instance : ++instances_,
                              .name = peer,
                              .keeps = keeps});
  }
  void connect(const PeerId& peer, const wire::Hello& hello) {
    roles_[peer] = hello.role;
    say(peer, hello);
  }
  void join(const PeerId& worker, std::vector<std::string> tags = {"cpu"}, unsigned threads = 1) {
    connect(worker, Role::worker);
    say(worker, wire::AddDevice{"cpu", "", std::move(tags), threads});
  }
  void open(wire::JobId job, std::uint64_t items) {
    say("sam", wire::OpenJob{job, "job", audited});
    say("sam", wire::AddVariant{job, {"cpu"}});
    submit(job, items);
  }
  void submit(wire::JobId job, std::uint64_t items) {
    say("sam", wire::Submit{job, ++batches, "payload", items, UINT64_MAX});
  }
  void load(const PeerId& worker) {
    say(worker, wire::JobLoaded{expect<wire::LoadJob>(worker).job, "cpu"});
  }
  void finish(const PeerId& worker, const wire::Lease& lease, double seconds = 0.001,
              std::string result = {}) {
    say(worker, wire::LeaseDone{lease.job, lease.lease, "cpu", std::move(result), seconds});
  }

  /// The oldest unread message of this type to a peer.
  template <typename Body>
  std::optional<Body> take(const PeerId& peer) {
    auto& unread = mail[peer];
    const auto found = std::find_if(unread.begin(), unread.end(), [](const wire::Message& message) {
      return std::holds_alternative<Body>(message);
    });
    if (found == unread.end()) return std::nullopt;
    Body body = std::get<Body>(*found);
    unread.erase(found);
    return body;
  }
  template <typename Body>
  Body expect(const PeerId& peer) {
    const auto body = take<Body>(peer);
    REQUIRE(body);
    return body.value_or(Body{});
  }

  [[nodiscard]] wire::WorkerStatus status_of(const std::string& name) const {
    for (auto& worker : describe_farm(scheduler.state(), now).workers) {
      if (worker.name == name) return worker;
    }
    return {};
  }
  [[nodiscard]] std::string why_waiting() const {
    return describe_farm(scheduler.state(), now).jobs.at(0).reason;
  }

  Scheduler scheduler;
  /// For the jobs that are opened from now on.
  bool audited = false;
  wire::BatchId batches = 0;
  TimePoint now = TimePoint() + 1h;
  std::map<PeerId, std::deque<wire::Message>> mail;

 private:
  std::map<PeerId, Role> roles_;
  std::uint64_t instances_ = 1000;
};

}  // namespace dicemill
