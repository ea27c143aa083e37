#include "tests/kernels/random_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "tests/kernels/random_grammar.hpp"
#include "tests/kernels/random_patterns.hpp"

namespace dicemill {
namespace random_models {
namespace {

constexpr int deepest_nesting = 4;

/// Where a statement stands.
struct Position {
  int depth = 0;
  /// About how often it runs in one call of its function.
  double repeats = 1;
  /// The nearest counter that has a limit, if any, and a number that it does not exceed.
  std::string counter;
  int counter_limit = 0;

  [[nodiscard]] Position inside(double factor) const {
    return {depth + 1, repeats * factor, counter, counter_limit};
  }
};

/// Writes one model. Every function folds its work into `sum` and `hash`, and those into its
/// result.
class ModelWriter {
 public:
  explicit ModelWriter(Choices& choices) : choices_(choices), grammar_(choices) {}

  /// Nothing if the model came out too small or too large.
  std::optional<RandomModel> write() {
    choose_job();
    if (choices_.percent(40)) add_job_table();
    if (choices_.percent(40)) add_cells();
    const std::string types = std::exchange(text_, "");
    if (choices_.percent(40)) write_constant_tables();
    for (int left = choices_.among({0, 0, 0, 1, 1, 2}); left > 0; --left) write_helper();
    write_model();

    model_.source = types + support_for(text_) + text_;
    const auto lines = std::ranges::count(model_.source, '\n');
    if (lines < 20 || lines > 70 || operations_ < 100 || operations_ > 2500) return std::nullopt;
    return model_;
  }

 private:
  std::string new_name(std::string_view stem) { return fmt::format("{}{}", stem, names_++); }

  void line(const Position& at, std::string_view pattern) {
    const std::string text = grammar_.expand(pattern);
    text_ += std::string(2 * static_cast<std::size_t>(at.depth + 1), ' ') + text + "\n";
    // A rough estimate will do: an operation takes about six characters.
    double operations = static_cast<double>(text.size()) / 6;
    for (const auto& [name, cost] : helper_operations_) {
      if (text.find(name + "(") != std::string::npos) operations += cost;
    }
    operations_ += at.repeats * operations;
  }

  void choose_job() {
    Model& job = model_.job;
    job.parameters = {{"a", (choices_.below(39) - 19) / 10.0},
                      {"n", static_cast<double>(choices_.among({0, 1, 2, 2, 3, 3, 3, 4, 4, 4}))}};
    for (const Parameter& parameter : job.parameters) model_.parameters.push_back(parameter.value);

    job.outputs = {"y0", "y1"};
    for (int left = choices_.below(4); left > 0; --left) {
      job.outputs.push_back(fmt::format("y{}", job.outputs.size()));
      grammar_.add("output", "s->out." + job.outputs.back());
    }
    if (choices_.percent(60)) {
      job.bounds.resize(choices_.among({2, 3, 5, 8}));
      job.bounds.back() = {-2, 2};
      grammar_.add_all("source", {"s->x[`0 1`]", "s->x[DIM - 1]"});
      grammar_.add("real_leaf", fmt::format("s->x[$Index{}]", job.bounds.size()));
    }
    if (choices_.percent(30)) {
      const auto tailed = {Distribution::normal, Distribution::lognormal,
                           Distribution::exponential};
      job.inputs = {{"u", Distribution::uniform, -1, 2}, {"v", choices_.among(tailed), 0.5, 0.5}};
      grammar_.add_all("source", {"s->in.u", "wrap(s->in.v)"});
    }
    if (choices_.percent(40)) {
      job.histograms.push_back({"line", {{-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2}}});
      grammar_.add_all("tally",
                       {"tally(s, line, $Wide, `1 r0 r1`);", "tally(s, line, $real, $Wide);"});
    }
    if (choices_.percent(25)) {
      job.histograms.push_back({"plane", {{-1, 0, 0.1, 0.5, 3}, {-2, -1, 0, 1, 2}}});
      grammar_.add("tally", "tally(s, plane, $real_leaf, $Wide, $real);");
    }
  }

