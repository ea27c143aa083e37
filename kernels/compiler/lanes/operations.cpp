#include "kernels/compiler/lanes/operations.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace dicemill::lanes {

Operand Operations::write(const Value& value, const std::vector<Operand>& operands,
                          const Operand& here) {
  if (value.op == Op::load || value.op == Op::store) {
    return plan_.function.is_local(value) ? access_frame(value, operands, here)
                                          : read_constant(value, operands[0], here);
  }
  const std::string& name = value.text;
  if (name == "sdiv" || name == "udiv" || name == "srem" || name == "urem") {
    return divide(value, operands, here);
  }
  // No value here is poison, as a conversion or shift out of range would otherwise be.
  if (name == "freeze") return operands[0];
  if (name.starts_with("fpto")) return convert(value, operands[0], here);
  const bool shifts = name == "shl" || name == "lshr" || name == "ashr";
  if (!shifts || plan_.function.values[value.operands[1]].op == Op::constant) {
    return pass_.compute(name, value.type, operands);
  }
  // A CPU's scalar shifts use only the count's lowest bits.
  const Operand count = pass_.apply("and", operands[1], std::bit_ceil(value.type.bits) - 1);
  return pass_.compute("freeze", value.type, {pass_.apply(name, operands[0], count)});
}

// Out of range, vector and scalar instructions give different numbers, but for x86's int and long.
// Those are spared the check, since clang also computes conversions that a model's `if` would skip.
Operand Operations::convert(const Value& value, const Operand& real, const Operand& here) {
  const bool is_signed = value.text == "fptosi";
  const auto limit = [&](double number) {
    return Operand{fmt::format("0x{:016X}", std::bit_cast<std::uint64_t>(number)), real.type};
  };
  const double end =
      std::ldexp(1, static_cast<int>(std::min(value.type.bits, 64U)) - (is_signed ? 1 : 0));
  const Operand is_outside = pass_.apply("or", pass_.compute("fcmp uge", flag, {real, limit(end)}),
                                         pass_.compute(is_signed ? "fcmp olt" : "fcmp ole", flag,
                                                       {real, limit(is_signed ? -end : -1)}));
  const bool is_alike =
      plan_.is_for_x86 && is_signed && (value.type.bits == 32 || value.type.bits == 64);
  if (!is_alike) fail_where(pass_.apply("and", here, is_outside));
  return pass_.compute("freeze", value.type, {pass_.compute(value.text, value.type, {real})});
}

Operand Operations::divide(const Value& value, const std::vector<Operand>& operands,
                           const Operand& here) {
  const Operand& dividend = operands[0];
  Operand divisor = operands[1];
  const Type type = value.type;
  if (plan_.function.values[value.operands[1]].op == Op::constant && divisor.name != "0" &&
      divisor.name != "-1") {
    return pass_.apply(value.text, dividend, divisor);
  }
  const bool is_signed = value.text.starts_with('s');
  Operand traps = pass_.compare("eq", divisor, 0);
  if (is_signed) {
    const Operand lowest = pass_.apply("shl", literal(type, 1), type.bits - 1);
    const Operand overflows = pass_.apply("and", pass_.compute("icmp eq", flag, {dividend, lowest}),
                                          pass_.compare("eq", divisor, UINT64_MAX));
    traps = pass_.apply("or", traps, overflows);
  }
  fail_where(pass_.apply("and", here, traps));
  divisor = pass_.select(traps, literal(type, 1), divisor);
  if (is_wide(type) || (!divisor.is_vector && !dividend.is_vector)) {
    return pass_.apply(value.text, dividend, divisor);
  }
  // Vector units divide only reals. For 32 bits, a double's quotient never rounds up to a whole.
  const auto real = [&](const Operand& whole) {
    return pass_.compute(is_signed ? "sitofp" : "uitofp", real64, {whole});
  };
  const Operand top = real(dividend), bottom = real(divisor);
  Operand quotient =
      pass_.compute(is_signed ? "fptosi" : "fptoui", type, {pass_.apply("fdiv", top, bottom)});
  if (value.text.ends_with("div")) return quotient;
  return pass_.apply("sub", dividend, pass_.apply("mul", quotient, divisor));
}

