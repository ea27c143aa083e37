#include "kernels/compiler/lanes/memory.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

namespace dicemill::lanes {
namespace {

/// A copy of more pieces than this becomes a loop.
constexpr std::uint64_t most_unrolled_pieces = 16;

std::uint64_t lowest_bit(std::uint64_t number) { return number & (0 - number); }

Type integer_of(std::uint64_t bytes) { return {static_cast<unsigned>(8 * bytes)}; }

/// Rewrites one copy, fill or unaligned access as plain accesses, at the end of a block.
class Expansion {
 public:
  Expansion(Function& function, BlockId block, ValueId id)
      : function_(function), block_(block), id_(id), whole_(function.values[id]) {}

  /// Returns the block in which the work ends.
  BlockId write() {
    if (whole_.op == Op::load) {
      load_in_pieces();
    } else if (whole_.op == Op::store) {
      store_in_pieces();
    } else {
      copy_or_fill();
    }
    return block_;
  }

 private:
  ValueId number(std::uint64_t value, Type type = int64) {
    return function_.constant(type, static_cast<std::int64_t>(value));
  }

  ValueId compute(const char* name, Type type, std::vector<ValueId> operands) {
    return function_.compute(block_, name, type, std::move(operands));
  }

  ValueId access(Op op, std::uint64_t bytes, ValueId base, ValueId offset, ValueId stored = none) {
    const ValueId pointer = function_.append(block_, {Op::offset, int64, "add", {base, offset}});
    Value piece{.op = op, .type = integer_of(bytes), .operands = {pointer}};
    if (op == Op::store) piece.operands.push_back(stored);
    piece.alignment = bytes;
    piece.line = whole_.line;
    return function_.append(block_, std::move(piece));
  }

  [[nodiscard]] std::uint64_t piece_bytes() const {
    return lowest_bit(whole_.alignment | whole_.type.bits / 8 | 8);
  }

  void load_in_pieces() {
    const Type type{whole_.type.bits};
    ValueId all = number(0, type);
    for (std::uint64_t at = 0; at < type.bits / 8; at += piece_bytes()) {
      const ValueId piece = access(Op::load, piece_bytes(), whole_.operands[0], number(at));
      const ValueId wide = compute("zext", type, {piece});
      all = compute("or", type, {all, compute("shl", type, {wide, number(8 * at, type)})});
    }
    function_.values[id_] = {Op::compute, whole_.type, "bitcast", {all}};
    function_.blocks[block_].values.push_back(id_);
  }

  void store_in_pieces() {
    const Type type{whole_.type.bits};
    const ValueId all = compute("bitcast", type, {whole_.operands[1]});
    for (std::uint64_t at = 0; at < type.bits / 8; at += piece_bytes()) {
      const ValueId shifted = compute("lshr", type, {all, number(8 * at, type)});
      const ValueId piece = compute("trunc", integer_of(piece_bytes()), {shifted});
      access(Op::store, piece_bytes(), whole_.operands[0], number(at), piece);
    }
  }

  [[nodiscard]] std::optional<std::uint64_t> known(ValueId id) const {
    const Value& value = function_.values[id];
    if (value.op != Op::constant || value.type.is_real || value.type.bits > 64) return std::nullopt;
    return static_cast<std::uint64_t>(std::stoll(value.text));
  }

  /// A power of two, at most 8, that divides the value.
  [[nodiscard]] std::uint64_t divisor_of(ValueId id) const {
    const Value& value = function_.values[id];
    if (value.text == "zext" || value.text == "sext") return divisor_of(value.operands[0]);
    const auto second = value.operands.size() == 2 ? known(value.operands[1]) : std::nullopt;
    if (second && value.text == "shl") return 1U << std::min<std::uint64_t>(*second, 3);
    return second && (value.text == "mul" || value.text == "and") ? lowest_bit(*second | 8) : 1;
  }

