#include "cli/report/recipe.hpp"

#include <fmt/format.h>

#include <cctype>

namespace dicemill::report {
namespace {

constexpr std::size_t most_file_bytes = 200'000;
constexpr std::size_t most_listed_cells = 5000;

std::optional<std::string> unless_too_large(const std::string& text) {
  return text.size() > most_file_bytes ? std::nullopt : std::optional(text);
}

std::optional<std::string> table_text(const Table& table) {
  if (table.cells.size() > most_listed_cells || table.depth > 0) return std::nullopt;
  std::string text;
  for (std::size_t i = 0; i < table.cells.size(); ++i) {
    text += fmt::format("{}{}", table.cells[i], (i + 1) % table.columns == 0 ? "\n" : "\t");
  }
  return text;
}

/// The deepest folder that holds the model's file and all of its headers.
fs::path folder_of_sources(const RunData& run) {
  fs::path folder = run.job.model.source.parent_path();
  for (const auto& [path, text] : run.sources) {
    while (fs::path(path).lexically_relative(folder).string().starts_with("../")) {
      folder = folder.parent_path();
    }
  }
  return folder;
}

}  // namespace

Recipe recipe_for(const RunData& run) {
  Job job = run.job;
  if (!job.model.source.empty()) job.folder = folder_of_sources(run);
  // A job file with a budget gets no default target, so the target is spelled out.
  job.goal.has_default_target = false;

  // Methods plan by the budget. If it was raised on the way, it must be raised in the same steps.
  const bool was_raised = run.budgets.size() > 1;
  if (was_raised) job.goal.has_default_budget = false;
  if (!run.budgets.empty()) job.goal.samples = run.budgets.front();
  Recipe recipe{
      fmt::format("dicemill run job.toml{}\n", was_raised ? " --run-file again.run" : "")};
  for (std::size_t i = 1; i < run.budgets.size(); ++i) {
    recipe.commands += fmt::format("dicemill resume again.run --samples {}\n", run.budgets[i]);
  }

  recipe.files = {{"job.toml", unless_too_large(without_folder(job_file_text(job), run.job))}};
  for (const auto& [path, text] : run.sources) {
    recipe.files.push_back({fs::path(path).lexically_relative(job.folder), unless_too_large(text)});
  }
  for (const Table& table : job.model.tables) {
    recipe.files.push_back({table.name + (table.depth > 0 ? ".npy" : ".csv"), table_text(table)});
  }
  return recipe;
}

std::string without_folder(std::string text, const Job& job) {
  for (const fs::path& folder : {job.folder, job.model.source.parent_path()}) {
    const std::string prefix = (folder / "").lexically_normal();
    if (prefix.size() <= 1 || !folder.is_absolute()) continue;
    // Only at the start of a path: the job in /data must keep "code/data/model.c".
    for (std::size_t at = 0; (at = text.find(prefix, at)) != std::string::npos;) {
      if (at > 0 && std::isalnum(static_cast<unsigned char>(text[at - 1])) != 0) {
        ++at;
      } else {
        text.erase(at, prefix.size());
      }
    }
  }
  return text;
}

}  // namespace dicemill::report
