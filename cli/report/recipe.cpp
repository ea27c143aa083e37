#include "cli/report/recipe.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "cli/report/overrides.hpp"
#include "common/base/text.hpp"
#include "common/input/toml.hpp"
#include "sampler/job/job_file.hpp"
#include "sampler/job/overrides.hpp"

namespace dicemill::report {
namespace {

constexpr std::size_t most_file_bytes = 200'000;
constexpr std::size_t most_listed_cells = 5000;

std::string replaced(std::string text, const std::string& old, const std::string& with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
  return text;
}

std::optional<std::string> table_text(const Table& table) {
  if (table.cells.size() > most_listed_cells) return std::nullopt;
  std::string text;
  for (std::size_t i = 0; i < table.cells.size(); ++i) {
    text += fmt::format("{}{}", table.cells[i], (i + 1) % table.columns == 0 ? "\n" : "\t");
  }
  return text;
}

class RecipeWriter {
 public:
  explicit RecipeWriter(const RunData& run)
      : run_(run),
        job_(run.job),
        written_(parse_toml(job_.text, "the job file")),
        text_(job_.text) {}

  Recipe write() {
    if (job_.text.empty()) add_domain();
    add_code();
    for (const Table& table : job_.model.tables) add_table(table);
    for (const std::string& assignment : assignments_between(written_, job_)) set(assignment);
    add_sampler_flags();
    std::string start = "dicemill integrate " + shell_word(job_.model.expression);
    if (!job_.text.empty()) {
      const std::string name = (job_.name.starts_with('-') ? "./" : "") + job_.name + ".toml";
      files_.insert(files_.begin(), {name, without_folder(text_, job_)});
      start = "dicemill run " + shell_word(name);
    }
    for (RecipeFile& file : files_) {
      if (file.text && file.text->size() > most_file_bytes) file.text.reset();
    }
    return {lines_from(start) + later_budgets(), std::move(files_)};
  }

 private:
  void flag(std::string_view name, const std::string& value) {
    flags_.push_back(fmt::format("{} {}", name, shell_word(value)));
  }
  void set(const std::string& assignment) { flag("--set", without_folder(assignment, job_)); }

  /// A path that leaves the job's folder loses its folders, in the job file too.
  std::string name_of_file(const Setting& given, const std::string& short_name) {
    const fs::path path = fs::path(given.text).lexically_normal();
    if (path.is_relative() && !path.string().starts_with("../")) return given.text;
    text_ = replaced(text_, given.text, short_name);
    return short_name;
  }

  /// `integrate` has flags for it, which then count as written.
  void add_domain() {
    const std::vector<Bounds>& bounds = job_.model.bounds;
    std::vector<std::string> pairs;
    pairs.reserve(bounds.size());
    for (const auto& [low, high] : bounds) pairs.push_back(fmt::format("{}:{}", low, high));
    if (pairs.empty()) return;
    if (std::ranges::equal(pairs.begin() + 1, pairs.end(), pairs.begin(), pairs.end() - 1)) {
      pairs.resize(1);
      flag("--dim", std::to_string(bounds.size()));
      apply_flag(written_, {"model", "dimensions"}, "--dim", std::to_string(bounds.size()));
    }
    const std::string text = fmt::format("{}", fmt::join(pairs, ","));
    if (text == "0:1") return;
    flags_.push_back("--bounds=" + shell_word(text));
    apply_flag(written_, {"model", "bounds"}, "--bounds", text);
  }

  void add_code() {
    const Model& model = job_.model;
    if (const Setting* given = setting_at(written_, "model", "expression");
        !job_.text.empty() && !model.expression.empty() &&
        (given == nullptr || given->text != model.expression)) {
      set("model.expression=" + toml_string(model.expression));
    }
    if (model.source.empty()) return;
    const Setting* given = setting_at(written_, "model", "source");
    fs::path name = model.source.filename();
    const std::string written = given != nullptr ? name_of_file(*given, name) : "";
    if (given != nullptr && source_key(job_.folder / given->text) == model.source) {
      name = written;
    } else {
      set("model.source=" + toml_string(name));
    }
    files_.push_back({name, run_.sources.at(model.source)});
    for (const auto& [path, text] : run_.sources) {
      if (path == model.source) continue;
      const fs::path beside = fs::path(path).lexically_relative(model.source.parent_path());
      files_.push_back({(name.parent_path() / beside).lexically_normal(), text});
    }
  }

  void add_table(const Table& table) {
    const Setting* given = setting_at(written_, "tables", table.name);
    std::string name = table.name + ".csv";
    if (given == nullptr) {
      set(fmt::format("tables.{}={}", table.name, name));
    } else {
      name = name_of_file(*given, name);
    }
    files_.push_back({name, table_text(table)});
  }

  void add_sampler_flags() {
    const Goal& goal = job_.goal;
    const Setting* method = setting_at(written_, "sampler", "method");
    if (std::ranges::count(method_names(), job_.method) > 0 &&
        job_.method != (method != nullptr ? method->text : "auto")) {
      flag("--method", job_.method);
    }
    flag("--seed", std::to_string(job_.seed));
    if (job_.looks) flag("--set", fmt::format("sampler.looks={}", *job_.looks));
    if (goal.rel_error) flag("--rel-error", fmt::to_string(*goal.rel_error));
    if (goal.abs_error) flag("--abs-error", fmt::to_string(*goal.abs_error));
    if (goal.time_limit_seconds) flag("--time-limit", fmt::format("{}s", *goal.time_limit_seconds));
    if (run_.budgets.size() > 1) {
      flag("--samples", std::to_string(run_.budgets.front()));
      flag("--run-file", "again.run");
    } else if (goal.samples && !goal.has_default_budget) {
      flag("--samples",
           std::to_string(run_.budgets.empty() ? *goal.samples : run_.budgets.front()));
    }
  }

  [[nodiscard]] std::string lines_from(std::string text) const {
    std::size_t line_start = 0;
    for (const std::string& each : flags_) {
      if (text.size() - line_start + each.size() > 90) {
        text += " \\\n ";
        line_start = text.size();
      }
      text += " " + each;
    }
    return text + "\n";
  }

  /// Methods plan by the budget, so one that was raised is raised again.
  [[nodiscard]] std::string later_budgets() const {
    std::string lines;
    for (std::size_t i = 1; i < run_.budgets.size(); ++i) {
      lines += fmt::format("dicemill resume again.run --samples {}\n", run_.budgets[i]);
    }
    return lines;
  }

  const RunData& run_;
  const Job& job_;
  Setting written_;
  std::string text_;
  std::vector<std::string> flags_;
  std::vector<RecipeFile> files_;
};

}  // namespace

Recipe recipe_for(const RunData& run) { return RecipeWriter(run).write(); }

std::string without_folder(std::string text, const Job& job) {
  for (const fs::path& folder : {job.folder, job.model.source.parent_path()}) {
    const std::string prefix = (folder / "").lexically_normal();
    if (prefix.size() > 1 && folder.is_absolute()) text = replaced(std::move(text), prefix, "");
  }
  return text;
}

}  // namespace dicemill::report
