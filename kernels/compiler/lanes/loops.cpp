#include "kernels/compiler/lanes/loops.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace dicemill::lanes {
namespace {

/// Tarjan's search for the strongly connected parts of a loop, once its head is taken out.
class Components {
 public:
  Components(const Function& function, const Loops& loops, LoopId loop)
      : function_(function), loops_(loops), loop_(loop) {
    visit(loops.all[loop].head);
    std::ranges::reverse(found);
  }

  /// In the order of the edges between them. Each starts with a block that is entered from outside.
  std::vector<std::vector<BlockId>> found;

 private:
  std::size_t visit(BlockId block) {
    const std::size_t place = stack_.size();
    std::size_t lowest = places_[block] = place;
    stack_.push_back(block);
    for (const auto& [condition, target] : function_.blocks[block].edges) {
      if (loops_.loop_of[target] != loop_ || target == loops_.all[loop_].head) continue;
      lowest = std::min(lowest, places_.contains(target) ? places_[target] : visit(target));
    }
    if (lowest < place) return lowest;
    found.emplace_back(stack_.begin() + static_cast<std::ptrdiff_t>(place), stack_.end());
    stack_.resize(place);
    for (const BlockId member : found.back()) places_[member] = none;
    return none;
  }

  const Function& function_;
  const Loops& loops_;
  LoopId loop_;
  std::vector<BlockId> stack_;
  std::map<BlockId, std::size_t> places_;
};

void find_loops(const Function& function, Loops& loops, LoopId loop) {
  const Components components(function, loops, loop);
  for (const std::vector<BlockId>& blocks : components.found) {
    const BlockId first = blocks.front();
    const auto& edges = function.blocks[first].edges;
    const bool repeats = blocks.size() > 1 || std::ranges::count(edges, first, &Edge::target) > 0;
    if (!repeats || first == loops.all[loop].head) {
      loops.order.push_back(first);
      continue;
    }
    loops.all.push_back({first, loop});
    for (const BlockId block : blocks) loops.loop_of[block] = loops.all.size() - 1;
    find_loops(function, loops, loops.all.size() - 1);
  }
}

/// Starts from the hope that every loop is in lockstep with shared counters, and gives up whatever
/// turns out not to be.
class Sharing {
 public:
  Sharing(const Function& function, Loops& loops) : function_(function), loops_(loops) {
    for (LoopId loop = 1; loop < loops.all.size(); ++loop) {
      loops.all[loop].is_lockstep = true;
      may_count_.push_back(has_one_way_in_and_round(loop));
    }
    do {
      find_scopes();
    } while (give_up_counters() || give_up_loops());
  }

 private:
  [[nodiscard]] bool is_in(LoopId loop, BlockId block) const {
    return loops_.contains(loop, loops_.loop_of[block]);
  }

  [[nodiscard]] bool has_one_way_in_and_round(LoopId loop) const {
    std::size_t ways_round = 0;
    for (const BlockId block : loops_.order) {
      if (!is_in(loop, block)) continue;
      const bool is_head = block == loops_.all[loop].head;
      for (const BlockId source : loops_.sources[block]) {
        if (!is_head && !is_in(loop, source)) return false;
        ways_round += is_head && is_in(loop, source) ? 1 : 0;
      }
    }
    return ways_round == 1;
  }

  [[nodiscard]] LoopId scope_of(ValueId id, BlockId block) const {
    const Value& value = function_.values[id];
    const LoopId loop = loops_.loop_of[block];
    if (value.op == Op::phi) {
      const bool is_counter =
          loops_.all[loop].is_lockstep && may_count_[loop] && loops_.all[loop].head == block;
      return is_counter && !uneven_.contains(id) ? loop : none;
    }
    const bool reads_constant =
        value.op == Op::load && value.reach.size() == 1 && !function_.is_local(value);
    if (value.op != Op::compute && value.op != Op::offset && !reads_constant) return none;
    LoopId scope = 0;
    for (const ValueId operand : value.operands) {
      if (!loops_.is_shared(operand, loop)) return none;
      scope = std::max(scope, loops_.scopes[operand]);
    }
    return scope;
  }

  void find_scopes() {
    loops_.scopes.assign(function_.values.size(), 0);
    for (const BlockId block : loops_.order) {
      for (const ValueId id : function_.blocks[block].values) {
        loops_.scopes[id] = scope_of(id, block);
      }
    }
  }

