#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "kernels/round.hpp"
#include "sampler/store/spans.hpp"

namespace dicemill {

/// The longest that a run waits before it looks at the clock and for an interruption.
inline constexpr std::chrono::milliseconds poll_interval{50};

/// A range of a round, done.
struct Delivery {
  Range range;
  /// An encoded Reply.
  std::string reply;
  std::string worker;
  std::string device;
  /// How long the device computed.
  double seconds = 0;
  /// Tells apart rounds that are on a farm at the same time.
  std::uint64_t batch = 0;
};

/// What a round's time counts towards.
struct RoundUse {
  RoundKey key;
  /// It was done before the run stopped.
  bool is_repeat = false;
};

/// The lowest layer of a run: it gets rounds computed, on a farm or on this machine.
class RoundSource {
 public:
  virtual ~RoundSource() = default;

  /// The round must live until all of it is delivered. The ranges in `done`, which rise, are not
  /// wanted, and neither is what is left of the round before.
  virtual void start(const Round& round, const std::vector<Range>& done, RoundUse use) = 0;

  /// Delivers each item once. Returns nothing after about `timeout`, or on a signal. Throws an
  /// Error if the round cannot be done, and a WrongDevice if it finds one.
  virtual std::optional<Delivery> next(std::chrono::milliseconds timeout) = 0;
};

}  // namespace dicemill
