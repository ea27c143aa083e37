#include "kernels/compiler/lanes/function.hpp"

#include <algorithm>
#include <utility>

namespace dicemill::lanes {

ValueId Function::add(Value value) {
  values.push_back(std::move(value));
  return values.size() - 1;
}

ValueId Function::constant(Type type, std::int64_t number) {
  return add({Op::constant, type, std::to_string(number)});
}

ValueId Function::append(BlockId block, Value value) {
  return blocks[block].values.emplace_back(add(std::move(value)));
}

ValueId Function::compute(BlockId block, std::string name, Type type,
                          std::vector<ValueId> operands) {
  return append(block, {Op::compute, type, std::move(name), std::move(operands)});
}

BlockId Function::split(BlockId block, std::size_t first) {
  std::vector<ValueId>& kept = blocks[block].values;
  Block rest{{kept.begin() + static_cast<std::ptrdiff_t>(first), kept.end()},
             std::exchange(blocks[block].edges, {})};
  kept.resize(first);
  blocks.push_back(std::move(rest));
  const BlockId added = blocks.size() - 1;
  for (const Edge& edge : blocks[added].edges) {
    for (const ValueId value : blocks[edge.target].values) {
      std::ranges::replace(values[value].sources, block, added);
    }
  }
  return added;
}

}  // namespace dicemill::lanes
