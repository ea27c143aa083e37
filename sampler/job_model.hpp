#pragma once

#include "base/files.hpp"
#include "dicemill/model.hpp"
#include "sampler/job_setting.hpp"

namespace dicemill {

/// The model of a job whose layout has been checked, with its tables read. Paths start at `folder`.
Model read_model(const Setting& job, const fs::path& folder);

}  // namespace dicemill
