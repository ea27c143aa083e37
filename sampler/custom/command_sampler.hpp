#pragma once

#include <string>
#include <vector>

#include "common/base/clock.hpp"
#include "common/base/log.hpp"
#include "common/base/os/files.hpp"
#include "dicemill/sampler.hpp"

namespace dicemill {

/// A user's program that chooses the rounds, in JSON lines. Each run starts it anew.
class CommandSampler final : public Sampler {
 public:
  /// The user is told, once, when the program has been silent for as long as `patience`.
  CommandSampler(std::vector<std::string> command, fs::path folder, Log tell,
                 Duration patience = std::chrono::seconds(10));

  void run(Session& session) override;

 private:
  class Dialogue;

  std::vector<std::string> command_;
  fs::path folder_;
  Log tell_;
  Duration patience_;
};

}  // namespace dicemill
