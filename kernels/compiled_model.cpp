#include "kernels/compiled_model.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <regex>

#include "common/base/error.hpp"
#include "common/base/hash.hpp"
#include "kernels/compiler/analysis/counters.hpp"
#include "kernels/compiler/analysis/work_bounds.hpp"
#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/diagnostics.hpp"
#include "kernels/compiler/front_end.hpp"
#include "kernels/compiler/generated_code.hpp"
#include "kernels/compiler/model_cache.hpp"
#include "kernels/compiler/stages.hpp"
#include "kernels/cpu/counting_run.hpp"
#include "kernels/cpu/top_level.hpp"
#include "kernels/device.hpp"
#include "kernels/layout.hpp"
#include "kernels/opencl/fitness.hpp"
#include "kernels/portable/opencl/launch.h"

namespace dicemill {
namespace {

using Words = std::vector<std::string>;

/// Past this many calls, inlining each one takes longer than it saves.
constexpr std::size_t most_inlined_calls = 200;

/// A sample of no more operations than this is cheap whichever way it goes.
constexpr double few_operations = 1000;
/// Bounds on a sample's work that are within this factor tell its cost well enough.
constexpr double close_bounds = 4;
/// A model's cost varies if some sample may take this many times the mean.
constexpr double uneven_work = 64;

constexpr const char* opencl_macro = "-D__OPENCL_VERSION__=120";

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Words target_flags(const std::string& level) {
  if (level == "aarch64") return {"--target=aarch64-linux-gnu"};
  return {"--target=x86_64-linux-gnu", "-march=" + level, "-mprefer-vector-width=512",
          "-fstack-clash-protection"};
}

Words compile_flags(const std::string& level) {
  return target_flags(level) +
         Words{"-c", "-w", "-O2", "-std=gnu17", "-fPIC", "-fvisibility=hidden", "-ffreestanding",
               "-nostdinc", "-fno-stack-protector", "-fno-math-errno", "-ffp-contract=off",
               // Pin down what C leaves to the machine or the optimiser.
               "-fsigned-char", "-fwrapv", "-fno-strict-aliasing", "-fno-finite-loops"};
}

Words model_flags(const Inspection& inspection) {
  Words flags;
  if (inspection.library_calls > most_inlined_calls) {
    flags = {"-DDM_INLINE=static inline"};
  } else {
    flags = {"-mllvm", "-inline-threshold=3000"};
    // Only a model with no loops left is vectorised across samples.
    if (!inspection.has_open_loops) flags = flags + Words{"-mllvm", "-unroll-threshold=8000"};
  }
  // A read of a local that was never set gives NaN and fails the run, rather than giving whatever
  // the last sample left there. Filling a large array for each sample would cost too much.
  if (!inspection.has_large_arrays) flags.emplace_back("-ftrivial-auto-var-init=pattern");
  return flags;
}

bool tells_of_vectorised_samples(const std::string& remarks) {
  return std::regex_search(remarks, std::regex(R"(/lanes\.h:\d+:\d+: remark: vectorized loop)"));
}

std::string cache_name(const Words& flags, std::string_view source, std::string_view suffix) {
  return content_hash(fmt::format("{}\n{}\n{}", portable_folder().filename().string(),
                                  fmt::join(flags, " "), source))
      .append(suffix);
}

/// Clang never writes in the cache: lld, for one, removes a file before it writes it anew, while
/// another run may be reading it.
std::string printed_by(Clang&& clang) {
  clang.finish_or_throw();
  return clang.output().text();
}

/// Links an object after any `others`.
std::string link_object(const std::string& level, const Words& others, std::string_view object) {
  return printed_by(Clang(
      Words{target_flags(level).front(), "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-z,defs"} +
          others + Words{Clang::side_file, "-o", "-"},
      {}, object));
}

/// For an object on standard output. Through its own name for that, clang can seek in it.
Words printing_flags() { return {"-fno-temp-file", "-o", "/proc/self/fd/1"}; }

/// For a source on standard input, and an object on standard output.
Words piping_flags() { return Words{"-I", portable_folder(), "-x", "c", "-"} + printing_flags(); }

double nearest_power_of_two(double value) {
  return std::ldexp(1, std::ilogb(std::max(value, 1.0) * std::numbers::sqrt2));
}

}  // namespace

fs::path build_stages(const std::string& level) {
  const Words flags = compile_flags(level);
  return cached_file(cache_name(flags, "", ".o"), [&] {
    // Their loops need only be vectorised: the rest of -O2 would double the time to compile them.
    return printed_by(Clang(
        flags + printing_flags() +
        Words{"-O1", "-fvectorize", "-fno-unroll-loops", portable_folder() / "cpu/stages.c"}));
  });
}

CompiledModel::CompiledModel(const Model& model, const SourceFiles& stored)
    : model_(model),
      source_(preprocess(model, stored)),
      sources_(stored.empty() ? read_sources(source_) : stored),
      inspection_(check(model, source_)),
      common_files_{{"shape", cached_bytes(encode(Layout(model).shape))},
                    {"data", cached_bytes(data_of(model))}} {
  check_for_opencl();
}

void CompiledModel::check_for_opencl() {
  std::optional<Remark> obstacle = inspection_.cpu_only;
  if (!obstacle) {
    const Words flags = {"--target=spir64", "-cl-std=CL1.2", opencl_macro, "-fsyntax-only", "-x",
                         "cl",
                         // A local table loses its `static` there, and so must not be returned.
                         "-Wno-everything", "-Werror=return-stack-address"};
    const std::string text = opencl_source();
    const fs::path verdict = cached_file(cache_name(flags, text, ".txt"), [&] {
      return Clang(flags + Words{"-I", portable_folder(), "-"}, text).finish().value_or("");
    });
    if (const auto error = first_error(read_file(verdict))) {
      obstacle = {error->where.file == model_file ? error->where.line : 0,
                  in_users_terms(model_, without_prefixes(error->text))};
    }
  }
  if (!obstacle) return;
  const Origin origin = obstacle->line == 0 ? Origin{} : source_.origin(obstacle->line);
  cpu_only_ = fmt::format("{}: {}", place_of(model_, origin), obstacle->text);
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
  } else if (has("opencl") && !cpu_only_) {
    if (!inspection_.uses_float) return Words{"opencl"};
    if (has(exact_float_tag)) return Words{"opencl", exact_float_tag};
  }
  return std::nullopt;
}

