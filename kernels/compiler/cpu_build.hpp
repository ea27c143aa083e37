#pragma once

#include <optional>
#include <set>
#include <string>

#include "common/base/os/files.hpp"
#include "kernels/compiler/front_end.hpp"

// Each of these is for one level of CPU, and builds its file or finds it in the cache.

namespace dicemill {

/// The part of the object that is the same for every model. Another thread may get ahead with it
/// while a model is being checked.
fs::path build_stages(const std::string& level);

fs::path build_for_cpu(const Model& model, const CheckedSource& source, const std::string& level);

/// How that build runs the model.
struct CpuBuildFacts {
  /// Clang has vectorised all of it, so it needs no lanes.
  bool is_vectorised = false;
  /// Why it has no lanes otherwise.
  std::optional<Remark> obstacle = {};
  /// Lines of the flat source that lanes run one after another.
  std::set<int> scattered_lines = {};
};

CpuBuildFacts describe_cpu_build(const Model& model, const CheckedSource& source,
                                 const std::string& level);

}  // namespace dicemill
