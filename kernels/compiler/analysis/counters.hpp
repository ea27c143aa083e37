#pragma once

#include <map>
#include <string>
#include <vector>

#include "kernels/compiler/analysis/syntax_tree.hpp"

namespace dicemill {

/// The text to insert into a model so that it counts its own operations as it runs, through what
/// portable/count/before_model.h defines. Every trip of a loop and every jump to a label counts.
std::map<Position, std::string> counters_for(const std::vector<Node>& declarations);

}  // namespace dicemill
