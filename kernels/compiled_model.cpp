#include "kernels/compiled_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <regex>

#include "common/base/error.hpp"
#include "kernels/compiler/analysis/counters.hpp"
#include "kernels/compiler/analysis/work_bounds.hpp"
#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/diagnostics.hpp"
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
  static const std::regex vectorised(R"(/lanes\.h:\d+:\d+: remark: vectorized loop)");
  return std::regex_search(remarks, vectorised);
}

/// Clang prints what it makes, and never writes in the cache: lld, for one, removes a file before
/// it writes it anew, while another run may be reading it.
std::string printed_by(const Words& arguments, std::string_view input = {}) {
  Clang clang(arguments);
  clang.feed(input).finish_or_throw();
  return clang.output().text();
}

/// For a source on standard input that includes the portable files.
Words input_flags() { return {"-I", portable_folder(), "-"}; }

struct SharedLibrary {
  std::string bytes;
  /// What the compiler said.
  std::string remarks;
};

/// Compiles C, and links it after the level's stages if `with_stages`. The linker reads the object
/// from a pipe, so that it can load while the compiler works.
SharedLibrary compile_and_link(const std::string& level, const Words& flags, std::string_view text,
                               bool with_stages) {
  Pipe object;
  Clang compiler(flags + Words{"-o", "-", "-x", "c"} + input_flags(), -1, object.write_end.get());
  object.write_end = Descriptor();
  compiler.feed(text);

  Words link = {target_flags(level).front(), "-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,-z,defs"};
  if (with_stages) link.push_back(build_stages(level));
  Clang linker(link + Words{Clang::side_file, "-o", "-"}, object.read_end.get());
  object.read_end = Descriptor();

  // A compiler that was killed explains everything. Otherwise the linker is asked first, because a
  // missing linker breaks the compiler's pipe, while a compiler that fails only leaves it empty.
  compiler.finish();
  linker.finish_or_throw();
  compiler.finish_or_throw();
  return {linker.output().text(), compiler.messages().text()};
}

double nearest_power_of_two(double value) {
  return std::ldexp(1, std::ilogb(std::max(value, 1.0) * std::numbers::sqrt2));
}

}  // namespace

fs::path build_stages(const std::string& level) {
  // Their loops need only be vectorised: the rest of -O2 would double the time to compile them.
  // Clang can seek in its standard output only if it opens that by name.
  const Words flags =
      compile_flags(level) +
      Words{"-O1", "-fvectorize", "-fno-unroll-loops", "-fno-temp-file", "-o", "/proc/self/fd/1"};
  return cached_file(cache_key(flags, {}),
                     [&] { return printed_by(flags + Words{portable_folder() / "cpu/stages.c"}); });
}

CompiledModel::CompiledModel(const Model& model, const SourceFiles& stored)
    : model_(model),
      checked_(check_model(model, stored)),
      common_files_{{"shape", cached_bytes(encode(Layout(model).shape))},
                    {"data", cached_bytes(data_of(model))}} {}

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
                         "-Wno-everything", "-Werror=return-stack-address"};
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
  const Origin origin = obstacle->line == 0 ? Origin{} : checked_.source.origin(obstacle->line);
  return fmt::format("{}: {}", place_of(model_, origin), obstacle->text);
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
  variant.files["code"] = needs.front() == "cpu" ? build_for_cpu(needs.back()) : build_for_opencl();
  return variant;
}

VariantFiles CompiledModel::build_for_this_cpu(const std::string& level) const {
  const auto needs = needs_for(find_cpu(level).tags);
  if (!needs) throw Error("this machine's CPU is too old to run models; submit from another");
  return build(*needs).files;
}

fs::path CompiledModel::build_for_cpu(const std::string& level) const {
  const Inspection& inspection = checked_.inspection;
  const Words flags = compile_flags(level) + model_flags(inspection);
  const std::string text = surround(
      model_, "cpu", checked_.source.rewritten({.library_names = inspection.edits.library_names}));
  return cached_file(cache_key(flags, {text}), [&] {
    const bool draws =
        inspection.called.contains("__dm_uniform") || inspection.called.contains("__dm_normal");
    if (draws && !inspection.has_open_loops) {
      // Drawing in place is faster only if the model is vectorised, and only clang knows that.
      auto library = compile_and_link(level, flags + Words{"-Rpass=loop-vectorize"}, text, true);
      if (tells_of_vectorised_samples(library.remarks)) return std::move(library.bytes);
    }
    return compile_and_link(level, flags + Words{"-DDM_ONE_SAMPLE_AT_A_TIME"}, text, true).bytes;
  });
}

SampleCost CompiledModel::sample_cost(const std::vector<double>& parameters) const {
  const auto [least, most] = bound_work(checked_.inspection.declarations, model_, parameters);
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
          .truncates = checked_.inspection.truncates};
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
  if (!checked_.inspection.has_large_arrays) flags.emplace_back("-ftrivial-auto-var-init=pattern");
  const std::string text = surround(
      model_, "count",
      checked_.source.rewritten({.library_names = checked_.inspection.edits.library_names,
                                 .insertions = counters_for(checked_.inspection.declarations)}));
  try {
    return cached_file(cache_key(flags, {text}),
                       [&] { return compile_and_link(level, flags, text, false).bytes; });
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
