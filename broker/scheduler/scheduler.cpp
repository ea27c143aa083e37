#include "broker/scheduler/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <set>
#include <utility>

#include "broker/scheduler/steering.hpp"
#include "common/protocol/codec.hpp"

namespace dicemill {

Scheduler::Scheduler(const Timeouts& timeouts, bool is_private, SavedState saved)
    : timeouts_(timeouts),
      farm_{.is_private = is_private, .rules = std::move(saved.rules)},
      allocator_(farm_, actions_, saved.last_lease) {
  for (const Instance holder : saved.holders) farm_.holders[holder] = timeouts.silent_worker;
}

action::List Scheduler::step(Event event, TimePoint now) {
  farm_.now = now;
  if (auto* received = std::get_if<Received>(&event)) {
    receive(std::move(*received));
  } else if (const auto* unreachable = std::get_if<Unreachable>(&event)) {
    mark_unreachable(unreachable->peer);
  } else if (const auto* error = std::get_if<ProtocolError>(&event)) {
    refuse(error->peer, error->reason);
  } else {
    tick();
  }
  jobs_.confirm_halts();
  adjust_heartbeats(std::holds_alternative<Tick>(event));
  time_tracker_.end_step(std::holds_alternative<Tick>(event));
  return actions_.take();
}

void Scheduler::receive(Received received) {
  const PeerId& peer = received.peer;
  wire::Message& message = received.message;
  const auto known = farm_.peers.find(peer);
  if (known == farm_.peers.end()) {
    if (std::holds_alternative<wire::Hello>(message)) return open_session(std::move(received));
    return actions_.send(peer, wire::Rejoin{});
  }
  // A peer chooses its own routing id, so it may use one that a peer with another token had.
  if (!known->second.holds_token(received.role, received.token_name))
    return actions_.send(peer, wire::Rejoin{});

  if (!known->second.unreachable) known->second.heard = farm_.now;
  const Role role = known->second.hello.role;
  if (from_anyone(peer, message) || (role == Role::submit && from_submitter(peer, message)) ||
      (role == Role::worker && from_worker(peer, message))) {
    return;
  }
  refuse(peer, fmt::format("'{}' is not allowed in a {} session", wire::type_name(message),
                           role_name(role)));
}

void Scheduler::open_session(Received received) {
  const PeerId& peer = received.peer;
  const Role token_role = received.role;
  auto& hello = std::get<wire::Hello>(received.message);
  if (!received.token_name.empty()) hello.person = received.token_name;
  if (hello.role != token_role && hello.role != Role::watch) {
    return refuse(peer, fmt::format("this takes a {} token, not a {} token", role_name(hello.role),
                                    role_name(token_role)));
  }
  const auto earlier = farm_.sessions.find({token_role, hello.instance});
  if (earlier != farm_.sessions.end())
    drop(PeerId(earlier->second), "it has connected anew", Absence::silent);
  farm_.sessions[{token_role, hello.instance}] = peer;

  if (hello.role == Role::worker) {
    hello.name = unused_name(hello.name);
    worker_names_.insert(hello.name);
    if (!hello.dedicated && !hello.host.empty()) neighbours_.emplace(hello.host, peer);
    actions_.publish(
        "join", hello.name,
        is_same_series(hello.version, DICEMILL_VERSION)
            ? ""
            : fmt::format("it runs dicemill {}, and gets jobs only from submitters of that version",
                          hello.version));
  }
  welcome(peer, hello);
  if (hello.role == Role::submit) actions_.send(peer, pool_);
  farm_.peers[peer] = {token_role, std::move(hello), farm_.now};
  farm_.peers[peer].address = std::move(received.address);
  farm_.peers[peer].token_name = std::move(received.token_name);
  if (farm_.peers[peer].hello.role == Role::worker) recovery_.worker_joined(peer);
}

bool Scheduler::from_anyone(const PeerId& peer, wire::Message& message) {
  if (const auto* heartbeat = std::get_if<wire::Heartbeat>(&message)) {
    farm_.peers.at(peer).heartbeat = *heartbeat;
  } else if (std::holds_alternative<wire::StatusQuery>(message)) {
    actions_.send(peer, describe_farm(farm_, farm_.now));
  } else if (const auto* order = std::get_if<wire::Tune>(&message)) {
    if (!order->rules.empty() && farm_.peers.at(peer).hello.role != Role::submit) return false;
    const bool may = order->rules.empty() || farm_.peers.at(peer).keeps_farm();
    actions_.send(peer, may ? jobs_.tune(*order) : wire::Tuning{takes_keeper("tune jobs")});
  } else if (auto* call = std::get_if<wire::Call>(&message)) {
    switchboard_.pass_on(peer, std::move(*call));
  } else if (std::holds_alternative<wire::Goodbye>(message)) {
    // Most jobs end this way, so their "close" event gives no reason.
    if (farm_.peers.at(peer).hello.role == Role::submit) jobs_.remove_submitter(peer, "", {}, {});
    drop(peer, "it has stopped", Absence::for_good);
  } else {
    // Each piece of a long message is a sign of life. A watcher has nothing long to say.
    return std::holds_alternative<wire::Part>(message) &&
           farm_.peers.at(peer).hello.role != Role::watch;
  }
  return true;
}

bool Scheduler::from_submitter(const PeerId& peer, wire::Message& message) {
  if (const auto* opening = std::get_if<wire::OpenJob>(&message)) {
    jobs_.open_job(peer, *opening);
  } else if (auto* variant = std::get_if<wire::AddVariant>(&message)) {
    jobs_.add_variant(peer, std::move(*variant));
  } else if (auto* batch = std::get_if<wire::Submit>(&message)) {
    if (!batch->inputs.empty() && batch->inputs.size() != batch->items) return false;
    jobs_.submit(peer, std::move(*batch));
  } else if (const auto* taken = std::get_if<wire::ResultsTaken>(&message)) {
    jobs_.results_taken(peer, *taken);
  } else if (auto* progress = std::get_if<wire::JobProgress>(&message)) {
    jobs_.note_progress(peer, std::move(*progress));
  } else if (const auto* closing = std::get_if<wire::CloseJob>(&message)) {
    jobs_.close_job(peer, *closing);
  } else if (const auto* unwanted = std::get_if<wire::CloseBatch>(&message)) {
    jobs_.close_batch(peer, *unwanted);
  } else if (const auto* halt = std::get_if<wire::HaltJob>(&message)) {
    jobs_.halt_job(peer, *halt);
  } else if (const auto* verdict = std::get_if<wire::Distrust>(&message)) {
    jobs_.distrust(peer, *verdict);
  } else if (const auto* order = std::get_if<wire::Steer>(&message)) {
    actions_.send(peer, steer(farm_, jobs_, actions_, farm_.peers.at(peer), *order));
  } else if (const auto* offer = std::get_if<wire::Serve>(&message)) {
    if (const auto objection = switchboard_.serve(peer, *offer)) refuse(peer, *objection);
  } else if (auto* answer = std::get_if<wire::Answer>(&message)) {
    return switchboard_.pass_back(peer, std::move(*answer));
  } else if (const auto* hints = std::get_if<wire::SetHints>(&message)) {
    return jobs_.set_hints(peer, *hints);
  } else {
    return false;
  }
  return true;
}

bool Scheduler::from_worker(const PeerId& peer, wire::Message& message) {
  time_tracker_.heard_from(peer);
  if (auto* done = std::get_if<wire::LeaseDone>(&message)) {
    time_tracker_.lease_done(peer, *done);
    devices_.lease_done(peer, std::move(*done));
  } else if (auto* device = std::get_if<wire::AddDevice>(&message)) {
    devices_.add_device(peer, std::move(*device));
    announce_pool();
  } else if (const auto* loaded = std::get_if<wire::JobLoaded>(&message)) {
    devices_.job_loaded(peer, *loaded);
  } else if (const auto* refused = std::get_if<wire::JobRefused>(&message)) {
    devices_.job_refused(peer, *refused);
  } else if (const auto* returned = std::get_if<wire::LeaseReturned>(&message)) {
    devices_.lease_returned(peer, *returned);
  } else if (const auto* crashed = std::get_if<wire::LeaseCrashed>(&message)) {
    devices_.lease_crashed(peer, *crashed);
  } else if (const auto* shortened = std::get_if<wire::LeaseShortened>(&message)) {
    devices_.lease_shortened(peer, *shortened);
  } else if (const auto* claims = std::get_if<wire::Claims>(&message)) {
    recovery_.adopt_claims(peer, *claims);
  } else if (const auto* kept = std::get_if<wire::KeptJobs>(&message)) {
    recovery_.tell_of_ended_jobs(peer, *kept);
  } else if (auto* availability = std::get_if<wire::Availability>(&message)) {
    devices_.set_availability(peer, std::move(*availability));
  } else if (const auto* usage = std::get_if<wire::Usage>(&message)) {
    tell_neighbours(peer, *usage);
  } else if (auto* host = std::get_if<wire::HostLoad>(&message)) {
    farm_.peers.at(peer).host = std::move(*host);
  } else {
    return false;
  }
  return true;
}

void Scheduler::tell_neighbours(const PeerId& peer, const wire::Usage& usage) {
  const std::string& host = farm_.peers.at(peer).hello.host;
  for (auto other = neighbours_.lower_bound({host, ""});
       other != neighbours_.end() && other->first == host; ++other) {
    if (other->second != peer) actions_.send(other->second, usage);
  }
}

void Scheduler::mark_unreachable(const PeerId& peer) {
  const auto known = farm_.peers.find(peer);
  if (known == farm_.peers.end()) return;
  known->second.unreachable = true;
  switchboard_.hang_up(peer);
  if (known->second.hello.role == Role::submit) return jobs_.mark_disconnected(peer);
  drop(peer, "its connection closed", Absence::closed);
}

void Scheduler::tick() {
  const TimePoint now = farm_.now;
  // If the broker itself was stopped, the silence is not its peers' fault.
  const Duration elapsed = now - std::exchange(last_tick_, now);
  const bool overslept = elapsed > timeouts_.timeout / 2;
  std::vector<PeerId> silent;
  for (auto& [id, peer] : farm_.peers) {
    if (overslept) peer.heard = now;
    const auto timeout = timeouts_.timeout * slowdown_of(peer.hello);
    const auto limit = peer.hello.role == Role::submit ? timeouts_.grace : timeout;
    if (now - peer.heard > limit) {
      silent.push_back(id);
    } else if (peer.hello.role != Role::worker || now >= peer.next_heartbeat) {
      // Workers are many, and need no more than this to know that we are alive.
      peer.next_heartbeat = now + timeout / 4;
      actions_.send(id, wire::Heartbeat{});
    }
  }
  for (const PeerId& peer : silent) {
    actions_.send(peer, wire::Rejoin{});
    drop(peer, "it fell silent",
         farm_.peers.at(peer).unreachable ? Absence::closed : Absence::silent);
  }
  jobs_.tick(overslept ? Duration() : elapsed);
}

void Scheduler::adjust_heartbeats(bool is_tick) {
  constexpr std::size_t workers_at_full_pace = 512;
  constexpr std::size_t most_slowdown = 8;
  constexpr auto idle_before_rest = std::chrono::seconds(10);
  if (!farm_.jobs.empty()) last_with_jobs_ = farm_.now;
  if (farm_.jobs.empty() && !is_tick) return;
  const std::size_t fitting =
      std::clamp<std::size_t>(count_workers() / workers_at_full_pace, 1, most_slowdown);
  const bool rests = farm_.now - last_with_jobs_ > idle_before_rest;
  const int slowdown = rests ? static_cast<int>(std::bit_floor(fitting)) : 1;
  const int before = std::exchange(slowdown_, slowdown);
  if (before == slowdown) return;
  farm_.heartbeat_slack = timeouts_.heartbeat * (slowdown - 1);
  for (auto& [id, peer] : farm_.peers) {
    if (peer.hello.role != Role::worker || !peer.hello.streams) continue;
    // Its silence so far was allowed by the longer timeout.
    if (slowdown < before) peer.heard = farm_.now;
    peer.next_heartbeat = farm_.now;
    welcome(id, peer.hello);
  }
}

int Scheduler::slowdown_of(const wire::Hello& hello) const {
  return hello.role == Role::worker && hello.streams ? slowdown_ : 1;
}

void Scheduler::welcome(const PeerId& peer, const wire::Hello& hello) {
  const auto paced = [&](std::chrono::milliseconds usual) {
    return static_cast<std::uint64_t>(usual.count() * slowdown_of(hello));
  };
  actions_.send(peer, wire::Welcome{hello.name, paced(timeouts_.heartbeat),
                                    paced(timeouts_.timeout), DICEMILL_VERSION, hello.person});
}

void Scheduler::refuse(const PeerId& peer, const std::string& reason) {
  actions_.send(peer, wire::Refusal{reason});
  if (farm_.peers.contains(peer)) drop(peer, reason, Absence::for_good);
}

void Scheduler::drop(const PeerId& peer, const std::string& why, Absence absence) {
  const wire::Hello hello = farm_.peers.at(peer).hello;
  // The next tick subtracts all the time since the last one, also the part before the peer left.
  // That is usually less than a heartbeat, but more if the broker has just stalled.
  const Duration since_tick = std::min<Duration>(farm_.now - last_tick_, timeouts_.timeout / 2);
  const Duration margin = std::max<Duration>(since_tick, timeouts_.heartbeat);
  const auto grace = [&](Duration if_silent, Duration if_closed) {
    if (absence == Absence::for_good) return Duration();
    return (absence == Absence::silent ? if_silent : if_closed) + margin;
  };
  if (hello.role == Role::submit) {
    switchboard_.hang_up(peer);
    jobs_.remove_submitter(peer, "its submitter left: " + why,
                           grace(timeouts_.silent_submitter, timeouts_.closed_submitter),
                           grace(timeouts_.silent_submitter, timeouts_.silent_submitter));
  }
  if (hello.role == Role::worker) {
    actions_.publish("leave", hello.name, why);
    recovery_.worker_leaving(peer, why, grace(timeouts_.silent_worker, timeouts_.closed_worker));
    devices_.remove_worker(peer, why);
    worker_names_.erase(hello.name);
    neighbours_.erase({hello.host, peer});
    announce_pool();
  }
  farm_.sessions.erase({farm_.peers.at(peer).token_role, hello.instance});
  farm_.peers.erase(peer);
  actions_.add(action::Forget{peer});
}

void Scheduler::announce_pool() {
  wire::Pool pool = devices_.describe_pool();
  if (pool.device_tags == pool_.device_tags) return;
  pool_ = std::move(pool);
  for (const auto& [id, peer] : farm_.peers) {
    if (peer.hello.role == Role::submit) actions_.send(id, pool_);
  }
}

std::string Scheduler::unused_name(const std::string& wanted) const {
  std::string name = wanted;
  for (int copy = 2; worker_names_.contains(name); ++copy) {
    name = fmt::format("{}-{}", wanted, copy);
  }
  return name;
}

}  // namespace dicemill
