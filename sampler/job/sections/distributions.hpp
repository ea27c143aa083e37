#pragma once

#include <string>
#include <vector>

#include "common/input/setting.hpp"
#include "dicemill/model.hpp"

namespace dicemill {

/// How job files and run files write a distribution.
struct DistributionForm {
  Distribution distribution;
  std::string name;
  /// For an Input's numbers, from `first` on.
  std::vector<std::string> keys;
  /// Reads these keys, or the others that may stand for them.
  Input (*read)(const Setting& shape);
};

const std::vector<DistributionForm>& distribution_forms();
const DistributionForm& form_of(Distribution distribution);

}  // namespace dicemill