ModelVariant CompiledModel::build(const Words& needs) const {
  ModelVariant variant{needs, common_files_};
  variant.files["code"] = needs.front() == "cpu" ? build_for_cpu(needs.back()) : build_for_opencl();
  return variant;
}

VariantFiles CompiledModel::build_for_this_cpu(const std::string& level) const {
  const auto needs = needs_for(find_cpu(level).tags);
  if (!needs) throw Error("this machine's CPU is too old to run models; submit from another");
  return build(*needs).files;
}

fs::path CompiledModel::build_for_cpu(const std::string& level) const {
  const Words own = compile_flags(level) + model_flags(inspection_);
  const std::string text = surround(
      model_, "cpu", source_.rewritten({.library_names = inspection_.edits.library_names}));
  return cached_file(cache_name(own, text, ".so"), [&] {
    const Words flags = own + piping_flags();
    const bool draws =
        inspection_.called.contains("__dm_uniform") || inspection_.called.contains("__dm_normal");
    const bool may_draw_in_place = draws && !inspection_.has_open_loops;
    const Words one_at_a_time = flags + Words{"-DDM_ONE_SAMPLE_AT_A_TIME"};
    std::optional<Clang> model;
    model.emplace(may_draw_in_place ? flags + Words{"-Rpass=loop-vectorize"} : one_at_a_time, text);
    const fs::path stages = build_stages(level);
    model->finish_or_throw();
    // Only clang knows whether it vectorised the model. If not, its draws are better made ahead.
    if (may_draw_in_place && !tells_of_vectorised_samples(model->messages().text())) {
      model.emplace(one_at_a_time, text).finish_or_throw();
    }
    return link_object(level, {stages}, model->output().text());
  });
}

SampleCost CompiledModel::sample_cost(const std::vector<double>& parameters) const {
  const auto [least, most] = bound_work(inspection_.declarations, model_, parameters);
  double operations = (least + most) / 2;
  if (std::isinf(most) || most > std::max(few_operations, close_bounds * least)) {
    const auto code = build_for_counting();
    const double counted =
        code ? count_by_running(*code, common_files_.at("data"), axes_of(model_), parameters)
                   .operations
             : most_counted_operations;
    // A count that was cut short may lie outside the bounds.
    operations = std::clamp(counted, least, most);
  }
  return {.operations = nearest_power_of_two(operations),
          .varies = most > std::max(few_operations, uneven_work * operations),
          .truncates = inspection_.truncates};
}

bool CompiledModel::underflows(const std::vector<double>& parameters) const {
  const auto code = build_for_counting();
  return code &&
         count_by_running(*code, common_files_.at("data"), axes_of(model_), parameters).underflows >
             0.9;
}

std::optional<fs::path> CompiledModel::build_for_counting() const {
  // Every level counts the same, and the highest soonest.
  const Device cpu = find_cpu();
  const std::string level = cpu.left_out.empty() ? cpu.tags.back() : "x86-64";
  Words flags = compile_flags(level) + Words{"-O1", "-DDM_INLINE=static inline"};
  if (!inspection_.has_large_arrays) flags.emplace_back("-ftrivial-auto-var-init=pattern");
  const std::string text =
      surround(model_, "count",
               source_.rewritten({.library_names = inspection_.edits.library_names,
                                  .insertions = counters_for(inspection_.declarations)}));
  try {
    return cached_file(cache_name(flags, text, ".so"), [&] {
      return link_object(level, {}, printed_by(Clang(flags + piping_flags(), text)));
    });
  } catch (const CompileError&) {
    // If the model or clang is at fault, the real build says so. Any other failure, such as a full
    // disk, must end the run: the cost decides the rounds, and so the bits.
    return std::nullopt;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::string CompiledModel::opencl_source() const {
  return surround(model_, "opencl", source_.rewritten(inspection_.edits));
}

fs::path CompiledModel::build_for_opencl() const {
  // The driver gets one file, and its own headers are the only ones that it needs.
  Words flags = {"-E", "-P", "-w", "-undef", "-nostdinc", opencl_macro, "-x", "c"};
  if (inspection_.library_calls > most_inlined_calls) flags.emplace_back("-DDM_INLINE=static");
  const std::string text = opencl_source();
  return cached_file(cache_name(flags, text, ".cl"), [&] {
    // An executor of an earlier release does not choose among proposals.
    return fmt::format("#ifndef DM_PROPOSALS\n#define DM_PROPOSALS {}\n#endif\n{}",
                       DM_EVERY_PROPOSAL,
                       printed_by(Clang(flags + Words{"-I", portable_folder(), "-"}, text)));
  });
}

}  // namespace dicemill