  ValueId source_piece(std::uint64_t bytes, ValueId offset) {
    if (whole_.op == Op::copy) return access(Op::load, bytes, whole_.operands[1], offset);
    const ValueId byte = compute("zext", int64, {whole_.operands[1]});
    const ValueId repeated = compute("mul", int64, {byte, number(0x0101010101010101)});
    return compute("trunc", integer_of(bytes), {repeated});
  }

  [[nodiscard]] bool may_overlap() const { return whole_.text.starts_with("llvm.memmove"); }

  void copy_or_fill() {
    const ValueId length = whole_.operands[2];
    const auto size = known(length);
    if (!size) return write_loop(length, std::min(whole_.alignment, divisor_of(length)));
    std::uint64_t at = 0;
    if (*size > most_unrolled_pieces * whole_.alignment) {
      if (may_overlap()) return write_loop(length, lowest_bit(*size | whole_.alignment));
      at = *size - *size % whole_.alignment;
      write_loop(number(at), whole_.alignment);
    }
    // All is read before any is written, in case the two overlap.
    std::vector<std::pair<ValueId, ValueId>> pieces;
    for (std::uint64_t bytes = 0; at < *size; at += bytes) {
      bytes = std::min(whole_.alignment, std::bit_floor(*size - at));
      const ValueId offset = number(at);
      pieces.emplace_back(offset, source_piece(bytes, offset));
    }
    for (const auto& [offset, piece] : pieces) {
      access(Op::store, function_.values[piece].type.bits / 8, whole_.operands[0], offset, piece);
    }
  }

  void write_loop(ValueId length, std::uint64_t bytes) {
    const BlockId before = block_, loop = function_.blocks.size(), after = loop + 1;
    function_.blocks.resize(after + 1);
    const auto branch = [&](ValueId done) {
      const ValueId more = compute("icmp ult", flag, {done, length});
      const ValueId no_more = compute("icmp uge", flag, {done, length});
      function_.blocks[block_].edges = {{more, loop}, {no_more, after}};
    };
    const ValueId zero = number(0), last = compute("sub", int64, {length, number(bytes)});
    const ValueId backwards =
        may_overlap() ? compute("icmp ugt", flag, {whole_.operands[0], whole_.operands[1]})
                      : number(0, flag);
    branch(zero);
    block_ = loop;
    const ValueId offset = function_.append(loop, {Op::phi, int64, "", {zero}, {before, loop}});
    const ValueId at =
        compute("select", int64, {backwards, compute("sub", int64, {last, offset}), offset});
    access(Op::store, bytes, whole_.operands[0], at, source_piece(bytes, at));
    const ValueId next = compute("add", int64, {offset, number(bytes)});
    function_.values[offset].operands.push_back(next);
    branch(next);
    block_ = after;
  }

  Function& function_;
  BlockId block_;
  ValueId id_;
  Value whole_;
};

bool needs_expansion(const Value& value) {
  if (value.op != Op::load && value.op != Op::store) {
    return value.op == Op::copy || value.op == Op::fill;
  }
  const unsigned bits = value.type.bits;
  if (bits % 8 != 0) throw Obstacle(value.line, "keeps a part of a byte in memory");
  return !std::has_single_bit(bits) || bits > 64 || bits > 8 * value.alignment;
}

void expand_in_block(Function& function, BlockId block) {
  for (std::size_t i = 0; i < function.blocks[block].values.size(); ++i) {
    const ValueId id = function.blocks[block].values[i];
    if (!needs_expansion(function.values[id])) continue;
    const BlockId rest = function.split(block, i + 1);
    function.blocks[block].values.pop_back();
    const BlockId last = Expansion(function, block, id).write();
    function.blocks[last].edges = {{none, rest}};
    return;
  }
}

}  // namespace

void simplify_accesses(Function& function) {
  // What follows an expansion is a new block, and so has its turn.
  for (BlockId block = 0; block < function.blocks.size(); ++block) expand_in_block(function, block);
}

}  // namespace dicemill::lanes
