#include "kernels/compiler/lanes/lap.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "kernels/compiler/lanes/memory.hpp"
#include "kernels/compiler/lanes/reader.hpp"
#include "kernels/compiler/lanes/step_code.hpp"

namespace dicemill::lanes {
namespace {

/// Clang takes about a second for this much.
constexpr std::ptrdiff_t most_lines = 30000;

std::string loop_start(LoopId loop) {
  return fmt::format("  store i64 0, i64* %l{0}.waste\n  br label %l{0}\nl{0}:\n", loop);
}

/// Lanes that have left a loop stand idle while it repeats, but to take them on costs a trip round
/// the outer loop, however few they are. So it repeats until their idle time has cost as much.
std::string loop_end(const Plan& plan, LoopId loop) {
  const Loop& info = plan.loops.all[loop];
  constexpr int parts = 16;
  return fmt::format(R"(  %l{0}.mask = load i64, i64* %s{1}.waiting
  %l{0}.busy = call i64 @llvm.ctpop.i64(i64 %l{0}.mask)
  %l{0}.idle = sub i64 %width, %l{0}.busy
  %l{0}.earlier = load i64, i64* %l{0}.waste
  %l{0}.wasted = add i64 %l{0}.earlier, %l{0}.idle
  store i64 %l{0}.wasted, i64* %l{0}.waste
  %l{0}.scaled = mul i64 %l{0}.wasted, {2}
  %l{0}.limit = mul i64 %width, {3}
  %l{0}.cheap = icmp ult i64 %l{0}.scaled, %l{0}.limit
  %l{0}.patient = or i1 %l{0}.cheap, {4}
  %l{0}.any = icmp ne i64 %l{0}.mask, 0
  %l{0}.again = and i1 %l{0}.any, %l{0}.patient
  br i1 %l{0}.again, label %l{0}, label %l{0}.end
l{0}.end:
)",
                     loop, plan.step_of[info.head], parts,
                     std::lround(parts * plan.trips_to_leave(loop)), info.is_lockstep);
}

/// Lanes wait between laps only at the heads of loops, and those masks are the caller's.
std::string masks_of(const Plan& plan) {
  std::string code;
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const LoopId loop = plan.steps[i].loop;
    if (plan.steps[i].blocks.front() == plan.loops.all[loop].head) {
      code += fmt::format(
          "  %s{0}.waiting = getelementptr i64, i64* %waiting, i64 {1}\n"
          "  %l{1}.waste = alloca i64\n",
          i, loop);
    } else {
      code += fmt::format("  %s{0}.waiting = alloca i64\n  store i64 0, i64* %s{0}.waiting\n", i);
    }
  }
  return code;
}

std::string steps_of(const Plan& plan, unsigned width, ModuleNames& names) {
  std::string code;
  LoopId open = 0;
  const auto close_loops_outside = [&](LoopId loop) {
    for (; !plan.loops.contains(open, loop); open = plan.loops.all[open].parent) {
      code += loop_end(plan, open);
    }
  };
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const LoopId loop = plan.steps[i].loop;
    close_loops_outside(loop);
    if (std::exchange(open, loop) != loop) code += loop_start(loop);
    code += step_code(plan, i, width, names);
  }
  close_loops_outside(0);
  return code;
}

std::string module_of(const Plan& plan, unsigned width) {
  ModuleNames names{.declarations = {"declare i64 @llvm.ctpop.i64(i64)"}};
  const std::string steps = steps_of(plan, width, names);
  const Function& function = plan.function;
  const std::vector<std::uint64_t> layout = {plan.wide_rows + argument_rows(plan),
                                             plan.narrow_rows,
                                             plan.slots,
                                             plan.loops.all.size(),
                                             function.point / 8,
                                             function.outputs / 8};
  return fmt::format(R"(module asm ".weak fma, memcpy, memmove, memset"
{}
@dm_lane_bits = external hidden constant [64 x i64]
@dm_lap_layout = hidden constant [{} x i32] [i32 {}]
define hidden i32 @dm_lap(i8* %lanes, i64 %width, i8* noalias %wide, i8* noalias %narrow,
    i64* noalias %slots, i64* noalias %waiting, i64 %parameters, i64 %data) nounwind {{
  %anywhere = ptrtoint i8* %lanes to i64
  %lane_bits = bitcast [64 x i64]* @dm_lane_bits to i8*
  %slot_bytes = bitcast i64* %slots to i8*
{}{}{}  ret i32 1
failed:
  ret i32 0
}}
{}
)",
                     function.definitions, layout.size(), fmt::join(layout, ", i32 "),
                     masks_of(plan), names.variables, steps, fmt::join(names.declarations, "\n"));
}

}  // namespace

Lap make_lap(std::string_view sample_ir, std::string_view cpu_level) {
  Function function = read_function(sample_ir);
  simplify_accesses(function);
  find_reaches(function);
  Plan plan(std::move(function));
  plan.is_for_x86 = cpu_level.starts_with("x86");
  Lap lap{.code = module_of(plan, cpu_level == "x86-64-v4" ? 8 : 4)};
  if (std::ranges::count(lap.code, '\n') > most_lines) throw too_long();
  lap.has_uneven_loops = !std::all_of(plan.loops.all.begin() + 1, plan.loops.all.end(),
                                      [](const Loop& loop) { return loop.is_lockstep; });
  for (const BlockId block : plan.loops.order) {
    for (const ValueId id : plan.function.blocks[block].values) {
      const Value& value = plan.function.values[id];
      if (value.op == Op::call) lap.functions[value.text] = value.operands.size();
      const bool is_access = value.op == Op::load || value.op == Op::store;
      if (is_access && plan.is_scattered(value, plan.loops.loop_of[block]) && value.line != 0) {
        lap.scattered_lines.insert(value.line);
      }
    }
  }
  return lap;
}

}  // namespace dicemill::lanes