  void add_job_table() {
    const int rows = choices_.among({2, 5, 13, 50});
    Table table{"curve", 3};
    for (int row = 0; row < rows; ++row) {
      table.cells.push_back((3.0 * row + choices_.below(3)) / rows - 1.5);
      for (int i = 0; i < 2; ++i) table.cells.push_back((choices_.below(381) - 190) / 100.0);
    }
    model_.job.tables.push_back(table);
    grammar_.add("real_leaf", fmt::format("table(s, curve, $Index{}, $index3)", rows));
    grammar_.add("real_leaf", "interpolate(s, curve, `1 2`, $Wide)");
    grammar_.add_all(
        "statement",
        {"{ const long n = $Whole % (2 * rows(s, curve)); "
         "sum += n >= 0 && n < rows(s, curve) ? table(s, curve, n, `1 2`) : 0.5; }",
         "{ const int n = $Index5; if (n < 3) sum += interpolate(s, curve, n, $Wide); }"});
  }

  void add_cells() {
    has_cells_ = true;
    grammar_.add_all("members", {"double x; float f; $whole_type n; $whole_type k; _Bool on;",
                                 "_Bool on; double x; $whole_type k; float f; $whole_type n;",
                                 "float f; $whole_type n; _Bool on; $whole_type k; double x;"});
    text_ += grammar_.expand("typedef struct { $members } Cell;\n");
    grammar_.add_all("cell_leaf", {"$Cell_place", "$Cell_place",
                                   "((Cell){.x = $Real, .f = $real, .n = $whole, .on = 1})"});
    grammar_.add_all("cell", {"$Cell_leaf", "($Condition ? $Cell : $Cell)"});
    grammar_.add_all("cell_statement", {"$cell_place = $Cell;", "$Cell_place.`n k` += $whole;",
                                        "$cell_place.`x f` = $Real;", "sum += weigh($Cell);"});
  }

  void write_constant_tables() {
    const int length = choices_.among({3, 4, 8, 13});
    const auto write_table = [&](std::string_view declaration, std::string_view element) {
      std::string list(element);
      for (int i = 1; i < length; ++i) list += fmt::format(", {}", element);
      text_ += grammar_.expand(fmt::format("static const {} = {{{}}};\n", declaration, list));
    };
    const std::string index = fmt::format("[$Index{}]", length);
    const std::string type = grammar_.expand("`double double float`");
    write_table(type + " low[]", "$number");
    write_table(type + " high[]", "$number");
    // With r0 or w0 added, the compiler cannot take a cell for a constant.
    grammar_.add("real_leaf", "(0.5 * (r0 + `low high`" + index + "))");
    grammar_.add("statement", "sum += ($condition ? low : high)" + index + ";");
    if (has_cells_) {
      write_table("Cell kinds[]", "{.x = $number, .n = $digit, .k = $digit}");
      grammar_.add("cell_leaf", "kinds" + index);
      grammar_.add("real_leaf", "(0.5 * (r0 + kinds" + index + ".x))");
    } else {
      write_table("$whole_type steps[][2]", "{$digit, $digit$digit}");
      grammar_.add("whole_leaf", "(w0 + steps" + index + "[$index2])");
    }
  }

