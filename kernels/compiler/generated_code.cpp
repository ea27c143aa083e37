#include "kernels/compiler/generated_code.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <regex>
#include <set>

#include "common/base/error.hpp"
#include "kernels/compiler/flat_source.hpp"
#include "kernels/compiler/tokens.hpp"
#include "kernels/inputs/input_map.hpp"
#include "kernels/layout.hpp"
#include "kernels/portable/columns.h"

namespace dicemill {
namespace {

constexpr std::string_view one_argument[] = {
    "exp",    "exp2", "expm1", "log",   "log2",  "log10", "log1p", "sqrt",
    "cbrt",   "sin",  "cos",   "tan",   "asin",  "acos",  "atan",  "sinh",
    "cosh",   "tanh", "asinh", "acosh", "atanh", "erf",   "erfc",  "lgamma",
    "tgamma", "fabs", "floor", "ceil",  "trunc", "round", "rint",  "nearbyint"};
constexpr std::string_view two_arguments[] = {"pow",  "hypot", "atan2",     "fmin",    "fmax",
                                              "fdim", "fmod",  "remainder", "copysign"};

/// Something that a model may call, and the C that provides it.
struct Offer {
  std::string_view name;
  std::string_view text;
};

constexpr Offer other_functions[] = {
    {"normal_quantile", "double normal_quantile(double)"},
    {"fma", "double fma(double, double, double)"},
    {"nextafter", "double nextafter(double, double)"},
    {"ldexp", "double ldexp(double, int)"},
    {"scalbn", "double scalbn(double, int)"},
    {"frexp", "double frexp(double, int*)"},
    {"modf", "double modf(double, double*)"},
    {"lround", "long lround(double)"},
    {"lrint", "long lrint(double)"},
    {"isnan", "int isnan(double)"},
    {"isinf", "int isinf(double)"},
    {"isfinite", "int isfinite(double)"},
    {"signbit", "int signbit(double)"},
    {"memset", "void *memset(void*, int, unsigned long)"},
    {"memcpy", "void *memcpy(void*, const void*, unsigned long)"},
    {"memmove", "void *memmove(void*, const void*, unsigned long)"}};

constexpr std::string_view abs_types[] = {
    "double",    "float",    "int",           "long",
    "long long", "unsigned", "unsigned long", "unsigned long long"};

// Our own names start with __dm_, which C keeps from users: a model may well have a dm_dt.
constexpr Offer macros[] = {{"labs", "(value) abs(value)"},
                            {"llabs", "(value) abs(value)"},
                            {"llround", "(value) lround(value)"},
                            {"uniform", "(s) __dm_uniform((s)->__dm_state)"},
                            {"normal", "(s) __dm_normal((s)->__dm_state)"}};

// The text stays in the source, where `failure_text` finds it by its number.
constexpr Offer fail_macro = {
    "fail_sample", "(s, text) __dm_fail_sample((s)->__dm_state, __COUNTER__, sizeof(\"\" text))"};

// Only a job with tables or histograms has these.
constexpr Offer table_macros[] = {
    {"table", "(s, name, ...) __dm_table_of_##name((s)->__dm_state __VA_OPT__(,) __VA_ARGS__)"},
    {"rows", "(s, name) __dm_rows_of_##name()"},
    {"interpolate",
     "(s, name, ...) __dm_interpolate_of_##name((s)->__dm_state __VA_OPT__(,) __VA_ARGS__)"}};
constexpr Offer tally_macro = {
    "tally", "(s, name, ...) __dm_tally_of_##name((s)->__dm_state __VA_OPT__(,) __VA_ARGS__)"};

constexpr std::string_view constants = R"(
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
#define INFINITY (1.0 / 0.0)
#define HUGE_VAL INFINITY
#define NAN (0.0 / 0.0)
)";

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& things) {
  std::vector<std::string> names;
  names.reserve(things.size());
  for (const Named& thing : things) names.push_back(thing.name);
  return names;
}

/// What C declares for the outputs: an array stands for all its elements.
std::vector<std::string> output_members(const Model& model) {
  std::vector<std::string> members = declared_outputs(model.outputs);
  const std::size_t columns = Layout(model).shape.outputs - model.outputs.size();
  if (columns > 0) members.push_back(fmt::format("__dm_columns[{}]", columns));
  return members;
}

/// The lengths of the array that C declares for an input: none for a single number.
std::vector<std::size_t> lengths_of(const Input& input) {
  std::vector<std::size_t> lengths;
  if (input.count > 0) lengths.push_back(input.count);
  if (input.is_path()) lengths.push_back(input.steps());
  return lengths;
}

