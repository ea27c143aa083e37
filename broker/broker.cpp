#include "broker/broker.hpp"

#include <fmt/ranges.h>
#include <malloc.h>
#include <sodium.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "broker/people.hpp"
#include "broker/scheduler/tuning.hpp"

namespace dicemill {
namespace {

using namespace std::chrono_literals;

// So that a flood of messages cannot keep heartbeats and newcomers waiting.
constexpr auto longest_turn = 5ms;
// Limits the answers to queries. All else that a peer can make us send is bounded by credit.
constexpr std::size_t most_unread_answers = std::size_t{16} << 20U;

// Each round needs about as much memory as the last. If malloc gave it back to the system in
// between, the page faults would make each worker of a large pool cost a third more.
void keep_freed_memory() {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 128 << 20);
}

SavedState load_saved_state(const BrokerOptions& options) {
  SavedState saved{.rules = load_rules(options.rules)};
  std::ifstream list(options.holders);
  for (Instance instance = 0; list >> instance;) saved.holders.push_back(instance);
  randombytes_buf(&saved.last_lease, sizeof saved.last_lease);
  saved.last_lease /= 2;  // leases run in the order of their numbers, which must not wrap around
  return saved;
}

}  // namespace

Broker::Broker(BrokerOptions options)
    : options_(std::move(options)),
      listener_(options_.address, options_.master, PeopleByKey(options_.people, options_.master)),
      file_server_(options_.files, listener_),
      scheduler_(options_.timeouts, options_.address.is_private(), load_saved_state(options_)) {
  keep_freed_memory();
}

void Broker::run(int stop) {
  for (TimePoint deadline; listener_.wait(stop, deadline);) {
    for (const TimePoint end = Clock::now() + longest_turn; Clock::now() < end;) {
      const auto frame = listener_.receive(Port::control);
      if (!frame) break;
      receive(*frame);
    }
    for (auto& failure : file_server_.serve(Clock::now())) {
      step(Scheduler::ProtocolError{failure.submitter, std::move(failure.reason)});
    }
    sessions_.flush(Clock::now());
    drop_unreachable();
    listener_.admit();
    run_timers(Clock::now());
    publisher_.serve(Clock::now());
    deadline = std::min({next_tick_, connections_.deadline(), publisher_.deadline(),
                         sessions_.deadline(), file_server_.deadline()});
  }
}

void Broker::receive(const Listener::Frame& frame) {
  try {
    wire::Message message = wire::decode(frame.bytes);
    if (const auto* part = std::get_if<wire::Part>(&message)) {
      step(Scheduler::Received{frame.peer, frame.role, wire::Part{}, {}, frame.person});
      if (!has_session(frame)) return;
      auto whole = sessions_.add(frame.peer, *part);
      if (!whole) return;
      message = std::move(*whole);
    }
    const bool is_taken = std::holds_alternative<wire::PartTaken>(message);
    const bool closes =
        frame.role == Role::submit && std::holds_alternative<wire::CloseJob>(message);
    if ((is_taken || closes) && has_session(frame)) {
      sessions_.hear(frame.peer, message, Clock::now());
      if (is_taken) return;
    }
    const bool asks = std::holds_alternative<wire::StatusQuery>(message) ||
                      std::holds_alternative<wire::Tune>(message) ||
                      std::holds_alternative<wire::Call>(message) ||
                      std::holds_alternative<wire::Hello>(message);
    if (asks && listener_.queued_for(frame.peer) > most_unread_answers) {
      return step(Scheduler::ProtocolError{frame.peer, "it asks faster than it reads the answers"});
    }
    const auto* hello = std::get_if<wire::Hello>(&message);
    if (hello != nullptr && !has_session(frame) && !admit(frame, *hello)) return;
    step(Scheduler::Received{frame.peer, frame.role, std::move(message), frame.address,
                             frame.person});
  } catch (const wire::OtherVersion& error) {
    options_.log(fmt::format("refused a {} peer: {}", role_name(frame.role), error.what()));
    step(Scheduler::ProtocolError{frame.peer, error.what()});
  } catch (const wire::Malformed& error) {
    step(
        Scheduler::ProtocolError{frame.peer, fmt::format("a malformed message: {}", error.what())});
  }
}

