#pragma once

#include <variant>
#include <vector>

#include "common/protocol/messages.hpp"
#include "common/protocol/transport/listener.hpp"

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

/// These are now the instances of all workers that may hold items which run once. A broker that
/// starts anew must wait for them, so this is stored before any later action is taken.
struct KeepHolders {
  std::vector<std::uint64_t> instances;
};

using Any = std::variant<Send, Forget, Publish, KeepFiles, ReleaseFiles, KeepRules, KeepHolders>;
using List = std::vector<Any>;

}  // namespace dicemill::action
