#pragma once

#include "common/base/os/files.hpp"
#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// The model of a job whose layout has been checked, with its tables read. Paths start at `folder`.
/// Any `tables` join the job's own, or replace those of the same name. The model of a function is
/// left without a source.
Model read_model(const Setting& job, const fs::path& folder, std::vector<Table> tables,
                 bool is_function);

/// The file that a setting names.
fs::path existing_file(const Setting& setting, const fs::path& folder);

}  // namespace dicemill