std::string declarator(const std::string& name, const std::vector<std::size_t>& lengths) {
  return lengths.empty() ? name : fmt::format("{}[{}]", name, fmt::join(lengths, "]["));
}

std::string sample_type(const Model& model) {
  std::string text = "typedef struct Sample {\n";
  if (!model.bounds.empty()) text += fmt::format("double x[{}];\n", model.bounds.size());
  const auto add_group = [&](std::string_view member, const std::vector<std::string>& names) {
    if (names.empty()) return;
    text += fmt::format("struct __dm_{0} {{ double {1}; }} {0};\n", member, fmt::join(names, ", "));
  };
  std::vector<std::string> inputs;
  inputs.reserve(model.inputs.size());
  for (const Input& input : model.inputs)
    inputs.push_back(declarator(input.name, lengths_of(input)));
  add_group("in", inputs);
  add_group("param", names_of(model.parameters));
  add_group("out", output_members(model));
  return text + "struct __dm_state *__dm_state;\n} Sample;\n";
}

/// How far arithmetic on the ends misses an edge's place at worst, in bins, up to one.
double unevenness(const std::vector<double>& edges) {
  const auto bins = static_cast<double>(edges.size() - 1);
  const double scale = bins / (edges.back() - edges.front());
  double worst = 0;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const double miss = std::fabs((edges[i] - edges.front()) * scale - static_cast<double>(i));
    worst = std::max(worst, miss < 1 ? miss : 1);
  }
  // Rounded up, so that histograms of one size mostly share their code.
  return (std::floor(worst * 0x1p20) + 1) / 0x1p20;
}

struct Function {
  std::string signature;
  std::string body;
};

/// A function for each use of each table and histogram, with its sizes as constants.
std::vector<Function> accessors(const Model& model) {
  const Layout layout(model);
  std::vector<Function> functions;
  for (std::size_t i = 0; i < model.tables.size(); ++i) {
    const Table& table = model.tables[i];
    const std::string known = fmt::format("state, {}, {}, {}, {}", i, layout.table_offsets[i],
                                          table.rows(), table.columns);
    functions.push_back({fmt::format("int dm_rows_of_{}(void)", table.name),
                         fmt::format("return {};", table.rows())});
    const auto add_look_up = [&](std::string_view more_indices, const std::string& column) {
      functions.push_back({fmt::format("__attribute__((overloadable)) double dm_table_of_{}(struct "
                                       "dm_state *state, long row{})",
                                       table.name, more_indices),
                           fmt::format("return dm_table({}, row, {});", known, column)});
    };
    if (table.depth > 0) {
      add_look_up(", long j, long k",
                  fmt::format("j < 0 || j >= {0} || k < 0 || k >= {1} ? -1 : j * {1} + k",
                              table.columns / table.depth, table.depth));
      continue;
    }
    add_look_up(", long column", "column");
    if (table.columns == 1) add_look_up("", "0");
    functions.push_back(
        {fmt::format("double dm_interpolate_of_{}(struct dm_state *state, long column, double at)",
                     table.name),
         fmt::format("return dm_interpolate({}, column, at);", known)});
  }
  for (std::size_t i = 0; i < model.histograms.size(); ++i) {
    const Histogram& histogram = model.histograms[i];
    std::string positions;
    std::string bin = "0";
    for (std::size_t axis = 0; axis < histogram.edges.size(); ++axis) {
      const auto& edges = histogram.edges[axis];
      positions += fmt::format("double at{}, ", axis);
      bin = fmt::format("dm_narrow(state, {}, {}, {}, {}, at{})", bin, layout.edge_offsets[i][axis],
                        edges.size() - 1, unevenness(edges), axis);
    }
    functions.push_back({fmt::format("void dm_tally_of_{}(struct dm_state *state, {}double weight)",
                                     histogram.name, positions),
                         fmt::format("dm_tally(state, {}, {}, {}, {}, weight);", i,
                                     layout.first_slots[i], histogram.bins(), bin)});
  }
  return functions;
}

std::string each_macro(std::string_view macro, const std::vector<std::string>& members) {
  std::string text = fmt::format("#define {}(X)", macro);
  for (std::size_t i = 0; i < members.size(); ++i) text += fmt::format(" X({}, {})", i, members[i]);
  return text + "\n";
}

/// As they are named once the model is rewritten.
std::vector<std::string> prefixed(std::vector<std::string> names) {
  for (std::string& name : names) name.insert(0, "u_");
  return names;
}

