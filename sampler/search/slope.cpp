#include "sampler/search/slope.hpp"

namespace dicemill {

std::optional<std::size_t> first_noise(const Slope& slope) {
  if (slope.count() < 3 || slope.has_both_signs(0)) return std::nullopt;
  for (std::size_t rung = 2; rung < slope.count(); ++rung) {
    if (slope.has_both_signs(rung) && slope.fall(rung - 1, rung) < 0 &&
        slope.fall(0, rung - 1) > 6) {
      return rung;
    }
  }
  return std::nullopt;
}

bool diverges(const Slope& slope, double log_size) {
  std::size_t last = slope.count() - 1;
  // So far out, a mass that was level and then vanishes has met an overflow in a denominator.
  while (last > 0 && slope.depth(last) > 100 && slope.fall(last - 1, last) > 0.5) --last;
  if (last < 2 || slope.mass(last) <= log_size - negligible_folds) return false;
  const std::size_t earlier = slope.well_before(last);
  const double fall = slope.fall(earlier, last);
  if (last + 1 < slope.count() && fall < -1) return false;  // it rose to a peak at that scale
  return slope.fall(last - 1, last) < 1 &&
         fall < diverging_power * dm_log(slope.depth(last) / slope.depth(earlier));
}

}  // namespace dicemill
