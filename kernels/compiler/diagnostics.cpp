#include "kernels/compiler/diagnostics.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <regex>
#include <sstream>

#include "common/base/os/files.hpp"
#include "common/base/suggest.hpp"

namespace dicemill {
namespace {

template <typename Named>
std::string unknown(std::string_view kind, const std::string& name,
                    const std::vector<Named>& things) {
  std::vector<std::string> known;
  for (const Named& thing : things) {
    if constexpr (std::is_same_v<Named, std::string>) {
      known.push_back(thing);
    } else {
      known.push_back(thing.name);
    }
  }
  const auto near = nearest(name, known);
  return fmt::format("the job has no {} named '{}'; {}", kind, name,
                     near ? fmt::format("did you mean '{}'?", *near) : "add it to the job");
}

std::string unknown_member(const Model& model, const std::string& name, const std::string& owner) {
  if (owner == "__dm_in") return unknown("input", name, model.inputs);
  if (owner == "__dm_param") return unknown("parameter", name, model.parameters);
  if (owner == "__dm_out") return unknown("output", name, model.outputs);
  if (name == "x") return "the job has no x; give it dimensions or bounds";
  if (name == "in") return "the job has no inputs; add them under [inputs]";
  if (name == "param") return "the job has no parameters; add them under [parameters]";
  return fmt::format("a Sample has x, in, param and out, but no '{}'", name);
}

std::string unknown_function(const Model& model, const std::string& name) {
  const std::size_t of = name.find("_of_");
  if (name.starts_with("__dm_tally")) {
    return unknown("histogram", name.substr(of + 4), model.histograms);
  }
  if (name.starts_with("__dm_")) return unknown("table", name.substr(of + 4), model.tables);
  if (name == "tally") return "the job has no histograms; add one under [histograms]";
  if (name == "table" || name == "rows" || name == "interpolate") {
    return "the job has no tables; add one under [tables]";
  }
  std::string advice =
      "define it above its first use; docs/guide/models.md lists the functions that exist";
  if (name.find("rand") != std::string::npos) advice = "draw with uniform(s) or normal(s)";
  if (name.ends_with("alloc")) advice = "use a local array";
  if (name.ends_with("printf")) advice = "report through an output or a histogram";
  if (name == "min" || name == "max") advice = "use f" + name;
  if (name == "ln") advice = "use log";
  return fmt::format("models have no function '{}'; {}", name, advice);
}

/// How to call `tally`, `table` or `interpolate`, with the name of a histogram or table if known.
std::string usage(const Model& model, const std::string& function, const std::string& name) {
  if (function == "rows") return fmt::format("write rows(s, {})", name);
  if (function == "table") {
    const auto table = std::ranges::find(model.tables, name, &Table::name);
    const bool has_depth = table != model.tables.end() && table->depth > 0;
    return fmt::format("write table(s, {}, {})", name, has_depth ? "i, j, k" : "row, column");
  }
  if (function == "interpolate") return fmt::format("write interpolate(s, {}, column, at)", name);
  std::size_t axes = 1;
  for (const Histogram& histogram : model.histograms) {
    if (histogram.name == name) axes = histogram.edges.size();
  }
  return fmt::format("write tally(s, {}, {}, weight)", name,
                     fmt::join(std::vector<std::string>(axes, "position"), ", "));
}

}  // namespace

std::optional<Diagnostic> first_error(std::string_view messages) {
  static const std::regex located(R"((.*):(\d+):\d+: (?:fatal )?error: (.*?)( \[-W.*\])?)");
  static const std::regex bare(R"(.*error: (.*))");
  static const std::regex callee(R"(note: (?:macro )?'(\w+)' (?:declared|defined) here)");
  std::istringstream stream{std::string(messages)};
  for (std::string line; std::getline(stream, line);) {
    line.resize(std::min<std::size_t>(line.size(), 2000));  // the matcher recurses on each byte
    std::smatch match;
    if (std::regex_match(line, match, located)) {
      Diagnostic error{{match[1], std::stoi(match[2])}, match[3]};
      // Only the note after it says which function was called wrongly.
      if (error.text.find(" arguments ") != std::string::npos && std::getline(stream, line) &&
          std::regex_search(line, match, callee)) {
        error.text += fmt::format(" (calling '{}')", match.str(1));
      }
      return error;
    }
    if (std::regex_match(line, match, bare)) return Diagnostic{{}, match[1]};
  }
  return std::nullopt;
}

std::string in_users_terms(const Model& model, std::string_view clang_text) {
  const std::string text(clang_text);
  std::smatch match;
  const auto is = [&](const char* pattern) {
    return std::regex_search(text, match, std::regex(pattern));
  };
  if (is("(?:implicit declaration of|call to undeclared) function '(.*?)'")) {
    return unknown_function(model, match[1]);
  }
  if (is("no member named '(.*?)' in 'struct (__dm_in|__dm_param|__dm_out|Sample)'")) {
    return unknown_member(model, match[1], match[2]);
  }
  if (is("undeclared identifier 'x'") && model.source.empty()) {
    return "there is no x; give --dim or --bounds (in a job file, dimensions or bounds)";
  }
  if (is("(?:calling|call to) '__dm_(tally|table|interpolate)_of_(\\w+)'")) {
    return "wrong number of arguments; " + usage(model, match[1], match[2]);
  }
  if (is("pasting formed '__dm_([a-z]+)_of_") ||
      is("macro.*calling '(tally|table|rows|interpolate)'")) {
    return fmt::format("wrong arguments; {}, with no quotes around the name",
                       usage(model, match[1], "NAME"));
  }
  if (is("macro.*calling '(uniform|normal)'")) {
    return fmt::format("write {}(s), which takes nothing else; shift and scale its result",
                       match.str(1));
  }
  if (is("__dm_state")) return "the first argument of this call must be the sample, s";
  if (is("UTF-(16|32)")) return "the file is saved as UTF-16 or UTF-32; save it as UTF-8";

  std::string advice;
  if (is("undeclared identifier 'x'")) advice = "; the coordinates are s->x[0], s->x[1], ...";
  if (is("undeclared identifier '(pi|PI|Pi)'")) advice = "; write M_PI";
  if (is("past the end of the array")) advice = "; indices start at 0";
  if (is("uninitialized")) advice = "; give it a value where it is declared";
  if (is("invalid operands.*'double'")) advice = "; for a power write pow(a, b), and fmod for %";
  if (is("indirection requires pointer")) advice = "; for a power write pow(a, b)";
  if (is("file not found")) advice = "; docs/guide/models.md lists the headers that models have";
  if (is("member reference type '.*' is not a pointer$") || is("member reference base type")) {
    advice = "; check the left of -> or . (uniform, normal, tally and table take s first)";
  }
  if (is("variable length arrays")) advice = "; give the length with #define or an enum";
  if (is("changes address space"))
    advice = "; index a constant table by its name, not through a pointer";
  return std::regex_replace(text, std::regex(R"(\b__dm_| at <stdin>:\d+:\d+)"), "") + advice;
}

std::string without_prefixes(const std::string& clang_text) {
  return std::regex_replace(clang_text, std::regex(R"(\b(u|dm)_|\b__private | at <model>:\d+:\d+)"),
                            "");
}

std::string place_of(const Model& model, const Origin& origin) {
  if (model.source.empty()) return model.expression_origin;
  const bool is_users = !origin.file.empty() && !origin.file.starts_with('<');
  if (!is_users) return model.source.string();
  return fmt::format("{}:{}", fs::path(origin.file).lexically_normal().string(), origin.line);
}

}  // namespace dicemill
