#pragma once

#include <variant>
#include <vector>

#include "protocol/listener.hpp"
#include "protocol/messages.hpp"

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
  wire::Happening happening;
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

using Any = std::variant<Send, Forget, Publish, KeepFiles, ReleaseFiles, KeepRules>;
using List = std::vector<Any>;

}  // namespace dicemill::action
