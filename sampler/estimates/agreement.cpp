#include "sampler/estimates/agreement.hpp"

#include <algorithm>
#include <cmath>

namespace dicemill {
namespace {

/// Chance alone should not get this far in a thousand outputs, with errors that are estimates.
constexpr double errors_apart = 7;
/// An estimate is remembered until the run has grown by this factor.
constexpr std::uint64_t memory = 8;
constexpr std::uint64_t fewest_samples = 256;

bool contradicts(const OutputEstimate& now, const OutputEstimate& earlier) {
  // An error that was doubted at the time promised nothing.
  if (!now.error || !earlier.error || earlier.is_carried_by_few) return false;
  return std::fabs(now.mean - earlier.mean) > errors_apart * std::max(*now.error, *earlier.error);
}

}  // namespace

void Agreement::add(const Findings& findings, std::uint64_t samples_spent) {
  const std::vector<OutputEstimate>& outputs = findings.outputs;
  std::erase_if(history_, [&](const Earlier& earlier) {
    return earlier.samples_spent < samples_spent / memory ||
           earlier.outputs.size() != outputs.size();
  });
  disagrees_.assign(outputs.size(), false);
  for (const Earlier& earlier : history_) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (contradicts(outputs[i], earlier.outputs[i])) disagrees_[i] = true;
    }
  }
  const bool is_news = history_.empty() || samples_spent >= history_.back().samples_spent / 2 * 3;
  if (is_news && !findings.is_provisional && findings.samples >= fewest_samples) {
    history_.push_back({samples_spent, outputs});
  }
}

}  // namespace dicemill
