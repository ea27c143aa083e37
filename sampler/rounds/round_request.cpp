#include "sampler/rounds/round_request.hpp"

#include <utility>

#include "common/base/error.hpp"
#include "common/base/limits.hpp"
#include "kernels/layout.hpp"

namespace dicemill {

void check_size(const Round& round, const Shape& shape) {
  if (round.strands.empty()) throw Error("the sampler asked for a round with no samples");
  const auto require = [](double count, std::uint64_t limit, const char* what) {
    if (count <= static_cast<double>(limit)) return;
    throw Error("the sampler asked for a round of {:.0f} {}, past the limit of {}; split it", count,
                what, limit);
  };
  // As doubles, which cannot wrap around.
  double samples = 0;
  for (const Strand& strand : round.strands) samples += static_cast<double>(strand.samples);
  const auto strands = static_cast<double>(round.strands.size());
  const auto outputs = static_cast<double>(shape.outputs);
  require(samples, limits::samples, "samples");
  require(strands, limits::round_strands, "strands");
  require(static_cast<double>(round.boxes.size()), limits::round_numbers, "numbers in boxes");
  require((round.wants_values ? samples : strands) * outputs, limits::round_numbers, "results");
}

bool has_small_sums(const Model& model) { return Layout(model).shape.slots <= 1024; }

Round with_numbered_calls(Round round, std::uint64_t first) {
  if (round.sequence != Sequence::random || round.map.bins > 0 || round.mixture.components > 0) {
    throw Error(
        "the sampler asked for Sobol points, a map or a mixture, but a program chooses its own "
        "points; ask for boxes only, or use serve = true");
  }
  for (Strand& strand : round.strands) {
    strand.first_address = std::exchange(first, first + strand.samples);
  }
  return round;
}

}  // namespace dicemill
