#include "sampler/job/sections/model.hpp"

#include <algorithm>
#include <system_error>

#include "common/base/limits.hpp"
#include "common/base/text.hpp"
#include "common/input/plain_text.hpp"
#include "common/input/table_file.hpp"
#include "sampler/job/keys.hpp"
#include "sampler/job/sections/bounds.hpp"
#include "sampler/job/sections/histograms.hpp"
#include "sampler/job/sections/inputs.hpp"

namespace dicemill {
namespace {

using Kind = Setting::Kind;

fs::path existing_file(const Setting& setting, const fs::path& folder) {
  const std::string& written = setting.string();
  fs::path path = folder / written;
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (fs::is_regular_file(status)) return path;

  // TOML has already turned the \t of "data\table.csv" into a tab.
  if (written.find_first_of("\\\b\t\n\f\r") != std::string::npos) {
    setting.fail("has a backslash, as in a Windows path; write it with forward slashes (/)");
  }
  const std::string shown = printable(path.string());
  if (!error) setting.fail("names {}, which is not a regular file; name a file", shown);
  setting.fail("names {}: {}; correct the path, which starts at the job file's folder", shown,
               error.message());
}

void read_code(Model& model, const Setting& table, const fs::path& folder) {
  const Setting* source = table.find("source");
  const Setting* expression = table.find("expression");
  if (source != nullptr && expression != nullptr) {
    source->fail("cannot stand beside an expression; keep one of the two");
  }
  if (const Setting* program = table.find("program")) {
    if (source == nullptr && expression == nullptr) return;
    program->fail("cannot stand beside a source or an expression; keep one of the two");
  }
  if (expression != nullptr) {
    model.expression = expression->string();
    model.expression_origin = expression->place.empty() ? "the expression" : expression->place;
  } else {
    model.source = existing_file(
        table.at("source", R"(source = "model.c", or expression = "x[0] * x[0]")"), folder);
  }
}

std::vector<std::string> read_outputs(const Setting& list) {
  if (list.kind == Kind::string || list.kind == Kind::word) return {c_name(list.string(), list)};
  list.expect(Kind::list, R"(["forward", "back"])");
  if (list.items.empty()) list.fail("is empty; name at least one output, or leave it out");
  if (list.items.size() > limits::outputs) {
    list.fail("has {} names, past the limit of {}; tally the others in a histogram",
              list.items.size(), limits::outputs);
  }
  std::vector<std::string> names;
  for (const auto& item : list.items) {
    if (std::find(names.begin(), names.end(), item.string()) != names.end()) {
      item.fail("repeats {}; give each output its own name", in_quotes(item.text));
    }
    names.push_back(c_name(item.text, item));
  }
  return names;
}

// The entries of one of the job's tables, which may be missing.
const std::vector<Setting>& entries(const Setting& job, std::string_view key, std::size_t limit) {
  static const std::vector<Setting> none;
  const Setting* table = job.find(key);
  if (table == nullptr) return none;
  if (table->items.size() > limit) {
    table->fail("has {} entries, past the limit of {}; use fewer", table->items.size(), limit);
  }
  return table->items;
}

std::vector<Table> read_tables(const std::vector<Setting>& files, const fs::path& folder) {
  std::vector<Table> tables;
  std::size_t cells_left = limits::table_cells;
  for (const auto& entry : files) {
    const std::string& name = c_name(entry.key, entry);
    tables.push_back(read_table_file(existing_file(entry, folder), cells_left));
    tables.back().name = name;
    cells_left -= tables.back().cells.size();
  }
  return tables;
}

}  // namespace

Model read_model(const Setting& job, const fs::path& folder) {
  const Setting* table = job.find("model");
  if (table == nullptr) {
    throw InputError(R"({}: the job has no model; add [model], and source = "model.c" under it)",
                     job.place);
  }
  Model model;
  read_code(model, *table, folder);
  model.bounds = read_bounds(*table);
  if (const Setting* timeout = table->find("timeout")) {
    model.timeout_seconds = timeout->positive_seconds();
  }
  if (const Setting* outputs = table->find("outputs")) {
    model.outputs = read_outputs(*outputs);
    if (!model.expression.empty() && model.outputs.size() > 1) {
      outputs->fail("has {} names, but an expression has one output; use a C file as the source",
                    model.outputs.size());
    }
  }
  for (const auto& entry : entries(job, "inputs", limits::axes)) {
    model.inputs.push_back(read_input(entry));
    if (model.axes() > limits::axes) {
      entry.fail("takes dimensions plus inputs past the limit of {}; use fewer", limits::axes);
    }
  }
  for (const auto& entry : entries(job, "parameters", limits::parameters)) {
    model.parameters.push_back({c_name(entry.key, entry), entry.number()});
  }
  model.histograms = read_histograms(entries(job, "histograms", limits::histograms));
  model.tables = read_tables(entries(job, "tables", limits::tables), folder);
  return model;
}

}  // namespace dicemill
