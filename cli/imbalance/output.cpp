#include "cli/imbalance/output.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace dicemill {

std::string imbalance_seconds_text(double seconds) {
  return seconds < 1000 ? fmt::format("{:.4g} s", seconds) : fmt::format("{:.0f} s", seconds);
}

std::string imbalance_headline(double lost, double busiest, const std::string& rounds) {
  return fmt::format("imbalance: {} lost in {}, {:.1f}% of the {} that the busiest took",
                     imbalance_seconds_text(lost), rounds, busiest > 0 ? 100 * lost / busiest : 0,
                     imbalance_seconds_text(busiest));
}

std::string imbalance_count_text(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace dicemill
