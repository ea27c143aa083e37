#include "kernels/compiler/lanes/reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "kernels/compiler/lanes/ir_text.hpp"

namespace dicemill::lanes {
namespace {

/// A longer function takes seconds to compile.
constexpr std::size_t most_instructions = 5000;
/// With a frame for every lane, this takes a quarter of a thread's stack.
constexpr std::uint64_t largest_frame = 32 << 10;

using Names = std::set<std::string_view>;

const Names arithmetic = {"add",  "sub", "mul", "sdiv", "udiv", "srem", "urem", "shl", "lshr",
                          "ashr", "and", "or",  "xor",  "fadd", "fsub", "fmul", "fdiv"};
const Names conversions = {"trunc",  "zext",   "sext",   "fptrunc", "fpext",   "fptosi",
                           "fptoui", "sitofp", "uitofp", "bitcast", "ptrtoint"};
/// Those that have a vector form, by the first word of their names.
const Names vector_intrinsics = {
    "fabs",  "sqrt", "fma",  "floor", "ceil", "trunc",      "rint", "copysign", "minnum", "maxnum",
    "abs",   "smax", "smin", "umax",  "umin", "scmp",       "ucmp", "ctpop",    "ctlz",   "cttz",
    "bswap", "fshl", "fshr", "uadd",  "usub", "bitreverse", "sadd", "ssub",     "is"};
const Names hints = {"lifetime", "assume", "experimental", "invariant", "sideeffect"};

constexpr std::string_view row_function_prefix = "@dm_lane_";

class Reader {
 public:
  explicit Reader(std::string_view ir) : module_(ir) {}

  Function read() && {
    const std::vector<std::string_view> lines = module_.body("dm_sample");
    if (lines.size() > most_instructions) throw too_long();
    function_.definitions = module_.type_definitions();
    find_blocks(lines);
    for (const std::string_view line : lines) {
      IrTokens tokens(line, module_.line_of(line));
      if (!line.starts_with(' ')) {
        block_ = blocks_.at(tokens.take());
      } else if (!function_.blocks[block_].fails) {
        read_instruction(tokens);
      }
    }
    return std::move(function_);
  }

 private:
  void find_blocks(const std::vector<std::string_view>& lines) {
    for (const std::string_view line : lines) {
      if (line.starts_with("  unreachable")) function_.blocks.back().fails = true;
      if (line.starts_with(' ')) continue;
      blocks_[IrTokens(line, 0).peek()] = function_.blocks.size();
      function_.blocks.emplace_back();
    }
    if (function_.blocks.front().fails) throw Obstacle(0, "always fails");
  }

  /// A phi may name a value before its definition.
  ValueId named(std::string_view name) {
    const auto [found, is_new] = names_.try_emplace(name, function_.values.size());
    if (is_new) function_.add({});
    return found->second;
  }

  void read_instruction(IrTokens& tokens) {
    const ValueId id = tokens.peek().starts_with('%') ? named(tokens.take()) : none;
    tokens.accept("=");
    tokens.accept("tail");
    const std::string_view name = tokens.take();
    if (name == "ret") return;
    if (name == "br") return read_branch(tokens);
    if (name == "switch") return read_switch(tokens);

    Value value = name == "call" ? read_call(tokens) : read_operation(name, tokens);
    if (value.op == Op::constant) return;
    value.line = tokens.line();
    if (id == none) {
      function_.append(block_, std::move(value));
      return;
    }
    if (value.type.bits == 0) tokens.refuse();
    if (value.op != Op::address) function_.blocks[block_].values.push_back(id);
    function_.values[id] = std::move(value);
  }

  Value read_operation(std::string_view name, IrTokens& tokens) {
    if (name == "getelementptr") return read_offset(tokens);
    if (name == "phi") return read_phi(tokens);
    if (name == "alloca") return read_local(tokens);
    if (name == "load" || name == "store") return read_access(name == "load", tokens);
    if (name == "inttoptr") throw Obstacle(tokens.line(), "turns an integer into a pointer");

    Value value{.op = Op::compute, .text = std::string(name)};
    const bool compares = name == "icmp" || name == "fcmp";
    if (compares) {
      tokens.accept("samesign");
      value.text += fmt::format(" {}", tokens.take());
    }
    if (compares || arithmetic.contains(name)) {
      const Type type = take_scalar_type(tokens);
      value.operands = {take_operand(tokens, type)};
      tokens.expect(",");
      value.operands.push_back(take_operand(tokens, type));
      value.type = compares ? flag : type;
    } else if (conversions.contains(name)) {
      value.operands = {take_typed_operand(tokens)};
      tokens.expect("to");
      value.type = take_scalar_type(tokens);
      if (name == "ptrtoint") value.text = value.type == int64 ? "bitcast" : "trunc";
    } else if (name == "select" || name == "fneg" || name == "freeze") {
      for (int left = name == "select" ? 3 : 1; left > 0; --left) {
        value.type = take_scalar_type(tokens);
        value.operands.push_back(take_operand(tokens, value.type));
        tokens.accept(",");
      }
    } else {
      tokens.refuse();
    }
    return value;
  }