std::string inputs_macro(const Model& model) {
  std::string text = "#define DM_EACH_INPUT(ONE, ARRAY)";
  std::size_t index = 0;
  for (const Input& input : model.inputs) {
    text += lengths_of(input).empty()
                ? fmt::format(" ONE({}, u_{})", index, input.name)
                : fmt::format(" ARRAY({}, u_{}, {})", index, input.name, input.axes());
    index += input.axes();
  }
  return text + "\n";
}

/// The outputs with the columns, and the statements that fill those and their grids.
std::string outputs_macros(const Model& model, const Layout& layout) {
  std::vector<std::string> members = prefixed(model.outputs);
  while (members.size() < layout.shape.outputs)
    members.push_back(fmt::format("dm_columns[{}]", members.size() - model.outputs.size()));
  std::string text = each_macro("DM_EACH_OUTPUT", members) + "#define DM_ADD_COLUMNS";
  std::size_t histograms = model.histograms.size();
  for (const Column& column : layout.columns) {
    const std::string arguments =
        fmt::format("sample.u_out.{}, parameters[{}], parameters[{}]", members[column.source],
                    column.constants, column.constants + 1);
    text += fmt::format(" sample.u_out.{} = dm_column({}, {});", members[column.target],
                        column.kind, arguments);
    if (column.kind != DM_BEYOND) continue;
    text += fmt::format(
        " {{ const int bin = dm_grid_bin({}); dm_add_tally(&state, {}, {} + bin, bin > 0); }}",
        arguments, histograms++, column.grid);
  }
  return text + fmt::format("\n#define DM_HISTOGRAMS {}\n", histograms);
}

/// Neighbouring axes of one kind share their code.
std::string axis_runs_macro(const std::vector<Axis>& axes) {
  std::string text = "#define DM_EACH_AXIS_RUN(X)";
  for (std::size_t begin = 0, end = 0; begin < axes.size(); begin = end) {
    while (end < axes.size() && axes[end].kind == axes[begin].kind) ++end;
    text += fmt::format(" X({}, {}, {})", axes[begin].kind, begin, end);
  }
  return text + "\n";
}

}  // namespace

std::string constants_for(const Model& model) {
  return fmt::format("#line 1 \"{}\"\n#define DIM {}{}", library_file, model.bounds.size(),
                     constants);
}

std::string prelude_for(const Model& model, const OwnNames& own) {
  std::string text =
      fmt::format("#line 1 \"{}\"\n{}{}", job_part_file, sample_type(model), constants_for(model));
  const auto declare = [&](std::string_view name, std::string_view signature) {
    if (own.functions.contains(name) || own.others.contains(name)) return;
    text += fmt::format("static {};\n", signature);
  };
  const auto define = [&](const Offer& macro) {
    if (own.functions.contains(macro.name)) return;
    text += fmt::format("#define {}{}\n", macro.name, macro.text);
  };

  for (const std::string_view name : one_argument) {
    declare(name, fmt::format("double {}(double)", name));
    define({fmt::format("{}f", name), fmt::format("(a) ((float){}((float)(a)))", name)});
  }
  for (const std::string_view name : two_arguments) {
    declare(name, fmt::format("double {}(double, double)", name));
    define({fmt::format("{}f", name),
            fmt::format("(a, b) ((float){}((float)(a), (float)(b)))", name)});
  }
  for (const auto& [name, signature] : other_functions) declare(name, signature);
  for (const std::string_view type : abs_types) {
    declare("abs", fmt::format("__attribute__((overloadable)) {0} abs({0})", type));
  }
  std::ranges::for_each(macros, define);
  define(fail_macro);
  if (!model.tables.empty()) std::ranges::for_each(table_macros, define);
  if (!model.histograms.empty()) define(tally_macro);

  text += "double __dm_uniform(struct __dm_state*), __dm_normal(struct __dm_state*);\n";
  text += "void __dm_fail_sample(struct __dm_state*, int, unsigned long);\n";
  for (const Function& function : accessors(model)) {
    static const std::regex our_name(R"(\bdm_)");
    text += std::regex_replace(function.signature, our_name, "__dm_") + ";\n";
  }
  return text;
}

namespace {

/// C would compare the pointer `s` or `x` with a number, and the result would be silently wrong.
void refuse_bare_pointer(const Model& model, std::string_view group, const std::string& name) {
  if (name != "s" && (name != "x" || model.bounds.empty())) return;
  static const std::regex proper(
      R"((\.|->)\s*[sx]\b|\bx\s*\[|\b(uniform|normal|tally|table|rows|interpolate)\s*\(\s*s\b)");
  std::string rest = std::regex_replace(model.expression, std::regex(R"(\bs\s*->)"), "->");
  rest = std::regex_replace(rest, proper, " ");
  if (!std::regex_search(rest, std::regex("\\b" + name + "\\b"))) return;
  throw InputError("{0}: {1} alone means the {2}; write s->{3}.{1}, or choose another name",
                   model.expression_origin, name, name == "s" ? "sample" : "coordinates", group);
}

}  // namespace