  [[nodiscard]] bool is_counter(const Value& phi, LoopId loop) const {
    ValueId first = none;
    for (std::size_t i = 0; i < phi.operands.size(); ++i) {
      if (!loops_.is_shared(phi.operands[i], loops_.loop_of[phi.sources[i]])) return false;
      if (is_in(loop, phi.sources[i])) continue;
      // Lanes that came in by different ways must not start differently.
      if (!loops_.is_shared(phi.operands[i], loop)) return false;
      if (first != none && first != phi.operands[i]) return false;
      first = phi.operands[i];
    }
    return true;
  }

  bool give_up_counters() {
    const std::size_t before = uneven_.size();
    for (LoopId loop = 1; loop < loops_.all.size(); ++loop) {
      for (const ValueId id : function_.blocks[loops_.all[loop].head].values) {
        const Value& value = function_.values[id];
        if (value.op == Op::phi && !is_counter(value, loop)) uneven_.insert(id);
      }
    }
    return uneven_.size() > before;
  }

  [[nodiscard]] bool ends_together(LoopId loop) const {
    for (const BlockId block : loops_.order) {
      if (!is_in(loop, block)) continue;
      for (const auto& [condition, target] : function_.blocks[block].edges) {
        if (function_.blocks[target].fails || is_in(loop, target)) continue;
        if (condition == none || !loops_.is_shared(condition, loops_.loop_of[block])) return false;
      }
    }
    return true;
  }

  /// Lanes that leave early stand idle in lockstep. That pays if the loop would otherwise spend
  /// most of its time reading arrays a lane at a time.
  [[nodiscard]] bool walks_arrays(LoopId loop) const {
    std::set<ValueId> counted;
    double saved = 0, cost = 0;
    for (const BlockId block : loops_.order) {
      if (!is_in(loop, block)) continue;
      const LoopId own = loops_.loop_of[block];
      double trips = 1;
      for (LoopId inner = own; inner != loop; inner = loops_.all[inner].parent)
        trips *= usual_trips;
      for (const ValueId id : function_.blocks[block].values) {
        const Value& value = function_.values[id];
        const auto is_counted = [&](ValueId operand) { return counted.contains(operand); };
        if (!loops_.is_shared(id, own)) {
          cost += trips * (value.op == Op::call ? cost_of_call : 1);
        } else if ((value.op == Op::phi && own == loop) ||
                   std::ranges::any_of(value.operands, is_counted)) {
          counted.insert(id);
        }
        const bool is_access = value.op == Op::load || value.op == Op::store;
        if (is_access && is_counted(value.operands[0]) &&
            loops_.is_shared(value.operands[0], own)) {
          saved += trips * cost_of_scattering;
        }
      }
    }
    return saved > cost;
  }

  /// The loops within one in lockstep must be in lockstep too.
  bool give_up_loops() {
    std::vector<Loop>& all = loops_.all;
    std::vector<bool> pays(all.size()), has_uneven_part(all.size());
    for (LoopId loop = 1; loop < all.size(); ++loop) {
      pays[loop] = all[loop].is_lockstep && (pays[all[loop].parent] || walks_arrays(loop));
    }
    bool has_changed = false;
    for (LoopId loop = all.size() - 1; loop > 0; --loop) {
      if (all[loop].is_lockstep &&
          (has_uneven_part[loop] || (!pays[loop] && !ends_together(loop)))) {
        all[loop].is_lockstep = false;
        has_changed = true;
      }
      if (!all[loop].is_lockstep) has_uneven_part[all[loop].parent] = true;
    }
    return has_changed;
  }

  const Function& function_;
  Loops& loops_;
  /// For each loop: its lanes can share a counter.
  std::vector<bool> may_count_ = {false};
  /// Phis of loops' heads that differ between lanes.
  std::set<ValueId> uneven_;
};

}  // namespace

Loops::Loops(const Function& function) : all(1), sources(function.blocks.size()) {
  for (const Block& block : function.blocks) loop_of.push_back(block.fails ? none : 0);
  find_loops(function, *this, 0);
  for (const BlockId block : order) {
    for (const Edge& edge : function.blocks[block].edges) sources[edge.target].push_back(block);
  }
  const Sharing sharing(function, *this);
}

bool Loops::contains(LoopId outer, LoopId inner) const {
  while (inner != none && inner != outer) inner = all[inner].parent;
  return inner == outer;
}

}  // namespace dicemill::lanes
