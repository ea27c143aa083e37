#pragma once

#include "sampler/search/search.hpp"

namespace dicemill {

/// Stratified sampling on boxes that are halved where the variance is. It reads nothing but the
/// sums over boxes. The model must have an axis.
void sample_regions(Session& session, Search& search);

}  // namespace dicemill