  Type take_scalar_type(IrTokens& tokens) {
    tokens.skip_attributes();
    const Type type = module_.take_type(tokens).scalar;
    if (type.bits == 0) tokens.refuse();
    return type;
  }

  ValueId take_typed_operand(IrTokens& tokens) {
    const Type type = take_scalar_type(tokens);
    return take_operand(tokens, type);
  }

  ValueId take_operand(IrTokens& tokens, Type type) {
    const std::string_view word = tokens.take();
    if (word.starts_with('%')) return named(word);
    if (word.starts_with('@')) return global(word, tokens.line());
    if (word == "undef" || word == "poison" || word == "null") {
      return function_.add({Op::constant, type, type.is_real ? "0.0" : "0"});
    }
    if (word == "true" || word == "false") return function_.constant(type, word == "true" ? 1 : 0);
    if (word.find_first_of("+-0123456789") == 0) {
      return function_.add({Op::constant, type, std::string(word)});
    }
    // An expression of constants is computed as soon as a sample starts.
    tokens.skip_attributes();
    tokens.expect("(");
    const BlockId block = std::exchange(block_, 0);
    const ValueId id = function_.append(0, read_operation(word, tokens));
    block_ = block;
    tokens.expect(")");
    return id;
  }

  /// The type of `index` is given too, since its definition may be yet to come.
  ValueId times(ValueId index, Type type, std::uint64_t size) {
    if (type.bits < 64) index = function_.compute(block_, "sext", int64, {index});
    const ValueId factor = function_.constant(int64, static_cast<std::int64_t>(size));
    return function_.compute(block_, "mul", int64, {index, factor});
  }

  Value read_offset(IrTokens& tokens) {
    tokens.skip_attributes();
    const IrType pointed_to{.parts = {module_.take_type(tokens)}};
    tokens.expect(",");
    ValueId pointer = take_typed_operand(tokens);
    std::int64_t fixed = 0;
    for (const IrType* type = &pointed_to; tokens.accept(",") && !tokens.peek().starts_with('!');) {
      const Type index_type = take_scalar_type(tokens);
      if (type->parts.empty() || index_type.bits > 64) tokens.refuse();
      if (!type->offsets.empty()) {
        const std::uint64_t member = tokens.take_number();
        fixed += static_cast<std::int64_t>(type->offsets.at(member));
        type = &type->parts.at(member);
        continue;
      }
      type = &type->parts.front();
      if (tokens.accept("0")) continue;
      const ValueId bytes = times(take_operand(tokens, index_type), index_type, type->size);
      pointer = function_.append(block_, {Op::offset, int64, "add", {pointer, bytes}});
    }
    return {Op::offset, int64, "add", {pointer, function_.constant(int64, fixed)}};
  }

  Value read_phi(IrTokens& tokens) {
    Value phi{Op::phi, take_scalar_type(tokens)};
    while (tokens.accept("[")) {
      phi.operands.push_back(take_operand(tokens, phi.type));
      tokens.expect(",");
      phi.sources.push_back(blocks_.at(tokens.take().substr(1)));
      tokens.expect("]");
      tokens.accept(",");
    }
    return phi;
  }

  Value read_access(bool is_load, IrTokens& tokens) {
    Value access{is_load ? Op::load : Op::store, take_scalar_type(tokens)};
    if (!is_load) access.operands = {take_operand(tokens, access.type)};
    tokens.expect(",");
    access.operands.insert(access.operands.begin(), take_typed_operand(tokens));
    tokens.expect(",");
    access.alignment = tokens.skip_attributes();
    return access;
  }

  Value address_of(Object object) {
    function_.objects.push_back(std::move(object));
    return {.op = Op::address, .type = int64, .object = function_.objects.size() - 1};
  }

  Value add_local(std::uint64_t size, std::uint64_t alignment) {
    alignment = std::max<std::uint64_t>(alignment, 8);
    const std::uint64_t start = (function_.frame_size + alignment - 1) / alignment * alignment;
    function_.frame_size = start + std::max<std::uint64_t>((size + 7) / 8 * 8, 8);
    if (function_.frame_size > largest_frame) {
      throw Obstacle(0, fmt::format("needs over {} KiB for a sample's arrays, inputs and outputs",
                                    largest_frame >> 10U));
    }
    return address_of({.is_local = true, .size = size, .start = start});
  }

  Value read_local(IrTokens& tokens) {
    const IrType type = module_.take_type(tokens);
    tokens.expect(",");
    if (tokens.peek() != "align") throw Obstacle(tokens.line(), "has an array of variable length");
    return add_local(type.size, tokens.skip_attributes());
  }

  /// From the type on.
  IrTokens global_definition(std::string_view name, int line) {
    IrTokens tokens(module_.definition(name), line);
    if (tokens.peek().empty()) throw Obstacle(line, "takes the address of a function");
    tokens.skip_attributes();
    return tokens;
  }

