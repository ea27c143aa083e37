#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

// One sample of a model as clang's optimiser leaves it: a single function, with every helper
// inlined and every variable that can be one turned into a value that is set once.

namespace dicemill::lanes {

/// The model cannot run across lanes. The message says what the line does.
class Obstacle : public std::runtime_error {
 public:
  Obstacle(int at, const std::string& text) : std::runtime_error(text), line(at) {}
  /// In the flat source, or 0.
  int line;
};

inline Obstacle too_long() { return {0, "is too long, once its functions are inlined"}; }

/// A pointer is a 64-bit integer here. No bits means no value.
struct Type {
  unsigned bits = 0;
  bool is_real = false;

  bool operator==(const Type&) const = default;
};

inline constexpr Type flag{1}, int32{32}, int64{64}, real64{64, true};

using ValueId = std::size_t;
using BlockId = std::size_t;
inline constexpr std::size_t none = SIZE_MAX;

enum class Op {
  constant,  // `text` is the literal
  address,   // of the object `object`
  compute,   // `text` is LLVM's name, such as "fadd", "icmp eq", "zext" or "llvm.fma.f64"
  offset,    // a pointer plus bytes
  phi,       // `operands[i]`, if the sample came from `sources[i]`
  load,      // from a pointer
  store,     // pointer, value
  call,      // `text` names a function that works on a row of lanes, such as "log"
  copy,      // to, from, bytes
  fill,      // to, byte, bytes
};

struct Value {
  Op op = Op::constant;
  Type type = {};
  std::string text = {};
  std::vector<ValueId> operands = {};
  std::vector<BlockId> sources = {};
  std::size_t object = none;
  /// Of an access to memory.
  std::uint64_t alignment = 1;
  /// The objects that a load or store may reach. Empty if it reads constants that we cannot name.
  std::vector<std::size_t> reach = {};
  int line = 0;
};

/// Memory that a model can point to.
struct Object {
  /// Each sample has its own copy, in its frame. Other objects are constant.
  bool is_local = false;
  std::uint64_t size = 0;
  /// A local object's place in the frame.
  std::uint64_t start = 0;
  /// LLVM's expression for the address of any other, as an integer.
  std::string address = {};
};

struct Edge {
  /// `none` for the edge that is always taken.
  ValueId condition = none;
  BlockId target = none;
};

struct Block {
  std::vector<ValueId> values;
  /// A sample takes exactly one, and no two have the same target. Without any, it has ended.
  std::vector<Edge> edges;
  /// A sample that gets here has failed.
  bool fails = false;
};

/// Where the frame seems to lie to a model: far from null and from any real address, so that a
/// pointer just outside an array compares as it would on a stack.
inline constexpr std::uint64_t frame_address = 1ULL << 60U;

struct Function {
  std::vector<Value> values;
  /// The first is the entry.
  std::vector<Block> blocks;
  std::vector<Object> objects;
  /// The first eight bytes belong to no object. Idle lanes write there.
  std::uint64_t frame_size = 8;
  /// Where the frame holds the sample's point and its outputs.
  std::uint64_t point = 0, outputs = 0;
  /// LLVM's definitions of the constants and their types.
  std::string definitions;

  ValueId add(Value value);
  ValueId constant(Type type, std::int64_t number);
  /// Adds a value at the end of a block.
  ValueId append(BlockId block, Value value);
  ValueId compute(BlockId block, std::string name, Type type, std::vector<ValueId> operands);
  /// Moves the values from `first` on, and the edges, to a new block. No edge leads there yet.
  BlockId split(BlockId block, std::size_t first);

  [[nodiscard]] bool is_local(const Value& access) const {
    return !access.reach.empty() && objects[access.reach.front()].is_local;
  }
};

}  // namespace dicemill::lanes
