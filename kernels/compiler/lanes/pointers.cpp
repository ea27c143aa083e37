#include <algorithm>
#include <map>
#include <set>

#include "kernels/compiler/lanes/memory.hpp"

namespace dicemill::lanes {
namespace {

/// What a pointer may point into.
class Targets {
 public:
  Targets(const Function& function, ValueId pointer) : function_(function) { follow(pointer); }

  /// As a `reach`.
  [[nodiscard]] std::vector<std::size_t> locals() const { return {locals_.begin(), locals_.end()}; }
  [[nodiscard]] std::vector<std::size_t> constants() const {
    if (has_unnamed_) return {};
    return {constants_.begin(), constants_.end()};
  }
  [[nodiscard]] bool has_constants() const { return has_unnamed_ || !constants_.empty(); }

 private:
  void follow(ValueId pointer) {
    if (!seen_.insert(pointer).second) return;
    const Value& value = function_.values[pointer];
    if (value.op == Op::address) {
      (function_.objects[value.object].is_local ? locals_ : constants_).insert(value.object);
    } else if (value.op == Op::phi || value.text == "select") {
      const auto first = value.operands.begin() + (value.op == Op::phi ? 0 : 1);
      std::for_each(first, value.operands.end(), [&](ValueId operand) { follow(operand); });
    } else if (value.op == Op::offset || value.text == "bitcast" || value.text == "freeze") {
      follow(value.operands[0]);
    } else if (value.op == Op::load) {
      // A constant can point only to constants, so whatever holds the pointer matters.
      has_unnamed_ = true;
      Targets holders = *this;
      holders.locals_.clear();
      holders.seen_ = {pointer};
      if (++holders.depth_ < deepest) holders.follow(value.operands[0]);
      if (holders.depth_ == deepest || !holders.locals_.empty()) add_every_local();
    } else if (value.op != Op::constant) {
      has_unnamed_ = true;
      add_every_local();
    }
  }

  void add_every_local() {
    for (std::size_t i = 0; i < function_.objects.size(); ++i) {
      if (function_.objects[i].is_local) locals_.insert(i);
    }
  }

  /// Pointers that are read through pointers are followed this far.
  static constexpr int deepest = 3;

  const Function& function_;
  std::set<ValueId> seen_;
  std::set<std::size_t> locals_, constants_;
  bool has_unnamed_ = false;
  int depth_ = 0;
};

/// Makes the load at this place a choice between one from the frame and one from `constants`.
void split_load(Function& function, BlockId block, std::size_t place,
                std::vector<std::size_t> constants) {
  const ValueId id = function.blocks[block].values[place];
  const Value load = function.values[id];
  const BlockId rest = function.split(block, place);
  const ValueId frame = function.constant(int64, frame_address);
  Value phi{Op::phi, load.type};
  for (const char* comparison : {"icmp uge", "icmp ult"}) {
    const BlockId side = function.blocks.size();
    function.blocks.push_back({.edges = {{none, rest}}});
    const ValueId condition = function.compute(block, comparison, flag, {load.operands[0], frame});
    function.blocks[block].edges.push_back({condition, side});
    phi.operands.push_back(function.append(side, load));
    phi.sources.push_back(side);
  }
  function.values[phi.operands.back()].reach = std::move(constants);
  function.values[id] = std::move(phi);
}

}  // namespace

void find_reaches(Function& function) {
  std::map<ValueId, std::vector<std::size_t>> to_split;
  for (ValueId id = 0; id < function.values.size(); ++id) {
    Value& access = function.values[id];
    if (access.op != Op::load && access.op != Op::store) continue;
    const Targets targets(function, access.operands[0]);
    access.reach = targets.locals();
    if (access.op == Op::store) {
      if (access.reach.empty()) throw Obstacle(access.line, "writes to a constant");
      continue;
    }
    const std::vector<std::size_t> constants = targets.constants();
    if (constants.size() == 1 && 8 * function.objects[constants[0]].size < access.type.bits) {
      throw Obstacle(access.line, "reads past the end of a constant");
    }
    if (access.reach.empty()) {
      access.reach = constants;
    } else if (targets.has_constants()) {
      to_split[id] = constants;
    }
  }
  for (BlockId block = 0; block < function.blocks.size(); ++block) {
    for (std::size_t place = 0; place < function.blocks[block].values.size(); ++place) {
      auto found = to_split.extract(function.blocks[block].values[place]);
      if (found) split_load(function, block, place, std::move(found.mapped()));
    }
  }
}

}  // namespace dicemill::lanes
