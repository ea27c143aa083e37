#pragma once

#include <functional>
#include <optional>

#include "dicemill/sampler.hpp"
#include "sampler/search/search.hpp"

namespace dicemill {

using Method = std::function<void(Session&, Search&)>;

/// Runs a method on a model that has statistics or log outputs. The method sees their columns as
/// further outputs, and adapts to them. See docs/internals/statistics.md.
void run_study(Session& session, std::optional<std::uint64_t> looks, const Method& method);

}  // namespace dicemill