bool Broker::has_session(const Listener::Frame& frame) const {
  const auto peer = scheduler_.state().peers.find(frame.peer);
  return peer != scheduler_.state().peers.end() &&
         peer->second.holds_token(frame.role, frame.person);
}

bool Broker::admit(const Listener::Frame& frame, const wire::Hello& hello) {
  const TimePoint now = Clock::now();
  if (hello.role == Role::worker && !connections_.has_room(scheduler_.count_workers(), now)) {
    sessions_.send(frame.peer, wire::Notice{0, "is out of file descriptors for more workers"}, now);
    return false;
  }
  connections_.note(frame, now);
  return true;
}

void Broker::step(Scheduler::Event event) {
  for (auto& action : scheduler_.step(std::move(event), Clock::now())) perform(action);
  drop_unreachable();
}

void Broker::drop_unreachable() {
  while (auto peer = sessions_.take_unreachable()) {
    Scheduler::Unreachable lost{std::move(*peer)};
    for (auto& action : scheduler_.step(std::move(lost), Clock::now())) perform(action);
  }
}

void Broker::perform(action::Any& action) {
  if (auto* send = std::get_if<action::Send>(&action)) {
    if (std::holds_alternative<wire::Welcome>(send->message)) {
      sessions_.open(send->peer, scheduler_.state().peers.at(send->peer).hello);
    }
    if (const auto* news = std::get_if<wire::HintsInForce>(&send->message)) {
      pass_hints_to_file_server(send->peer, news->job);
    }
    if (auto* snapshot = std::get_if<wire::Snapshot>(&send->message))
      publisher_.complete(*snapshot);
    sessions_.send(send->peer, std::exchange(send->message, {}), Clock::now());
  } else if (auto* publish = std::get_if<action::Publish>(&action)) {
    wire::Event& news = publish->happening;
    options_.log(fmt::format("{} {}{}{}", news.event, news.name, news.detail.empty() ? "" : ": ",
                             news.detail));
    publisher_.add(std::move(news));
  } else if (const auto* keep = std::get_if<action::KeepFiles>(&action)) {
    file_server_.keep(*keep);
  } else if (const auto* release = std::get_if<action::ReleaseFiles>(&action)) {
    file_server_.release(release->job);
    if (scheduler_.state().jobs.empty()) malloc_trim(0);
  } else if (const auto* tuned = std::get_if<action::KeepRules>(&action)) {
    keep_rules(tuned->rules);
  } else if (const auto* holders = std::get_if<action::KeepHolders>(&action)) {
    keep_holders(holders->instances);
  } else {
    sessions_.close(std::get<action::Forget>(action).peer);
  }
}

// The file server learns a job's hints whenever its submitter does.
void Broker::pass_hints_to_file_server(const PeerId& submitter, wire::JobId submitted_as) {
  const FarmState& farm = scheduler_.state();
  for (const auto& [id, job] : farm.jobs) {
    if (job.submitter.job == submitted_as && job.submitter.peer == submitter) {
      file_server_.follow(farm.hints_for(job, id), Clock::now());
    }
  }
}

void Broker::keep_rules(const std::vector<wire::TuneRule>& rules) const {
  try {
    if (!options_.rules.empty()) save_rules(options_.rules, rules);
  } catch (const std::runtime_error& error) {
    options_.log(fmt::format("what `tune` has set will not outlast a restart: {}", error.what()));
  }
}

void Broker::keep_holders(const std::vector<Instance>& instances) const {
  try {
    if (options_.holders.empty()) return;
    write_durable_file(options_.holders, fmt::format("{}\n", fmt::join(instances, "\n")));
  } catch (const std::runtime_error& error) {
    options_.log(fmt::format("commands may run twice if the broker restarts: {}", error.what()));
  }
}

void Broker::run_timers(TimePoint now) {
  connections_.note(listener_.watch_connections(), now);
  for (const PeerId& peer : connections_.take_due_probes(now)) {
    if (scheduler_.state().peers.contains(peer)) sessions_.send(peer, wire::Heartbeat{}, now);
  }
  drop_unreachable();
  if (now < next_tick_) return;
  step(Scheduler::Tick{});
  next_tick_ = now + options_.timeouts.heartbeat;
}

}  // namespace dicemill