  /// Declares an array, or two alike, and returns the statement that folds them into the result.
  std::string declare_array(const Position& at) {
    const Element element =
        has_cells_ && choices_.percent(40) ? cell_element : choices_.among(plain_elements);
    const bool is_large = at.depth == 0 && choices_.percent(45);
    const int length = is_large ? choices_.among({50, 64, 100, 257, 512, 600})
                                : choices_.among({2, 3, 4, 5, 8, 13});
    const int rows = length <= 100 && choices_.percent(25) ? choices_.among({2, 3}) : 1;
    const bool has_twin = length <= 64 && choices_.percent(35);
    const std::string name = new_name("a");
    const auto for_array = [&](std::string_view pattern, const std::string& array) {
      return substitute(pattern, {{"ROWS", rows > 1 ? "for (int j = 0; j < HEIGHT; j++) " : ""},
                                  {"SHAPE", rows > 1 ? "NAME[HEIGHT][LENGTH]" : "NAME[LENGTH]"},
                                  {"EACH", rows > 1 ? "NAME[j][k]" : "NAME[k]"},
                                  {"ROW", rows > 1 ? "NAME[$indexHEIGHT]" : "NAME"},
                                  {"TWIN", rows > 1 ? "NAMEb[$indexHEIGHT]" : "NAMEb"},
                                  {"CURSOR", "NAMEp"},
                                  {"NAME", array},
                                  {"HEIGHT", std::to_string(rows)},
                                  {"LENGTH", std::to_string(length)},
                                  {"PART", std::to_string(std::min(length, 5))},
                                  {"STRIDE", std::to_string(1 + length / 100)},
                                  {"TYPE", element.type},
                                  {"PURE", element.pure},
                                  {"DRAWN", element.drawn},
                                  {"FILL", element.fill},
                                  {"FOLD", element.fold}});
    };

    std::vector<std::string> arrays = {name};
    if (has_twin) arrays.push_back(name + "b");
    const char* declarations[] = {
        "TYPE SHAPE; ROWSfor (int k = 0; k < LENGTH; k++) EACH = FILL;",
        rows > 1 ? "TYPE SHAPE = {{PURE, DRAWN}, {PURE}};" : "TYPE SHAPE = {PURE, DRAWN};",
        is_large ? "TYPE SHAPE; memset(NAME, 0, sizeof NAME);"
                 : "TYPE SHAPE; ROWSfor (int k = 0; k < LENGTH; k++) EACH = DRAWN;"};
    std::string fold;
    for (const std::string& array : arrays) {
      line(at, for_array(declarations[choices_.among({0, 0, 1, 2})], array));
      // To save time, each sample folds only part of a long array.
      fold += for_array(
          length < 100 ? "ROWSfor (int k = 0; k < LENGTH; k++) FOLD(EACH); "
                       : "ROWSfor (int k = hash % STRIDE; k < LENGTH; k += STRIDE) FOLD(EACH); ",
          array);
      const bool is_cell = element.type == std::string_view("Cell");
      operations_ += at.repeats * rows * (3 * length + (is_cell ? 15 : 4) * std::min(length, 100));
    }
    fold.pop_back();

    grammar_.add(element.place, for_array("ROW[$IndexLENGTH]", name));
    if (element.type == std::string_view("double")) {
      grammar_.add("double_place", for_array("ROW[$IndexLENGTH]", name));
      grammar_.add("span", for_array("ROW, LENGTH", name));
    }
    for (const char* pattern : array_statements) {
      grammar_.add("array_statement", for_array(pattern, name));
    }
    if (!has_twin) return fold;
    line(at, for_array("TYPE *CURSOR = TWIN;", name));
    grammar_.add(element.place, for_array("CURSOR[$IndexLENGTH]", name));
    for (const char* pattern : twin_statements) {
      grammar_.add("array_statement", for_array(pattern, name));
      grammar_.add("array_statement", for_array(pattern, name));
    }
    return fold;
  }

  void write_statement(const Position& at) {
    if (can_jump_ && at.depth > 0 && choices_.percent(25)) line(at, "$Jump");
    const bool may_nest = at.depth < deepest_nesting && nests_left_ > 0;
    if (!may_nest || choices_.percent(50)) return line(at, "$Statement");
    --nests_left_;
    const int kind = choices_.below(100);
    if (kind < 28) return write_if(at);
    if (kind < 38) return write_switch(at);
    if (kind < 48) return write_open_loop(at);
    if (!has_gotos_ || kind < 66) return write_loop(at, choices_.among(loop_forms));
    if (kind < 85) return write_loop_with_exit(at);
    write_loop(at, kind < 94 ? backward_goto : entered_loop);
  }

