#pragma once

#include "common/base/os/files.hpp"
#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// The model of a job whose layout has been checked, with its tables read. Paths start at `folder`.
/// Any `tables` stand in for the job's own.
Model read_model(const Setting& job, const fs::path& folder, std::vector<Table> tables = {});

}  // namespace dicemill
