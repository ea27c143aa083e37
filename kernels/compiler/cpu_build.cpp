#include "kernels/compiler/cpu_build.hpp"

#include <fmt/format.h>

#include <future>
#include <regex>

#include "common/base/os/signals.hpp"
#include "kernels/compiler/clang.hpp"
#include "kernels/compiler/generated_code.hpp"
#include "kernels/compiler/lanes/function.hpp"
#include "kernels/compiler/lanes/lap.hpp"
#include "kernels/compiler/model_cache.hpp"
#include "kernels/compiler/toolchain.hpp"

namespace dicemill {
namespace {

/// The cache's keys cover our C, but not the code of compiler/lanes. Raise this when that changes.
constexpr std::string_view lanes_revision = "3";

constexpr double most_inlined_nodes = 50000;

/// A read of a local that was never set gives NaN and fails the run, rather than giving whatever
/// the last sample left there. Filling a large array for each sample would cost too much.
Words initialising_flags(const Inspection& inspection) {
  return inspection.has_large_arrays ? Words{} : Words{"-ftrivial-auto-var-init=pattern"};
}

Words inlining_flags(const Inspection& inspection) {
  if (inspection.library_calls > most_inlined_calls) return {"-DDM_INLINE=static inline"};
  const Words flags = {"-mllvm", "-inline-threshold=3000"};
  // Only a model with no loops left is vectorised across samples.
  return inspection.has_open_loops ? flags : flags + Words{"-mllvm", "-unroll-threshold=8000"};
}

fs::path build_portable_file(const std::string& level, const char* name, const Words& more = {}) {
  return cached_object(compile_flags(level) + more +
                       Words{"-fno-unroll-loops", portable_folder() / name});
}

class CpuBuild {
 public:
  CpuBuild(const Model& model, const CheckedSource& source, const std::string& level)
      : model_(model),
        inspection_(source.inspection),
        level_(level),
        flags_(compile_flags(level) + inlining_flags(inspection_) +
               initialising_flags(inspection_)),
        rewritten_(source.source.rewritten({.library_names = inspection_.edits.library_names})),
        text_(surround(model, "cpu", rewritten_)) {}

  [[nodiscard]] fs::path build() const {
    return cached_file(cache_key(flags_, {text_, lanes_revision}), [&] {
      // Drawing in place is faster only if the model is vectorised, and lanes only if it is not.
      const bool draws =
          inspection_.called.contains("__dm_uniform") || inspection_.called.contains("__dm_normal");
      if (draws || wants_lanes()) {
        if (auto bytes = vectorised_library()) return std::move(*bytes);
      }
      const auto other_objects = [&] {
        Words objects;
        try {
          if (wants_lanes()) objects = objects_for(make_lap());
        } catch (const lanes::Obstacle&) {
          // It runs one sample at a time, and `describe` tells why.
        }
        return Words{build_stages(level_)} + objects;
      };
      const Words flags = flags_ + Words{"-DDM_ONE_SAMPLE_AT_A_TIME"};
      return compile_and_link(level_, flags, text_, other_objects).bytes;
    });
  }

  [[nodiscard]] CpuBuildFacts describe() const {
    if (vectorised_library()) return {.is_vectorised = true};
    if (!wants_lanes()) return {.obstacle = Remark{0, "is an expression without a loop"}};
    try {
      lanes::Lap lap = make_lap();
      (void)objects_for(lap);
      return {.scattered_lines = std::move(lap.scattered_lines)};
    } catch (const lanes::Obstacle& obstacle) {
      return {.obstacle = Remark{obstacle.line, obstacle.what()}};
    }
  }

 private:
  /// A plain expression would wait longer for its lanes to compile than they could save.
  [[nodiscard]] bool wants_lanes() const { return !model_.source.empty() || inspection_.has_loops; }

  /// Asking this is quicker than a vain try to vectorise the model.
  [[nodiscard]] bool has_uneven_loops() const {
    try {
      return !model_.source.empty() && inspection_.has_loops && make_lap().has_uneven_loops;
    } catch (const lanes::Obstacle&) {
      return false;
    }
  }