  /// The caller puts braces around it, so that no jump enters the scope of one of its variables.
  void write_block(const Position& at) {
    const std::size_t mark = grammar_.mark();
    const std::string fold = choices_.percent(4) ? declare_array(at) : "";
    for (int left = choices_.among({1, 2, 2, 3}); left > 0; --left) write_statement(at);
    if (!fold.empty()) line(at, fold);
    grammar_.forget_since(mark);
  }

  void write_if(const Position& at) {
    line(at, "if ($Condition) {");
    write_block(at.inside(0.5));
    if (choices_.percent(40)) {
      line(at, choices_.percent(30) ? "} else if ($Condition) {" : "} else {");
      write_block(at.inside(0.5));
    }
    line(at, "}");
  }

  void write_switch(const Position& at) {
    line(at, choices_.percent(50) ? "switch ($Whole % 5) {" : "switch ((int)(5 * uniform(s))) {");
    const char* labels[] = {
        "case 0:", "case 3: case -1:", "default:", "case 1:", "case 2: case 90:"};
    const int first = choices_.below(5);
    const int count = choices_.among({2, 3, 4});
    for (int i = 0; i < count; ++i) {
      const std::string label = labels[(first + i) % 5];
      const std::string end = choices_.percent(60) ? " break;" : "";
      if (choices_.percent(70)) {
        line(at.inside(0.3), fmt::format("{} $Statement{}", label, end));
        continue;
      }
      line(at, label + " {");
      write_block(at.inside(0.3));
      line(at, "}" + end);
    }
    line(at, "}");
  }

  void write_loop(const Position& at, const LoopForm& form) {
    int limit = at.repeats > 4 ? choices_.among({2, 3}) : choices_.among({2, 3, 4, 5, 8, 13});
    if (at.repeats <= 1 && choices_.percent(8)) limit = 50;
    std::string length = std::to_string(limit);
    double rounds = limit;
    const int kind = choices_.below(100);
    if (kind < 35) {
      length =
          kind < 20 ? "(1 + (int)(" + length + " * uniform(s)))" : "(1 + $Index" + length + ")";
      rounds = (limit + 1) / 2.0;
    } else if (kind < 50) {
      length = "(int)s->param.n";
      limit = 4;
      rounds = model_.parameters.back();
    } else if (kind < 75 && !at.counter.empty()) {
      length = "(int)" + at.counter;
      limit = at.counter_limit;
      rounds = limit / 2.0;
    }

    Position body = at.inside(std::max(rounds, 1.0));
    body.counter = new_name("i");
    body.counter_limit = limit;
    const std::size_t mark = grammar_.mark();
    const auto for_loop = [&](const char* pattern) {
      return substitute(pattern, {{"#", body.counter}, {"LENGTH", length}});
    };
    line(at, for_loop(form.head));
    for (const int elements : array_lengths) {
      if (elements < limit + (form.reaches_length ? 1 : 0)) continue;
      for (int i = 0; i < 3; ++i) grammar_.add(fmt::format("index{}", elements), body.counter);
    }
    write_loop_body(body, body.counter, &form != &backward_goto);
    grammar_.forget_since(mark);
    line(at, for_loop(form.tail));
  }

  void write_open_loop(const Position& at) {
    const LoopForm form = choices_.among(open_loop_forms);
    const std::string counter = new_name("i");
    const std::size_t mark = grammar_.mark();
    line(at, substitute(form.head, {{"#", counter}}));
    write_loop_body(at.inside(2), counter, true);
    grammar_.forget_since(mark);
    line(at, substitute(form.tail, {{"#", counter}}));
  }

  void write_loop_body(const Position& body, const std::string& counter, bool can_break) {
    grammar_.add("counter", counter);
    if (can_break) {
      grammar_.add_all("jump", {"if ($Seldom) break;", "if ($Condition) continue;",
                                "if ($Condition) { $Statement `break continue`; }"});
    }
    write_block(body);
  }

  void write_loop_with_exit(const Position& at) {
    const std::string label = new_name("done");
    const std::size_t mark = grammar_.mark();
    for (int i = 0; i < 9; ++i) grammar_.add("jump", fmt::format("if ($Seldom) goto {};", label));
    line(at, "{");
    write_loop(at, choices_.among(loop_forms));
    grammar_.forget_since(mark);
    line(at, "$Statement } " + label + ":;");
  }

