#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace dicemill {

struct Estimate {
  double mean = 0;
  /// One standard error; nothing if it is not known.
  std::optional<double> error;
};

/// An output's estimate, with what its samples say of how far to trust the error.
struct OutputEstimate : Estimate {
  bool was_always_zero = false;
  /// The result rests on so few samples that the error may be far too small.
  bool is_carried_by_few = false;
};

/// What a sampler has found so far.
class Findings {
 public:
  virtual ~Findings() = default;

  /// How many samples the estimates rest on.
  [[nodiscard]] virtual std::uint64_t samples() const = 0;
  [[nodiscard]] virtual std::vector<OutputEstimate> outputs() const = 0;
  /// Each histogram's bins, then what fell outside it. Asked for only once, at the end.
  [[nodiscard]] virtual std::vector<Estimate> bins() const = 0;
};

}  // namespace dicemill
