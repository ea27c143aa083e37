#include "sampler/estimates/derived.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <regex>
#include <set>

#include "common/base/error.hpp"
#include "common/input/setting.hpp"
#include "dicemill/statistics.hpp"
#include "kernels/compiled_model.hpp"
#include "kernels/compiler/tokens.hpp"
#include "kernels/round.hpp"
#include "sampler/estimates/deviations.hpp"

namespace dicemill {
namespace {

constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
/// Steps of this many deviations reach a few errors from the means, and so feel a kink or a jump
/// that the truth may lie beyond.
constexpr double long_step = 8;
constexpr const char* source_name = "/dicemill/derived.c";

std::set<std::string> tokens_of(std::string_view text) {
  std::set<std::string> tokens;
  while (!text.empty()) {
    const std::string_view token = first_token(text);
    tokens.emplace(token);
    text.remove_prefix(token.size());
  }
  return tokens;
}

/// The means that an expression may use.
std::vector<std::string> mean_names(const Model& model) {
  std::vector<std::string> names = estimate_names(model);
  names.resize(model.outputs.size());
  return names;
}

/// Gives each element of an array a name in C.
std::string with_elements_named(const std::string& text) {
  static const std::regex element(R"(\s*\[\s*(\d+)\s*\])");
  return text.find('[') == std::string::npos ? text : std::regex_replace(text, element, "__at_$1");
}

/// Makes the compiler's messages name this place in the job file.
std::string line_directive(std::string file) {
  std::string line = "1";
  const std::size_t colon = file.rfind(':');
  if (colon != std::string::npos) {
    line = file.substr(colon + 1);
    file.resize(colon);
  }
  std::string escaped;
  for (const char byte : file) {
    if (byte == '"' || byte == '\\') escaped += '\\';
    escaped += byte;
  }
  return fmt::format("#line {} \"{}\"", line, escaped);
}

/// The compiler knows only the names that an expression spelt right, so it cannot suggest others.
[[noreturn]] void refuse(const Job& job, const std::string& message) {
  constexpr std::string_view complaint = "use of undeclared identifier '";
  if (const auto dot = message.find("member reference base type"); dot != std::string::npos) {
    throw InputError(
        "{}a derived value can use means only, not statistics such as loss.sd; drop it",
        message.substr(0, dot));
  }
  const std::size_t at = message.find(complaint);
  if (at == std::string::npos || message.find("M_PI") < message.find('\n')) {
    throw InputError("{}", message);
  }
  const std::size_t start = at + complaint.size();
  const std::string name = std::regex_replace(
      message.substr(start, message.find('\'', start) - start), std::regex("__at_(\\d+)"), "[$1]");
  std::vector<std::string> known = mean_names(job.model);
  for (const Parameter& parameter : job.model.parameters) known.push_back(parameter.name);
  for (const Derived& derived : job.derived) known.push_back(derived.name);
  const bool comes_later = std::find(known.begin(), known.end(), name) != known.end();
  throw InputError("{}'{}' is no output, parameter or earlier derived value; {}",
                   message.substr(0, at), name,
                   comes_later ? "define it above its first use" : suggestion(name, known));
}

/// What the findings say of an operand.
struct Known {
  OutputEstimate estimate{{unknown, std::nullopt}};
  const std::vector<double>* deviations = nullptr;
  bool has_spread = false;
};

Known known_output(const std::string& name, const Findings& findings,
                   const std::vector<std::string>& names) {
  const auto index =
      static_cast<std::size_t>(std::find(names.begin(), names.end(), name) - names.begin());
  if (index >= findings.outputs.size()) return {};
  Known known{findings.outputs[index]};
  if (known.estimate.error && !findings.deviations.empty() && !findings.deviations[index].empty()) {
    known.deviations = &findings.deviations[index];
  }
  // One that was always zero has a warning of its own, and leaves the others' errors standing.
  known.has_spread = known.deviations != nullptr || known.estimate.was_always_zero;
  return known;
}

Known known_parameter(const std::string& name, const std::vector<Parameter>& parameters) {
  const auto found = std::find_if(parameters.begin(), parameters.end(),
                                  [&](const Parameter& each) { return each.name == name; });
  return {.estimate = {{found->value, 0.0}}, .has_spread = true};
}

/// The means, then the means plus and minus each of `count` deviations.
std::vector<double> points_around(const std::vector<Known>& operands, std::size_t count) {
  std::vector<double> points;
  const auto add = [&](std::size_t deviation, double sign) {
    for (const Known& known : operands) {
      const bool moves = known.deviations != nullptr && deviation < known.deviations->size();
      const double value =
          known.estimate.mean + (moves ? sign * (*known.deviations)[deviation] : 0);
      points.push_back(std::isfinite(value) ? value : 0);
    }
  };
  add(0, 0);
  for (std::size_t i = 0; i < count; ++i) {
    add(i, long_step);
    add(i, -long_step);
  }
  return points;
}

}  // namespace

DerivedValues::DerivedValues(const Job& job, fs::path program) : program_(std::move(program)) {
  if (job.derived.empty()) return;
  const SourceFiles sources = {{source_name, source_for(job)}};
  // A model has at least one axis to pin.
  if (operands_.empty()) operand_for(mean_names(job.model).front(), false);
  model_ = {.source = source_name,
            .bounds = std::vector<Bounds>(operands_.size()),
            .outputs = {},
            .timeout_seconds = 1};
  for (std::size_t i = 0; i < job.derived.size(); ++i) {
    model_.outputs.push_back(fmt::format("value{}", i));
    model_.outputs.push_back(fmt::format("is_finite{}", i));
  }
  try {
    files_ = compiled_.emplace(model_, sources).build_for_this_cpu();
  } catch (const InputError& error) {
    refuse(job, error.what());
  }
}

std::size_t DerivedValues::operand_for(const std::string& name, bool is_parameter) {
  for (std::size_t i = 0; i < operands_.size(); ++i) {
    if (operands_[i].name == name) return i;
  }
  operands_.push_back({name, is_parameter});
  return operands_.size() - 1;
}

// Each expression is a function of just the names that it mentions, so it cannot reach the sample.
std::string DerivedValues::source_for(const Job& job) {
  const std::vector<std::string> means = mean_names(job.model);
  std::string functions;
  std::string body;
  for (const Derived& derived : job.derived) {
    const std::string expression = with_elements_named(derived.expression);
    const std::set<std::string> mentioned = tokens_of(expression);
    std::vector<std::string> declared;
    std::vector<std::string> passed;
    std::set<std::size_t> uses;
    const auto pass = [&](const std::string& name, std::string argument) {
      std::string declaration = "const double " + name;
      if (std::find(declared.begin(), declared.end(), declaration) != declared.end()) {
        throw InputError("{}: '{}' is both an output and a parameter; rename one of them",
                         derived.origin, name);
      }
      declared.push_back(std::move(declaration));
      passed.push_back(std::move(argument));
    };
    const auto pass_operand = [&](const std::string& name, bool is_parameter) {
      const std::string token = with_elements_named(name);
      if (!mentioned.contains(token)) return;
      const std::size_t operand = operand_for(name, is_parameter);
      pass(token, fmt::format("s->x[{}]", operand));
      uses.insert(operand);
    };
    for (const std::string& output : means) pass_operand(output, false);
    for (const Parameter& parameter : job.model.parameters) pass_operand(parameter.name, true);
    const std::size_t own = uses_.size();
    for (std::size_t earlier = 0; earlier < own; ++earlier) {
      if (!mentioned.contains(job.derived[earlier].name)) continue;
      pass(job.derived[earlier].name, fmt::format("value{}", earlier));
      uses.insert(uses_[earlier].begin(), uses_[earlier].end());
    }
    uses_.emplace_back(uses.begin(), uses.end());

    if (declared.empty()) declared.emplace_back("void");
    functions +=
        fmt::format("{0}\nstatic double derive_{1}_({2}) {{ return ({3}\n{0}\n); }}\n",
                    line_directive(derived.origin), own, fmt::join(declared, ", "), expression);
    // An output that is not finite would fail the whole round.
    body += fmt::format(
        "const double value{0} = derive_{0}_({1});\n"
        "s->out.is_finite{0} = isfinite(value{0}) ? 1 : 0;\n"
        "s->out.value{0} = isfinite(value{0}) ? value{0} : 0;\n",
        own, fmt::join(passed, ", "));
  }
  return fmt::format("{}void model(Sample *s) {{\n{}}}\n", functions, body);
}

std::vector<double> DerivedValues::evaluate(const std::vector<double>& points) const {
  Round round{.pinned_axes = operands_.size(), .wants_values = true};
  for (const double coordinate : points) round.boxes.insert(round.boxes.end(), {coordinate, 0});
  const std::size_t count = points.size() / operands_.size();
  for (std::size_t box = 0; box < count; ++box) round.strands.push_back({box, 1, box});

  const std::lock_guard lock(mutex_);
  if (!executor_) executor_.emplace(program_, 1).load(files_);
  const Reply reply = decode_reply(executor_->compute(encode(round), {0, count}).value_or(""));
  if (reply.fault) executor_.reset();  // it may be damaged
  std::vector<double> values(count * uses_.size(), unknown);
  for (std::size_t i = 0; i < reply.values.size() / 2; ++i) {
    if (reply.values[2 * i + 1] != 0) values[i] = reply.values[2 * i];
  }
  return values;
}

Findings DerivedValues::estimate(const Findings& findings, const std::vector<std::string>& names,
                                 const std::vector<Parameter>& parameters) const {
  if (uses_.empty()) return {};
  std::vector<Known> known;
  std::size_t count = 0;
  for (const auto& [name, is_parameter] : operands_) {
    known.push_back(is_parameter ? known_parameter(name, parameters)
                                 : known_output(name, findings, names));
    if (const auto* list = known.back().deviations) count = std::max(count, list->size());
  }
  const std::vector<double> values = evaluate(points_around(known, count));

  Findings found;
  for (std::size_t own = 0; own < uses_.size(); ++own) {
    const auto value_at = [&](std::size_t point) { return values[point * uses_.size() + own]; };
    OutputEstimate& estimate = found.outputs.emplace_back();
    std::vector<double>& deviations = found.deviations.emplace_back(count);
    estimate.mean = value_at(0);
    bool has_error = true, is_near_rounding = false;
    for (const std::size_t operand : uses_[own]) {
      const OutputEstimate& used = known[operand].estimate;
      if (!std::isfinite(used.mean)) estimate.mean = unknown;
      has_error &= known[operand].has_spread;
      is_near_rounding |= used.error > 0.0 && used.error < 1e-14 * std::fabs(used.mean);
      estimate.was_always_zero |= used.was_always_zero;
      estimate.is_carried_by_few |= used.is_carried_by_few;
    }
    for (std::size_t i = 0; i < count; ++i) {
      deviations[i] = value_at(2 * i + 1) / (2 * long_step) - value_at(2 * i + 2) / (2 * long_step);
      has_error &= std::isfinite(deviations[i]);
    }
    // Such outputs' errors are mostly rounding, which does not cancel as their deviations do.
    if (is_near_rounding) deviations.push_back(0x1p-51 * estimate.mean);
    // Where nothing else moves it, it is no better known than the output that was always zero.
    if (has_error && length_of(deviations) > 0) estimate.was_always_zero = false;
    if (has_error && std::isfinite(estimate.mean) && !estimate.was_always_zero) {
      estimate.error = estimate_from(estimate.mean, deviations).error.value_or(0);
    }
  }
  return found;
}

}  // namespace dicemill
