#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "kernels/round.hpp"

namespace dicemill {

/// A range of a round, done.
struct Delivery {
  Range range;
  /// An encoded Reply.
  std::string reply;
  std::string worker;
  std::string device;
  /// How long the device computed.
  double seconds = 0;
};

/// Gets a model's rounds run somewhere.
class RoundRunner {
 public:
  virtual ~RoundRunner() = default;

  /// The round must live until all of it is delivered. The ranges in `done`, which rise, are not
  /// wanted, and neither is what is left of the round before.
  virtual void start(const Round& round, const std::vector<Range>& done) = 0;

  /// Delivers each item once. Returns nothing after about `timeout`, or on a signal. Throws an
  /// Error if the round cannot be done.
  virtual std::optional<Delivery> next(std::chrono::milliseconds timeout) = 0;
};

}  // namespace dicemill
