#pragma once

#include <memory>

#include "common/base/os/files.hpp"
#include "kernels/portable/cpu/block.h"

namespace dicemill {

/// A model's compiled stages, loaded into this process.
class ModelObject {
 public:
  explicit ModelObject(const fs::path& file);

  decltype(&dm_choose_points) choose_points = nullptr;
  decltype(&dm_place_points) place_points = nullptr;
  decltype(&dm_evaluate) evaluate = nullptr;
  decltype(&dm_sum_outputs) sum_outputs = nullptr;
  /// Null unless the model can run across lanes.
  decltype(&dm_evaluate_strip) evaluate_strip = nullptr;

 private:
  std::shared_ptr<void> library_;
};

}  // namespace dicemill
