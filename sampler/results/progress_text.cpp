#include <fmt/format.h>

#include "common/base/readable.hpp"
#include "common/base/text.hpp"
#include "dicemill/progress.hpp"

namespace dicemill {
namespace {

std::string describe_point(const Progress& progress) {
  if (progress.is_auditing) return "checking the last results on this machine's CPU";
  if (progress.is_replaying) return "reading the stored rounds";
  if (progress.samples == 0) return "waiting for the first samples";
  const auto samples = static_cast<double>(progress.samples);
  const double rate = progress.rate;
  std::string text = progress.outputs.empty() ? ""
                                              : fmt::format("{} {}  ", printable(progress.names[0]),
                                                            readable(progress.outputs[0]));
  text += fmt::format("{} samples  {}/s", readable_count(samples), readable_count(rate));
  const auto left = progress.seconds_left;
  return left ? fmt::format("{}  {} left", text, readable_seconds(*left)) : text;
}

}  // namespace

std::string describe(const Progress& progress) {
  if (progress.points == 1) return describe_point(progress);
  return fmt::format("point {}/{}  {}", progress.point + 1, progress.points,
                     describe_point(progress));
}

}  // namespace dicemill
