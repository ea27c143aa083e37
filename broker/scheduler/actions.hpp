#pragma once

#include <utility>
#include <variant>
#include <vector>

#include "broker/scheduler/state/job_state.hpp"

// What the scheduler wants done.

namespace dicemill::action {

struct Send {
  PeerId peer;
  wire::Message message;
};

/// The peer's session is over.
struct Forget {
  PeerId peer;
};

struct Publish {
  wire::Event happening;
};

/// Workers will ask for these files of a job: get them from its submitter.
struct KeepFiles {
  wire::JobId job = 0;
  PeerId submitter;
  /// The submitter's own number for the job.
  wire::JobId submitted_as = 0;
  std::vector<wire::FileRef> files;
};

struct ReleaseFiles {
  wire::JobId job = 0;
};

/// These are now all the rules of `tune`, which are to outlast a restart.
struct KeepRules {
  std::vector<wire::TuneRule> rules;
};

/// These are now all the workers that may hold items of recoverable jobs. After a restart the
/// broker must wait for them, so this is the first action of its step.
struct KeepHolders {
  std::vector<Instance> instances;
};

using Any = std::variant<Send, Forget, Publish, KeepFiles, ReleaseFiles, KeepRules, KeepHolders>;
using List = std::vector<Any>;

}  // namespace dicemill::action

namespace dicemill {

/// Collects the actions of one step of the Scheduler.
class ActionQueue {
 public:
  void add(action::Any action) { actions_.push_back(std::move(action)); }
  /// Does nothing if `peer` is empty, as it is for a job whose submitter is away.
  void send(const PeerId& peer, wire::Message message) {
    if (!peer.empty()) actions_.emplace_back(action::Send{peer, std::move(message)});
  }
  /// Sends a line of text for the job's user.
  void notify(const SubmitterState& submitter, std::string text) {
    send(submitter.peer, wire::Notice{submitter.job, std::move(text)});
  }
  void publish(std::string event, std::string name, std::string detail = {}) {
    add(action::Publish{{0, std::move(event), std::move(name), std::move(detail)}});
  }

  /// Storing the list waits for the disk, so only the last one of a step is kept.
  void keep_holders(std::vector<Instance> instances) {
    if (actions_.empty() || !std::holds_alternative<action::KeepHolders>(actions_.front())) {
      actions_.emplace(actions_.begin(), action::KeepHolders{});
    }
    std::get<action::KeepHolders>(actions_.front()).instances = std::move(instances);
  }

  [[nodiscard]] const action::List& list() const { return actions_; }
  action::List take() { return std::exchange(actions_, {}); }

 private:
  action::List actions_;
};

}  // namespace dicemill