  /// Only clang knows whether it can vectorise the whole loop over samples.
  [[nodiscard]] std::optional<std::string> vectorised_library() const {
    if (inspection_.has_open_loops || has_uneven_loops()) return std::nullopt;
    // A loop of the model's own is put down to that file too, but with a note on the next line.
    static const std::regex success(
        R"(/sample_loop\.h:\d+:\d+: remark: vectorized loop.*\n(?!.*could not determine))");
    auto library = compile_and_link(level_, flags_ + Words{"-Rpass=loop-vectorize"}, text_,
                                    [&] { return Words{build_stages(level_)}; });
    if (!std::regex_search(library.remarks, success)) return std::nullopt;
    return std::move(library.bytes);
  }

  /// A clang that refuses this part costs the model only its lanes.
  static fs::path object_for_lanes(const Words& arguments, std::string_view input) {
    try {
      return cached_object(arguments, input);
    } catch (const CompileError& error) {
      throw lanes::Obstacle(0, fmt::format("could not be compiled for lanes: {}", error.what()));
    }
  }

  [[nodiscard]] lanes::Lap make_lap() const {
    // Such a model would be refused in any case, but only after seconds.
    if (inspection_.inlined_nodes > most_inlined_nodes) throw lanes::too_long();
    // The same for every level: Arm's way to pass a struct of floats has no vector in it.
    // Short loops may unroll, but no loop may grow a second copy, and
    // tables of pointers must stay plain ones, which they do only in code for a fixed address.
    Words flags = compile_flags("aarch64") + initialising_flags(inspection_) +
                  Words{"-S",
                        "-emit-llvm",
                        "-gline-tables-only",
                        "-fno-discard-value-names",
                        "-fno-vectorize",
                        "-fno-slp-vectorize",
                        "-fno-PIC"};
    for (const char* option : {"-inline-threshold=20000", "-inline-cold-callsite-threshold=20000",
                               "-unroll-runtime=false", "-unroll-allow-partial=false",
                               "-unroll-allow-peeling=false", "-disable-vector-combine"}) {
      flags = flags + Words{"-mllvm", option};
    }
    const fs::path sample = object_for_lanes(flags + Words{"-x", "c"} + input_flags(),
                                             surround(model_, "lanes", rewritten_));
    try {
      return lanes::make_lap(read_file(sample), level_);
    } catch (const std::logic_error& error) {
      throw lanes::Obstacle(
          0, fmt::format("compiles to code that lanes cannot read ({})", error.what()));
    }
  }

  [[nodiscard]] Words objects_for(const lanes::Lap& lap) const {
    std::optional<SignalBlock> block(std::in_place);
    auto library = std::async(std::launch::async, [&] {
      Words objects = {build_portable_file(level_, "lanes/strip.c")};
      for (const auto& [name, arguments] : lap.functions) {
        if (name == "uniform" || name == "tally") continue;
        objects.push_back(build_portable_file(level_, "lanes/function.c",
                                              {"-DDM_NAME=" + name, "-DDM_NAME_" + name,
                                               fmt::format("-DDM_ARGUMENTS={}", arguments)}));
      }
      return objects;
    });
    block.reset();
    const Words flags = {
        "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops", "-x", "ir", "-"};
    const fs::path own = object_for_lanes(compile_flags(level_) + flags, lap.code);
    return library.get() + Words{own};
  }

  const Model& model_;
  const Inspection& inspection_;
  const std::string& level_;
  Words flags_;
  std::string rewritten_, text_;
};

}  // namespace

fs::path build_stages(const std::string& level) {
  // Their loops need only be vectorised: the rest of -O2 would double the time to compile them.
  return build_portable_file(level, "cpu/stages.c", {"-O1", "-fvectorize"});
}

fs::path build_for_cpu(const Model& model, const CheckedSource& source, const std::string& level) {
  return CpuBuild(model, source, level).build();
}

CpuBuildFacts describe_cpu_build(const Model& model, const CheckedSource& source,
                                 const std::string& level) {
  return CpuBuild(model, source, level).describe();
}

}  // namespace dicemill
