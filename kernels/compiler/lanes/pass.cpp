#include "kernels/compiler/lanes/pass.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <regex>

namespace dicemill::lanes {

Operand literal(Type type, std::uint64_t number) {
  return {std::to_string(static_cast<std::int64_t>(number)), type};
}

std::string Pass::type_name(Type type, bool is_vector) const {
  const std::string scalar =
      type.is_real ? (type.bits == 64 ? "double" : "float") : fmt::format("i{}", type.bits);
  return is_vector ? fmt::format("<{} x {}>", width_, scalar) : scalar;
}

std::string Pass::typed(const Operand& value) const {
  return fmt::format("{} {}", type_name(value.type, value.is_vector), value.name);
}

Operand Pass::to_vector(const Operand& value) {
  if (value.is_vector) return value;
  const std::string type = type_name(value.type, true);
  const std::string first = write(false, "insertelement {} undef, {}, i32 0", type, typed(value));
  return {write(false, "shufflevector {0} {1}, {0} undef, <{2} x i32> zeroinitializer", type, first,
                width_),
          value.type, true};
}

Operand Pass::compute(const std::string& name, Type type, std::vector<Operand> operands) {
  if (name.starts_with("llvm.")) return call_intrinsic(name, type, std::move(operands));
  const bool is_unary = name == "fneg" || name == "freeze";
  const bool converts = operands.size() == 1 && !is_unary;
  if (converts && operands[0].type == type) return operands[0];

  const bool is_vector = std::ranges::any_of(operands, &Operand::is_vector);
  std::vector<std::string> words;
  for (Operand& operand : operands) {
    if (is_vector) operand = to_vector(operand);
    words.push_back(words.size() == 1 && operands.size() == 2 ? operand.name : typed(operand));
  }
  const std::string target = converts ? " to " + type_name(type, is_vector) : "";
  return {write(is_vector, "{} {}{}", name, fmt::join(words, ", "), target), type, is_vector};
}

Operand Pass::call_intrinsic(const std::string& name, Type type, std::vector<Operand> operands) {
  // These end in an option, which stays a single number. A flag there allows a poison result.
  static const std::regex with_option(R"(llvm\.(abs|ctlz|cttz|is)\..*)");
  static const std::regex type_suffix(R"(\.([if]\d+))");
  const bool has_option = std::regex_match(name, with_option);
  if (has_option && operands.back().type == flag) operands.back().name = "false";

  const bool is_vector = std::ranges::any_of(operands, &Operand::is_vector);
  std::vector<std::string> types, words;
  for (Operand& operand : operands) {
    if (is_vector && !(has_option && &operand == &operands.back())) operand = to_vector(operand);
    types.push_back(type_name(operand.type, operand.is_vector));
    words.push_back(typed(operand));
  }
  const std::string callee = fmt::format(
      "{} @{}", type_name(type, is_vector),
      is_vector ? std::regex_replace(name, type_suffix, fmt::format(".v{}$1", width_)) : name);
  names_.declarations.insert(fmt::format("declare {}({})", callee, fmt::join(types, ", ")));
  return {write(is_vector, "call {}({})", callee, fmt::join(words, ", ")), type, is_vector};
}

Operand Pass::apply(const std::string& name, const Operand& left, const Operand& right) {
  return compute(name, left.type, {left, right});
}

Operand Pass::apply(const std::string& name, const Operand& left, std::uint64_t right) {
  return apply(name, left, literal(left.type, right));
}

Operand Pass::compare(const std::string& how, const Operand& left, std::uint64_t right) {
  return compute("icmp " + how, flag, {left, literal(left.type, right)});
}

Operand Pass::select(const Operand& condition, const Operand& yes, const Operand& no) {
  return compute("select", yes.type, {condition, yes, no});
}

Operand Pass::resize(Operand value, Type type) {
  if (value.type == type) return value;
  value = compute("bitcast", {value.type.bits}, {value});
  value = compute(type.bits < value.type.bits ? "trunc" : "zext", {type.bits}, {value});
  return compute("bitcast", type, {value});
}

Operand Pass::lane_numbers() {
  std::vector<unsigned> numbers(width_);
  std::iota(numbers.begin(), numbers.end(), 0U);
  const std::string type = type_name(int32, true);
  const std::string lane = write(true, "trunc i64 {} to i32", lane_);
  const std::string first = write(true, "insertelement {} undef, i32 {}, i32 0", type, lane);
  const std::string all =
      write(true, "shufflevector {0} {1}, {0} undef, {0} zeroinitializer", type, first);
  return {write(true, "add {} {}, <i32 {}>", type, all, fmt::join(numbers, ", i32 ")), int32, true};
}

// Not by a cast of the mask's bits, which AVX2 would do a lane at a time.
Operand Pass::flags_of(const std::string& mask) {
  const Operand bits = load_row("%lane_bits", literal(int64, 0), int64);
  return compute("icmp eq", flag, {apply("and", {mask, int64}, bits), bits});
}

void Pass::add_to_mask(const std::string& pointer, const Operand& flags) {
  const std::string bits = write(true, "bitcast {} to i{}", typed(to_vector(flags)), width_);
  const std::string wide = write(true, "zext i{} {} to i64", width_, bits);
  const std::string placed = write(true, "shl i64 {}, {}", wide, lane_);
  const std::string earlier = write(true, "load i64, i64* {}", pointer);
  const std::string both = write(true, "or i64 {}, {}", earlier, placed);
  body += fmt::format("  store i64 {}, i64* {}\n", both, pointer);
}

std::string Pass::pointer_to(const std::string& type, const std::string& base,
                             const Operand& offset, bool is_in_pass) {
  const std::string byte = write(is_in_pass, "getelementptr i8, i8* {}, {}", base, typed(offset));
  return fmt::format("{}* {}", type, write(is_in_pass, "bitcast i8* {} to {}*", byte, type));
}

std::string Pass::row_pointer(const std::string& base, const Operand& offset, Type type) {
  const std::string row = write(false, "getelementptr i8, i8* {}, {}", base, typed(offset));
  const Operand place{write(true, "mul i64 {}, {}", lane_, type.bits / 8), int64};
  return pointer_to(type_name(type, true), row, place, true);
}

Operand Pass::load_row(const std::string& base, const Operand& offset, Type type) {
  const std::string pointer = row_pointer(base, offset, type);
  return {write(true, "load {}, {}, align 16", type_name(type, true), pointer), type, true};
}

void Pass::store_row(const std::string& base, const Operand& offset, const Operand& value) {
  const std::string pointer = row_pointer(base, offset, value.type);
  body += fmt::format("  store {}, {}, align 16\n", typed(to_vector(value)), pointer);
}

// Unless it is volatile, a recent clang makes this a masked store. AVX-512's are quick, but AVX2's
// halve the speed of a lap on AMD's Zen 3.
void Pass::blend_row(const std::string& base, const Operand& offset, const Operand& flags,
                     const Operand& value, const Operand& old) {
  const Operand blend = select(flags, value, old);
  const std::string pointer = row_pointer(base, offset, value.type);
  body += fmt::format("  store {}{}, {}, align 16\n", width_ < 8 ? "volatile " : "", typed(blend),
                      pointer);
}

Operand Pass::element(const Operand& vector, unsigned lane) {
  return {write(true, "extractelement {}, i32 {}", typed(vector), lane), vector.type};
}

// The CPUs' own gathers and scatters are no faster than this.
Operand Pass::gather(const std::string& base, const Operand& offsets, Type type) {
  const std::string scalar = type_name(type, false);
  if (!offsets.is_vector) {
    const std::string pointer = pointer_to(scalar, base, offsets, false);
    return {write(false, "load {}, {}, align 1", scalar, pointer), type};
  }
  Operand all{"undef", type, true};
  for (unsigned lane = 0; lane < width_; ++lane) {
    const std::string pointer = pointer_to(scalar, base, element(offsets, lane), true);
    const std::string one = write(true, "load {}, {}, align 1", scalar, pointer);
    all.name = write(true, "insertelement {}, {} {}, i32 {}", typed(all), scalar, one, lane);
  }
  return all;
}

void Pass::scatter(const std::string& base, const Operand& offsets, const Operand& value) {
  const Operand all = to_vector(value);
  for (unsigned lane = 0; lane < width_; ++lane) {
    const std::string pointer =
        pointer_to(type_name(value.type, false), base, element(offsets, lane), true);
    const Operand one = element(all, lane);
    body += fmt::format("  store {}, {}, align 1\n", typed(one), pointer);
  }
}

}  // namespace dicemill::lanes
