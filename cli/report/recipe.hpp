#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/report/run_data.hpp"
#include "common/base/os/files.hpp"

namespace dicemill::report {

struct RecipeFile {
  /// Relative, so that it tells nothing of the machine that it came from.
  std::string name;
  /// Nothing if it is too large for a page.
  std::optional<std::string> text;
};

/// How to repeat a run: save these files in one folder, and run these commands there. The first
/// file is the job as it ran, with all flags applied.
struct Recipe {
  /// Lines for a shell.
  std::string commands;
  std::vector<RecipeFile> files;
};

Recipe recipe_for(const RunData& run);

/// With paths in the job's folder made relative to it.
std::string without_folder(std::string text, const Job& job);

}  // namespace dicemill::report