  void copy_definition(std::string_view name, int line) {
    if (!copied_.insert(name).second) return;
    IrTokens tokens = global_definition(name, line);
    function_.definitions += fmt::format("{} = private constant {}\n", name, tokens.rest());
    while (!tokens.peek().empty()) {
      if (const auto word = tokens.take(); word.starts_with('@')) copy_definition(word, line);
    }
  }

  ValueId global(std::string_view name, int line) {
    if (names_.contains(name)) return names_.at(name);
    IrTokens tokens = global_definition(name, line);
    const char* type_begin = tokens.rest().data();
    const std::uint64_t size = module_.take_type(tokens).size;
    const std::string_view type(type_begin, tokens.rest().data());
    Value address;
    if (name == "@dm_point" || name == "@dm_outputs") {
      address = add_local(size, 8);
      (name == "@dm_point" ? function_.point : function_.outputs) = function_.objects.back().start;
    } else if (name == "@dm_parameters" || name == "@dm_data") {
      address = address_of({.size = size, .address = fmt::format("%{}", name.substr(4))});
    } else {
      copy_definition(name, line);
      const char* star = type.starts_with("ptr") ? "" : "*";
      address = address_of(
          {.size = size, .address = fmt::format("ptrtoint ({}{} {} to i64)", type, star, name)});
    }
    return names_[name] = function_.add(std::move(address));
  }

  /// A constant, if the call is only a hint to the optimiser.
  Value read_call(IrTokens& tokens) {
    tokens.skip_attributes();
    Value call{Op::call, module_.take_type(tokens).scalar};
    const std::string_view callee = tokens.take();
    if (callee.starts_with(row_function_prefix)) {
      call.text = callee.substr(row_function_prefix.size());
    } else if (callee.starts_with("@llvm.")) {
      const std::string_view word = callee.substr(6, callee.find('.', 6) - 6);
      if (hints.contains(word)) return {};
      call.text = callee.substr(1);
      call.op = word == "memset" ? Op::fill : word.starts_with("mem") ? Op::copy : Op::compute;
      if (word == "stacksave") throw Obstacle(tokens.line(), "has an array of variable length");
      if (call.op == Op::compute && !vector_intrinsics.contains(word)) tokens.refuse();
    } else if (callee.starts_with("@u_")) {
      throw Obstacle(
          tokens.line(),
          fmt::format("calls '{}', which is recursive, or cannot be inlined for another reason",
                      callee.substr(3)));
    } else if (callee.starts_with('%')) {
      throw Obstacle(tokens.line(), "calls a function through a pointer");
    } else {
      tokens.refuse();
    }

    tokens.expect("(");
    const std::size_t pointers = call.op == Op::copy ? 2 : call.op == Op::fill ? 1 : 0;
    call.alignment = 8;
    while (!tokens.accept(")")) {
      const Type type = take_scalar_type(tokens);
      const std::uint64_t alignment = tokens.skip_attributes();
      if (call.operands.size() < pointers) call.alignment = std::min(call.alignment, alignment);
      call.operands.push_back(take_operand(tokens, type));
      tokens.accept(",");
    }
    return call;
  }

  BlockId take_label(IrTokens& tokens) {
    tokens.accept(",");
    tokens.expect("label");
    return blocks_.at(tokens.take().substr(1));
  }

  void add_edge(ValueId condition, BlockId target) {
    for (Edge& edge : function_.blocks[block_].edges) {
      if (edge.target != target) continue;
      edge.condition = function_.compute(block_, "or", flag, {edge.condition, condition});
      return;
    }
    function_.blocks[block_].edges.push_back({condition, target});
  }

  ValueId negation(ValueId condition) {
    return function_.compute(block_, "xor", flag, {condition, function_.constant(flag, 1)});
  }

  void read_branch(IrTokens& tokens) {
    if (tokens.peek() == "label") return add_edge(none, take_label(tokens));
    const ValueId condition = take_typed_operand(tokens);
    add_edge(condition, take_label(tokens));
    add_edge(negation(condition), take_label(tokens));
  }

  void read_switch(IrTokens& tokens) {
    const ValueId chosen = take_typed_operand(tokens);
    const BlockId otherwise = take_label(tokens);
    tokens.expect("[");
    ValueId any = function_.constant(flag, 0);
    while (!tokens.accept("]")) {
      const ValueId label = take_typed_operand(tokens);
      const ValueId matches = function_.compute(block_, "icmp eq", flag, {chosen, label});
      add_edge(matches, take_label(tokens));
      any = function_.compute(block_, "or", flag, {any, matches});
    }
    add_edge(negation(any), otherwise);
  }

  IrModule module_;
  Function function_;
  std::map<std::string_view, ValueId> names_;
  std::map<std::string_view, BlockId> blocks_;
  Names copied_;
  BlockId block_ = 0;
};

}  // namespace

Function read_function(std::string_view ir) { return Reader(ir).read(); }

}  // namespace dicemill::lanes
