#include "kernels/compiled_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "common/base/error.hpp"
#include "kernels/compiler/analysis/counters.hpp"
#include "kernels/compiler/analysis/work_bounds.hpp"
#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/cpu_build.hpp"
#include "kernels/compiler/diagnostics.hpp"
#include "kernels/compiler/generated_code.hpp"
#include "kernels/compiler/model_cache.hpp"
#include "kernels/compiler/toolchain.hpp"
#include "kernels/cpu/counting_run.hpp"
#include "kernels/cpu/timing_run.hpp"
#include "kernels/cpu/top_level.hpp"
#include "kernels/device.hpp"
#include "kernels/layout.hpp"
#include "kernels/opencl/fitness.hpp"
#include "kernels/portable/opencl/launch.h"

namespace dicemill {
namespace {

/// A sample of no more operations than this is cheap whichever way it goes.
constexpr double few_operations = 1000;
/// Bounds on a sample's work that are within this factor tell its cost well enough.
constexpr double close_bounds = 4;
/// A model's cost varies if some sample may take this many times the mean.
constexpr double uneven_work = 64;

constexpr const char* opencl_macro = "-D__OPENCL_VERSION__=120";

double nearest_power_of_two(double value) {
  return std::ldexp(1, std::ilogb(std::max(value, 1.0) * std::numbers::sqrt2));
}

}  // namespace

CompiledModel::CompiledModel(const Model& model, const SourceFiles& stored)
    : model_(model),
      checked_(check_model(model, stored)),
      data_folder_(cache_directory("data")),
      common_files_{{"shape", cached_bytes(encode(Layout(model).shape))},
                    {"data", data_folder_.path() / "data"}} {
  write_file(common_files_.at("data"), data_of(model));
}

std::string CompiledModel::failure(int number) const {
  return failure_text(checked_.source.text(), number);
}

const std::optional<std::string>& CompiledModel::cpu_only() const {
  const std::lock_guard lock(opencl_mutex_);
  if (!is_checked_for_opencl_) cpu_only_ = find_opencl_obstacle();
  is_checked_for_opencl_ = true;
  return cpu_only_;
}

std::optional<std::string> CompiledModel::find_opencl_obstacle() const {
  std::optional<Remark> obstacle = checked_.inspection.cpu_only;
  if (!obstacle) {
    const Words flags = {"--target=spir64", "-cl-std=CL1.2", opencl_macro, "-fsyntax-only", "-x",
                         "cl",
                         // A local table loses its `static` there, and so must not be returned.
                         "-Wno-everything", "-Werror=return-stack-address",
                         // Zig's clang comes without OpenCL's header.
                         "-cl-no-stdinc", "-Xclang", "-fdeclare-opencl-builtins", "-include",
                         portable_folder() / "opencl/base_types.h"};
    const std::string text = opencl_source();
    const fs::path verdict = cached_file(cache_key(flags, {text}), [&] {
      return Clang(flags + input_flags()).feed(text).finish().value_or("");
    });
    if (const auto error = first_error(read_file(verdict))) {
      obstacle = {error->where.file == model_file ? error->where.line : 0,
                  in_users_terms(model_, without_prefixes(error->text))};
    }
  }
  if (!obstacle) return std::nullopt;
  return fmt::format("{}: {}", place_of_line(obstacle->line), obstacle->text);
}

std::string CompiledModel::place_of_line(int line) const {
  return place_of(model_, line == 0 ? Origin{} : checked_.source.origin(line));
}

Explanation CompiledModel::explain(const std::vector<double>& parameters,
                                   const std::string& level) const {
  std::vector<double> with_constants = parameters;
  with_constants.resize(Layout(model_).shape.parameters);
  const auto rates = time_paces(build_for_this_cpu(level), with_constants);
  Explanation explanation{.cpu_level = needs_for(find_cpu(level).tags).value_or(Words{""}).back()};
  const CpuBuildFacts facts = describe_cpu_build(model_, checked_, explanation.cpu_level);
  using enum Explanation::Way;
  explanation.way = facts.is_vectorised ? vectorised
                    : facts.obstacle    ? one_at_a_time
                                        : across_lanes;
  if (facts.obstacle) {
    explanation.notes = {
        fmt::format("{}: {}", place_of_line(facts.obstacle->line), facts.obstacle->text)};
  }
  for (const int line : facts.scattered_lines) {
    explanation.notes.push_back(
        fmt::format("{}: looks up a place that differs between samples, so the lanes take turns",
                    place_of_line(line)));
  }
  if (rates) {
    explanation.rate_without_lanes = rates->without_lanes;
    if (rates->with_lanes > 0) {
      explanation.rate_with_lanes = rates->with_lanes;
    } else if (explanation.way == across_lanes) {
      explanation.way = one_at_a_time;
      explanation.notes = {place_of_line(0) +
                           ": reaches outside an array, or converts a number that does not fit"};
    }
  }
  return explanation;
}

std::optional<Words> CompiledModel::needs_for(const Words& device_tags) const {
  const auto has = [&](const std::string& tag) {
    return std::find(device_tags.begin(), device_tags.end(), tag) != device_tags.end();
  };
  if (has("cpu")) {
    for (const char* level : {"aarch64", "x86-64-v4", "x86-64-v3", "x86-64-v2"}) {
      if (has(top_level_tag(level))) return Words{"cpu", top_level_tag(level), level};
      if (has(level)) return Words{"cpu", level};
    }
  } else if (has("opencl") && !cpu_only()) {
    if (!checked_.inspection.uses_float) return Words{"opencl"};
    if (has(exact_float_tag)) return Words{"opencl", exact_float_tag};
  }
  return std::nullopt;
}

ModelVariant CompiledModel::build(const Words& needs) const {
  ModelVariant variant{needs, common_files_};
  variant.files["code"] =
      needs.front() == "cpu" ? build_for_cpu(model_, checked_, needs.back()) : build_for_opencl();
  return variant;
}

VariantFiles CompiledModel::build_for_this_cpu(const std::string& level) const {
  const auto needs = needs_for(find_cpu(level).tags);
  if (!needs) throw Error("this machine's CPU is too old to run models; submit from another");
  return build(*needs).files;
}

SampleCost CompiledModel::sample_cost(const std::vector<double>& parameters) const {
  const auto [least, most] = bound_work(checked_.inspection.declarations, model_, parameters);
  double operations = (least + most) / 2;
  if (std::isinf(most) || most > std::max(few_operations, close_bounds * least)) {
    const auto code = build_for_counting();
    const double counted =
        code ? count_by_running(*code, common_files_.at("data"), model_, parameters).operations
             : most_counted_operations;
    // A count that was cut short may lie outside the bounds.
    operations = std::clamp(counted, least, most);
  }
  return {.operations = nearest_power_of_two(operations),
          .varies = most > std::max(few_operations, uneven_work * operations),
          .truncates = checked_.inspection.truncates};
}

bool CompiledModel::underflows(const std::vector<double>& parameters) const {
  const auto code = build_for_counting();
  return code &&
         count_by_running(*code, common_files_.at("data"), model_, parameters).underflows > 0.9;
}

std::optional<fs::path> CompiledModel::build_for_counting() const {
  // Every level counts the same, and the highest soonest.
  const Device cpu = find_cpu();
  const std::string level = cpu.left_out.empty() ? cpu.tags.back() : "x86-64";
  Words flags = compile_flags(level) + Words{"-O1", "-DDM_INLINE=static inline"};
  if (!checked_.inspection.has_large_arrays) flags.emplace_back("-ftrivial-auto-var-init=pattern");
  const std::string text = surround(
      model_, "count",
      checked_.source.rewritten({.library_names = checked_.inspection.edits.library_names,
                                 .insertions = counters_for(checked_.inspection.declarations)}));
  try {
    return cached_file(cache_key(flags, {text}),
                       [&] { return compile_and_link(level, flags, text, {}).bytes; });
  } catch (const CompileError&) {
    // If the model or clang is at fault, the real build says so. Any other failure, such as a full
    // disk, must end the run: the cost decides the rounds, and so the bits.
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string CompiledModel::opencl_source() const {
  return surround(model_, "opencl", checked_.source.rewritten(checked_.inspection.edits));
}

fs::path CompiledModel::build_for_opencl() const {
  // The driver gets one file, and its own headers are the only ones that it needs.
  Words flags = {"-E", "-P", "-w", "-undef", "-nostdinc", opencl_macro, "-x", "c"};
  if (checked_.inspection.library_calls > most_inlined_calls)
    flags.emplace_back("-DDM_INLINE=static");
  const std::string text = opencl_source();
  return cached_file(cache_key(flags, {text}), [&] {
    // An executor of an earlier release does not choose among proposals.
    return fmt::format("#ifndef DM_PROPOSALS\n#define DM_PROPOSALS {}\n#endif\n{}",
                       DM_EVERY_PROPOSAL, printed_by(flags + input_flags(), text));
  });
}

}  // namespace dicemill
