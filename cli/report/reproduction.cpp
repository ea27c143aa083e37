#include <fmt/format.h>

#include <algorithm>

#include "cli/report/html.hpp"
#include "cli/report/recipe.hpp"
#include "cli/report/sections.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_listed_bytes = 600'000;
constexpr std::size_t most_listed_hashes = 100;

std::string instructions(const RunData& run) {
  const Job& job = run.job;
  std::string text = "Save the files below in one folder, and run this there. ";
  if (run.has_other_methods && job.command.empty() && job.method != "custom") {
    text +=
        "This run was begun by a release with other methods, so a new one will agree with it only "
        "within the errors. ";
  } else if (!std::ranges::all_of(run.points,
                                  [](const PointData& point) { return point.result.is_final; })) {
    text +=
        "This run did not end at its target or budget, so a new one will not stop at the same "
        "sample. ";
  } else if (run.budgets.size() > 1) {
    text +=
        "The budget was raised on the way; the bits are the same if it had been used up by then. ";
  } else if (job.model.programs.empty()) {
    text += "Any machine or farm gives the same bits. ";
  }
  if (!job.model.programs.empty()) {
    text +=
        "The model is a program of its own, which the run file does not hold; the bits are the "
        "same wherever that program's are. ";
  }
  if (!job.command.empty()) text += "The sampler's own program is needed too. ";
  if (job.method == "custom") {
    text +=
        "The run was made by a program with a sampler of its own: run that one, with these "
        "settings. ";
  }
  return element("p", text);
}

std::string program_hashes(const Job& job) {
  if (job.program_files.empty()) return "";
  std::vector<std::vector<std::string>> rows;
  for (const auto& [path, hash] : job.program_files) {
    if (rows.size() < most_listed_hashes) rows.push_back({without_folder(path, job), hash});
  }
  return element("h4", "The program's " + counted(job.program_files.size(), "file")) +
         table({"File", "Hash"}, rows, 2);
}

}  // namespace

std::string reproduction(const RunData& run) {
  const Recipe recipe = recipe_for(run);
  std::string html =
      instructions(run) + listing("Command", shortened(recipe.commands, most_listed_bytes / 2));
  for (const auto& [name, text] : recipe.files) {
    const std::string shown = text ? listing(name, *text) : "";
    html += text && html.size() + shown.size() < most_listed_bytes
                ? shown
                : element("h4", shortened(name, 100)) +
                      note("Too large for this page; the run file has it.");
  }
  if (!run.job.model.tables.empty())
    html += note("A table is shown as the numbers that were read from it.");
  return html + program_hashes(run.job);
}

}  // namespace dicemill::report