std::string source_for_expression(const Model& model) {
  std::string text = fmt::format("#line 1 \"{}\"\nvoid model(Sample *s) {{\n", job_part_file);
  // A copy, not a pointer, so that the compiler sees an index past its end.
  if (!model.bounds.empty()) {
    text += "double x[DIM];\nfor (int i = 0; i < DIM; i++) x[i] = s->x[i];\n";
  }
  // An expression may name inputs and parameters bare, unless that is ambiguous.
  std::multiset<std::string> taken = {"s", "model", "Sample"};
  if (!model.bounds.empty()) taken.insert("x");
  for (const Input& input : model.inputs) taken.insert(input.name);
  for (const Parameter& parameter : model.parameters) taken.insert(parameter.name);
  const auto add_bare = [&](std::string_view group, const std::string& name,
                            const std::vector<std::size_t>& lengths = {}) {
    if (taken.count(name) != 1) return refuse_bare_pointer(model, group, name);
    if (lengths.empty()) {
      text += fmt::format("const double {1} = s->{0}.{1};\n", group, name);
      return;
    }
    text += fmt::format("double {};\n", declarator(name, lengths));
    std::string element = name;
    for (std::size_t i = 0; i < lengths.size(); ++i) {
      text += fmt::format("for (int __dm_{0} = 0; __dm_{0} < {1}; __dm_{0}++) ", i, lengths[i]);
      element += fmt::format("[__dm_{}]", i);
    }
    text += fmt::format("{1} = s->{0}.{1};\n", group, element);
  };
  for (const Input& input : model.inputs) add_bare("in", input.name, lengths_of(input));
  for (const Parameter& parameter : model.parameters) add_bare("param", parameter.name);
  return text + fmt::format("s->out.{} =\n#line 1 \"{}\"\n({}\n);}}\n", model.outputs.front(),
                            expression_file, model.expression);
}

std::string failure_text(std::string_view source, int number) {
  const std::string before = fmt::format("__dm_state, {}, sizeof(\"\"", number);
  const std::size_t found = source.find(before);
  if (found == std::string_view::npos) return "";
  source.remove_prefix(found + before.size());
  std::string text;
  while (!source.empty() && source.front() != ')') {
    const std::string_view token = first_token(source);
    source.remove_prefix(token.size());
    for (std::size_t i = 1; token.front() == '"' && i + 1 < token.size(); ++i) {
      if (token[i] == '\\' && (token[i + 1] == '"' || token[i + 1] == '\\')) ++i;
      text += token[i];
    }
  }
  return text;
}

std::string surround(const Model& model, std::string_view back_end, std::string_view rewritten) {
  const Layout layout(model);
  const Shape& shape = layout.shape;
  std::string text = fmt::format(
      "#define DM_DIMENSIONS {}\n#define DM_AXES {}\n#define DM_OUTPUTS {}\n"
      "#define DM_SLOTS {}\n#define DM_PARAMETERS {}\n#define DM_DATA_SIZE {}\n",
      model.bounds.size(), shape.axes, shape.outputs, shape.slots, shape.parameters,
      layout.data_size);
  text += fmt::format("#define DM_MAY_FAIL {:d}\n",
                      rewritten.find("dm_fail_sample") != std::string_view::npos);
  text += axis_runs_macro(axes_of(model)) + inputs_macro(model) + outputs_macros(model, layout);
  text += each_macro("DM_EACH_PARAMETER", prefixed(names_of(model.parameters)));
  text += fmt::format("#include \"{}/before_model.h\"\n", back_end);
  if (!layout.columns.empty()) text += "#include \"columns.h\"\n";
  const bool places_points = back_end == "cpu" || back_end == "opencl";
  if (places_points && std::ranges::count(mapped_inputs(model), true) > 0)
    text += "#include \"inputs.h\"\n";
  for (const auto& [signature, body] : accessors(model)) {
    text += fmt::format("DM_INLINE {} {{ {} }}\n", signature, body);
  }
  text +=
      "struct u_Sample;\nstatic __attribute__((always_inline)) void u_model(struct u_Sample *);\n";
  text += fmt::format("#line 1 \"{}\"\n{}", model_file, rewritten);
  return text + fmt::format("#include \"{}/after_model.h\"\n", back_end);
}

}  // namespace dicemill
