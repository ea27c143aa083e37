#include "sampler/job/sections/bounds.hpp"

#include <cmath>

#include "common/base/limits.hpp"
#include "common/input/plain_text.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;

void expect_pair(const Setting& pair) {
  if (pair.kind != Kind::list || pair.items.size() != 2) {
    pair.fail("must be a pair, not {}; write it like [0, 1]", pair.shown());
  }
}

Bounds read_pair(const Setting& pair) {
  expect_pair(pair);
  const double low = pair.items[0].number_or_infinity();
  return checked_interval(low, pair.items[1].number_or_infinity(), pair);
}

// The command line's form: "0:1,-inf:inf".
std::vector<Bounds> read_typed_pairs(const Setting& typed) {
  const auto number = [&](std::string_view text) {
    return Setting{.kind = Kind::word, .name = typed.name, .text = std::string(trimmed(text))}
        .number_or_infinity();
  };
  std::vector<Bounds> bounds;
  for (std::string_view rest = typed.text;; rest.remove_prefix(rest.find(',') + 1)) {
    const std::string_view pair = rest.substr(0, rest.find(','));
    const std::size_t colon = pair.find(':');
    if (colon == std::string_view::npos) {
      typed.fail("has {} where LOW:HIGH belongs; write it like 0:1,-inf:inf", in_quotes(pair));
    }
    const double low = number(pair.substr(0, colon));
    bounds.push_back(checked_interval(low, number(pair.substr(colon + 1)), typed));
    if (pair.size() == rest.size()) return bounds;
  }
}

bool is_list_of_lists(const Setting& setting) {
  return !setting.items.empty() && setting.items.front().kind == Kind::list;
}

std::vector<Bounds> read_pairs(const Setting& setting) {
  if (setting.kind == Kind::word) return read_typed_pairs(setting);
  setting.expect(Kind::list, "[[0, 1], [-inf, inf]]");
  if (setting.items.empty()) setting.fail("is empty; write it like [[0, 1]], or leave it out");
  if (!is_list_of_lists(setting)) return {read_pair(setting)};
  std::vector<Bounds> bounds;
  bounds.reserve(setting.items.size());
  for (const auto& pair : setting.items) bounds.push_back(read_pair(pair));
  return bounds;
}

void check_dimensions(std::uint64_t count, const Setting& where) {
  if (count > limits::axes) {
    where.fail("asks for {} dimensions, past the limit of {}; draw the others with uniform(s)",
               count, limits::axes);
  }
}

}  // namespace

Bounds checked_interval(double low, double high, const Setting& where) {
  if (low > high) where.fail("is reversed: {} is above {}; put the lower end first", low, high);
  if (low == high) where.fail("is empty: both ends are {}; move them apart", low);
  if (std::nextafter(low, high) == high) {
    where.fail("is too narrow: no double lies between {} and {}; shift or widen it", low, high);
  }
  if (std::isfinite(low) && std::isfinite(high) && !std::isfinite(high - low)) {
    where.fail("is too wide: the width from {} to {} overflows a double; rescale it", low, high);
  }
  return {low, high};
}

Bounds read_range(const Setting& pair) {
  expect_pair(pair);
  const double low = pair.items[0].number();
  return checked_interval(low, pair.items[1].number(), pair);
}

std::vector<Bounds> read_bounds(const Setting& model) {
  const Setting* dimensions = model.find("dimensions");
  const std::uint64_t count = dimensions == nullptr ? 0 : dimensions->count();
  if (dimensions != nullptr) check_dimensions(count, *dimensions);

  const Setting* given = model.find("bounds");
  if (given == nullptr) return std::vector<Bounds>(count);
  std::vector<Bounds> bounds = read_pairs(*given);
  check_dimensions(bounds.size(), *given);
  if (dimensions == nullptr) return bounds;

  // [[0, 1]] is not repeated: more likely than not, it is a list that someone left unfinished.
  const bool serves_all = bounds.size() == 1 && !is_list_of_lists(*given) && count > 0;
  if (serves_all) bounds.resize(count, bounds.front());
  if (bounds.size() != count) {
    dimensions->fail("is {}, but {} gives {}; make them agree, or keep only the bounds", count,
                     given->name, bounds.size());
  }
  return bounds;
}

}  // namespace dicemill
