#include "sampler/job/sections/inputs.hpp"

#include <cmath>

#include "sampler/job/keys.hpp"
#include "sampler/job/sections/bounds.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;

Input read_bell(const Setting& shape, Distribution distribution, const std::string& centre,
                const std::string& spread) {
  const std::string example = fmt::format("{{ {} = 0, {} = 1 }}", centre, spread);
  shape.expect(Kind::table, example);
  check_keys(shape, {centre, spread});
  return {.distribution = distribution,
          .first = shape.at(centre, example).number(),
          .second = shape.at(spread, example).positive_number()};
}

// The one of two keys that say the same thing.
const Setting& either(const Setting& shape, std::string_view usual, std::string_view other,
                      std::string_view example) {
  const Setting* alternative = shape.find(other);
  if (alternative == nullptr) return shape.at(usual, example);
  if (shape.find(usual) != nullptr) shape.fail("has both '{}' and '{}'; keep one", usual, other);
  return *alternative;
}

Bounds read_uniform_ends(const Setting& shape) {
  if (shape.kind == Kind::list) return read_range(shape);
  constexpr std::string_view example = "{ low = 0, high = 1 }";
  shape.expect(Kind::table, example);
  check_keys(shape, {"low", "high", "min", "max"});
  const double low = either(shape, "low", "min", example).number();
  return checked_interval(low, either(shape, "high", "max", example).number(), shape);
}

Input read_exponential(const Setting& shape) {
  constexpr std::string_view example = "{ mean = 2 } or { rate = 0.5 }";
  shape.expect(Kind::table, example);
  check_keys(shape, {"mean", "rate"});
  const Setting& given = either(shape, "mean", "rate", example);
  const double mean = given.key == "mean" ? given.positive_number() : 1 / given.positive_number();
  if (!std::isfinite(mean)) given.fail("is so small that the mean overflows; rescale the input");
  return {.distribution = Distribution::exponential, .first = mean};
}

Input read_distribution(const Setting& shape) {
  if (shape.key == "normal") return read_bell(shape, Distribution::normal, "mean", "sd");
  if (shape.key == "lognormal") return read_bell(shape, Distribution::lognormal, "mu", "sigma");
  if (shape.key == "exponential") return read_exponential(shape);
  const Bounds ends = read_uniform_ends(shape);
  return {.distribution = Distribution::uniform, .first = ends.low, .second = ends.high};
}

}  // namespace

Input read_input(const Setting& entry) {
  constexpr std::string_view example = "{ normal = { mean = 0, sd = 1 } }";
  entry.expect(Kind::table, example);
  check_keys(entry, {"normal", "lognormal", "uniform", "exponential"});
  if (entry.items.size() != 1) {
    entry.fail("needs one distribution, not {}; write it like {}", entry.items.size(), example);
  }
  Input input = read_distribution(entry.items.front());
  input.name = c_name(entry.key, entry);
  return input;
}

}  // namespace dicemill
