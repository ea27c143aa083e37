#include "kernels/compiler/lanes/plan.hpp"

#include <algorithm>

namespace dicemill::lanes {
namespace {

/// Choosing among this many cells is quicker than reading each lane's by itself.
constexpr std::uint64_t most_chosen_cells = 8;
/// A branch that costs more is a step of its own, which is skipped when no lane takes it.
constexpr double dearest_merged_branch = 20;
constexpr double cost_of_step = 6, cost_of_new_sample = 25;

Function split_at_calls(Function function) {
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    const std::vector<ValueId>& values = function.blocks[block].values;
    const auto found =
        std::ranges::find(values, Op::call, [&](ValueId id) { return function.values[id].op; });
    if (found == values.end()) continue;
    const ValueId result = *found;
    const BlockId rest = function.split(block, static_cast<std::size_t>(found - values.begin()));
    const ValueId call = function.append(block, function.values[result]);
    function.blocks[block].edges = {{none, rest}};
    // A call overwrites its whole row, so the result may have to move to a safer one.
    const Type type = function.values[call].type;
    function.values[result] = {Op::compute, type, "freeze", {call}};
    if (type.bits == 0) std::erase(function.blocks[rest].values, result);
  }
  return function;
}

bool ends_in_call(const Function& function, BlockId block) {
  const std::vector<ValueId>& values = function.blocks[block].values;
  return !values.empty() && function.values[values.back()].op == Op::call;
}

double pass_cost(const Plan& plan, BlockId block) {
  const LoopId loop = plan.loops.loop_of[block];
  double cost = 0;
  for (const ValueId id : plan.function.blocks[block].values) {
    const Value& value = plan.function.values[id];
    if (plan.loops.is_shared(id, loop)) continue;
    if (value.op == Op::load || value.op == Op::store) {
      // A pointer that may lead anywhere seldom leads to a constant, so that side should be
      // skipped.
      cost += value.reach.empty() ? 24 : plan.is_scattered(value, loop) ? cost_of_scattering : 2;
    } else {
      const bool is_slow = value.text.ends_with("div") || value.text.ends_with("rem") ||
                           value.text.starts_with("llvm.sqrt");
      cost += is_slow ? 6 : 1;
    }
  }
  return cost;
}

/// The step that a block can be a part of, or `none`.
std::size_t step_to_join(const Plan& plan, BlockId block) {
  const LoopId loop = plan.loops.loop_of[block];
  if (block == plan.loops.all[loop].head) return none;
  const std::vector<BlockId>& sources = plan.loops.sources[block];
  const std::size_t step = plan.step_of[sources.front()];
  for (const BlockId source : sources) {
    if (plan.loops.loop_of[source] != loop || plan.step_of[source] != step) return none;
    if (ends_in_call(plan.function, source)) return none;
  }
  const auto ways = std::ranges::count_if(
      plan.function.blocks[sources.front()].edges,
      [&](const Edge& edge) { return !plan.function.blocks[edge.target].fails; });
  const bool is_branch = sources.size() == 1 && ways > 1;
  return is_branch && pass_cost(plan, block) > dearest_merged_branch ? none : step;
}

void find_steps(Plan& plan) {
  plan.step_of.assign(plan.function.blocks.size(), none);
  std::size_t stretch = 0;
  for (const BlockId block : plan.loops.order) {
    std::size_t& index = plan.step_of[block] = step_to_join(plan, block);
    if (index == none) {
      const LoopId loop = plan.loops.loop_of[block];
      if (!plan.steps.empty() && plan.steps.back().loop != loop) ++stretch;
      index = plan.steps.size();
      plan.steps.push_back({.loop = loop, .stretch = stretch});
    }
    Step& step = plan.steps[index];
    step.blocks.push_back(block);
    step.pass_cost += pass_cost(plan, block);
    if (ends_in_call(plan.function, block)) step.call_cost += cost_of_call;
  }
}

/// Gives each value that crosses from one step to another a row or a slot.
class Housing {
 public:
  explicit Housing(Plan& plan) : plan_(plan), made_in_(plan.function.values.size(), none) {
    plan.homes.resize(made_in_.size());
    plan.wide_rows = plan.function.frame_size / 8;
    for (const BlockId block : plan.loops.order) {
      for (const ValueId id : plan.function.blocks[block].values) {
        made_in_[id] = plan.step_of[block];
      }
    }
    for (const BlockId block : plan.loops.order) house_block(block);
  }

