#include "kernels/self_test.hpp"

#include <cmath>

#include "common/base/clock.hpp"
#include "common/base/hash.hpp"
#include "kernels/layout.hpp"
#include "kernels/points.hpp"
#include "kernels/round.hpp"

namespace dicemill {

Model self_test_model() {
  // A sum would round small differences away, so the values' bits are mixed instead.
  return {.expression = R"(({
    const double u = x[0], v = x[1], w = 40 * uniform(s) - 20;
    const double values[] = {
        exp(37 * w), log(u), pow(u, w), sqrt(u), cbrt(v), hypot(v, w), sin(w), cos(1e20 * w),
        tan(v), asin(u), atan2(v, w), tanh(w), erf(w), erfc(w), lgamma(w), expm1(w), log1p(u),
        u * v + w, u / w, u * 1e-310, fmod(w, u), load, normal(s), interpolate(s, curve, 1, w)};
    unsigned long mixed = 0, bits;
    for (int i = 0; i < sizeof values / sizeof bits; i++) {
      memcpy(&bits, &values[i], sizeof bits);
      mixed = (mixed ^ bits ^ mixed >> 29) * 0x9e3779b97f4a7c15;
    }
    for (double step = u; step < 2; step += uniform(s)) tally(s, steps, step, sinh(w));
    (double)(mixed >> 11);
  }))",
          .expression_origin = "the self-test",
          .bounds = {{0, 1}, {-HUGE_VAL, HUGE_VAL}},
          .inputs = {{"load", Distribution::lognormal, 1, 0.5}},
          .tables = {{"curve", 2, {-10, 1, 0, 3, 7, -2}}},
          .histograms = {{"steps", {{0.1, 0.5, 1, 1.5}}}},
          .timeout_seconds = 30};
}

std::string self_test_fingerprint(Runner& runner) {
  const Round random{.seed = 1, .strands = {{0, 1000}, {std::uint64_t{1} << 40U, 3000}}};
  Round mapped = random;
  mapped.sequence = Sequence::sobol;
  mapped.map.bins = 2;
  std::vector<dm_link> links;
  for (const auto& [kind, at] : axes_of(self_test_model())) {
    mapped.map.lines.insert(mapped.map.lines.end(), {0, 0.6, -0.4, 1.4});
    links.push_back(kind == DM_UNIT ? dm_link{DM_STRAIGHT_LINK, kind, at.least, at.most, 0.3, 0, at}
                                    : dm_link{DM_NORMAL_LINK, kind, -9, 9, 0.3, 0, at});
  }
  Round mixed = random;
  mixed.excuses_failures = true;
  mixed.mixture = {1, 1, mixture_along(links).numbers};
  std::vector<double>& numbers = mixed.mixture.numbers;
  numbers.insert(numbers.end(), {0.2, 0.5, 1, 1.5, 2, 1, 0.2, 0.4, 0.6, 0.8, 0.9});
  numbers.insert(numbers.end(), {2, 0, -1, -2, -1, 0.5, -0.3, 1, 4, 2, 1});

  std::string replies;
  for (Round round : {random, mapped, mixed}) {
    for (const bool wants_values : {false, true}) {
      round.wants_values = wants_values;
      runner.set_batch(encode(round));
      replies += runner.run({0, round.samples()}).result;
    }
  }
  return content_hash(replies).substr(0, 16);
}

double self_test_speed(Runner& runner) {
  constexpr double enough_seconds = 0.1;
  for (std::uint64_t samples = 4096;; samples *= 2) {
    runner.set_batch(encode(Round{.seed = 1, .strands = {{0, samples}}}));
    const TimePoint start = Clock::now();
    runner.run({0, samples});
    const double seconds = in_seconds(Clock::now() - start);
    if (seconds >= enough_seconds) return static_cast<double>(samples) / seconds;
  }
}

}  // namespace dicemill
