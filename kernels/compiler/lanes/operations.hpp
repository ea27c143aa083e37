#pragma once

#include <vector>

#include "kernels/compiler/lanes/pass.hpp"
#include "kernels/compiler/lanes/plan.hpp"
#include "kernels/portable/cpu/block.h"

namespace dicemill::lanes {

inline constexpr std::uint64_t wide_row_bytes = sizeof(double) * DM_LANES;

/// Writes a model's operations into a pass. All lanes compute each one, whatever they hold, so none
/// may trap. Where a lane's own sample would have trapped, or have left an array, it fails.
class Operations {
 public:
  Operations(const Plan& plan, LoopId loop, Pass& pass, const Operand& running)
      : plan_(plan), loop_(loop), pass_(pass), running_(running) {}

  /// Of the running lanes, those for which `here` holds have come to this operation.
  Operand write(const Value& value, const std::vector<Operand>& operands, const Operand& here);

  void fail_where(const Operand& flags) { failures_ = pass_.apply("or", failures_, flags); }
  /// Lanes that do not run may be among these.
  [[nodiscard]] const Operand& failures() const { return failures_; }

 private:
  Operand convert(const Value& value, const Operand& real, const Operand& here);
  Operand divide(const Value& value, const std::vector<Operand>& operands, const Operand& here);
  Operand read_constant(const Value& load, const Operand& pointer, const Operand& here);
  Operand access_frame(const Value& access, const std::vector<Operand>& operands,
                       const Operand& here);
  /// The offset if it is at most `last` and a multiple of `alignment`, and else zero.
  Operand checked(const Operand& offset, std::uint64_t last, std::uint64_t alignment,
                  const Operand& here);

  const Plan& plan_;
  LoopId loop_;
  Pass& pass_;
  const Operand& running_;
  Operand failures_ = literal(flag, 0);
};

}  // namespace dicemill::lanes
