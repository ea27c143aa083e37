#pragma once

#include <cstdint>
#include <vector>

#include "dicemill/result.hpp"

// What becomes of the result that a point had before its methods changed. Its samples are
// independent of the new ones, but the old methods may have missed a part of the model.

namespace dicemill {

/// Of these, the last that applies to any output applies to all.
enum class EarlierUse : std::uint8_t {
  pooled,
  /// The new findings could not yet have shown that it is wrong.
  unconfirmed,
  /// Its own errors are unknown or doubtful.
  unusable,
  contradicted,
};

/// Pools the earlier result into findings that confirm it. Both have the derived values among their
/// outputs, and an item of the findings is `per_item` of its samples.
EarlierUse pool_if_confirmed(const Result& earlier, std::uint64_t per_item, Findings& findings);

/// For most outputs. It is, too, if there are no later estimates.
bool is_more_precise(const Result& earlier, const std::vector<OutputEstimate>& later);

/// Gives `later` the earlier estimates, if they are more precise and it does not contradict them.
void keep_more_precise(const Result& earlier, Result& later);

/// Warns if the earlier result was dropped. If the run has no verdict, the earlier estimates take
/// the place of less precise ones, with a warning.
void account_for(const Result& earlier, EarlierUse use, bool has_verdict, Result& result);

}  // namespace dicemill