  /// Declares the variables that every function has, besides r0 and w0.
  void declare_variables(std::string_view exit) {
    line({}, "double r1 = $Real_start, sum = 0; `double float` r2 = $Real_start;");
    line({}, "$whole_type w1 = $Whole_start; unsigned long hash = $digit;");
    if (has_cells_) {
      line({}, "Cell c = {.x = $Real_start, .f = r0, .n = w0, .k = $digit};");
      grammar_.add("cell_place", "c");
      grammar_.add("real_place", "$Cell_place.`x f`");
      grammar_.add("whole_place", "$Cell_place.`n k`");
      grammar_.add("flag_place", "$Cell_place.on");
    }
    grammar_.add("span", "&r1, 1");
    grammar_.add("jump", fmt::format("if ($Seldom) {}", exit));
  }

  void write_helper() {
    const std::string name = new_name("helper");
    const HelperResult result = helper_results[choices_.below(has_cells_ ? 4 : 3)];
    const HelperParameter last = helper_parameters[choices_.below(has_cells_ ? 6 : 4)];
    const std::size_t mark = grammar_.mark();
    text_ += fmt::format("static {} {}(Sample *s, double r0, int w0, {}) {{\n", result.type, name,
                         last.declaration);
    operations_ = 0;
    nests_left_ = choices_.below(3);
    declare_variables(result.exit);
    grammar_.add(last.rule, last.place);
    line({}, last.use);
    if (choices_.percent(30)) line({}, "$Jump");
    do write_statement({});
    while (nests_left_ > 0);
    line({}, result.exit);
    text_ += "}\n";
    grammar_.forget_since(mark);

    helper_operations_[name] = operations_;
    const std::string call = fmt::format("{}(s, $Real, $whole_leaf, {})", name, last.argument);
    calls_[name] = substitute(result.use, {{"CALL", call}});
    grammar_.add("call", calls_[name]);
  }

  void write_model() {
    const std::string results = fmt::format(
        "s->out.y0 += sum + r0 + 2 * r1 + 3 * r2{}; "
        "s->out.y1 = (hash + 3 * w0 + w1) % 1000000007;",
        has_cells_ ? " + weigh(c)" : "");
    text_ += "void model(Sample *s) {\n";
    operations_ = 0;
    nests_left_ = 2 + choices_.below(5);
    line({}, "double r0 = 4 * uniform(s) - 2; int w0 = $Whole_start;");
    declare_variables("{ " + results + " return; }");
    std::vector<std::string> folds;
    for (int left = choices_.among({0, 0, 1, 1, 2}); left > 0; --left) {
      folds.push_back(declare_array({}));
    }
    while (nests_left_ > 0) write_statement({});
    for (const auto& [name, call] : calls_) {
      const bool is_called = text_.find(name + "(s,") != std::string::npos;
      if (!is_called) line({}, call);
    }
    for (const std::string& fold : folds) line({}, fold);
    line({}, results);
    text_ += "}\n";
  }

  Choices& choices_;
  Grammar grammar_;
  const bool can_jump_ = choices_.percent(75);
  const bool has_gotos_ = can_jump_ && choices_.percent(50);
  bool has_cells_ = false;
  RandomModel model_;
  std::string text_;
  int names_ = 0;
  /// By each helper's name: its estimated cost, and a pattern that calls it.
  std::map<std::string, double> helper_operations_;
  std::map<std::string, std::string> calls_;
  /// For the function that is being written: its estimated cost so far, and how many more loops
  /// and branches it gets.
  double operations_ = 0;
  int nests_left_ = 0;
};

}  // namespace
}  // namespace random_models

RandomModel random_model(std::uint64_t seed) {
  random_models::Choices choices(seed);
  while (true) {
    if (auto model = random_models::ModelWriter(choices).write()) return *model;
  }
}

}  // namespace dicemill