 private:
  void house_block(BlockId block) {
    const std::size_t step = plan_.step_of[block];
    for (const ValueId id : plan_.function.blocks[block].values) {
      const Value& value = plan_.function.values[id];
      for (std::size_t i = 0; i < value.operands.size(); ++i) {
        use(value.operands[i], value.op == Op::phi ? plan_.step_of[value.sources[i]] : step);
      }
      if (value.op != Op::phi || plan_.steps[step].blocks.front() != block) continue;
      plan_.loops.scopes[id] == none ? give_row(id) : give_slot(id);
    }
    for (const Edge& edge : plan_.function.blocks[block].edges) {
      if (edge.condition != none) use(edge.condition, step);
    }
  }

  void use(ValueId id, std::size_t index) {
    if (made_in_[id] == none || made_in_[id] == index) return;
    const Step& step = plan_.steps[index];
    if (plan_.loops.is_shared(id, step.loop)) return give_slot(id);
    give_row(id);
    plan_.homes[id].is_masked |= plan_.steps[made_in_[id]].stretch != step.stretch;
  }

  void give_row(ValueId id) {
    std::size_t& rows = is_wide(checked_type(id)) ? plan_.wide_rows : plan_.narrow_rows;
    if (plan_.homes[id].row == none) plan_.homes[id].row = rows++;
  }

  void give_slot(ValueId id) {
    checked_type(id);
    if (plan_.homes[id].slot == none) plan_.homes[id].slot = plan_.slots++;
  }

  Type checked_type(ValueId id) {
    const Value& value = plan_.function.values[id];
    if (value.type.bits <= 64) return value.type;
    throw Obstacle(value.line,
                   "compiles to an integer of over 64 bits that outlasts a loop or a call");
  }

  Plan& plan_;
  std::vector<std::size_t> made_in_;
};

/// Of one trip.
double loop_cost(const Plan& plan, LoopId loop) {
  double cost = loop == 0 ? cost_of_new_sample : 0;
  for (const Step& step : plan.steps) {
    if (step.loop == loop) cost += cost_of_step + step.pass_cost + step.call_cost;
  }
  for (LoopId inner = loop + 1; inner < plan.loops.all.size(); ++inner) {
    if (plan.loops.all[inner].parent == loop) cost += usual_trips * loop_cost(plan, inner);
  }
  return cost;
}

}  // namespace

Plan::Plan(Function simplified) : function(split_at_calls(std::move(simplified))), loops(function) {
  find_steps(*this);
  const Housing housing(*this);
}

std::pair<std::uint64_t, std::uint64_t> Plan::cells_of(const Value& access) const {
  // Objects lie in the frame in the order of their numbers.
  const Object& last = function.objects[access.reach.back()];
  return {function.objects[access.reach.front()].start / 8,
          last.start / 8 + std::max<std::uint64_t>((last.size + 7) / 8, 1)};
}

bool Plan::is_scattered(const Value& access, LoopId loop) const {
  const bool is_shared = loops.is_shared(access.operands[0], loop);
  if (!function.is_local(access)) return !is_shared || access.reach.size() != 1;
  const auto [first, end] = cells_of(access);
  return !is_shared && end - first > most_chosen_cells;
}

double Plan::trips_to_leave(LoopId loop) const {
  const double trip = loop_cost(*this, loop);
  return loop_cost(*this, loops.all[loop].parent) / trip - usual_trips;
}

}  // namespace dicemill::lanes
