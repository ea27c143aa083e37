#pragma once

#include <fmt/format.h>

#include <set>
#include <string>
#include <vector>

#include "kernels/compiler/lanes/function.hpp"

namespace dicemill::lanes {

/// A value in the IR that we write: one number for all lanes, or a vector of them.
struct Operand {
  std::string name;
  Type type;
  bool is_vector = false;
};

Operand literal(Type type, std::uint64_t number);

/// What the whole module needs to know of its passes.
struct ModuleNames {
  std::size_t used = 0;
  std::set<std::string> declarations;
  /// Instructions for the start of the function.
  std::string variables;

  std::string fresh() { return fmt::format("%v{}", used++); }
};

/// Writes the IR for one pass over the lanes, a vector at a time. An operation on single numbers
/// goes before the pass. Pointers are written with their types, which every clang can read.
class Pass {
 public:
  /// `lane` names the first lane of the vector at hand.
  Pass(ModuleNames& names, unsigned width, std::string lane)
      : names_(names), width_(width), lane_(std::move(lane)) {}

  /// Any of Op::compute.
  Operand compute(const std::string& name, Type type, std::vector<Operand> operands);
  /// One whose result has the type of its operands.
  Operand apply(const std::string& name, const Operand& left, const Operand& right);
  Operand apply(const std::string& name, const Operand& left, std::uint64_t right);
  Operand compare(const std::string& how, const Operand& left, std::uint64_t right);
  Operand select(const Operand& condition, const Operand& yes, const Operand& no);
  /// Keeps the lowest bits, and adds zeros.
  Operand resize(Operand value, Type type);
  Operand to_vector(const Operand& value);
  /// The numbers of the vector's lanes.
  Operand lane_numbers();

  /// The flags of the vector's lanes in a 64-bit mask.
  Operand flags_of(const std::string& mask);
  /// Sets their bits in the mask that `pointer` leads to.
  void add_to_mask(const std::string& pointer, const Operand& flags);

  /// A base for what follows, from an address as an integer.
  std::string as_pointer(const std::string& address) {
    return write(false, "inttoptr i64 {} to i8*", address);
  }
  /// The vector's part of the row that starts `offset` bytes from `base`.
  Operand load_row(const std::string& base, const Operand& offset, Type type);
  void store_row(const std::string& base, const Operand& offset, const Operand& value);
  /// Stores `value` in the lanes with a flag. `old` is what the row holds.
  void blend_row(const std::string& base, const Operand& offset, const Operand& flags,
                 const Operand& value, const Operand& old);
  /// From and to an offset for each lane.
  Operand gather(const std::string& base, const Operand& offsets, Type type);
  void scatter(const std::string& base, const Operand& offsets, const Operand& value);

  /// A number as LLVM spells its type and its name.
  [[nodiscard]] std::string typed(const Operand& value) const;

  std::string before, body;

 private:
  template <typename... Args>
  std::string write(bool is_in_pass, fmt::format_string<Args...> text, Args&&... args) {
    std::string name = names_.fresh();
    (is_in_pass ? body : before) +=
        fmt::format("  {} = {}\n", name, fmt::format(text, std::forward<Args>(args)...));
    return name;
  }

  [[nodiscard]] std::string type_name(Type type, bool is_vector) const;
  Operand call_intrinsic(const std::string& name, Type type, std::vector<Operand> operands);
  std::string pointer_to(const std::string& type, const std::string& base, const Operand& offset,
                         bool is_in_pass);
  std::string row_pointer(const std::string& base, const Operand& offset, Type type);
  Operand element(const Operand& vector, unsigned lane);

  ModuleNames& names_;
  unsigned width_;
  std::string lane_;
};

}  // namespace dicemill::lanes