Operand Operations::checked(const Operand& offset, std::uint64_t last, std::uint64_t alignment,
                            const Operand& here) {
  const Operand is_outside = pass_.compare("ugt", offset, last);
  const Operand is_askew = pass_.compare("ne", pass_.apply("and", offset, alignment - 1), 0);
  const Operand is_bad = pass_.apply("or", is_outside, is_askew);
  fail_where(pass_.apply("and", here, is_bad));
  return pass_.select(is_bad, literal(int64, 0), offset);
}

Operand Operations::read_constant(const Value& load, const Operand& pointer, const Operand& here) {
  if (load.reach.size() != 1) {
    const Operand reads = pass_.apply("and", running_, here);
    // Other lanes read a place that is always there.
    const Operand offsets = pass_.apply("sub", pointer, {"%anywhere", int64});
    return pass_.gather(pass_.as_pointer("%anywhere"),
                        pass_.select(reads, offsets, literal(int64, 0)), load.type);
  }
  const Object& object = plan_.function.objects[load.reach.front()];
  const Operand offset = pass_.apply("sub", pointer, {object.address, int64});
  const Operand safe = checked(offset, object.size - load.type.bits / 8, 1, here);
  return pass_.gather(pass_.as_pointer(object.address), safe, load.type);
}

// The frame is cut into cells of 8 bytes, and each cell is a wide row.
Operand Operations::access_frame(const Value& access, const std::vector<Operand>& operands,
                                 const Operand& here) {
  const auto [first, end] = plan_.cells_of(access);
  const std::uint64_t bytes = access.type.bits / 8;
  const Operand offset = checked(pass_.apply("sub", operands[0], frame_address + 8 * first),
                                 8 * (end - first) - bytes, bytes, here);
  const bool is_load = access.op == Op::load;
  const Operand writes = is_load ? here : pass_.apply("and", running_, here);

  if (offset.is_vector && plan_.is_scattered(access, loop_)) {
    const Operand small = pass_.resize(offset, int32);
    const Operand row = pass_.apply("mul", pass_.apply("and", small, ~7ULL), DM_LANES);
    Operand place = pass_.apply("add", row, first * wide_row_bytes);
    if (bytes < 8) place = pass_.apply("or", place, pass_.apply("and", small, 7));
    // Other lanes write to the frame's first cell, which nothing reads.
    if (!is_load) place = pass_.select(writes, place, literal(int32, 0));
    place = pass_.apply("add", place, pass_.apply("shl", pass_.lane_numbers(), 3));
    if (is_load) return pass_.gather("%wide", place, access.type);
    pass_.scatter("%wide", place, operands[1]);
    return {};
  }

  const Type cell_type = bytes == 8 ? access.type : int64;
  const Operand cell = pass_.apply("lshr", offset, 3);
  const Operand shift = pass_.apply("shl", pass_.apply("and", offset, 7), 3);
  Operand found;
  // Lanes that differ in their cells try each one.
  for (std::uint64_t i = 0; i < (offset.is_vector ? end - first : 1); ++i) {
    const Operand tried = offset.is_vector ? literal(int64, i) : cell;
    const Operand is_wanted = pass_.compute("icmp eq", flag, {cell, tried});
    const Operand row = pass_.apply("mul", pass_.apply("add", tried, first), wide_row_bytes);
    const Operand old = pass_.load_row("%wide", row, cell_type);
    if (is_load) {
      found = i == 0 ? old : pass_.select(is_wanted, old, found);
      continue;
    }
    Operand changed = operands[1];
    if (bytes < 8) {
      const Operand bits = pass_.apply("shl", literal(int64, (1ULL << 8 * bytes) - 1), shift);
      const Operand others = pass_.apply("and", old, pass_.apply("xor", bits, UINT64_MAX));
      changed = pass_.apply("or", others, pass_.apply("shl", pass_.resize(changed, int64), shift));
    }
    pass_.blend_row("%wide", row, pass_.apply("and", writes, is_wanted), changed, old);
  }
  if (!is_load || bytes == 8) return found;
  return pass_.resize(pass_.apply("lshr", found, shift), access.type);
}

}  // namespace dicemill::lanes
