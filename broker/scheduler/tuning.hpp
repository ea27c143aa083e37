#pragma once

#include <vector>

#include "broker/scheduler/state/farm_state.hpp"
#include "common/base/os/files.hpp"

// Which hints are in force for a job: the last rule of `tune` that fits its name, else its job
// file's, else its code's, else the default.

namespace dicemill {

using TuneRules = std::vector<wire::TuneRule>;

/// Every hint of every channel, with where its value is from.
std::vector<wire::HintStatus> explain_hints(const TuneRules& rules, const JobState& job);
/// The hints in force, without those that have their default values.
Channels resolve_hints(const TuneRules& rules, const JobState& job);

/// Throws an InputError if a change is unusable, or if all that it does is unset what is not set.
TuneRules change_rules(TuneRules rules, const TuneRules& changes);

/// None if the file is missing. Throws an InputError if it is damaged.
TuneRules load_rules(const fs::path& file);
void save_rules(const fs::path& file, const TuneRules& rules);

}  // namespace dicemill
