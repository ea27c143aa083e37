#pragma once

#include <string>

#include "dicemill/sampler.hpp"

// Numbers as people like to read them.

namespace dicemill {

/// "0.097391 ± 0.000030", or "(1.2547 ± 0.0021)e-8": two digits of the error, and the mean to
/// match.
std::string readable(const Estimate& estimate);

/// "950", "12.3k", "4.56M".
std::string readable_count(double count);

/// "0.41 s", "3 min 20 s", "5 h 2 min".
std::string readable_seconds(double seconds);

/// "a region of probability under 3e-6 may have been missed".
std::string describe_blind_spot(double probability);

}  // namespace dicemill
