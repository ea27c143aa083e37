#include "sampler/job/sections/model.hpp"

#include <algorithm>
#include <cmath>
#include <regex>
#include <span>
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

void read_code(Model& model, const Setting& table, const fs::path& folder, bool is_function) {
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
  } else if (!is_function) {
    model.source = existing_file(
        table.at("source", R"(source = "model.c", or expression = "x[0] * x[0]")"), folder);
  }
}

/// "profile[20]" stands for the elements of an array.
std::vector<std::string> outputs_declared_by(const Setting& item) {
  static const std::regex array(R"(\s*(\w+)\s*\[\s*(\d{1,9})\s*\]\s*)");
  std::smatch parts;
  if (item.string().size() > 1000 || !std::regex_match(item.text, parts, array))
    return {c_name(item.text, item)};
  const std::string name = parts[1];
  const std::size_t count = std::stoul(parts[2]);
  if (count == 0 || count > limits::outputs)
    item.fail("must have from 1 to {} elements; tally more in a histogram", limits::outputs);
  std::vector<std::string> elements(count);
  for (std::size_t i = 0; i < count; ++i)
    elements[i] = fmt::format("{}[{}]", c_name(name, item), i);
  return elements;
}

std::span<const Setting> names_in(const Setting& list) {
  if (list.kind == Kind::string || list.kind == Kind::word) return {&list, 1};
  list.expect(Kind::list, R"(["forward", "back"])");
  if (list.items.empty()) list.fail("is empty; name at least one output, or leave it out");
  if (list.items.size() > limits::outputs) {
    list.fail("has {} names, past the limit of {}; tally the others in a histogram",
              list.items.size(), limits::outputs);
  }
  return list.items;
}

/// Returns the outputs that it names. A log output may also be among `outputs`, or its array.
std::vector<std::string> add_outputs(std::vector<std::string>& outputs, const Setting& list,
                                     bool may_repeat) {
  std::vector<std::string> named;
  for (const Setting& item : names_in(list)) {
    std::vector<std::string> own = outputs_declared_by(item);
    const std::string name = own.front().substr(0, own.front().find('['));
    const std::vector<std::string> known = named_by(name, outputs);
    const bool is_listed = may_repeat && !known.empty() && (own == known || item.text == name);
    if (!named_by(name, named).empty() || (!known.empty() && !is_listed))
      item.fail("repeats {}; give each output its own name", in_quotes(name));
    if (is_listed) own = known;
    if (!is_listed) outputs.insert(outputs.end(), own.begin(), own.end());
    named.insert(named.end(), own.begin(), own.end());
    if (outputs.size() > limits::outputs) {
      item.fail("takes the outputs past the limit of {}; tally the others in a histogram",
                limits::outputs);
    }
  }
  return named;
}

void read_outputs(Model& model, const Setting& table) {
  const Setting* plain = table.find("outputs");
  const Setting* logs = table.find("log_outputs");
  if (plain == nullptr && logs == nullptr) return;
  model.outputs.clear();
  if (plain != nullptr) add_outputs(model.outputs, *plain, false);
  if (logs != nullptr) model.log_outputs = add_outputs(model.outputs, *logs, true);
  if (!model.expression.empty() && model.outputs.size() > 1) {
    (plain != nullptr ? plain : logs)
        ->fail("has {} names, but an expression has one output; use a C file as the source",
               model.outputs.size());
  }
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

/// Those that came from code have not been through a file's reader.
void check_tables(const std::vector<Table>& tables) {
  std::size_t cells = 0;
  for (const Table& table : tables) {
    const Setting where{.name = "the table " + in_quotes(table.name)};
    c_name(table.name, where);
    const auto is_finite = [](double cell) { return std::isfinite(cell); };
    if (table.columns == 0 || table.cells.empty() || table.cells.size() % table.columns != 0 ||
        table.columns % std::max<std::size_t>(table.depth, 1) != 0 ||
        !std::all_of(table.cells.begin(), table.cells.end(), is_finite)) {
      where.fail("must have whole rows of finite numbers; check its `columns` and `cells`");
    }
    if ((cells += table.cells.size()) > limits::table_cells)
      where.fail("takes the tables past the limit of {} cells; use fewer", limits::table_cells);
  }
}

}  // namespace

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

Model read_model(const Setting& job, const fs::path& folder, std::vector<Table> tables,
                 bool is_function) {
  const Setting* table = job.find("model");
  if (table == nullptr) {
    throw InputError(R"({}: the job has no model; add [model], and source = "model.c" under it)",
                     job.place);
  }
  Model model;
  read_code(model, *table, folder, is_function);
  model.bounds = read_bounds(*table);
  if (const Setting* timeout = table->find("timeout")) {
    model.timeout_seconds = timeout->positive_seconds();
  }
  read_outputs(model, *table);
  for (const auto& entry : entries_of(job, "parameters", limits::parameters)) {
    model.parameters.push_back({c_name(entry.key, entry), entry.number()});
  }
  model.histograms = read_histograms(entries_of(job, "histograms", limits::histograms));
  model.tables = read_tables(entries_of(job, "tables", limits::tables), folder);
  for (Table& given : tables) {
    std::erase_if(model.tables, [&](const Table& read) { return read.name == given.name; });
    model.tables.push_back(std::move(given));
  }
  check_tables(model.tables);
  read_inputs(model, job);
  return model;
}

}  // namespace dicemill
